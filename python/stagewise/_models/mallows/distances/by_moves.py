"""Cayley's and Ulam's distances, which count edits. Their centre needs a search."""

from functools import cache
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from stagewise import _core
from stagewise._models.mallows.distances.base import (
    Counted,
    Distance,
    Median,
    Moments,
    Rows,
    place_counts,
    place_sums,
)
from stagewise._models.mallows.distances.by_places import assigned
from stagewise._models.validation import SizeLimit
from stagewise._runtime.progress import Show
from stagewise._runtime.status import Status, search_status
from stagewise._runtime.typing import Floats

_BALLOTS_AS_STARTS = 10


class _Edits(Distance):
    _is_ulam: ClassVar[bool]

    def from_center(self, rows: Rows) -> NDArray[np.integer]:
        return _core.edit_distances(np.ascontiguousarray(rows), self._is_ulam, self.budget.threads)

    def median(self, rows: Rows, weights: Floats, show: Show) -> Median:
        starts = [
            np.argsort(place_sums(rows, weights), kind="stable").tolist(),
            assigned(place_counts(rows, weights), self.budget.with_limit(None)).order,
            *rows[np.argsort(-weights, kind="stable")[:_BALLOTS_AS_STARTS]].tolist(),
        ]
        order, (cost, bound, nodes), unique, stopped = _core.search_median(
            rows.astype(np.uint8, "C"),
            weights.tolist(),
            self._is_ulam,
            starts,
            slack := 1e-12 * self.n * weights.sum(),
            self.budget,
            lambda: show("searching for the centre"),
        )
        status = search_status(bound >= cost - slack, stopped, Status.LOCAL_OPTIMUM)
        return Median(order, unique, status, None if status is Status.OPTIMAL else bound, nodes)


class Cayley(_Edits):
    """The fewest swaps. Each item in turn stays, or swaps with one of the j before it."""

    limit = SizeLimit(_core.MAX_MEDIAN_ITEMS, "takes", "the distance hamming takes more")
    _is_ulam = False

    def log_z(self, theta: float) -> tuple[float, float]:
        return float(np.log1p(np.arange(self.n) * np.exp(-theta)).sum()), 0.0

    def moments(self, theta: float) -> Moments:
        swaps = self._swap_chances(theta)
        return Moments(float(swaps.sum()), float(swaps @ (1 - swaps)))

    def sample(self, theta: float, size: int, rng: np.random.Generator) -> NDArray[np.integer]:
        rows = np.tile(np.arange(self.n, dtype=np.uint32), (size, 1))
        for place, chance in enumerate(self._swap_chances(theta)[1:], 1):
            swaps = np.flatnonzero(rng.random(size) < chance)
            others = rng.integers(place, size=len(swaps))
            rows[swaps, place], rows[swaps, others] = rows[swaps, others], place
        return rows

    def _swap_chances(self, theta: float) -> Floats:
        odds = np.arange(self.n) * np.exp(-theta)
        return np.asarray(odds / (1 + odds))


class Ulam(_Edits, Counted):
    """The fewest moves of one item to another place."""

    limit = SizeLimit(
        _core.MAX_TABLEAU_ITEMS, "takes", "the distances kendall and footrule take more"
    )
    _is_ulam = True

    @property
    def log_counts(self) -> Floats:
        return _ulam_log_counts(self.n)

    def sample(self, theta: float, size: int, rng: np.random.Generator) -> NDArray[np.integer]:
        chances = self.probabilities(theta)
        sizes = rng.multinomial(size, chances / chances.sum()).tolist()
        return rng.permutation(_core.sample_ulam(sizes, self.budget).reshape(size, self.n))


@cache
def _ulam_log_counts(n: int) -> Floats:
    return np.log(_core.ulam_counts(n))
