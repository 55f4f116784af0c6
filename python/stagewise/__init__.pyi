from . import codes as codes, matching as matching, metrics as metrics, plots as plots
from ._consensus.bootstrap import Bootstrap as Bootstrap, bootstrap as bootstrap
from ._consensus.distances import (
    VoterDistances as VoterDistances,
    voter_distances as voter_distances,
)
from ._consensus.fusion import fuse as fuse
from ._consensus.kemeny import consensus as consensus, linear_ordering as linear_ordering
from ._consensus.many import consensus_many as consensus_many
from ._consensus.proof.certificates import Verification as Verification, verify as verify
from ._consensus.sensitivity import (
    Margin as Margin,
    Optima as Optima,
    RankRanges as RankRanges,
    WhatIf as WhatIf,
)
from ._consensus.solver import Consensus as Consensus
from ._consensus.tied import TiedConsensus as TiedConsensus, tied_consensus as tied_consensus
from ._consensus.what_if import (
    all_optima as all_optima,
    margin as margin,
    rank_ranges as rank_ranges,
    what_if as what_if,
)
from ._data.labels import Unseen as Unseen
from ._data.rankings import Rankings as Rankings
from ._io.read import read as read
from ._io.write import write as write
from ._matching.matcher import Matcher as Matcher
from ._matching.pair_tables import PairTable as PairTable
from ._matching.ranker import MatchRanker as MatchRanker
from ._models.base import RankingModel as RankingModel
from ._models.mallows.classic import Mallows as Mallows
from ._models.mallows.finite import (
    GeneralizedMallows as GeneralizedMallows,
    PositionalMallows as PositionalMallows,
    ReverseMallows as ReverseMallows,
)
from ._models.mallows.infinite import (
    InfiniteGeneralizedMallows as InfiniteGeneralizedMallows,
    InfiniteMallows as InfiniteMallows,
)
from ._models.mallows.posterior import Posterior as Posterior, posterior as posterior
from ._models.mallows.signed import SignedMallows as SignedMallows
from ._models.mixture.kernel_density import KernelDensity as KernelDensity
from ._models.mixture.mixture import Mixture as Mixture
from ._models.stage_order.models import (
    AnyOrderMallows as AnyOrderMallows,
    FullStagewise as FullStagewise,
    SkewMergedMallows as SkewMergedMallows,
)
from ._models.utility.babington_smith import BabingtonSmith as BabingtonSmith
from ._models.utility.bradley_terry import BradleyTerry as BradleyTerry
from ._models.utility.mallows_bradley_terry import MallowsBradleyTerry as MallowsBradleyTerry
from ._models.utility.max_diff import MaxDiff as MaxDiff
from ._models.utility.plackett_luce import PlackettLuce as PlackettLuce
from ._models.utility.thurstone import Thurstone as Thurstone
from ._registry import load as load
from ._report.report import report as report
from ._runtime.errors import (
    InputError as InputError,
    Interrupted as Interrupted,
    LimitError as LimitError,
    Notice as Notice,
    NotProvedWarning as NotProvedWarning,
    VerificationError as VerificationError,
)
from ._runtime.status import Status as Status
from ._selection.compare import compare as compare
from ._selection.fit_check import FitCheck as FitCheck, check_fit as check_fit
from ._selection.groups import Groups as Groups, by_group as by_group
from ._selection.leaderboard import (
    Leaderboard as Leaderboard,
    Placing as Placing,
    leaderboard as leaderboard,
)
from ._selection.results import Comparison as Comparison, Skipped as Skipped, Standing as Standing
from .codes import kendall_distance as kendall_distance

__version__: str
