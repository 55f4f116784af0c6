"""The Mallows models' likelihoods around a given centre, for their own fits and for mixtures."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from stagewise import _core
from stagewise._consensus.solver import solve_quietly
from stagewise._data.rankings import Rankings
from stagewise._data.theta import weighted
from stagewise._models import geometric
from stagewise._models.component import Component
from stagewise._models.mallows.center_search import over_stages
from stagewise._models.top_lists import TopLists
from stagewise._models.weak_orders import WeakOrders
from stagewise._runtime.budget import Budget
from stagewise._runtime.status import raise_if_interrupted
from stagewise._runtime.typing import Floats

LARGEST_THETA = 30.0
"""A mixture's unbounded theta. Under an infinite one, a ballot could have no component."""

_MOST_NEIGHBOURS = 6

# Past this, a product with a code could overflow, or be 0 times infinity.
_HUGE_THETA = 1e100


@dataclass(frozen=True)
class StageCodes:
    """Ballots whose items are numbered by a centre, and each entry's code."""

    lists: TopLists
    codes: NDArray[np.uint32]

    @classmethod
    def of(cls, lists: TopLists, code: str, threads: int) -> Self:
        return cls(lists, _core.encode(lists.ballots, code, threads))

    @cached_property
    def table(self) -> Floats:
        """The codes as ``[ballot, stage]``. All ballots must have the same length."""
        return self.codes.reshape(len(self.lists.ballots), -1).astype(np.float64)

    def scores(self, choices: Floats, theta: Floats) -> Floats:
        """Each ballot's log-probability, given the choices and the theta of each stage."""
        lists, ln_z = self.lists, geometric.ln_z(choices, theta)
        if lists.is_rectangular and lists.n_known is None and (theta < _HUGE_THETA).all():
            return np.asarray(0.0 - self.table @ theta - ln_z.sum())
        distance = lists.ballot_sums(weighted(lists.per_entry(theta), self.codes))
        # An unseen item is the whole tail of its stage, whose probability needs no normalising.
        return 0.0 - distance - lists.ballot_sums(lists.per_entry(ln_z) * lists.is_known)


@dataclass(frozen=True)
class _AroundCenter(Component):
    limits = (0.0, LARGEST_THETA)

    center: list[int]

    @abstractmethod
    def _around(self, center: list[int]) -> Self: ...

    @property
    def labels(self) -> list[Any]:
        return [self.data.items[item] for item in self.center]

    def neighbours(self, shares: Floats) -> list[Self]:
        """Copies that each swap one adjacent pair of the centre, smallest margins first."""
        wins, center = self._wins(shares), self.center
        margins = (wins - wins.T)[center[:-1], center[1:]]
        return [
            self._around([*center[:place], center[place + 1], center[place], *center[place + 2 :]])
            for place in np.argsort(margins, kind="stable")[:_MOST_NEIGHBOURS]
        ]

    def _wins(self, shares: Floats) -> Floats:
        return _core.count_wins(self.data._ballots, shares, True, self.threads).astype(np.float64)


@dataclass(frozen=True)
class SharedThetaLikelihood(_AroundCenter):
    """The Mallows likelihood, on ballots with any ties."""

    orders: WeakOrders
    distances: Floats

    @classmethod
    def uniform(cls, data: Rankings, threads: int) -> Self:
        orders, center = WeakOrders(data), list(range(len(data.items)))
        return cls(data, threads, np.zeros(1), center, orders, orders.distances(center, threads))

    def _around(self, center: list[int]) -> Self:
        return replace(self, center=center, distances=self.orders.distances(center, self.threads))

    def scores(self) -> Floats:
        return self.orders.scores(self.distances, self.free[0])

    def gradient(self, shares: Floats) -> Floats:
        means = geometric.mean(self.orders.choices, self.free)
        return np.array([self.orders.reach(shares) @ means - shares @ self.distances])

    def curvature(self) -> Floats:
        return np.array([geometric.variance(self.orders.choices, np.minimum(self.free, 2)).sum()])

    def refitted(self, shares: Floats, alpha: float, budget: Budget) -> Self:
        found = solve_quietly(self._wins(shares), "exact", budget)
        is_better = found.cost < shares @ self.distances * (1 - 1e-12)
        best = self._around(found.order) if is_better else self
        reach, total = self.orders.reach(shares), float(shares @ best.distances)
        theta = geometric.fit_shared(self.orders.choices, reach, total)
        return replace(best, free=np.array([min(theta, LARGEST_THETA)]), status=found.status)


@dataclass(frozen=True)
class GeneralizedLikelihood(_AroundCenter):
    """The generalized Mallows likelihood, on complete ballots."""

    codes: StageCodes

    @classmethod
    def uniform(cls, data: Rankings, threads: int) -> Self:
        center = list(range(len(data.items)))
        return cls(
            data, threads, np.zeros(len(center) - 1), center, _v_codes(data, center, threads)
        )

    def _around(self, center: list[int]) -> Self:
        return replace(self, center=center, codes=_v_codes(self.data, center, self.threads))

    @property
    def _choices(self) -> Floats:
        return geometric.choices_of(len(self.center))

    def _code_sums(self, shares: Floats) -> Floats:
        return np.asarray(shares @ self.codes.table)[:-1]

    def scores(self) -> Floats:
        # The last item has one choice.
        return self.codes.scores(np.append(self._choices, 1), np.append(self.free, 0))

    def gradient(self, shares: Floats) -> Floats:
        expected = float(shares.sum()) * geometric.mean(self._choices, self.free)
        return expected - self._code_sums(shares)

    def curvature(self) -> Floats:
        return geometric.variance(self._choices, np.minimum(self.free, 2))

    def refitted(self, shares: Floats, alpha: float, budget: Budget) -> Self:
        search = partial(_core.search_stages, "gmm", self._wins(shares))
        found = over_stages(search, self.center, 1.0, budget, lambda _: None)
        raise_if_interrupted(found.status)
        best = self if found.order == self.center else self._around(found.order)
        theta = geometric.fit_each(self._choices, best._code_sums(shares))
        best = replace(best, free=np.minimum(theta, LARGEST_THETA))
        is_better = shares @ best.scores() >= shares @ self.scores()
        return replace(best if is_better else self, status=found.status)


def _v_codes(data: Rankings, center: list[int], threads: int) -> StageCodes:
    lists = TopLists(data.items, data._ballots, data._weights)
    return StageCodes.of(lists.reordered(center), "v", threads)
