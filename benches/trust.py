"""Time certificates, ties and the bootstrap.

A certificate that does not verify ends the run.
"""

import itertools
import sys
import tempfile
import time
import warnings
from functools import cache, partial
from pathlib import Path
from statistics import geometric_mean, median

from common import peak_megabytes, record, run_sections, timed
from manifest import find, problems

import stagewise as sw

FAMILIES = {
    "PrefLib": "preflib/",
    "LOLIB IO": "lolib/IO/",
    "LOLIB MB": "lolib/MB/",
    "LOLIB RandB/p40": "lolib/RandB/p40",
}


@cache
def proved_files() -> list[tuple[str, Path, sw.Rankings]]:
    paths = [
        (family, find(entry.path))
        for family, prefix in FAMILIES.items()
        for entry in problems(prefix)
    ]
    read = [(family, path, sw.read(path, unranked="ignore")) for family, path in paths]
    return [entry for entry in read if sw.consensus(entry[2]).optimal]


def check(file: Path, proof: Path) -> None:
    if not sw.verify(sw.read(file, unranked="ignore"), proof).optimal:
        sys.exit(f"the certificate of {file} proves no optimum")


def measure(file: Path, data: sw.Rankings) -> list[float]:
    with tempfile.TemporaryDirectory() as folder:
        proofs = (Path(folder, str(number)) for number in itertools.count())
        plain, _ = timed(partial(sw.consensus, data))
        recording, _ = timed(lambda: sw.consensus(data, certificate=next(proofs)))
        proof = Path(folder, "0")
        checking, _ = timed(partial(check, file, proof))
        memory = peak_megabytes(partial(check, file, proof))
        branches = b'"step":"branch"' in proof.read_bytes()
        return [branches, recording / plain, checking, memory, proof.stat().st_size / 1e6]


def certificates() -> None:
    groups: dict[str, list[list[float]]] = {}
    for family, file, data in proved_files():
        groups.setdefault(family, []).append(measure(file, data))
    groups["All"] = [figures for group in groups.values() for figures in group]
    rows = []
    for family, group in groups.items():
        branches, ratios, *others = zip(*group, strict=True)
        ratio = f"{geometric_mean(ratios):.2f}x"
        rows.append([family, len(group), sum(branches), ratio, *map(max, others)])
    header = ["Family", "Verified", "That branch", "Recording", "Longest check (s)"]
    record("certificates", [*header, "Checker's peak (MB)", "Largest file (MB)"], rows)


def questions() -> None:
    asked = {
        "Up to 100 optima": lambda data: sw.all_optima(data).orders,
        "Rank ranges": lambda data: sw.rank_ranges(data).complete,
        "The winner's margin": lambda data: sw.margin(data).proved,
        "The margin of the top half": lambda data: sw.margin(data, len(data.items) // 2).proved,
    }
    outcomes: dict[str, list[tuple[bool, float]]] = {name: [] for name in asked}
    for family, _, data in proved_files():
        for name, ask in asked.items() if family == "PrefLib" else ():
            start = time.perf_counter()
            outcomes[name].append((bool(ask(data)), time.perf_counter() - start))
    rows = []
    for name, found in outcomes.items():
        answered, times = zip(*found, strict=True)
        rows.append([name, f"{sum(answered)} of {len(found)}", median(times)])
    record("ties-and-margins", ["Question", "Answered in 60 s", "Median (s)"], rows)


def uncertainty() -> None:
    rows = []
    for name in ("apa.soc", "sushi.soc", "potato.soc"):
        data = sw.read(find(f"studies/{name}"))
        resampling, found = timed(partial(sw.bootstrap, data))
        inferring, posterior = timed(partial(sw.posterior, data))
        share = f"{found.order_probability:.1%}"
        rows.append([name, resampling, share, posterior.method, inferring])
    header = ["File", "1,000 resamples (s)", "Same consensus", "Posterior", "Its time (s)"]
    record("uncertainty", header, rows)


if __name__ == "__main__":
    warnings.simplefilter("ignore", sw.Notice)
    run_sections(__doc__, certificates, questions, uncertainty)
