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
from stagewise._errors import LimitError
from stagewise._grid import TOLERANCE, whole_weights
from stagewise._options import Request
from stagewise._rankings import Rankings, trusted_rankings
from stagewise._searching import Progress, watched
from stagewise._solver import Consensus, Method, Report, cost_of, in_real_weights, solve_whole
from stagewise._weights import Weights, summable


def on_grid(weights: Weights, least_unit: float) -> tuple[NDArray[np.int64], Fraction, bool]:
    """Ballots' weights as whole numbers of a unit, and whether that loses more than noise."""
    if weights.dtype.kind != "f":
        return cast("NDArray[np.int64]", weights), Fraction(1), False
    unit, are_multiples = whole_weights(cast("NDArray[np.float64]", weights), least_unit)
    values, places = np.unique(weights, return_inverse=True)
    counts = np.array([Fraction(value) // unit for value in values.tolist()], np.int64)
    return counts[places], unit, not are_multiples


class WholeProblem:
    """``wins`` counts the ballots with their weights rounded down to whole numbers of ``unit``.

    With ``headroom``, real weights leave room for the wins to be made that many times larger.
    """

    def __init__(self, data: Rankings, request: Request, headroom: int = 1) -> None:
        self.data, self.request = data, request
        self.real_wins = summable(data.pairwise(n_jobs=request.threads or None))
        self.is_real = data._weights.dtype.kind == "f"
        self.unit, self.is_rounded = Fraction(1), False
        self.wins = cast("NDArray[np.int64]", self.real_wins)
        if self.is_real:
            # The sum must not overflow, and the solver's multipliers stay below 2^62 / n.
            size = max(float(self.wins.sum()), float(data.total_weight) * len(self.wins) * 16.0)
            weights, self.unit, self.is_rounded = on_grid(data._weights, size * 2.0**-60 * headroom)
            whole = trusted_rankings(data.items, data._ballots, weights, data.unranked)
            self.wins = cast("NDArray[np.int64]", whole.pairwise(n_jobs=request.threads or None))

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
        journal: _core.Journal | None = None,
        for_ties: bool = False,
        subject: str = "the ordering",
    ) -> tuple[Consensus, bool]:
        """The consensus as indices, and whether Ctrl-C cut the search short.

        Ties are counted in the integers, so ``for_ties`` leaves no gap there.
        """
        tolerance = TOLERANCE / 2 if self.is_rounded and not for_ties else 0.0
        whole = partial(
            solve_whole, self.wins, method, self.request, tolerance=tolerance, journal=journal
        )

        def real(report: Report) -> tuple[Consensus, bool]:
            best, interrupted = in_real_weights(whole, self._real_bound, self.real_wins, report)
            is_close = best.cost - best.lower_bound <= TOLERANCE * best.cost
            optimal = is_close and (best.optimal or not for_ties)
            return replace(
                best,
                lower_bound=min(best.lower_bound, best.cost),
                optimal=optimal,
                unique=best.unique if optimal else None,
            ), interrupted

        search = real if self.is_real else whole
        return watched(search, self.wins, method, self.request, progress, subject)

    def _real_bound(self, cost: float) -> float:
        exact = self.unit * int(cost)
        return float(exact) if float(exact) <= exact else math.nextafter(float(exact), 0)
