"""Learning from permutations.

An *ordering* lists items best first; *ranks* give each item's place, 1 being best.
"""

import importlib
from typing import TYPE_CHECKING

from stagewise import _core, codes, matching, metrics
from stagewise._consensus import consensus, linear_ordering
from stagewise._errors import InputError, Interrupted, LimitError, Notice, NotProvedWarning
from stagewise._labels import Unseen
from stagewise._models import SAVED as _SAVED
from stagewise._rankings import Rankings
from stagewise._readers import read
from stagewise._solver import Consensus
from stagewise.codes import kendall_distance

__version__ = _core.VERSION

__all__ = [
    "AnyOrderMallows",
    "BabingtonSmith",
    "BradleyTerry",
    "Comparison",
    "Consensus",
    "FullStagewise",
    "GeneralizedMallows",
    "InfiniteGeneralizedMallows",
    "InfiniteMallows",
    "InputError",
    "Interrupted",
    "KernelDensity",
    "LimitError",
    "Mallows",
    "MallowsBradleyTerry",
    "MatchRanker",
    "Matcher",
    "Mixture",
    "NotProvedWarning",
    "Notice",
    "PlackettLuce",
    "PositionalMallows",
    "Rankings",
    "ReverseMallows",
    "SignedMallows",
    "SkewMergedMallows",
    "Thurstone",
    "Unseen",
    "codes",
    "compare",
    "consensus",
    "kendall_distance",
    "linear_ordering",
    "load",
    "matching",
    "metrics",
    "read",
    "write",
]

# The models take a second to import, which a consensus should not pay for.
_LAZY = {name: module for module, name in _SAVED.values()}
_LAZY |= {"compare": "_models.comparison", "Comparison": "_models.standings"}
_LAZY |= {"load": "_models.saving", "write": "_writers"}

if TYPE_CHECKING:
    from stagewise._matching.matcher import Matcher
    from stagewise._matching.ranker import MatchRanker
    from stagewise._models.babington_smith import BabingtonSmith
    from stagewise._models.comparison import compare
    from stagewise._models.finite import (
        GeneralizedMallows,
        Mallows,
        PositionalMallows,
        ReverseMallows,
    )
    from stagewise._models.infinite import InfiniteGeneralizedMallows, InfiniteMallows
    from stagewise._models.kernel import KernelDensity
    from stagewise._models.mixture import Mixture
    from stagewise._models.saving import load
    from stagewise._models.signed import SignedMallows
    from stagewise._models.stage_orders import AnyOrderMallows, FullStagewise, SkewMergedMallows
    from stagewise._models.standings import Comparison
    from stagewise._models.worths import BradleyTerry, MallowsBradleyTerry, PlackettLuce, Thurstone
    from stagewise._writers import write
else:

    def __getattr__(name: str) -> object:
        if name not in _LAZY:
            raise AttributeError(f"module 'stagewise' has no attribute {name!r}")
        return getattr(importlib.import_module(f"stagewise.{_LAZY[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
