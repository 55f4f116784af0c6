"""The consensus of rankings, and the linear ordering of a matrix."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stagewise._errors import InputError, Interrupted, NotProvedWarning, counted, notify, shown
from stagewise._options import RandomState, Request, check_choice
from stagewise._progress import status_line
from stagewise._rankings import Rankings, as_rankings, check_matrix_size
from stagewise._solver import Consensus, Method, solve
from stagewise._weights import Weights, as_array, checked_weights, summable

Progress = bool | Callable[[float, float, int], object]


def consensus(
    data: Rankings | Iterable[Iterable[Any]],
    method: Method = "exact",
    *,
    time_limit: float | None = 60,
    n_jobs: int | None = None,
    random_state: RandomState = 0,
    progress: Progress = True,
) -> Consensus:
    """The ordering that disagrees least with the ballots: their Kemeny consensus.

    Args:
        data: The rankings, or orderings as :meth:`Rankings.from_orderings` takes them.
        method: ``"exact"`` searches until it has a proof. ``"local"``, ``"borda"``, ``"greedy"``
            and ``"pivot"`` are heuristics, and are ``optimal`` only if their bound says so.
        time_limit: Seconds, or ``None``. At the limit the result is the best so far, with a valid
            bound and a :class:`NotProvedWarning`.
        n_jobs: Threads; every core by default. A finished result does not depend on it.
        random_state: The seed, which can change the choice among equally good orderings.
        progress: Whether to show the cost and bound on a terminal, or a function to call with the
            cost, the bound and the nodes, about 20 times a second.

    Raises:
        Interrupted: On Ctrl-C. It is a ``KeyboardInterrupt`` whose ``result`` is the best so far.

    >>> best = consensus([["a", "b", "c"], ["b", "c", "a"], ["a", "c", "b"]])
    >>> best.order, best.cost, best.optimal
    (['a', 'b', 'c'], 3, True)
    """
    check_choice("method", method, get_args(Method))
    request = Request(time_limit, n_jobs, random_state)
    data = as_rankings(data)
    wins = summable(data.pairwise(n_jobs=n_jobs))
    ballots = data._ballots.complete_rows() if method == "pivot" else None
    return _search(wins, data.items, method, request, progress, ballots)


def linear_ordering(
    wins: ArrayLike,
    method: Method = "exact",
    *,
    time_limit: float | None = 60,
    n_jobs: int | None = None,
    random_state: RandomState = 0,
    progress: Progress = True,
) -> Consensus:
    """The ordering of a square matrix's rows that leaves the least weight below the diagonal.

    ``wins[a, b]`` is the weight in favour of ``a`` before ``b``; the diagonal is ignored. The
    result lists row indices, from 0. The options are those of :func:`consensus`.

    >>> best = linear_ordering([[0, 2, 0], [1, 0, 3], [4, 0, 0]])
    >>> best.order, best.cost
    ([1, 2, 0], 2)
    """
    check_choice("method", method, get_args(Method))
    request = Request(time_limit, n_jobs, random_state)
    matrix = as_array(wins, "a square matrix")
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise InputError(f"the matrix is not square: its shape is {matrix.shape}")
    n = len(matrix)
    if n == 0:
        raise InputError("the matrix is empty")
    check_matrix_size(n)
    if matrix.dtype.kind not in "biu" or matrix.diagonal().any():
        matrix = matrix.astype(matrix.dtype if matrix.dtype.kind in "biuf" else object)
        np.fill_diagonal(matrix, 0)
    checked = checked_weights(matrix, lambda at: f"row {at // n}, column {at % n}")
    return _search(checked, range(n), method, request, progress)


def _search(
    wins: Weights,
    labels: Sequence[Any],
    method: Method,
    request: Request,
    progress: Progress,
    ballots: NDArray[np.integer] | None = None,
) -> Consensus:
    with status_line(progress is True) as show:

        def report(cost: float, bound: float, nodes: int) -> None:
            show(f"cost {shown(cost)}, lower bound {shown(bound)}, {counted(nodes, 'node')}")
            if callable(progress):
                progress(cost, bound, nodes)

        found, interrupted = solve(wins, method, request, report, ballots)
    best = replace(found, order=[labels[at] for at in _uncompared_last(found.order, wins)])
    if interrupted:
        raise Interrupted(best)
    if not best.optimal and (request.expired or method == "exact"):
        cause = (
            f"the time limit of {request.time_limit:g} s was reached"
            if request.expired
            else "the weights span too wide a range"
        )
        notify(
            f"{cause}, so the ordering is not proved optimal: it costs {shown(best.cost)}, "
            f"and none costs less than {shown(best.lower_bound)}",
            NotProvedWarning,
        )
    return best


def _uncompared_last(order: list[int], wins: Weights) -> list[int]:
    """An item in no comparison costs the same anywhere, and must not look like a winner."""
    winless = np.flatnonzero(wins.max(axis=1) == 0)
    uncompared = set(winless[~wins[:, winless].any(axis=0)].tolist())
    return sorted(order, key=uncompared.__contains__)
