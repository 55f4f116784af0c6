import pytest

GAPS = "the winner is tied|nobody ranked|the matrix has no entry|no ballot puts|the items fall into"

with_gaps = pytest.mark.filterwarnings(f"ignore:{GAPS}")
"""For tests of something else, on ballots that may tie the winner or leave items uncompared."""
