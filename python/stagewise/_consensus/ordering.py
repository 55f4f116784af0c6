"""The consensus of rankings, and the linear ordering of a matrix."""

import os
from collections.abc import Sequence
from functools import partial
from typing import Any, get_args

from numpy.typing import ArrayLike

from stagewise._consensus.searching import Progress, check_long_run, labelled, long_run, watched
from stagewise._consensus.solver import Consensus, Method, solve
from stagewise._data.rankings import Data, Rankings, as_rankings, checked_matrix, matrix_rankings
from stagewise._data.weights import summable
from stagewise._errors import Interrupted
from stagewise._options import RandomState, Request, check_choice


def consensus(
    data: Data,
    method: Method = "exact",
    *,
    time_limit: float | None = 60,
    n_jobs: int | None = None,
    random_state: RandomState = 0,
    progress: Progress = True,
    certificate: str | os.PathLike[str] | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    cluster: object = None,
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
        certificate: A file to write the proof to, for :func:`verify`. A search that stops early
            certifies the bound that it reached.
        checkpoint: A file that holds the search: it is resumed from there, and saved at intervals,
            at the end and on Ctrl-C.
        cluster: A Dask client, or a scheduler's address, whose workers share the search.

    Raises:
        Interrupted: On Ctrl-C. It is a ``KeyboardInterrupt`` whose ``result`` is the best so far.

    >>> best = consensus([["a", "b", "c"], ["b", "c", "a"], ["a", "c", "b"]])
    >>> best.order, best.cost, best.optimal
    (['a', 'b', 'c'], 3, True)
    """
    check_choice("method", method, get_args(Method))
    check_long_run(method, certificate, checkpoint, cluster)
    request = Request(time_limit, n_jobs, random_state)
    data = as_rankings(data)
    if certificate is not None:
        return _certified(data, method, request, progress, certificate)
    wins = summable(data.pairwise(n_jobs=n_jobs))
    ballots = data._ballots.complete_rows() if method == "pivot" else None
    search = partial(solve, wins, method, request, ballots=ballots)
    with long_run(request, wins, checkpoint, cluster):
        return _answer(*watched(search, wins, method, request, progress), data.items)


def linear_ordering(
    wins: ArrayLike,
    method: Method = "exact",
    *,
    time_limit: float | None = 60,
    n_jobs: int | None = None,
    random_state: RandomState = 0,
    progress: Progress = True,
    certificate: str | os.PathLike[str] | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    cluster: object = None,
) -> Consensus:
    """The ordering of a square matrix's rows that leaves the least weight below the diagonal.

    ``wins[a, b]`` is the weight in favour of ``a`` before ``b``; the diagonal is ignored. The
    result lists row indices, from 0. The options are those of :func:`consensus`.

    >>> best = linear_ordering([[0, 2, 0], [1, 0, 3], [4, 0, 0]])
    >>> best.order, best.cost
    ([1, 2, 0], 2)
    """
    check_choice("method", method, get_args(Method))
    check_long_run(method, certificate, checkpoint, cluster)
    request = Request(time_limit, n_jobs, random_state)
    matrix = checked_matrix(wins)
    if certificate is not None:
        data = matrix_rankings(tuple(range(len(matrix))), matrix)
        return _certified(data, method, request, progress, certificate)
    search = partial(solve, matrix, method, request)
    with long_run(request, matrix, checkpoint, cluster):
        return _answer(*watched(search, matrix, method, request, progress), range(len(matrix)))


def _certified(
    data: Rankings,
    method: Method,
    request: Request,
    progress: Progress,
    path: str | os.PathLike[str],
) -> Consensus:
    from stagewise._consensus.certificates import certify
    from stagewise._consensus.problem import WholeProblem

    return _answer(*certify(WholeProblem(data, request), method, progress, path), data.items)


def _answer(found: Consensus, interrupted: bool, items: Sequence[Any]) -> Consensus:
    if interrupted:
        raise Interrupted(labelled(found, items))
    return labelled(found, items)
