"""Learning from permutations.

An *ordering* lists items best first; *ranks* give each item's place, 1 being best.
"""

import importlib
from typing import TYPE_CHECKING

from stagewise import _core, codes, matching, metrics
from stagewise._consensus import consensus, linear_ordering
from stagewise._errors import (
    InputError,
    Interrupted,
    LimitError,
    Notice,
    NotProvedWarning,
    VerificationError,
)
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
    "Bootstrap",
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
    "Margin",
    "MatchRanker",
    "Matcher",
    "Mixture",
    "NotProvedWarning",
    "Notice",
    "Optima",
    "PlaceRanges",
    "PlackettLuce",
    "PositionalMallows",
    "Posterior",
    "Rankings",
    "ReverseMallows",
    "SignedMallows",
    "SkewMergedMallows",
    "Thurstone",
    "Unseen",
    "Verification",
    "VerificationError",
    "VoterDistances",
    "WhatIf",
    "all_optima",
    "bootstrap",
    "codes",
    "compare",
    "consensus",
    "kendall_distance",
    "linear_ordering",
    "load",
    "margin",
    "matching",
    "metrics",
    "place_ranges",
    "posterior",
    "read",
    "report",
    "verify",
    "voter_distances",
    "what_if",
    "write",
]

# The models take a second to import, which a consensus should not pay for.
_LAZY = {name: module for module, name in _SAVED.values()}
_LAZY |= {"compare": "_models.comparison", "Comparison": "_models.standings"}
_LAZY |= {"load": "_models.saving", "write": "_writers"}
_LAZY |= dict.fromkeys(["verify", "Verification"], "_certificates")
_LAZY |= dict.fromkeys(["all_optima", "place_ranges", "what_if", "margin"], "_questions")
_LAZY |= dict.fromkeys(["Optima", "PlaceRanges", "WhatIf", "Margin"], "_inquiry")
_LAZY |= dict.fromkeys(["bootstrap", "Bootstrap"], "_bootstrap")
_LAZY |= dict.fromkeys(["posterior", "Posterior"], "_models.posterior")
_LAZY |= dict.fromkeys(["voter_distances", "VoterDistances"], "_distances")
_LAZY |= {"report": "_report"}

if TYPE_CHECKING:
    from stagewise import plots as plots
    from stagewise._bootstrap import Bootstrap, bootstrap
    from stagewise._certificates import Verification, verify
    from stagewise._distances import VoterDistances, voter_distances
    from stagewise._inquiry import Margin, Optima, PlaceRanges, WhatIf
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
    from stagewise._models.posterior import Posterior, posterior
    from stagewise._models.saving import load
    from stagewise._models.signed import SignedMallows
    from stagewise._models.stage_orders import AnyOrderMallows, FullStagewise, SkewMergedMallows
    from stagewise._models.standings import Comparison
    from stagewise._models.worths import BradleyTerry, MallowsBradleyTerry, PlackettLuce, Thurstone
    from stagewise._questions import all_optima, margin, place_ranges, what_if
    from stagewise._report import report
    from stagewise._writers import write
else:

    def __getattr__(name: str) -> object:
        if name == "plots":
            return importlib.import_module("stagewise.plots")
        if name not in _LAZY:
            raise AttributeError(f"module 'stagewise' has no attribute {name!r}")
        return getattr(importlib.import_module(f"stagewise.{_LAZY[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
