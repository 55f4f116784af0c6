"""One call of the Rust solver, on whole or real weights."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal, cast

import numpy as np
from numpy.typing import NDArray

from stagewise import _core
from stagewise._data.frames import Library, to_frame
from stagewise._data.weights import Weights
from stagewise._runtime.budget import Budget
from stagewise._runtime.errors import was_interrupted
from stagewise._runtime.phrases import short_repr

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
    unique: bool | None = None
    """``False`` if another ordering is known to be as good, ``True`` if none is, else ``None``."""
    history: list[tuple[float, float, float]] = field(default_factory=list, repr=False)
    """The seconds, the cost and the lower bound at some moments of the search, and at its end."""
    tied_winners: list[Any] | None = field(default=None, repr=False)
    """Some other items that come first in an optimum: empty if none does, ``None`` if unknown."""

    __repr__ = short_repr

    def to_frame(self, library: Library | None = None) -> Any:
        """The columns ``rank`` and ``item``, in pandas or else polars."""
        return to_frame(
            [("rank", np.arange(1, len(self.order) + 1)), ("item", self.order)], library
        )


def solve(
    wins: Weights,
    method: Method,
    budget: Budget,
    report: Report,
    ballots: NDArray[np.integer] | None = None,
) -> tuple[Consensus, bool]:
    """The consensus of a checked matrix, as row indices, and whether Ctrl-C cut the search short.

    ``ballots`` holds the orderings that ``pivot`` may choose from, one a row.
    """
    search = _solve_real if wins.dtype.kind == "f" else solve_integer
    return search(cast("Any", wins), by_evidence(wins), method, budget, report, ballots)


def by_evidence(wins: Weights) -> list[int]:
    """The order by shrunk share of wins, towards which equally good orderings are settled."""
    return _core.by_share_of_wins(cast("Weights", np.ascontiguousarray(wins)))[0]


def solve_quietly(wins: Weights, method: Method, budget: Budget) -> Consensus:
    """:func:`solve` as one step of other work, which shows no progress and lets Ctrl-C raise."""
    best, interrupted = solve(wins, method, budget, lambda *_: None)
    if interrupted:
        raise KeyboardInterrupt
    return best


def solve_integer(
    wins: NDArray[np.int64],
    favoured: list[int],
    method: Method,
    budget: Budget,
    report: Report,
    ballots: NDArray[np.integer] | None = None,
    tolerance: float = 0.0,
    proof_log: _core.ProofLog | None = None,
) -> tuple[Consensus, bool]:
    candidates = np.asarray(np.empty((0, len(wins))) if ballots is None else ballots, np.uint16)
    start = budget.elapsed
    if budget.checkpoint or budget.cluster:
        from stagewise._consensus.resumable import solve_in_stretches

        found, raised = solve_in_stretches(wins, favoured, budget, tolerance, report)
    else:
        found, raised = _core.solve(
            wins, favoured, candidates, method, budget, tolerance, report, proof_log
        )
    (cost, bound, nodes), seconds = found["figures"], budget.elapsed
    history: list[tuple[float, float, float]] = [
        (start + then, *figures[:2]) for then, figures in found["history"]
    ]
    history.append((seconds, cost, bound))
    best = Consensus(
        found["order"], cost, bound, cost == bound, nodes, seconds, found["unique"], history
    )
    return best, was_interrupted(raised)


def cost_of(wins: Weights, order: Sequence[int]) -> float:
    return np.tril(wins[np.ix_(order, order)], -1).sum().item()  # type: ignore[no-any-return]


def in_real_weights(
    search: Callable[[Report], tuple[Consensus, bool]],
    real: Callable[[float], float],
    wins: Weights,
    report: Report,
) -> tuple[Consensus, bool]:
    """A search on an integer grid, whose costs ``real`` turns into bounds on those in ``wins``."""
    found, interrupted = search(lambda cost, bound, nodes: report(real(cost), real(bound), nodes))
    return replace(
        found,
        cost=cost_of(wins, found.order),
        lower_bound=real(found.lower_bound),
        history=[(then, real(cost), real(bound)) for then, cost, bound in found.history],
    ), interrupted


def _solve_real(
    wins: NDArray[np.float64],
    favoured: list[int],
    method: Method,
    budget: Budget,
    report: Report,
    ballots: NDArray[np.integer] | None,
) -> tuple[Consensus, bool]:
    from stagewise._consensus.integer_weights import TOLERANCE, Grid, to_grid

    def on_grid(grid: Grid) -> tuple[Consensus, bool]:
        search = partial(
            solve_integer,
            grid.wins,
            favoured,
            method,
            budget,
            ballots=ballots,
            tolerance=grid.tolerance,
        )
        return in_real_weights(search, lambda cost: grid.offset + cost * grid.unit, wins, report)

    def is_proved() -> bool:
        return best.cost - best.lower_bound <= TOLERANCE * best.cost

    grid = to_grid(wins)
    best, interrupted = on_grid(grid)
    # A finished search leaves a gap only if a few huge margins made the grid too coarse.
    while method == "exact" and not (is_proved() or interrupted or budget.expired):
        coarse, grid = grid, to_grid(wins, best.cost - grid.offset)
        if not grid.unit < coarse.unit:
            break
        again, interrupted = on_grid(grid)
        best = replace(
            min(again, best, key=lambda found: found.cost),
            lower_bound=max(again.lower_bound, best.lower_bound),
            nodes=again.nodes + best.nodes,
            unique=None,
        )
    bound, seconds = min(best.lower_bound, best.cost), budget.elapsed
    # On a rounded grid, rounding noise may be all that separates two orderings.
    is_known = is_proved() and not (best.unique and grid.tolerance)
    return replace(
        best,
        lower_bound=bound,
        optimal=is_proved(),
        seconds=seconds,
        unique=best.unique if is_known else None,
        history=[*best.history[:-1], (seconds, best.cost, bound)],
    ), interrupted
