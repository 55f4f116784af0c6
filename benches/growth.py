"""Measure how time and memory grow with ten times the input, for each reader and model."""

import multiprocessing
import re
import tempfile
import warnings
from collections.abc import Callable
from contextlib import chdir
from functools import partial
from pathlib import Path

import numpy as np
from common import machine, print_table, timed

import stagewise as sw
from stagewise._matching.letor import read_documents
from stagewise._matching.pair_tables import read_pairs
from stagewise._registry import estimators, saved_class

Work = Callable[[], object]

FILES = {
    "PrefLib": ("a.soc", "orderings"),
    "Typed text": ("a.txt", "orderings"),
    "xlsx": ("a.xlsx", "ranks"),
    "TREC": ("a.txt", "trec"),
    **{
        f"CSV, {layout}": ("a.csv", layout)
        for layout in ("orderings", "ranks", "scores", "long", "pairs")
    },
    "LETOR": ("a.txt", None),
    "Edges": ("a.csv", None),
}


def ballots(size: int, n: int = 10) -> sw.Rankings:
    return sw.Mallows.from_parameters([f"item{number}" for number in range(n)], 0.2).sample(size, 0)


def write(kind: str, size: int) -> None:
    (name, layout), rng = FILES[kind], np.random.default_rng(0)
    if kind == "LETOR":
        rows = enumerate(rng.random((size, 10)).tolist())
        features = " ".join(f"{index}:{{:.4f}}" for index in range(1, 11))
        Path(name).write_text(
            "".join(f"1 qid:{line // 20} {features.format(*x)}\n" for line, x in rows)
        )
    elif kind == "Edges":
        edges = np.ndindex(size // 25, 5, 5)
        lines = (f"{example},{a},{b},{int(a == b)},{rng.random():.4f}\n" for example, a, b in edges)
        Path(name).write_text("example,row,column,match,x\n" + "".join(lines))
    elif layout == "pairs":
        sw.write(
            sw.Rankings.from_pairs([ballot[:2] for ballot in ballots(size)]), name, layout=layout
        )
    else:
        sw.write(ballots(size), name, layout=layout)


def reading(kind: str, _: int) -> Work:
    name, layout = FILES[kind]
    if kind == "LETOR":
        return partial(read_documents, Path(name))
    if kind == "Edges":
        return partial(read_pairs, Path(name), needs_labels=True)
    return partial(sw.read, name, layout=layout)


def fitting(name: str, size: int) -> Work:
    model, rng = saved_class(name)(time_limit=None), np.random.default_rng(0)
    if name == "matcher":
        features = list(rng.normal(size=(size, 6, 6, 3)) + np.eye(6)[..., None])
        return partial(model.fit, features, [np.arange(6)] * size)
    if name == "ranker":
        rows = rng.random((size * 10, 10))
        return partial(model.fit, rows, (3 * rows[:, 0]).astype(int), np.arange(size).repeat(10))
    return partial(model.fit, ballots(size))


def measured(prepare: Callable[[str, int], Work], name: str, size: int) -> tuple[float, float]:
    """The seconds that the work takes, and the megabytes that it adds to the peak memory."""

    def megabytes(key: str) -> float:
        return int(re.search(rf"{key}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024

    warnings.simplefilter("ignore")
    work = prepare(name, size)
    Path("/proc/self/clear_refs").write_text("5")
    before = megabytes("VmRSS")
    work()
    memory = megabytes("VmHWM") - before
    return timed(work, 3)[0], memory


def row(prepare: Callable[[str, int], Work], name: str, size: int) -> list[object]:
    figures = []
    for count in (size, 10 * size):
        if prepare is reading:
            write(name, count)
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            figures.append(pool.apply(measured, [prepare, name, count]))
    (few, little), (many, much) = figures
    return [name, few, many, many / few, round(little), round(much)]


if __name__ == "__main__":
    print(machine())
    warnings.simplefilter("ignore", sw.Notice)
    header = ["Seconds", "Ten times as many", "Ratio", "MB", "Ten times as many"]
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        readers = (row(reading, kind, 20_000) for kind in FILES)
        print_table("Readers, from 20,000 ballots or lines", ["Reader", *header], readers)
        models = (row(fitting, name, 2000) for name in estimators())
        print_table("Models, from 2,000 ballots or examples", ["Model", *header], models)
