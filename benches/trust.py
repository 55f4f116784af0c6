"""Time certificates, ties and the bootstrap, and print their tables in docs/benchmarks.md.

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

from common import peak_megabytes, print_table, rows_of, run_sections, timed

import stagewise as sw

LOLIB_FAMILIES = {"IO/": "LOLIB IO", "MB/": "LOLIB MB", "RandB/p40": "LOLIB RandB/p40"}


@cache
def proved_files(shared: Path) -> list[tuple[str, Path, sw.Rankings]]:
    files = [
        ("PrefLib", f"preflib/{row['file']}") for row in rows_of(shared / "data/preflib/optima.csv")
    ]
    for row in rows_of(shared / "data/lolib/best_known.csv"):
        families = [name for start, name in LOLIB_FAMILIES.items() if row["file"].startswith(start)]
        files += [(family, f"lolib/{row['file']}") for family in families]
    paths = [(family, shared / "data" / name) for family, name in files]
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


def certificates(shared: Path) -> None:
    groups: dict[str, list[list[float]]] = {}
    for family, file, data in proved_files(shared):
        groups.setdefault(family, []).append(measure(file, data))
    groups["All"] = [figures for group in groups.values() for figures in group]
    rows = []
    for family, group in groups.items():
        branches, ratios, *others = zip(*group, strict=True)
        ratio = f"{geometric_mean(ratios):.2f}x"
        rows.append([family, len(group), sum(branches), ratio, *map(max, others)])
    header = ["Family", "Verified", "That branch", "Recording", "Longest check (s)"]
    print_table("Certificates", [*header, "Checker's peak (MB)", "Largest file (MB)"], rows)


def questions(shared: Path) -> None:
    asked = {
        "Up to 100 optima": lambda data: sw.all_optima(data).orders,
        "Rank ranges": lambda data: sw.rank_ranges(data).complete,
        "The winner's margin": lambda data: sw.margin(data).proved,
        "The margin of the top half": lambda data: sw.margin(data, len(data.items) // 2).proved,
    }
    outcomes: dict[str, list[tuple[bool, float]]] = {name: [] for name in asked}
    for family, _, data in proved_files(shared):
        for name, ask in asked.items() if family == "PrefLib" else ():
            start = time.perf_counter()
            outcomes[name].append((bool(ask(data)), time.perf_counter() - start))
    rows = (
        [name, f"{sum(done for done, _ in found)} of {len(found)}", median(at for _, at in found)]
        for name, found in outcomes.items()
    )
    print_table("Ties and margins on PrefLib", ["Question", "Answered in 60 s", "Median (s)"], rows)


def uncertainty(shared: Path) -> None:
    rows = []
    for name in ("apa.soc", "sushi.soc", "potato.soc"):
        data = sw.read(shared / "data/studies" / name)
        resampling, found = timed(partial(sw.bootstrap, data))
        inferring, posterior = timed(partial(sw.posterior, data))
        share = f"{found.order_probability:.1%}"
        rows.append([name, resampling, share, posterior.method, inferring])
    header = ["File", "1,000 resamples (s)", "Same consensus", "Posterior", "Its time (s)"]
    print_table("Uncertainty", header, rows)


SECTIONS = {work.__name__: work for work in (certificates, questions, uncertainty)}

if __name__ == "__main__":
    warnings.simplefilter("ignore", sw.NotProvedWarning)
    run_sections(__doc__, SECTIONS)
