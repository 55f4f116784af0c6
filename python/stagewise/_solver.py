"""One call of the Rust solver, on whole or real weights."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal, cast

import numpy as np
from numpy.typing import NDArray

from stagewise import _core
from stagewise._errors import was_interrupted
from stagewise._frames import Library, to_frame
from stagewise._options import Request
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

    def to_frame(self, library: Library | None = None) -> Any:
        """The columns ``rank`` and ``item``, in pandas or else polars."""
        return to_frame(
            [("rank", np.arange(1, len(self.order) + 1)), ("item", self.order)], library
        )


def solve(
    wins: Weights,
    method: Method,
    request: Request,
    report: Report,
    ballots: NDArray[np.integer] | None = None,
) -> tuple[Consensus, bool]:
    """The consensus of a checked matrix, as row indices, and whether Ctrl-C cut the search short.

    ``ballots`` holds the orderings that ``pivot`` may choose from, one a row.
    """
    candidates = (
        np.empty((0, len(wins)), np.uint16) if ballots is None else ballots.astype(np.uint16)
    )
    if wins.dtype.kind == "f":
        return _solve_real(cast("NDArray[np.float64]", wins), candidates, method, request, report)
    return _solve_whole(cast("NDArray[np.int64]", wins), candidates, method, request, 0.0, report)


def solve_quietly(wins: Weights, method: Method, request: Request) -> Consensus:
    """:func:`solve` as one step of other work, which shows no progress and lets Ctrl-C raise."""
    best, interrupted = solve(wins, method, request, lambda *_: None)
    if interrupted:
        raise KeyboardInterrupt
    return best


def _solve_whole(
    wins: NDArray[np.int64],
    candidates: NDArray[np.uint16],
    method: Method,
    request: Request,
    tolerance: float,
    report: Report,
) -> tuple[Consensus, bool]:
    order, (cost, bound, nodes), raised = _core.solve(
        wins, candidates, method, request, tolerance, report
    )
    return Consensus(order, cost, bound, cost == bound, nodes, request.elapsed), was_interrupted(
        raised
    )


def _solve_real(
    wins: NDArray[np.float64],
    candidates: NDArray[np.uint16],
    method: Method,
    request: Request,
    report: Report,
) -> tuple[Consensus, bool]:
    from stagewise._grid import TOLERANCE, Grid, to_grid

    def on_grid(grid: Grid) -> tuple[Consensus, bool]:
        def real(cost: float) -> float:
            return grid.offset + cost * grid.unit

        def report_real(cost: float, bound: float, nodes: int) -> None:
            report(real(cost), real(bound), nodes)

        found, interrupted = _solve_whole(
            grid.wins, candidates, method, request, grid.tolerance, report_real
        )
        cost = float(np.tril(wins[np.ix_(found.order, found.order)], -1).sum())
        return replace(found, cost=cost, lower_bound=real(found.lower_bound)), interrupted

    def is_proved() -> bool:
        return best.cost - best.lower_bound <= TOLERANCE * best.cost

    grid = to_grid(wins)
    best, interrupted = on_grid(grid)
    # A finished search leaves a gap only if a few huge margins made the grid too coarse.
    while method == "exact" and not (is_proved() or interrupted or request.expired):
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
        best, lower_bound=bound, optimal=is_proved(), seconds=request.elapsed
    ), interrupted
