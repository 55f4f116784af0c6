"""The matrices of the consensus's benchmarks, and the timing of one search."""

import sys
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from common import Row, rows_of, timed
from numpy.typing import NDArray

import stagewise as sw


def preflib_file(shared: Path, name: str) -> NDArray:
    return sw.read(shared / "data/preflib" / name, unranked="ignore").pairwise()


def preflib(shared: Path, proved_by: str) -> Iterator[tuple[Row, NDArray]]:
    for row in rows_of(shared / "data/preflib/optima.csv"):
        if row["proved_by"] == proved_by:
            yield row, preflib_file(shared, row["file"])


def lolib(shared: Path, prefix: str) -> Iterator[tuple[Row, NDArray]]:
    for row in rows_of(shared / "data/lolib/best_known.csv"):
        if row["file"].startswith(prefix):
            yield row, sw.read(shared / "data/lolib" / row["file"]).pairwise()


def mallows(theta: float) -> Iterator[NDArray]:
    """Ten samples of 100 ballots of 100 items."""
    model = sw.Mallows.from_parameters(range(100), theta)
    return (model.sample(100, seed).pairwise() for seed in range(10))


def within(
    wins: NDArray, limit: float, repeats: int = 5, **options: Any
) -> tuple[float, sw.Consensus]:
    with warnings.catch_warnings(action="ignore", category=sw.NotProvedWarning):
        return timed(partial(sw.linear_ordering, wins, time_limit=limit, **options), repeats)


def seconds_to_prove(wins: NDArray, cost: int | None = None, n_jobs: int | None = None) -> float:
    seconds, best = timed(partial(sw.linear_ordering, wins, n_jobs=n_jobs))
    if not best.optimal or cost not in (None, best.cost):
        sys.exit(f"expected a proof of {cost}, and got {best.lower_bound} to {best.cost}")
    return seconds
