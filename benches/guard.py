"""Compare the speed of two commits, and exit with 1 if the newer is slower on any workload.

Each commit is built separately, in release mode. Their runs alternate, and the best times count.
"""

import argparse
import json
import os
import subprocess
import sys
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
from common import machine, print_table, timed

ROOT = Path(__file__).resolve().parents[1]
BUILDS = ROOT / "target" / "guard"


def workloads() -> dict[str, Callable[[], object]]:
    """A search workload has several matrices, since a change can speed up one by chance."""
    import stagewise as sw

    rng = np.random.default_rng(0)

    def ballots(count: int, n: int, noise: float) -> np.ndarray:
        return np.argsort(np.arange(n) + rng.normal(0, noise, (count, n)))

    def counted(orderings: object, unranked: str = "last") -> np.ndarray:
        return sw.Rankings.from_orderings(orderings, unranked=unranked).pairwise()

    def searches(count: int, make: Callable[[], np.ndarray]) -> Callable[[], object]:
        matrices = [make() for _ in range(count)]
        return lambda: [sw.linear_ordering(wins) for wins in matrices]

    def short_lists() -> np.ndarray:
        return counted(
            [row[rng.random(400) < 0.3].tolist() for row in ballots(8, 400, 20)], "ignore"
        )

    many, stages = ballots(200_000, 20, 5), sw.Rankings.from_orderings(ballots(500, 20, 20))
    log_weights = rng.normal(size=(24, 24))
    return {
        "Small searches": searches(500, lambda: counted(ballots(25, 15, 10))),
        "Few ballots of 600 items": searches(4, lambda: counted(ballots(7, 600, 30))),
        "Sparse lists": searches(4, short_lists),
        "Weak majorities, 80 items": searches(12, lambda: counted(ballots(100, 80, 500))),
        "Random matrices, 34 items": searches(24, lambda: rng.integers(0, 100, (34, 34))),
        "Counting ballots": lambda: counted(many),
        "Bootstrap": lambda: sw.bootstrap(stages, 1000),
        "Fitting gmm": lambda: sw.GeneralizedMallows().fit(stages),
        "Permanent": lambda: sw.matching.log_permanent(log_weights),
    }


def built(revision: str) -> Path:
    """A folder that holds the commit's package. It is kept for later comparisons."""
    name = ["git", "rev-parse", "--verify", f"{revision}^{{commit}}"]
    commit = subprocess.check_output(name, cwd=ROOT, text=True).strip()
    if not (folder := BUILDS / commit).is_dir():
        install = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target"]
        environment = {**os.environ, "CARGO_TARGET_DIR": str(BUILDS / "cargo")}
        source = f"git+{ROOT.as_uri()}@{commit}"
        subprocess.run([*install, folder, source], env=environment, check=True)
    return folder


def measure(package: Path) -> dict[str, float]:
    code = "import guard; guard.print_times()"
    environment = {**os.environ, "PYTHONPATH": f"{package}{os.pathsep}{ROOT / 'benches'}"}
    return json.loads(subprocess.check_output([sys.executable, "-c", code], env=environment))


def print_times() -> None:
    warnings.simplefilter("ignore")
    print(json.dumps({name: timed(work, 3)[0] for name, work in workloads().items()}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("old")
    parser.add_argument("new", nargs="?", default="HEAD")
    parser.add_argument("--turns", type=int, default=5)
    parser.add_argument("--allow", type=float, default=1.15, help="the ratio that is still noise")
    arguments = parser.parse_args()
    packages = [built(arguments.old), built(arguments.new)]
    turns = [[measure(package) for package in packages] for _ in range(arguments.turns)]
    rows = []
    for name in turns[0][0]:
        old, new = (min(turn[side][name] for turn in turns) for side in (0, 1))
        rows.append([name, old, new, new / old, "LOSS" if new / old > arguments.allow else ""])
    print(machine())
    header = ["Work", f"{arguments.old} (s)", f"{arguments.new} (s)", "Ratio", "Verdict"]
    print_table("Speed guard", header, rows)
    sys.exit(any(row[-1] for row in rows))


if __name__ == "__main__":
    main()
