"""A consensus search as its user sees it: with progress, labels and a notice if it ends early."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from stagewise._consensus.solver import Consensus, Method, Report
from stagewise._data.weights import Weights
from stagewise._runtime.budget import Budget
from stagewise._runtime.errors import NotProvedWarning, notify
from stagewise._runtime.phrases import counted, shown
from stagewise._runtime.progress import status_line
from stagewise._runtime.status import Status

Progress = bool | Callable[[float, float, int], object]

TOO_WIDE = "the weights span too wide a range"


def with_progress(
    search: Callable[[Report], Consensus],
    wins: Weights,
    method: Method,
    budget: Budget,
    progress: Progress,
    subject: str = "the ordering",
) -> Consensus:
    """Runs a search of ``wins``, and warns if it should have ended in a proof."""
    with status_line(progress is True) as show:

        def report(cost: float, bound: float, nodes: int) -> None:
            show(f"cost {shown(cost)}, lower bound {shown(bound)}, {counted(nodes, 'node')}")
            if callable(progress):
                progress(cost, bound, nodes)

        best = search(report)
    if best.status is Status.TIME_LIMIT or (best.status is Status.HEURISTIC and method == "exact"):
        notify(
            f"{why_unproved(best.status, budget)}, so {subject} is not proved optimal: "
            f"it costs {shown(best.cost)}, and none costs less than {shown(best.lower_bound)}",
            NotProvedWarning,
        )
    return replace(best, order=_uncompared_last(best.order, wins))


def why_unproved(status: Status, budget: Budget) -> str:
    """Why an exact search has no proof: time ran out, or integers cannot hold the weights."""
    return budget.time_is_up() if status is Status.TIME_LIMIT else TOO_WIDE


def labelled(found: Consensus, items: Sequence[Any] | Mapping[int, Any]) -> Consensus:
    tied = found.tied_winners and [items[index] for index in found.tied_winners]
    return replace(found, order=[items[index] for index in found.order], tied_winners=tied)


def _uncompared_last(order: list[int], wins: Weights) -> list[int]:
    """Move items that are in no comparison to the end.

    They cost the same anywhere, and must not look like winners.
    """
    items = np.array(order)
    # Most items beat the next, which spares a pass over the matrix.
    doubtful = items[wins[items, np.append(items[1:], items[0])] == 0]
    winless = doubtful[~wins[doubtful].any(axis=1)]
    uncompared = set(winless[~wins[:, winless].any(axis=0)].tolist())
    return sorted(order, key=uncompared.__contains__) if uncompared else order
