"""A consensus search as its user sees it: with progress, labels and a notice if it ends early."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Protocol, TypeVar

from stagewise._consensus.solver import Consensus, Method, Report
from stagewise._runtime.budget import Budget
from stagewise._runtime.errors import NotProvedWarning, notify
from stagewise._runtime.phrases import counted, shown
from stagewise._runtime.progress import status_line
from stagewise._runtime.status import Status

Progress = bool | Callable[[float, float, int], object]

TOO_WIDE = "the weights span too wide a range"


class Searched(Protocol):
    @property
    def cost(self) -> float: ...
    @property
    def lower_bound(self) -> float: ...
    @property
    def optimal(self) -> bool: ...
    @property
    def status(self) -> Status: ...


Best = TypeVar("Best", bound=Searched)


def with_progress(
    search: Callable[[Report], Best],
    method: Method,
    budget: Budget,
    progress: Progress,
    subject: str = "the ordering",
) -> Best:
    """Runs a search, and warns if it should have ended in a proof."""
    with status_line(progress is True) as show:

        def report(cost: float, bound: float, nodes: int) -> None:
            show(f"cost {shown(cost)}, lower bound {shown(bound)}, {counted(nodes, 'node')}")
            if callable(progress):
                progress(cost, bound, nodes)

        best = search(report)
    is_unproved = best.status in (Status.HEURISTIC, Status.MEMORY_LIMIT) and method == "exact"
    if best.status is Status.TIME_LIMIT or is_unproved:
        notify(
            f"{why_unproved(best.status, budget)}, so {subject} is not proved optimal: "
            f"it costs {shown(best.cost)}, and none costs less than {shown(best.lower_bound)}",
            NotProvedWarning,
        )
    return best


def why_unproved(status: Status, budget: Budget) -> str:
    """Why an exact search has no proof: time, memory, or integers too small for the weights."""
    if status is Status.MEMORY_LIMIT:
        return "a proof would need more memory than the search allows itself"
    return budget.time_is_up() if status is Status.TIME_LIMIT else TOO_WIDE


def labelled(found: Consensus, items: Sequence[Any] | Mapping[int, Any]) -> Consensus:
    tied = found.tied_winners and [items[index] for index in found.tied_winners]
    return replace(found, order=[items[index] for index in found.order], tied_winners=tied)
