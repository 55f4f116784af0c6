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
    """A value, how far it may be off, and where it came from."""

    value: Value
    error: Value
    """0 if exact; a standard error from samples; from ``bethe``, the furthest the truth can be."""
    method: str
    """``exact``, ``huber-law``, ``deep-rejection`` or ``bethe``."""


def log_permanent(
    log_weights: ArrayLike,
    *,
    unmatched: bool = False,
    time_limit: float | None = 60,
    n_jobs: int | None = None,
    progress: bool = True,
) -> float:
    """The exact logarithm of the total weight of all matchings; ``-inf`` if there is none.

    By Glynn's formula after scaling, for irreducible blocks of up to 34 rows.

    >>> round(math.exp(log_permanent(np.zeros((2, 2)), unmatched=True)))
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
    """``[i, j]``: the exact probability that row i takes column j. For blocks of up to 24 rows.

    >>> marginals(np.log([[3, 1], [1, 1]])).round(2).tolist()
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
    """Independent, exact draws: a ``(size, rows)`` array of columns, with -1 for none.

    ``method`` changes only the speed. ``exact`` recurses over subsets and never rejects;
    ``deep-rejection`` goes furthest; ``auto`` chooses between those two for each block.

    >>> sample([[0, -np.inf], [0, 0]], 2).tolist()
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
    """The log permanent of a matrix of any size, with its error.

    A sampler's estimate is its bound times its acceptance rate over ``size`` draws. ``bethe`` gives
    the middle of a proved interval. ``auto`` is exact if size and time allow, samples if a pilot
    run shows that a few seconds suffice, and otherwise takes ``bethe``.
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
    """The edge probabilities of a matrix of any size, with their errors.

    The methods are those of :func:`estimate_log_permanent`. Nothing bounds the error of Bethe's
    marginals, so theirs is the distance to the further of 0 and 1.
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
