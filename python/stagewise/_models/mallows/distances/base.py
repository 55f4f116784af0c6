"""What the Mallows model needs of a distance."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp

from stagewise._models.validation import SizeLimit
from stagewise._runtime.budget import Budget
from stagewise._runtime.progress import Show
from stagewise._runtime.status import Status
from stagewise._runtime.typing import Floats

Rows = NDArray[np.uint32]
"""Complete orderings, one per row."""

_MOST_STEPS = 200


class Moments(NamedTuple):
    """Of the distance under one theta."""

    mean: float
    variance: float
    error: float = 0.0
    """Of the mean, if that is estimated."""


class Median(NamedTuple):
    """An ordering of least total distance, as far as that is proved."""

    order: list[int]
    unique: bool | None = None
    status: Status = Status.OPTIMAL
    bound: float | None = None
    """No ordering has a smaller total, unless this one is proved."""
    nodes: int = 0


@dataclass(frozen=True)
class Distance(ABC):
    """A distance between orderings of ``n`` items. Every theta given to it is finite."""

    limit: ClassVar[SizeLimit]

    n: int
    budget: Budget

    @abstractmethod
    def from_center(self, rows: Rows) -> NDArray[np.integer]:
        """Each row's distance from the ordering 0, 1, 2, ..."""

    @abstractmethod
    def log_z(self, theta: float) -> tuple[float, float]:
        """The logarithm of the normaliser, and its standard error if it is estimated."""

    @abstractmethod
    def moments(self, theta: float) -> Moments: ...

    @abstractmethod
    def sample(self, theta: float, size: int, rng: np.random.Generator) -> NDArray[np.integer]:
        """Orderings about the centre 0, 1, 2, ..."""

    @abstractmethod
    def median(self, rows: Rows, weights: Floats, show: Show) -> Median: ...

    def first_guess(self, mean: float, uniform: float) -> float:
        """Roughly the theta of a mean distance, where uniform ballots have a larger one."""
        return 0.0

    def theta_for(self, mean: float) -> float:
        """The maximum-likelihood theta, by Newton's method on the logarithm of the mean."""
        if mean == 0:
            return math.inf
        if mean >= (uniform := self.moments(0).mean) * (1 - 1e-12):
            return 0.0
        theta, low, high = self.first_guess(mean, uniform), 0.0, math.inf
        for _ in range(_MOST_STEPS):
            here = self.moments(theta)
            low, high = (theta, high) if here.mean > mean else (low, theta)
            step = (
                math.log(here.mean / mean) * here.mean / here.variance
                if here.variance > 0
                else math.inf
            )
            if abs(here.mean - mean) <= 1e-9 * mean + 3 * here.error:
                return max(theta + step, 0)
            theta = theta + step if low < theta + step < high else (low + high) / 2
        return theta


class Counted(Distance):
    """A distance whose number of orderings at each value is known."""

    @property
    @abstractmethod
    def log_counts(self) -> Floats: ...

    def log_z(self, theta: float) -> tuple[float, float]:
        return float(logsumexp(self.log_counts - theta * np.arange(len(self.log_counts)))), 0.0

    def probabilities(self, theta: float) -> Floats:
        values = np.arange(len(self.log_counts))
        return np.asarray(np.exp(self.log_counts - theta * values - self.log_z(theta)[0]))

    def moments(self, theta: float) -> Moments:
        chances, values = self.probabilities(theta), np.arange(len(self.log_counts))
        mean = float(chances @ values)
        return Moments(mean, float(chances @ (values - mean) ** 2))


def place_counts(rows: Rows, weights: Floats) -> Floats:
    """``[item, place]``: the weight of the ballots that put the item there."""
    n = rows.shape[1]
    return np.column_stack([np.bincount(items, weights, n) for items in rows.T])


def place_sums(rows: Rows, weights: Floats) -> Floats:
    """Each item's sum of places, which orders the items as the mean does."""
    return np.asarray(
        np.bincount(rows.ravel(), np.outer(weights, np.arange(rows.shape[1])).ravel())
    )
