from . import codes as codes, matching as matching, metrics as metrics, plots as plots
from ._consensus.bootstrap import Bootstrap as Bootstrap, bootstrap as bootstrap
from ._consensus.certificates import Verification as Verification, verify as verify
from ._consensus.distances import (
    VoterDistances as VoterDistances,
    voter_distances as voter_distances,
)
from ._consensus.inquiry import (
    Margin as Margin,
    Optima as Optima,
    RankRanges as RankRanges,
    WhatIf as WhatIf,
)
from ._consensus.ordering import consensus as consensus, linear_ordering as linear_ordering
from ._consensus.questions import (
    all_optima as all_optima,
    margin as margin,
    rank_ranges as rank_ranges,
    what_if as what_if,
)
from ._consensus.solver import Consensus as Consensus
from ._data.labels import Unseen as Unseen
from ._data.rankings import Rankings as Rankings
from ._display.report import report as report
from ._errors import (
    InputError as InputError,
    Interrupted as Interrupted,
    LimitError as LimitError,
    Notice as Notice,
    NotProvedWarning as NotProvedWarning,
    VerificationError as VerificationError,
)
from ._matching.matcher import Matcher as Matcher
from ._matching.ranker import MatchRanker as MatchRanker
from ._models.babington_smith import BabingtonSmith as BabingtonSmith
from ._models.base import RankingModel as RankingModel
from ._models.comparison import compare as compare
from ._models.finite import (
    GeneralizedMallows as GeneralizedMallows,
    Mallows as Mallows,
    PositionalMallows as PositionalMallows,
    ReverseMallows as ReverseMallows,
)
from ._models.infinite import (
    InfiniteGeneralizedMallows as InfiniteGeneralizedMallows,
    InfiniteMallows as InfiniteMallows,
)
from ._models.kernel import KernelDensity as KernelDensity
from ._models.mixture import Mixture as Mixture
from ._models.posterior import Posterior as Posterior, posterior as posterior
from ._models.signed import SignedMallows as SignedMallows
from ._models.stage_orders import (
    AnyOrderMallows as AnyOrderMallows,
    FullStagewise as FullStagewise,
    SkewMergedMallows as SkewMergedMallows,
)
from ._models.standings import Comparison as Comparison, Skipped as Skipped, Standing as Standing
from ._models.worths import (
    BradleyTerry as BradleyTerry,
    MallowsBradleyTerry as MallowsBradleyTerry,
    PlackettLuce as PlackettLuce,
    Thurstone as Thurstone,
)
from ._readers import read as read
from ._saving import load as load
from ._writers import write as write
from .codes import kendall_distance as kendall_distance

__version__: str
