"""Learning from permutations.

An *ordering* lists items best first; *ranks* give each item's place, 1 being best.
"""

from stagewise import _core
from stagewise._consensus import consensus, linear_ordering
from stagewise._errors import InputError, Interrupted, Notice, NotProvedWarning
from stagewise._rankings import Rankings
from stagewise._readers import read
from stagewise._solver import Consensus

__version__ = _core.VERSION

__all__ = [
    "Consensus",
    "InputError",
    "Interrupted",
    "NotProvedWarning",
    "Notice",
    "Rankings",
    "consensus",
    "linear_ordering",
    "read",
]
