"""One call of the Rust solver, on whole or real weights."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal, cast, get_args

import numpy as np
from numpy.typing import NDArray

from stagewise import _core
from stagewise._options import Clock, RandomState, check_choice, seed_from, thread_count
from stagewise._weights import Weights

Method = Literal["exact", "local", "borda", "greedy", "pivot"]

Report = Callable[[float, float, int], None]
"""Takes the cost, the lower bound and the nodes so far."""


@dataclass(frozen=True)
class Consensus:
    """An ordering, and what is proved about it."""

    order: list[Any]
    """The items, best first."""
    cost: float
    """The weight of the pairwise preferences that ``order`` goes against; an int if they are."""
    lower_bound: float
    """No ordering costs less."""
    optimal: bool
    """Whether the bound meets the cost; with real weights, to within 1e-9 of it."""
    nodes: int
    """The branch-and-bound nodes evaluated."""
    seconds: float
    """The time taken."""


class Request:
    """The checked options of one search. Its clock starts when it is made."""

    def __init__(
        self,
        method: Method,
        time_limit: float | None,
        n_jobs: int | None,
        random_state: RandomState,
    ) -> None:
        check_choice("method", method, get_args(Method))
        self.method = method
        self.threads = thread_count(n_jobs)
        self.seed = seed_from(random_state)
        self.clock = Clock(time_limit)

    @property
    def seconds_left(self) -> float | None:
        return self.clock.left


def solve(
    wins: Weights, request: Request, report: Report, ballots: NDArray[np.integer] | None = None
) -> tuple[Consensus, bool]:
    """The consensus of a checked matrix, as row indices, and whether Ctrl-C cut the search short.

    ``ballots`` holds the orderings that ``pivot`` may choose from, one a row.
    """
    candidates = (
        np.empty((0, len(wins)), np.uint16) if ballots is None else ballots.astype(np.uint16)
    )
    if wins.dtype.kind == "f":
        return _solve_real(cast("NDArray[np.float64]", wins), candidates, request, report)
    return _solve_whole(cast("NDArray[np.int64]", wins), candidates, request, 0.0, report)


def _solve_whole(
    wins: NDArray[np.int64],
    candidates: NDArray[np.uint16],
    request: Request,
    tolerance: float,
    report: Report,
) -> tuple[Consensus, bool]:
    order, (cost, bound, nodes), raised = _core.solve(wins, candidates, request, tolerance, report)
    if raised is not None and not isinstance(raised, KeyboardInterrupt):
        raise raised
    return Consensus(
        order, cost, bound, cost == bound, nodes, request.clock.elapsed
    ), raised is not None


def _solve_real(
    wins: NDArray[np.float64], candidates: NDArray[np.uint16], request: Request, report: Report
) -> tuple[Consensus, bool]:
    from stagewise._grid import TOLERANCE, Grid, to_grid

    def on_grid(grid: Grid) -> tuple[Consensus, bool]:
        def real(cost: float) -> float:
            return grid.offset + cost * grid.unit

        def report_real(cost: float, bound: float, nodes: int) -> None:
            report(real(cost), real(bound), nodes)

        found, interrupted = _solve_whole(
            grid.wins, candidates, request, grid.tolerance, report_real
        )
        cost = float(np.tril(wins[np.ix_(found.order, found.order)], -1).sum())
        return replace(found, cost=cost, lower_bound=real(found.lower_bound)), interrupted

    def is_proved() -> bool:
        return best.cost - best.lower_bound <= TOLERANCE * best.cost

    grid = to_grid(wins)
    best, interrupted = on_grid(grid)
    # A finished search leaves a gap only if a few huge margins made the grid too coarse.
    while request.method == "exact" and not (is_proved() or interrupted or request.clock.expired):
        coarse, grid = grid, to_grid(wins, best.cost - grid.offset)
        if not grid.unit < coarse.unit:
            break
        again, interrupted = on_grid(grid)
        best = replace(
            min(again, best, key=lambda found: found.cost),
            lower_bound=max(again.lower_bound, best.lower_bound),
            nodes=again.nodes + best.nodes,
        )
    bound = min(best.lower_bound, best.cost)
    return replace(
        best, lower_bound=bound, optimal=is_proved(), seconds=request.clock.elapsed
    ), interrupted
