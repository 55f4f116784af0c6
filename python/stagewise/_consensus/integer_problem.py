"""Ballots as a problem in integers, which certificates, ties and constraints all need."""

import copy
import math
from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import Self, cast

import numpy as np
from numpy.typing import NDArray

from stagewise import _core
from stagewise._consensus.integer_weights import TOLERANCE, integer_unit
from stagewise._consensus.long_run import LongRun
from stagewise._consensus.monitoring import Progress, with_progress
from stagewise._consensus.solver import (
    Consensus,
    Method,
    Report,
    by_evidence,
    cost_of,
    in_real_weights,
    solve_integer,
    with_proof,
)
from stagewise._data.rankings import Rankings, trusted_rankings
from stagewise._data.weights import Weights, summable
from stagewise._runtime.budget import Budget
from stagewise._runtime.errors import LimitError
from stagewise._runtime.typing import Floats


def on_grid(weights: Weights, least_unit: float) -> tuple[NDArray[np.int64], Fraction, Floats]:
    """Round real weights down to integer multiples of a unit.

    Returns the multiples, the unit and each weight's rounding loss, ignoring floating-point noise.
    """
    unit, are_multiples = integer_unit(cast("Floats", weights), least_unit)
    values, places = np.unique(weights, return_inverse=True)
    counts, rests = zip(*(divmod(Fraction(value), unit) for value in values.tolist()), strict=True)
    losses = np.array(rests, np.float64) * (not are_multiples)
    return np.array(counts, np.int64)[places], unit, losses[places]


class IntegerProblem:
    """The ballots' pairwise wins, with weights rounded down to integer multiples of ``unit``.

    Real weights leave room for this many ``required`` pairs.
    """

    def __init__(
        self, data: Rankings, budget: Budget, required: int = 0, long_run: LongRun | None = None
    ) -> None:
        self.data, self.budget, self.long_run = data, budget, long_run
        self.real_wins = wins = summable(data.pairwise(n_jobs=budget.threads or None))
        self.is_real = data._weights.dtype.kind == "f"
        self.unit, self._losses = Fraction(1), np.zeros(1)
        self.wins = cast("NDArray[np.int64]", wins)
        if self.is_real:
            # The sums must not overflow, and the solver's multipliers stay below 2^62 / n.
            scaled = wins * 2.0**-60
            penalties = required * (scaled.sum(axis=0) + scaled.sum(axis=1)).max()
            heaviest = max(scaled.max() * len(wins) * 2, data.total_weight * 2.0**-60)
            least_unit = float(max(scaled.sum() + penalties, heaviest))
            weights, self.unit, self._losses = on_grid(data._weights, least_unit)
            whole = trusted_rankings(data.items, data._ballots, weights, data.unranked)
            self.wins = cast("NDArray[np.int64]", whole.pairwise(n_jobs=budget.threads or None))

    def keeps_ties(self, cost: float) -> bool:
        """Whether orderings tied at this integer cost have real costs within the tolerance."""
        if (self._losses <= TOLERANCE * self.data._weights).all():
            return True
        return bool(self._losses @ self.data._ballots.lengths * len(self.wins) <= TOLERANCE * cost)

    def requiring(self, before: NDArray[np.bool_]) -> Self:
        """The problem whose optima are the best orderings that obey a transitive relation.

        In an ordering that breaks it, moving one item mends a pair and breaks none. The penalty is
        more than any move can cost.
        """
        penalty = int(np.abs(self.wins - self.wins.T).sum(axis=1).max()) + 1
        if int(self.wins.sum()) + penalty * int(before.sum()) > _core.MAX_TOTAL:
            raise LimitError("the weights are too large for constraints; scale them down")
        constrained = copy.copy(self)
        constrained.wins = self.wins + penalty * before
        return constrained

    def cost(self, order: list[int]) -> float:
        return cost_of(self.real_wins, order)

    def search(
        self,
        method: Method,
        progress: Progress,
        *,
        proof_log: _core.ProofLog | None = None,
        for_ties: bool = False,
        subject: str = "the ordering",
    ) -> Consensus:
        """The consensus, as indices.

        Ties are counted in the integers, so ``for_ties`` leaves no gap there.
        """
        in_integers = partial(
            solve_integer,
            self.wins,
            favoured=by_evidence(self.real_wins),
            method=method,
            budget=self.budget,
            long_run=self.long_run,
            tolerance=TOLERANCE / 2 if self._losses.any() and not for_ties else 0.0,
            proof_log=proof_log,
        )

        def in_reals(report: Report) -> Consensus:
            best = in_real_weights(in_integers, self._real_bound, self.real_wins, report)
            is_close = best.cost - best.lower_bound <= TOLERANCE * best.cost
            optimal = is_close and (best.optimal or not for_ties)
            return replace(
                with_proof(best, optimal),
                lower_bound=min(best.lower_bound, best.cost),
                unique=best.unique if optimal and self.keeps_ties(best.cost) else None,
            )

        if not self.is_real:
            return with_progress(in_integers, self.wins, method, self.budget, progress, subject)
        # A ballot whose weight rounds to zero still counts as comparing its items.
        compared = np.maximum(self.wins, self.real_wins)
        return with_progress(in_reals, compared, method, self.budget, progress, subject)

    def _real_bound(self, cost: float) -> float:
        exact = self.unit * int(cost)
        return float(exact) if float(exact) <= exact else math.nextafter(float(exact), 0)
