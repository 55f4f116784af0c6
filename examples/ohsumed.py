"""Rank OHSUMED's documents (LETOR 3.0) over its five folds, beside ridge regression and LightGBM.

The folder holds S1.txt to S5.txt. Each fold trains on three parts, chooses each method's settings
on the fourth, by the mean of NDCG at 1 to 10, and tests on the fifth.
"""

import argparse
import itertools
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from data_files import FOLDER_HELP, data_files
from lightgbm import LGBMRanker
from numpy.typing import NDArray
from sklearn.datasets import load_svmlight_file
from sklearn.linear_model import Ridge

import stagewise as sw

Part = tuple[NDArray, NDArray, NDArray]
CUTOFFS = range(1, 11)


def rankers(X: NDArray, y: NDArray, qid: NDArray) -> Iterator[Any]:
    for alpha in (0.01, 0.03, 0.1, 0.3):
        yield sw.MatchRanker(alpha).fit(X, y, qid=qid)


def kernel_rankers(X: NDArray, y: NDArray, qid: NDArray) -> Iterator[Any]:
    for alpha in (0.003, 0.01, 0.03):
        yield sw.MatchRanker(alpha, kernel="rbf", gamma=0.15).fit(X, y, qid=qid)


def ridges(X: NDArray, y: NDArray, qid: NDArray) -> Iterator[Any]:
    for alpha in (1, 10, 100, 1000, 10_000):
        yield Ridge(alpha).fit(X, y)


def boosters(X: NDArray, y: NDArray, qid: NDArray) -> Iterator[Any]:
    sizes = [len(list(rows)) for _, rows in itertools.groupby(qid)]
    for leaves, trees, share in itertools.product((2, 4, 15), (50, 200), (0.2, 1)):
        settings = {"num_leaves": leaves, "n_estimators": trees, "colsample_bytree": share}
        model = LGBMRanker(learning_rate=0.03, min_child_samples=100, verbose=-1, **settings)
        yield model.fit(X, y, group=sizes).booster_


METHODS: dict[str, Callable[..., Iterator[Any]]] = {
    "MatchRanker": rankers,
    "MatchRanker, RBF kernel": kernel_rankers,
    "Ridge regression": ridges,
    "LightGBM lambdarank": boosters,
}


def curve(model: Any, part: Part) -> list[float]:
    scores = model.predict(part[0])
    return [sw.metrics.ndcg(part[1], scores, part[2], k) for k in CUTOFFS]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", help=FOLDER_HELP)
    parser.add_argument("--plot", type=Path, default=Path("ohsumed.png"))
    arguments = parser.parse_args()
    files = data_files(arguments.folder, "ohsumed", (f"S{part}.txt" for part in range(1, 6)))
    parts = [
        (X.toarray(), y, qid) for X, y, qid in (load_svmlight_file(f, query_id=True) for f in files)
    ]
    figure, axes = plt.subplots(figsize=(6, 4), layout="constrained")
    print("| Method | NDCG@1 | @3 | @5 | @10 | Seconds a fit |\n|---|---|---|---|---|---|")
    for name, candidates in METHODS.items():
        curves, seconds = [], []
        for first in range(5):
            *train, validation, test = parts[first:] + parts[:first]
            start = time.perf_counter()
            models = list(candidates(*map(np.concatenate, zip(*train, strict=True))))
            seconds.append((time.perf_counter() - start) / len(models))
            curves.append(
                curve(models[np.argmax([sum(curve(m, validation)) for m in models])], test)
            )
        mean = np.mean(curves, axis=0)
        cells = " | ".join(f"{mean[k - 1]:.4f}" for k in (1, 3, 5, 10))
        print(f"| {name} | {cells} | {max(seconds):.2f} |", flush=True)
        axes.plot(CUTOFFS, mean, "o-", label=name)
    axes.set(xlabel="k", ylabel="Standard NDCG@k", title="OHSUMED, mean of five test folds")
    axes.legend()
    figure.savefig(arguments.plot, dpi=90)
