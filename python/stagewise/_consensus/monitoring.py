"""A consensus search as its user sees it: with progress, labels and a notice if it ends early."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from stagewise._consensus.solver import Consensus, Method, Report
from stagewise._data.weights import Weights
from stagewise._runtime.budget import Budget
from stagewise._runtime.errors import InputError, NotProvedWarning, notify
from stagewise._runtime.phrases import counted, shown
from stagewise._runtime.progress import status_line

Progress = bool | Callable[[float, float, int], object]

TOO_WIDE = "the weights span too wide a range"


def check_long_run(
    method: Method, certificate: object, checkpoint: object, cluster: object
) -> None:
    if checkpoint is None and cluster is None:
        return
    aid = "a cluster" if checkpoint is None else "a checkpoint"
    if method != "exact":
        raise InputError(f"{aid} needs the method exact, not {method}")
    if certificate is not None:
        raise InputError(
            f"a certificate records one run in one process, so it cannot go with {aid}"
        )


@contextmanager
def long_run(
    budget: Budget,
    wins: Weights,
    checkpoint: str | os.PathLike[str] | None,
    cluster: object,
    force: bool = False,
) -> Iterator[None]:
    """Gives the budget its checkpoint, which must be of ``wins``, and its cluster."""
    with ExitStack() as stack:
        if checkpoint is not None:
            from stagewise._consensus.checkpoint_format import opened

            budget.checkpoint = stack.enter_context(opened(checkpoint, wins, force))
        if cluster is not None:
            from stagewise._runtime.cluster import connected

            budget.cluster = stack.enter_context(connected(cluster))
        yield


def with_progress(
    search: Callable[[Report], tuple[Consensus, bool]],
    wins: Weights,
    method: Method,
    budget: Budget,
    progress: Progress,
    subject: str = "the ordering",
) -> tuple[Consensus, bool]:
    """The result of a search of ``wins``, and whether Ctrl-C cut it short."""
    with status_line(progress is True) as show:

        def report(cost: float, bound: float, nodes: int) -> None:
            show(f"cost {shown(cost)}, lower bound {shown(bound)}, {counted(nodes, 'node')}")
            if callable(progress):
                progress(cost, bound, nodes)

        best, interrupted = search(report)
    if not (best.optimal or interrupted) and (budget.expired or method == "exact"):
        cause = budget.time_is_up() if budget.expired else TOO_WIDE
        notify(
            f"{cause}, so {subject} is not proved optimal: it costs {shown(best.cost)}, "
            f"and none costs less than {shown(best.lower_bound)}",
            NotProvedWarning,
        )
    return replace(best, order=_uncompared_last(best.order, wins)), interrupted


def labelled(found: Consensus, items: Sequence[Any] | Mapping[int, Any]) -> Consensus:
    tied = found.tied_winners and [items[at] for at in found.tied_winners]
    return replace(found, order=[items[at] for at in found.order], tied_winners=tied)


def _uncompared_last(order: list[int], wins: Weights) -> list[int]:
    """An item in no comparison costs the same anywhere, and must not look like a winner."""
    items = np.array(order)
    # Most items beat the next, which spares a pass over the matrix.
    doubtful = items[wins[items, np.append(items[1:], items[0])] == 0]
    winless = doubtful[~wins[doubtful].any(axis=1)]
    uncompared = set(winless[~wins[:, winless].any(axis=0)].tolist())
    return sorted(order, key=uncompared.__contains__) if uncompared else order
