"""Race the exact consensus against the HiGHS baseline, and print the tables of docs/benchmarks.md.

Both solvers are timed from the matrix on. A wrong or unproved cost ends the run.
"""

import importlib
import os
import sys
import tempfile
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import geometric_mean, median

import numpy as np
from common import Row, peak_megabytes, print_table, rows_of, run_sections, timed
from numpy.typing import NDArray

import stagewise as sw


def preflib(shared: Path, proved_by: str) -> Iterator[tuple[Row, NDArray]]:
    for row in rows_of(shared / "data/preflib/optima.csv"):
        if row["proved_by"] == proved_by:
            yield row, sw.read(shared / "data/preflib" / row["file"], unranked="ignore").pairwise()


def seconds_to_prove(wins: NDArray, cost: str | None = None, n_jobs: int | None = None) -> float:
    seconds, best = timed(partial(sw.linear_ordering, wins, n_jobs=n_jobs))
    if not best.optimal or best.cost != int(cost or best.cost):
        sys.exit(f"expected a proof of {cost}, and got {best.lower_bound} to {best.cost}")
    return seconds


def against_highs(shared: Path) -> None:
    # Nothing may be written beside the peer, not even caches.
    sys.dont_write_bytecode = True
    os.environ.setdefault("NUMBA_CACHE_DIR", tempfile.mkdtemp())
    sys.path.append(str(shared / "peers"))
    peer = importlib.import_module("highs_baseline")
    peer.warm()
    large, ratios = [], {True: [], False: []}
    for row, wins in preflib(shared, "highs"):
        theirs, found = timed(partial(peer.solve, wins, 120))
        if not found["proved"] or found["cost"] != int(row["cost"]):
            sys.exit(f"the baseline did not prove {row['file']}")
        ours = seconds_to_prove(wins, row["cost"], n_jobs=1)
        is_large = int(row["largest_component"]) > 75
        ratios[is_large].append(theirs / ours)
        if is_large:
            large.append(
                [row["file"], row["largest_component"], theirs, ours, f"{theirs / ours:.0f}x"]
            )
    header = ["File", "Largest component", "HiGHS (s)", "stagewise (s)", "Speed-up"]
    print_table("Large PrefLib files, one thread", header, large)
    print_table(
        "Speed-up over HiGHS, one thread",
        ["Largest component", "Files proved", "Geometric mean", "Least"],
        [
            [name, len(group), f"{geometric_mean(group):.1f}x", f"{min(group):.1f}x"]
            for name, group in [("over 75 items", ratios[True]), ("up to 75", ratios[False])]
        ],
    )


def beyond_highs(shared: Path) -> None:
    def rows() -> Iterator[list[object]]:
        for row, wins in [*preflib(shared, "prototype"), *preflib(shared, "open")]:
            with warnings.catch_warnings(action="ignore", category=sw.NotProvedWarning):
                seconds, best = timed(partial(sw.linear_ordering, wins, time_limit=60))
            yield [
                row["file"],
                len(wins),
                row["cost"] or "none",
                best.cost,
                best.lower_bound,
                seconds,
            ]

    header = ["File", "Items", "Best known before", "Cost", "Lower bound", "Seconds"]
    print_table("PrefLib files that the baseline does not prove, 60 s limit", header, rows())


def families(shared: Path) -> None:
    times: dict[str, list[float]] = {}
    for row in rows_of(shared / "data/lolib/best_known.csv"):
        if (family := row["file"].partition("/")[0]) in ("IO", "MB", "SGB"):
            wins = sw.read(shared / "data/lolib" / row["file"]).pairwise()
            times.setdefault(f"LOLIB {family}", []).append(seconds_to_prove(wins, row["cost"]))
    for theta in (1, 0.1, 0.02):
        draws = (
            sw.Mallows.from_parameters(range(100), theta).sample(100, seed) for seed in range(10)
        )
        name = f"Mallows, 100 ballots of 100 items, theta {theta}"
        times[name] = [seconds_to_prove(data.pairwise()) for data in draws]
    rows = [[name, len(group), median(group), max(group)] for name, group in times.items()]
    print_table("Other families", ["Family", "Proved", "Median (s)", "Worst (s)"], rows)


def scale(shared: Path) -> None:
    rng = np.random.default_rng(0)
    rows = []
    matrices = {
        name: sw.read(shared / "data/preflib" / name, unranked="ignore").pairwise()
        for name in ("00044-00000010.soc", "00046-00000003.soi")
    } | {"a random matrix": rng.integers(0, 100, (1000, 1000))}
    for name, wins in matrices.items():
        peak = peak_megabytes(partial(sw.linear_ordering, wins, time_limit=60))
        rows.append([f"Peak memory on {name}, {len(wins):,} items, 60 s limit", f"{peak} MB"])
    ballots = rng.permuted(np.tile(np.arange(20), (10**6, 1)), axis=1)
    seconds, _ = timed(lambda: sw.Rankings.from_orderings(ballots).pairwise())
    rows.append(
        ["Checking and counting a million ballots of 20 items, from an array", f"{seconds:.2f} s"]
    )
    print_table("Scale", ["Work", "Figure"], rows)


SECTIONS = {work.__name__: work for work in (against_highs, beyond_highs, families, scale)}

if __name__ == "__main__":
    run_sections(__doc__, SECTIONS)
