"""How the consensus would vary with the sample of voters."""

from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from stagewise import _core
from stagewise._consensus.integer_problem import on_grid
from stagewise._consensus.integer_weights import TOLERANCE
from stagewise._consensus.monitoring import TOO_WIDE, long_run, with_progress
from stagewise._consensus.solver import solve
from stagewise._consensus.uncertainty import Uncertainty, check_sample_size, shares
from stagewise._data.ballots import Ballots
from stagewise._data.coverage import explain_coverage
from stagewise._data.merging import for_holding_out
from stagewise._data.rankings import Data, Rankings, as_rankings, require_voters, trusted_rankings
from stagewise._data.weights import Weights, summable
from stagewise._runtime.arguments import check_count
from stagewise._runtime.budget import Budget
from stagewise._runtime.cluster import Tick, in_order
from stagewise._runtime.errors import (
    Interrupted,
    LimitError,
    NotProvedWarning,
    notify,
    was_interrupted,
)
from stagewise._runtime.phrases import short_repr
from stagewise._runtime.progress import status_line
from stagewise._runtime.typing import RandomState

_NEGLIGIBLE_LOSS = 1e-6

_SECONDS_A_BATCH = 0.25


@dataclass(frozen=True, eq=False)
class Bootstrap(Uncertainty):
    """The consensus of each resample, and the shares of them as probabilities."""

    resamples: int
    """How many were solved: fewer than asked only at the time limit or on Ctrl-C."""
    orderings: Rankings
    """Their consensus orderings, one ballot each."""

    __repr__ = short_repr

    @property
    def _sample(self) -> tuple[float, str]:
        return self.resamples, "resample"


@dataclass(frozen=True)
class Population:
    """Ballot ``b`` is cast by ``counts[b]`` voters, each of whom weighs ``weights[b]``."""

    ballots: Ballots
    counts: NDArray[np.int64]
    weights: NDArray[np.int64]
    unranked_last: bool
    tolerance: float


def bootstrap(
    data: Data,
    resamples: int = 1000,
    *,
    time_limit: float | None = 60,
    n_jobs: int | None = None,
    random_state: RandomState = 0,
    progress: bool = True,
    cluster: object = None,
) -> Bootstrap:
    """Draw as many voters again, with replacement, many times, and prove each draw's consensus.

    Whole weights count voters. With other weights each ballot is one voter, who keeps that weight.
    A tie within a resample is settled at random. The options are those of :func:`consensus`,
    and a finished result is the same with a cluster as without.

    >>> found = bootstrap([["a", "b", "c"]] * 30 + [["a", "c", "b"]] * 25)
    >>> found.rank_intervals()
    {'a': (1, 1), 'b': (2, 3), 'c': (2, 3)}
    """
    budget, data = Budget.begin(time_limit, n_jobs, random_state), as_rankings(data)
    require_voters(data)
    check_sample_size(check_count("the number of resamples", resamples), len(data.items))
    wins = summable(data.pairwise(n_jobs=n_jobs))
    with long_run(budget, wins, None, cluster):
        order = consensus_order(wins, budget, progress)
        explain_coverage(data)
        return resample(data, order, int(resamples), budget, progress)


def consensus_order(wins: Weights, budget: Budget, progress: bool) -> list[int]:
    """The ordering that uncertainty is reported around, in at most half of the time."""
    first = budget.share(0.5)
    search = partial(solve, wins, "exact", first)
    best, interrupted = with_progress(search, wins, "exact", first, progress)
    if interrupted:
        raise KeyboardInterrupt
    return best.order


def resample(
    data: Rankings, order: list[int], size: int, budget: Budget, progress: bool
) -> Bootstrap:
    require_voters(data)
    population = _population(data)
    with status_line(progress) as show:
        work = _resample_on_cluster if budget.cluster else _core.resample
        flat, raised = work(
            population, (0, size), budget, lambda done: show(f"{done} of {size} resamples")
        )
    interrupted, draws = was_interrupted(raised), flat.reshape(-1, len(order))
    if not len(draws):
        raise raised or LimitError(f"{budget.time_is_up()} before any resample was solved")
    ballots = Ballots.from_rows(len(order), draws)
    result = Bootstrap(
        [data.items[at] for at in order],
        *shares(draws, order),
        len(draws),
        trusted_rankings(data.items, ballots, np.ones(len(draws), np.int64), "last"),
    )
    if interrupted:
        raise Interrupted(result)
    if len(draws) < size:
        notify(f"{budget.time_is_up()} after {len(draws)} of {size} resamples", NotProvedWarning)
    return result


def _resample_on_cluster(
    population: Population,
    numbers: tuple[int, int],
    budget: Budget,
    report: Callable[[int], object],
) -> tuple[NDArray[np.uint16], BaseException | None]:
    """As ``_core.resample``, in batches that grow until they are worth sending."""
    assert budget.cluster is not None
    batches, done, length = [np.empty(0, np.uint16)], 0, 1

    def ranges(start: int, end: int) -> Iterator[tuple[int, int]]:
        while start < end:
            yield start, (start := min(start + length, end))

    results = in_order(
        budget.cluster, _batch, population, ranges(*numbers), budget, lambda: report(done)
    )
    try:
        with closing(results):
            for flat, asked, seconds in results:
                batches.append(flat)
                done += (solved := len(flat) // population.ballots.n_items)
                if solved < asked:
                    break
                length = max(min(4 * asked, int(asked * _SECONDS_A_BATCH / seconds)), 1)
    except KeyboardInterrupt as interruption:
        return np.concatenate(batches), interruption
    return np.concatenate(batches), None


def _batch(
    population: Population, numbers: tuple[int, int], budget: Budget, tick: Tick
) -> tuple[NDArray[np.uint16], int, float]:
    """The orderings, how many were asked for, and the seconds taken."""
    start = budget.elapsed
    flat, raised = _core.resample(population, numbers, budget, lambda _: tick())
    if raised is not None:
        raise raised
    return flat, numbers[1] - numbers[0], budget.elapsed - start


def _population(data: Rankings) -> Population:
    data = for_holding_out(data)
    ones, last = np.ones(len(data), np.int64), data.unranked == "last"
    is_real = data._weights.dtype.kind == "f"
    if (len(data) if is_real else data.total_weight) == 1:
        notify("there is only one voter, so every resample is the same")
    if not is_real:
        return Population(data._ballots, data._weights.astype(np.int64), ones, last, 0.0)
    notify("the weights are not whole, so each ballot is resampled as one voter with that weight")
    # The heaviest ballot could be drawn every time.
    most = float(data._weights.max()) * 2.0**-58 * len(data) * len(data.items) ** 2
    weights, _, losses = on_grid(data._weights, most)
    if (worst := (losses / data._weights).max()) > _NEGLIGIBLE_LOSS:
        notify(f"{TOO_WIDE}, so the lightest ballots lose up to {100 * worst:.3g}% of theirs")
    return Population(data._ballots, ones, weights, last, TOLERANCE / 2 * bool(losses.any()))
