"""The Mallows model's exact likelihood of ballots with any ties.

A ballot stands for the complete orderings that agree with it. Their weights add up to
``exp(-theta * d)`` times the Z of each tied group, where d counts the strict pairs that go against
the centre. So the centre is still the consensus.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from stagewise._consensus.distances import distances
from stagewise._data.rankings import Rankings
from stagewise._data.theta import weighted
from stagewise._data.weights import Weights
from stagewise._models import geometric
from stagewise._runtime.typing import Floats


class WeakOrders:
    """Ballots as sequences of tied groups. Items that count as last are one more group."""

    def __init__(self, data: Rankings) -> None:
        self.data = data
        self.choices = np.arange(1.0, len(data.items) + 1)

    @cached_property
    def _factorials(self) -> csr_array:
        """``[b, m - 1]``: the power of the Z of m items in the ballot's normalising sum."""
        ballots, n = self.data._ballots, len(self.data.items)
        each = np.arange(len(ballots))
        compared = np.full(len(each), n) if self.data.unranked == "last" else ballots.lengths
        starts = np.flatnonzero(~ballots.tied)
        owners = np.concatenate([each, each, np.searchsorted(ballots.offsets, starts, "right") - 1])
        sizes = np.concatenate(
            [compared, compared - ballots.lengths, np.diff(starts, append=len(ballots.tied))]
        )
        powers = np.where(np.arange(len(sizes)) < len(each), 1.0, -1.0)
        counts = sizes > 1
        return csr_array((powers[counts], (owners[counts], sizes[counts] - 1)), (len(each), n))

    @cached_property
    def _by_size(self) -> csr_array:
        return self._factorials.T.tocsr()

    def reach(self, weights: Weights) -> Floats:
        """The net weight of the stages with each number of ``choices``."""
        return np.cumsum((self._by_size @ weights)[::-1], dtype=np.float64)[::-1]

    def distances(self, center: Sequence[int], threads: int) -> Floats:
        return distances(self.data, center, threads).astype(np.float64)

    def scores(self, distances: Floats, theta: float) -> Floats:
        ln_z = np.cumsum(geometric.ln_z(self.choices, np.full(len(self.choices), theta)))
        scores: Floats = 0.0 - weighted(np.array(theta), distances) - self._factorials @ ln_z
        return np.minimum(scores, 0)

    def uniform_scores(self) -> Floats:
        """Each ballot's log-probability if all orderings are alike, over subsets too."""
        return self.scores(np.zeros(len(self.data)), 0.0)
