"""What was read from a file, and how."""

from dataclasses import dataclass, field

from stagewise._errors import listed
from stagewise._rankings import Rankings, describe
from stagewise._readers.choices import Layout


@dataclass
class Reading:
    data: Rankings
    layout: Layout
    how: list[str] = field(default_factory=list)
    """What was taken for what."""
    left_out: list[str] = field(default_factory=list)

    @property
    def summary(self) -> str:
        how = f" ({'; '.join(self.how)})" if self.how else ""
        left_out = f"; left out {listed(self.left_out, 5, str)}" if self.left_out else ""
        return f"{self.layout}{how}: {describe(self.data)}{left_out}"
