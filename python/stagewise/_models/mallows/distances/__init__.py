"""The Mallows model under other distances than Kendall's, on complete ballots."""

from stagewise._models.mallows.distances.base import Distance
from stagewise._models.mallows.distances.by_moves import Cayley, Ulam
from stagewise._models.mallows.distances.by_places import Footrule, Hamming
from stagewise._models.mallows.distances.spearman import Spearman

DISTANCES: dict[str, type[Distance]] = {
    kind.__name__.lower(): kind for kind in (Footrule, Spearman, Hamming, Cayley, Ulam)
}
