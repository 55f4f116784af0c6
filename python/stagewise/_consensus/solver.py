"""One call of the Rust solver, on integer or real weights."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal, cast

import numpy as np
from numpy.typing import NDArray

from stagewise import _core
from stagewise._consensus.long_run import LongRun
from stagewise._data.frames import Library, to_frame
from stagewise._data.weights import Weights
from stagewise._runtime.budget import Budget
from stagewise._runtime.phrases import short_repr
from stagewise._runtime.status import CUT_SHORT, Status, raise_if_interrupted, search_status

Method = Literal["exact", "local", "borda", "greedy", "pivot"]

Report = Callable[[float, float, int], None]
"""Takes the cost, the lower bound and the nodes so far."""


@dataclass(frozen=True)
class Consensus:
    """An ordering, and what is proved about it.

    Attributes:
        order: The items, best first.
        cost: The weight of the pairwise preferences that ``order`` goes against; an int if the
            weights are.
        lower_bound: No ordering costs less.
        optimal: Whether the bound meets the cost; with real weights, to within 1e-9 of it.
        nodes: The branch-and-bound nodes evaluated.
        seconds: The time taken.
        unique: ``False`` if another ordering is known to be as good, ``True`` if none is, else
            ``None``.
        history: The seconds, the cost and the lower bound at some moments of the search, and at its
            end.
        tied_winners: Some other items that come first in an optimum: empty if none does, ``None``
            if unknown.
        status: Why the work stopped, as a :class:`Status`.
    """

    order: list[Any]
    cost: float
    lower_bound: float
    optimal: bool
    nodes: int
    seconds: float
    unique: bool | None = None
    history: list[tuple[float, float, float]] = field(default_factory=list, repr=False)
    tied_winners: list[Any] | None = field(default=None, repr=False)
    status: Status = field(kw_only=True)

    __repr__ = short_repr

    def to_frame(self, library: Library | None = None) -> Any:
        """Make a data frame of the ordering.

        Args:
            library: ``"pandas"`` or ``"polars"``; by default, the first that is installed.

        Returns:
            The columns ``rank`` and ``item``.
        """
        return to_frame(
            [("rank", np.arange(1, len(self.order) + 1)), ("item", self.order)], library
        )


def solve(
    wins: Weights,
    method: Method,
    budget: Budget,
    report: Report,
    ballots: NDArray[np.integer] | None = None,
    long_run: LongRun | None = None,
) -> Consensus:
    """The consensus of a checked matrix, as row indices.

    ``ballots`` holds the orderings that ``pivot`` may choose from, one per row.
    """
    search = partial(solve_integer, favoured=by_evidence(wins), method=method, budget=budget)
    search = partial(search, ballots=ballots, long_run=long_run)
    if wins.dtype.kind == "f":
        return _solve_real(cast("NDArray[np.float64]", wins), search, method, budget, report)
    return search(cast("NDArray[np.int64]", wins), report)


def by_evidence(wins: Weights) -> list[int]:
    """Items ordered by shrunk share of wins. Ties between optima are broken towards this order."""
    return _core.by_share_of_wins(cast("Weights", np.ascontiguousarray(wins)))[0]


def solve_quietly(wins: Weights, method: Method, budget: Budget) -> Consensus:
    """:func:`solve` as one step of other work, which shows no progress and lets Ctrl-C raise."""
    best = solve(wins, method, budget, lambda *_: None)
    raise_if_interrupted(best.status)
    return best


def solve_integer(
    wins: NDArray[np.int64],
    report: Report,
    *,
    favoured: list[int],
    method: Method,
    budget: Budget,
    ballots: NDArray[np.integer] | None = None,
    long_run: LongRun | None = None,
    tolerance: float = 0.0,
    proof_log: _core.ProofLog | None = None,
) -> Consensus:
    candidates = np.asarray(np.empty((0, len(wins))) if ballots is None else ballots, np.uint16)
    start = budget.elapsed
    if long_run:
        from stagewise._consensus.resumable import solve_in_stretches

        found, stopped = solve_in_stretches(wins, favoured, budget, long_run, tolerance, report)
    else:
        found, stopped = _core.solve(
            wins, favoured, candidates, method, budget, tolerance, report, proof_log
        )
    (cost, bound, nodes), seconds = found["figures"], budget.elapsed
    history: list[tuple[float, float, float]] = [
        (start + then, *figures[:2]) for then, figures in found["history"]
    ]
    history.append((seconds, cost, bound))
    status = search_status(cost == bound, stopped, Status.HEURISTIC)
    order, unique = found["order"], found["unique"]
    return Consensus(
        order, cost, bound, cost == bound, nodes, seconds, unique, history, status=status
    )


def with_proof(best: Consensus, is_proved: bool) -> Consensus:
    """Copy ``best`` with ``optimal`` and ``status`` reset, as after recounting in other weights."""
    status = search_status(is_proved, best.status, Status.HEURISTIC)
    return replace(best, optimal=is_proved, status=status)


def cost_of(wins: Weights, order: Sequence[int]) -> float:
    return np.tril(wins[np.ix_(order, order)], -1).sum().item()  # type: ignore[no-any-return]


def in_real_weights(
    search: Callable[[Report], Consensus],
    real: Callable[[float], float],
    wins: Weights,
    report: Report,
) -> Consensus:
    """Run a search on an integer grid, and express its result in the real weights ``wins``.

    ``real`` turns a cost on the grid into a bound on the real cost.
    """
    found = search(lambda cost, bound, nodes: report(real(cost), real(bound), nodes))
    return replace(
        found,
        cost=cost_of(wins, found.order),
        lower_bound=real(found.lower_bound),
        history=[(then, real(cost), real(bound)) for then, cost, bound in found.history],
    )


def _solve_real(
    wins: NDArray[np.float64],
    search: Callable[..., Consensus],
    method: Method,
    budget: Budget,
    report: Report,
) -> Consensus:
    from stagewise._consensus.integer_weights import TOLERANCE, Grid, to_grid

    def on_grid(grid: Grid) -> Consensus:
        rounded = partial(search, grid.wins, tolerance=grid.tolerance)
        return in_real_weights(rounded, lambda cost: grid.offset + cost * grid.unit, wins, report)

    def is_proved() -> bool:
        return best.cost - best.lower_bound <= TOLERANCE * best.cost

    grid = to_grid(wins)
    best = on_grid(grid)
    # A finished search leaves a gap only if a few huge margins made the grid too coarse.
    while method == "exact" and not (is_proved() or best.status in CUT_SHORT):
        coarse, grid = grid, to_grid(wins, best.cost - grid.offset)
        if not grid.unit < coarse.unit:
            break
        again = on_grid(grid)
        best = replace(
            min(again, best, key=lambda found: found.cost),
            lower_bound=max(again.lower_bound, best.lower_bound),
            nodes=again.nodes + best.nodes,
            unique=None,
            status=again.status,
        )
    bound, seconds = min(best.lower_bound, best.cost), budget.elapsed
    # On a rounded grid, rounding noise may be all that separates two orderings.
    is_known = is_proved() and not (best.unique and grid.tolerance)
    return replace(
        with_proof(best, is_proved()),
        lower_bound=bound,
        seconds=seconds,
        unique=best.unique if is_known else None,
        history=[*best.history[:-1], (seconds, best.cost, bound)],
    )
