"""Ballots as the integer prices of a consensus with ties, and its results in their own weights."""

import math
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np

from stagewise import _core
from stagewise._consensus.counts import Counts
from stagewise._consensus.integer_problem import on_grid, real_bound
from stagewise._consensus.integer_weights import TOLERANCE
from stagewise._consensus.solver import Report, by_evidence, solve_integer
from stagewise._data.pairs import has_draws
from stagewise._data.rankings import Rankings
from stagewise._data.weights import Weights, summable
from stagewise._runtime.budget import Budget
from stagewise._runtime.errors import LimitError
from stagewise._runtime.status import Status, search_status

Levels = list[int]
"""Each item's tier, from 0."""


def check_tied_size(n_items: int) -> None:
    if n_items > _core.MAX_TIED_ITEMS:
        raise LimitError(
            f"{n_items:,} items are past the limit of {_core.MAX_TIED_ITEMS:,} for a consensus "
            "with ties; the one without ties takes more"
        )


class TiedProblem:
    """Real weights are rounded down to integer multiples of ``unit``.

    The core sees the items in the order of their share of wins, which settles its ties.
    """

    def __init__(self, data: Rankings, budget: Budget) -> None:
        check_tied_size(n := len(data.items))
        self.data, self.budget = data, budget
        self.unit, self.tolerance = Fraction(1), 0.0
        self._is_real = data._weights.dtype.kind == "f"
        self._own = self._whole = self._count(data._weights)
        if self._is_real:
            summable(2 * (self._own[0] + self._own[1]))
            least_unit = max(2 * float(sum(map(np.sum, self._own))), data.total_weight) * 2.0**-58
            weights, self.unit, losses = on_grid(data._weights, least_unit)
            self._whole, self.tolerance = self._count(weights), TOLERANCE / 2 * bool(losses.any())
        wins, ties = self._whole
        if 2 * (wins.sum(dtype=float) + ties.sum(dtype=float)) >= 2**61:
            raise LimitError("the weights are too large for a consensus with ties; scale them down")
        self._items = np.array(by_evidence(self._own[0]) if n > 1 else [0])
        apart = (wins.T - wins + ties)[np.ix_(self._items, self._items)]
        self.prices = _core.TiePrices(np.ascontiguousarray(apart))
        self._floor = int(wins.sum() + np.minimum(apart, 0).sum())

    @property
    def items(self) -> list[int]:
        """In the order that the core, and so a proof, numbers them."""
        return list(self._items.tolist())

    def _count(self, weights: Weights) -> tuple[Any, Any]:
        """The wins, and the stated ties."""
        ballots, is_last = self.data._ballots, self.data.unranked == "last"
        wins = _core.count_wins(ballots, weights, is_last, self.budget.threads)
        if not has_draws(self.data):
            return wins, np.zeros_like(wins)
        # With each tie as a ballot of its own, in which it is broken, its pairs count once.
        starts = np.flatnonzero(~ballots.tied)
        groups = replace(
            ballots, offsets=np.append(starts, len(ballots.tied)), tied=ballots.tied[:0]
        )
        ties = _core.count_wins(groups, weights[ballots.owners[starts]], False, self.budget.threads)
        return wins, ties + ties.T

    def solve(
        self, proof_log: _core.ProofLog | None, tolerance: float, report: Report
    ) -> tuple[Levels, float, float, int, Status]:
        """The core's levels, their cost, the bound, the nodes and the status."""

        def in_own(factor: int) -> Report:
            real = self._real
            return lambda cost, bound, nodes: report(
                real(factor * cost), real(factor * bound), nodes
            )

        stopped: Status | None
        if self._whole[1].any():
            levels, (_, bound, nodes), stopped = self.prices.solve(
                self._floor, self.budget, tolerance, in_own(1), proof_log
            )
        else:
            # A tier that no ballot ties costs the mean of an ordering of it and of its reverse. So
            # some optimum is strict, and the faster search without ties finds it.
            wins = np.ascontiguousarray(self._whole[0][np.ix_(self._items, self._items)])
            found = solve_integer(
                Counts.of(wins, self.budget),
                in_own(2),
                method="exact",
                budget=self.budget,
                tolerance=tolerance,
                proof_log=proof_log,
            )
            levels, nodes, stopped = self.prices.tiers_along(found.order), found.nodes, found.status
            bound = 2 * int(found.lower_bound)
        cost = self._cost(levels)
        own_bound = min(self._real(bound), cost)
        is_proved = cost - own_bound <= TOLERANCE * cost if self._is_real else cost == bound
        unproved = stopped if stopped is Status.MEMORY_LIMIT else Status.HEURISTIC
        return levels, cost, own_bound, nodes, search_status(is_proved, stopped, unproved)

    def tiers(self, levels: Levels) -> list[list[int]]:
        tiers: list[list[int]] = [[] for _ in range(max(levels) + 1)]
        for item, level in sorted(zip(self.items, levels, strict=True)):
            tiers[level].append(item)
        return tiers

    def levels(self, tiers: list[list[int]]) -> Levels:
        level = {item: number for number, tier in enumerate(tiers) for item in tier}
        return [level[item] for item in self.items]

    def tau_x(self, cost: float) -> float:
        (wins, ties), n = self._own, len(self._items)
        compared = wins.sum().item() + ties.sum().item() / 2
        return float((compared - cost) / self.data.total_weight / math.comb(n, 2)) if n > 1 else 0.0

    def _cost(self, levels: Levels) -> float:
        by_item = np.array(levels)[np.argsort(self._items)]
        (wins, ties), is_after = self._own, by_item[:, None] > by_item
        cost: float = (wins[is_after].sum() + wins[~is_after.T].sum() + ties[is_after].sum()).item()
        return cost

    def _real(self, cost: float) -> float:
        return real_bound(self.unit, cost) if self._is_real else cost
