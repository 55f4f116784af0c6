"""The parts of a mixture, each bound to the ballots being fitted.

``shares`` gives each ballot's weight in the component.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar, Self

import numpy as np

from stagewise import _core
from stagewise._consensus.solver import solve_quietly
from stagewise._data.rankings import Rankings, check_matrix_size
from stagewise._estimator.optimize import maximize
from stagewise._models import geometric, validation
from stagewise._models.base import RankingModel
from stagewise._models.mallows.center_search import check_stage_size, over_stages
from stagewise._models.mallows.finite import GeneralizedMallows, Mallows
from stagewise._models.stage_order.search import choices_of
from stagewise._models.utility import existence
from stagewise._models.utility.concave_fit import with_prior
from stagewise._models.utility.item_values import (
    PlackettLuce,
    appearances,
    mean_score,
    score_by_items,
)
from stagewise._models.weak_orders import WeakOrders
from stagewise._runtime.budget import Budget
from stagewise._runtime.errors import InputError
from stagewise._runtime.typing import Floats

LARGEST_THETA = 30.0
"""Stands in for an unbounded theta, under which a ballot could belong to no component."""

# A log worth stays within this. Only an item that a component never ranks high goes so far.
_LARGEST_LOG_WORTH = 100.0

# The ascent that follows each M step does most of the work.
_STEPS_AN_M_STEP = 3

_MOST_NEIGHBOURS = 6


@dataclass(frozen=True)
class Component(ABC):
    limits: ClassVar[tuple[float, float]] = (0.0, LARGEST_THETA)

    data: Rankings
    threads: int
    free: Floats
    """The continuous parameters."""

    @staticmethod
    @abstractmethod
    def usable(data: Rankings) -> Rankings:
        """The same ballots in the form that it needs, or an error."""

    @classmethod
    @abstractmethod
    def uniform(cls, data: Rankings, threads: int) -> Self: ...

    @abstractmethod
    def scores(self) -> Floats: ...

    @abstractmethod
    def slope(self, shares: Floats) -> Floats:
        """Of the weighted scores, in the continuous parameters."""

    @abstractmethod
    def curvature(self) -> Floats:
        """A rough figure a ballot, for each of them."""

    @abstractmethod
    def refitted(self, shares: Floats, alpha: float, budget: Budget) -> Self:
        """The M step, for shares that add up to 1. It never fits them worse."""

    @abstractmethod
    def model(self) -> RankingModel: ...

    def neighbours(self, shares: Floats) -> list[Self]:
        """Others like it that no M step would reach."""
        return []


@dataclass(frozen=True)
class _CenteredComponent(Component):
    center: list[int]

    @abstractmethod
    def _around(self, center: list[int]) -> Self: ...

    def neighbours(self, shares: Floats) -> list[Self]:
        """With the closest pairs of the centre swapped, one at a time."""
        q, center = self._q(shares), self.center
        margins = (q - q.T)[center[:-1], center[1:]]
        return [
            self._around([*center[:at], center[at + 1], center[at], *center[at + 2 :]])
            for at in np.argsort(margins, kind="stable")[:_MOST_NEIGHBOURS]
        ]

    def _q(self, shares: Floats) -> Floats:
        return _core.count_wins(self.data._ballots, shares, True, self.threads).astype(np.float64)

    def _labels(self) -> list[object]:
        return [self.data.items[at] for at in self.center]


@dataclass(frozen=True)
class MallowsComponent(_CenteredComponent):
    orders: WeakOrders
    distances: Floats

    @staticmethod
    def usable(data: Rankings) -> Rankings:
        check_matrix_size(len(data.items))
        if validation.has_subsets(data):
            raise InputError(
                "a mixture of mallows cannot take ballots over subsets, on which no centre is "
                "exact; a mixture of plackett-luce can, and so can a single mallows"
            )
        return data

    @classmethod
    def uniform(cls, data: Rankings, threads: int) -> Self:
        orders, center = WeakOrders(data), list(range(len(data.items)))
        return cls(data, threads, np.zeros(1), center, orders, orders.distances(center, threads))

    def _around(self, center: list[int]) -> Self:
        return replace(self, center=center, distances=self.orders.distances(center, self.threads))

    def scores(self) -> Floats:
        return self.orders.scores(self.distances, self.free[0])

    def slope(self, shares: Floats) -> Floats:
        means = geometric.mean(self.orders.choices, self.free)
        return np.array([self.orders.reach(shares) @ means - shares @ self.distances])

    def curvature(self) -> Floats:
        return np.array([geometric.variance(self.orders.choices, np.minimum(self.free, 2)).sum()])

    def refitted(self, shares: Floats, alpha: float, budget: Budget) -> Self:
        found = solve_quietly(self._q(shares), "exact", budget)
        is_better = found.cost < shares @ self.distances * (1 - 1e-12)
        best = self._around(found.order) if is_better else self
        reach, total = self.orders.reach(shares), float(shares @ best.distances)
        theta = geometric.fit_shared(self.orders.choices, reach, total)
        return replace(best, free=np.array([min(theta, LARGEST_THETA)]))

    def model(self) -> RankingModel:
        return Mallows.from_parameters(self._labels(), self.free[0])


@dataclass(frozen=True)
class GeneralizedComponent(_CenteredComponent):
    codes: Floats

    @staticmethod
    def usable(data: Rankings) -> Rankings:
        check_stage_size("gmm", len(data.items))
        return validation.completed(data, "gmm")

    @classmethod
    def uniform(cls, data: Rankings, threads: int) -> Self:
        center = list(range(len(data.items)))
        return cls(data, threads, np.zeros(len(center) - 1), center, _codes(data, center, threads))

    def _around(self, center: list[int]) -> Self:
        return replace(self, center=center, codes=_codes(self.data, center, self.threads))

    @property
    def _choices(self) -> Floats:
        return choices_of(len(self.center))

    def scores(self) -> Floats:
        scores: Floats = -(self.free @ self.codes) - geometric.ln_z(self._choices, self.free).sum()
        return scores

    def slope(self, shares: Floats) -> Floats:
        slope: Floats = (
            shares.sum() * geometric.mean(self._choices, self.free) - self.codes @ shares
        )
        return slope

    def curvature(self) -> Floats:
        return geometric.variance(self._choices, np.minimum(self.free, 2))

    def refitted(self, shares: Floats, alpha: float, budget: Budget) -> Self:
        search = partial(_core.search_stages, "gmm", self._q(shares))
        found = over_stages(search, self.center, 1.0, budget, lambda _: None)
        if found.interrupted:
            raise KeyboardInterrupt
        best = self if found.order == self.center else self._around(found.order)
        theta = geometric.fit_each(self._choices, best.codes @ shares)
        best = replace(best, free=np.minimum(theta, LARGEST_THETA))
        return best if shares @ best.scores() >= shares @ self.scores() else self

    def model(self) -> RankingModel:
        return GeneralizedMallows.from_parameters(self._labels(), self.free)


def _codes(data: Rankings, center: list[int], threads: int) -> Floats:
    """``[stage, ballot]``"""
    return validation.v_codes(data, center, threads)[:, :-1].T.astype(np.float64, "C")


@dataclass(frozen=True)
class LuceComponent(Component):
    limits = (-_LARGEST_LOG_WORTH, _LARGEST_LOG_WORTH)

    listed: Floats

    @staticmethod
    def usable(data: Rankings) -> Rankings:
        return data

    @classmethod
    def uniform(cls, data: Rankings, threads: int) -> Self:
        return cls(data, threads, np.zeros(len(data.items)), appearances(data))

    def scores(self) -> Floats:
        return self._scored(np.zeros(len(self.data)))[0]

    def slope(self, shares: Floats) -> Floats:
        return self._scored(shares)[1]

    def curvature(self) -> Floats:
        return self.listed

    def refitted(self, shares: Floats, alpha: float, budget: Budget) -> Self:
        objective = mean_score("plackett-luce", self.data, shares, self._unhurried)
        scale = (self.listed + alpha) ** -0.5
        penalised = with_prior(objective, alpha)
        peak = maximize(
            penalised, self.free, budget, _STEPS_AN_M_STEP, scale=scale, limits=self.limits
        )
        if peak.interrupted:
            raise KeyboardInterrupt
        return replace(self, free=peak.point)

    def model(self) -> RankingModel:
        falling = np.sort(self.free)[::-1]
        middle = falling[existence.bounded_run(falling)].mean()
        (model := PlackettLuce())._set_values(self.data.items, self.free - middle)
        return model

    @property
    def _unhurried(self) -> Budget:
        return Budget.begin(None, self.threads or None, 0)

    def _scored(self, shares: Floats) -> tuple[Floats, Floats]:
        return score_by_items("plackett-luce", self.data, shares, self.free, self._unhurried)


COMPONENTS: dict[str, type[Component]] = {
    "mallows": MallowsComponent,
    "gmm": GeneralizedComponent,
    "plackett-luce": LuceComponent,
}
