"""Load or generate the matrices of the consensus benchmarks, and time a search of one."""

import sys
import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any

from common import timed
from manifest import Entry, find
from numpy.typing import NDArray

import stagewise as sw


def matrix(path: str) -> NDArray:
    return sw.read(find(path), unranked="ignore").pairwise()


def with_matrices(entries: list[Entry]) -> Iterator[tuple[Entry, NDArray]]:
    """Each entry and its matrix. A missing file ends the run now, not after minutes of timing."""
    for entry in entries:
        find(entry.path)
    return ((entry, matrix(entry.path)) for entry in entries)


def mallows(theta: float) -> Iterator[NDArray]:
    """Ten samples of 100 ballots of 100 items."""
    model = sw.Mallows.from_parameters(range(100), theta)
    return (model.sample(100, seed).pairwise() for seed in range(10))


def timed_search(
    wins: NDArray, limit: float, repeats: int = 5, **options: Any
) -> tuple[float, sw.Consensus]:
    with warnings.catch_warnings(action="ignore", category=sw.NotProvedWarning):
        return timed(partial(sw.linear_ordering, wins, time_limit=limit, **options), repeats)


def seconds_to_prove(wins: NDArray, cost: int | None = None, n_jobs: int | None = None) -> float:
    seconds, best = timed(partial(sw.linear_ordering, wins, n_jobs=n_jobs))
    if not best.optimal or cost not in (None, best.cost):
        sys.exit(f"expected a proof of {cost}, and got {best.lower_bound} to {best.cost}")
    return seconds
