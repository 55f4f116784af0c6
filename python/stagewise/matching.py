"""Permanents, edge probabilities and exact samples of weighted bipartite matchings.

A matching has probability proportional to ``exp`` of the sum of its edges' log weights, and
``-inf`` forbids an edge. Every node of the smaller side is matched, unless ``unmatched=True``
lets any node stay single at log weight 0. Work that passes ``time_limit`` seconds or a method's
size limit raises :class:`stagewise.LimitError`. ``n_jobs`` is the number of threads, and never
changes a result. Long work shows ``progress`` on a terminal.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Generic, Literal, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from stagewise._matching.arrays import as_floats
from stagewise._matching.batch import Batch, Integers, Names, NoMatchingError
from stagewise._matching.estimates import (
    METHODS,
    PILOT_STEPS,
    SAMPLERS,
    best_in_reach,
    estimate_edges,
)
from stagewise._runtime.arguments import check_choice, check_count
from stagewise._runtime.budget import Budget
from stagewise._runtime.errors import InputError
from stagewise._runtime.progress import status_line
from stagewise._runtime.typing import Floats, RandomState

__all__ = [
    "Estimate",
    "estimate_log_permanent",
    "estimate_marginals",
    "log_permanent",
    "marginals",
    "sample",
]

Sampler = Literal["auto", "exact", "huber-law", "deep-rejection"]
Value = TypeVar("Value")


@dataclass(frozen=True)
class Estimate(Generic[Value]):
    """An estimated value, its error, and the method that gave it.

    Attributes:
        value: The estimate: a float for a log permanent, or a matrix for marginals.
        error: How far off the value may be, in the same shape: 0 if it is exact, a standard error
            if it comes from samples, and a bound on the absolute error from ``"bethe"``.
        method: The method used: ``"exact"``, ``"huber-law"``, ``"deep-rejection"`` or ``"bethe"``.

    Example:
        >>> import stagewise as sw
        >>> estimate = sw.matching.estimate_log_permanent([[0, 0], [0, 0]])
        >>> round(estimate.value, 3), estimate.error, estimate.method
        (0.693, 0.0, 'exact')
    """

    value: Value
    error: Value
    method: str


def log_permanent(
    log_weights: ArrayLike,
    *,
    unmatched: bool = False,
    time_limit: float | None = 60,
    n_jobs: int | None = None,
    progress: bool = True,
) -> float:
    """The exact logarithm of the total weight of all matchings.

    It uses Glynn's formula after scaling, on each irreducible block of the matrix.

    Args:
        log_weights: A ``(rows, columns)`` matrix with each edge's log weight; ``-inf`` forbids an
            edge. A matching's weight is ``exp`` of the sum over its edges.
        unmatched: Whether any node may stay unmatched, at log weight 0. By default every node of
            the smaller side is matched.
        time_limit: The most seconds to spend, or ``None`` for no limit.
        n_jobs: The number of threads; every core by default.
        progress: Whether to show the progress of long work on a terminal.

    Returns:
        The log permanent, or ``-inf`` if there is no matching.

    Raises:
        InputError: If ``log_weights`` is not a matrix of numbers or holds NaN or ``+inf``.
        LimitError: If a block has more than 34 rows, or the time limit is reached.

    References:
        Glynn (2010).

    Example:
        >>> import stagewise as sw
        >>> import math
        >>> round(math.exp(sw.matching.log_permanent([[0, 0], [0, 0]])))
        2
        >>> round(math.exp(sw.matching.log_permanent([[0, 0], [0, 0]], unmatched=True)))
        7
    """
    budget = Budget.begin(time_limit, n_jobs, 0)
    with _problem(log_weights, unmatched, budget, progress) as (batch, flat):
        return batch.log_permanents(flat)[0]


def marginals(
    log_weights: ArrayLike,
    *,
    unmatched: bool = False,
    time_limit: float | None = 60,
    n_jobs: int | None = None,
    progress: bool = True,
) -> Floats:
    """The exact probability of each edge, where matchings are as likely as their weights.

    Args:
        log_weights: A ``(rows, columns)`` matrix with each edge's log weight; ``-inf`` forbids an
            edge. A matching's weight is ``exp`` of the sum over its edges.
        unmatched: Whether any node may stay unmatched, at log weight 0. By default every node of
            the smaller side is matched.
        time_limit: The most seconds to spend, or ``None`` for no limit.
        n_jobs: The number of threads; every core by default.
        progress: Whether to show the progress of long work on a terminal.

    Returns:
        A matrix whose entry ``[i, j]`` is the probability that row ``i`` is matched to column
        ``j``.

    Raises:
        InputError: If ``log_weights`` is not a matrix of numbers or holds NaN or ``+inf``, or there
            is no matching.
        LimitError: If an irreducible block has more than 24 rows, or the time limit is reached.

    Example:
        >>> import stagewise as sw
        >>> import numpy as np
        >>> sw.matching.marginals(np.log([[3, 1], [1, 1]])).round(2).tolist()
        [[0.75, 0.25], [0.25, 0.75]]
    """
    budget = Budget.begin(time_limit, n_jobs, 0)
    with _problem(log_weights, unmatched, budget, progress) as (batch, flat):
        return batch.matrix(estimate_edges(batch, flat, "exact", 0).edges, 0)


def sample(
    log_weights: ArrayLike,
    size: int,
    method: Sampler = "auto",
    random_state: RandomState = None,
    *,
    unmatched: bool = False,
    time_limit: float | None = 60,
    n_jobs: int | None = None,
    progress: bool = True,
) -> Integers:
    """Draw exact, independent matchings, with probability proportional to their weights.

    Args:
        log_weights: A ``(rows, columns)`` matrix with each edge's log weight; ``-inf`` forbids an
            edge. A matching's weight is ``exp`` of the sum over its edges.
        size: The number of matchings to draw.
        method: The sampler, which changes the speed but not the distribution. ``"exact"`` recurses
            over subsets and never rejects. ``"huber-law"`` and ``"deep-rejection"`` are rejection
            samplers, of which the second goes further. ``"auto"`` chooses between ``"exact"`` and
            ``"deep-rejection"`` for each irreducible block.
        random_state: An integer seed, a numpy generator, or ``None`` for a fresh seed.
        unmatched: Whether any node may stay unmatched, at log weight 0. By default every node of
            the smaller side is matched.
        time_limit: The most seconds to spend, or ``None`` for no limit.
        n_jobs: The number of threads; every core by default.
        progress: Whether to show the progress of long work on a terminal.

    Returns:
        A ``(size, rows)`` array of integers: for each draw, each row's column, or -1 if the row is
        unmatched.

    Raises:
        InputError: If ``log_weights`` is not a matrix of numbers or holds NaN or ``+inf``, or there
            is no matching.
        LimitError: If the problem is past the sampler's size limit, or the draws cannot be finished
            within the time limit.

    References:
        Huber and Law, *Fast approximation of the permanent for very dense problems* (2008).
        Harviainen, Röyskö and Koivisto, *Approximating the permanent with deep rejection sampling*
            (2021); its bound, Harviainen and Koivisto (2023).

    Example:
        >>> import stagewise as sw
        >>> sw.matching.sample([[0, float("-inf")], [0, 0]], 2).tolist()
        [[0, 1], [0, 1]]
    """
    check_choice("method", method, ("auto", "exact", *SAMPLERS))
    size = check_count("the size", size)
    budget = Budget.begin(time_limit, n_jobs, random_state)
    with _problem(log_weights, unmatched, budget, progress) as (batch, flat):
        return batch.columns_of_rows(batch.sample(flat, size, method)[0].partners, 0)


def estimate_log_permanent(
    log_weights: ArrayLike,
    size: int = 1000,
    method: Sampler | Literal["bethe"] = "auto",
    random_state: RandomState = 0,
    *,
    unmatched: bool = False,
    time_limit: float | None = 60,
    n_jobs: int | None = None,
    progress: bool = True,
) -> Estimate[float]:
    """Estimate the logarithm of the total weight of all matchings, with its error.

    It handles matrices that are too large for the exact permanent.

    Args:
        log_weights: A ``(rows, columns)`` matrix with each edge's log weight; ``-inf`` forbids an
            edge. A matching's weight is ``exp`` of the sum over its edges.
        size: The number of matchings that a sampler draws.
        method: ``"exact"`` uses Glynn's formula. The samplers ``"huber-law"`` and
            ``"deep-rejection"`` multiply their upper bound by their acceptance rate. ``"bethe"``
            gives the middle of a proved interval. ``"auto"`` is exact if size and time allow,
            samples if a few seconds suffice, and otherwise uses ``"bethe"``.
        random_state: An integer seed, a numpy generator, or ``None`` for a fresh seed.
        unmatched: Whether any node may stay unmatched, at log weight 0. By default every node of
            the smaller side is matched.
        time_limit: The most seconds to spend, or ``None`` for no limit.
        n_jobs: The number of threads; every core by default.
        progress: Whether to show the progress of long work on a terminal.

    Returns:
        An ``Estimate`` with the ``value``, the ``method`` used and the ``error``: 0 if exact, a
        standard error from a sampler, or half the interval's width from ``"bethe"``. The value is
        ``-inf`` if there is no matching.

    Raises:
        InputError: If ``log_weights`` is not a matrix of numbers or holds NaN or ``+inf``.
        LimitError: If the problem is past the method's size limit, or the work cannot be finished
            within the time limit.

    References:
        Glynn (2010).
        Huber and Law, *Fast approximation of the permanent for very dense problems* (2008).
        Harviainen, Röyskö and Koivisto, *Approximating the permanent with deep rejection sampling*
            (2021); its bound, Harviainen and Koivisto (2023).
        Huang and Jebara (2009) and Vontobel (2013), for the Bethe approximation.
        Gurvits (2011) and Anari and Rezaei (2019), for its interval.

    Example:
        >>> import stagewise as sw
        >>> import math
        >>> estimate = sw.matching.estimate_log_permanent([[0] * 4] * 4, method="bethe")
        >>> abs(estimate.value - math.log(24)) <= estimate.error
        True
    """
    check_choice("method", method, METHODS)
    size = check_count("the size", size)
    budget = Budget.begin(time_limit, n_jobs, random_state)
    with _problem(log_weights, unmatched, budget, progress) as (batch, flat):

        def by(method: str, batch: Batch, steps: float | None) -> Estimate[float]:
            if method == "exact":
                return Estimate(batch.log_permanents(flat)[0], 0.0, method)
            if method == "bethe":
                low, high = batch.bethe_bounds(flat)[0]
                return Estimate((low + high) / 2, (high - low) / 2, method)
            _, value, variance = batch.sample(flat, size, method, steps)[0]
            return Estimate(value, math.sqrt(variance), method)

        try:
            return best_in_reach(by, method, batch, PILOT_STEPS)
        except NoMatchingError:
            return Estimate(-math.inf, 0.0, "exact")


def estimate_marginals(
    log_weights: ArrayLike,
    size: int = 1000,
    method: Sampler | Literal["bethe"] = "auto",
    random_state: RandomState = 0,
    *,
    unmatched: bool = False,
    time_limit: float | None = 60,
    n_jobs: int | None = None,
    progress: bool = True,
) -> Estimate[Floats]:
    """Estimate the probability of each edge, with its error.

    Matchings are as likely as their weights. It handles matrices that are too large for exact
    marginals.

    Args:
        log_weights: A ``(rows, columns)`` matrix with each edge's log weight; ``-inf`` forbids an
            edge. A matching's weight is ``exp`` of the sum over its edges.
        size: The number of matchings that a sampler draws.
        method: ``"exact"`` computes the probabilities exactly. The samplers ``"huber-law"`` and
            ``"deep-rejection"`` give each edge's share of the draws. ``"bethe"`` is the Bethe
            approximation. ``"auto"`` is exact if size and time allow, samples if a few seconds
            suffice, and otherwise uses ``"bethe"``.
        random_state: An integer seed, a numpy generator, or ``None`` for a fresh seed.
        unmatched: Whether any node may stay unmatched, at log weight 0. By default every node of
            the smaller side is matched.
        time_limit: The most seconds to spend, or ``None`` for no limit.
        n_jobs: The number of threads; every core by default.
        progress: Whether to show the progress of long work on a terminal.

    Returns:
        An ``Estimate`` whose ``value[i, j]`` is the probability that row ``i`` is matched to column
        ``j``, with the ``method`` used and a matrix of each entry's ``error``: 0 if exact, or a
        standard error from a sampler. Nothing bounds the error of ``"bethe"``, so there it is the
        distance to the further of 0 and 1.

    Raises:
        InputError: If ``log_weights`` is not a matrix of numbers or holds NaN or ``+inf``, or there
            is no matching.
        LimitError: If the problem is past the method's size limit, or the work cannot be finished
            within the time limit.

    References:
        Huber and Law, *Fast approximation of the permanent for very dense problems* (2008).
        Harviainen, Röyskö and Koivisto, *Approximating the permanent with deep rejection sampling*
            (2021); its bound, Harviainen and Koivisto (2023).
        Huang and Jebara (2009) and Vontobel (2013), for the Bethe approximation.

    Example:
        >>> import stagewise as sw
        >>> import numpy as np
        >>> estimate = sw.matching.estimate_marginals(np.log([[3, 1], [1, 1]]))
        >>> estimate.value.round(2).tolist(), estimate.method
        ([[0.75, 0.25], [0.25, 0.75]], 'exact')
    """
    check_choice("method", method, METHODS)
    size = check_count("the size", size)
    budget = Budget.begin(time_limit, n_jobs, random_state)
    with _problem(log_weights, unmatched, budget, progress) as (batch, flat):
        edges, used = estimate_edges(batch, flat, method, size)
    if used in SAMPLERS:
        # Without four added successes and failures, a seldom drawn edge would look too certain.
        share = (edges * size + 4) / (size + 8)
        error = np.sqrt(share * (1 - share) / (size + 8))
    else:
        error = np.maximum(edges, 1 - edges) * (used == "bethe")
    return Estimate(batch.matrix(edges, 0), batch.matrix(error * (flat > -np.inf), 0), used)


@contextmanager
def _problem(
    log_weights: ArrayLike, unmatched: bool, budget: Budget, progress: bool
) -> Iterator[tuple[Batch, Floats]]:
    matrix = as_floats(log_weights, "the log weights", 2, "(rows, columns)", may_forbid=True)
    if not isinstance(unmatched, bool | np.bool_):
        raise InputError("unmatched must be True or False")
    with status_line(progress) as show:
        batch = Batch(
            np.array([matrix.shape], np.int64), bool(unmatched), budget, lambda _: Names()
        )
        batch.tick = lambda: show(f"working on a {matrix.shape[0]} by {matrix.shape[1]} matching")
        yield batch, (matrix.T if batch.is_tall(0) else matrix).flatten()
