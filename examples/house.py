"""Match landmarks between frames of the CMU house sequence, with and without learning.

The folder holds house001.scf to house111.scf: 60 shape-context counts for each of 30 landmarks.
Pairs of frames at one gap are dealt in turn to the training, validation and test sets.
"""

import argparse
import time
import warnings
from collections.abc import Callable
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from data_files import FOLDER_HELP, data_files
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment
from sklearn.linear_model import LogisticRegression

import stagewise as sw

Describe = Callable[[NDArray, NDArray], NDArray]
Split = tuple[list[NDArray], list[NDArray]]


def squared_differences(here: NDArray, there: NDArray) -> NDArray:
    return (here - there) ** 2


def pooled_differences(here: NDArray, there: NDArray) -> NDArray:
    """Compare square roots of the counts, in the 5 by 12 bins and in sums of adjacent bins."""

    def pooled(counts: NDArray) -> NDArray:
        rings = counts.reshape(*counts.shape[:2], 5, 12)
        discs = rings.cumsum(axis=2)
        bins = np.concatenate([rings, discs, discs + np.roll(discs, 1, axis=3)], axis=2)
        return np.sqrt(bins.reshape(*counts.shape[:2], -1))

    return squared_differences(pooled(here), pooled(there))


def splits(frames: list[NDArray], gap: int, describe: Describe) -> list[Split]:
    rng, features, matches = np.random.default_rng(gap), [], []
    for here, there in zip(frames, frames[gap:], strict=False):
        # Row i is the same landmark in every frame, so unshuffled ties would leak the answer.
        shuffle = rng.permutation(len(there))
        features.append(describe(here[:, np.newaxis], there[np.newaxis, shuffle]))
        matches.append(np.argsort(shuffle))
    return [(features[first::3], matches[first::3]) for first in range(3)]


def unlearned(test: Split) -> float:
    found = [linear_sum_assignment(features.sum(axis=2))[1] for features in test[0]]
    return float(np.mean(np.array(found) != test[1]))


def learned(train: Split, validation: Split, test: Split, times: list[float]) -> float:
    """The test error of the model with the least log-loss on validation."""
    models = []
    for alpha in (1, 0.1, 0.01):
        start = time.perf_counter()
        models.append(sw.Matcher(alpha).fit(*train))
        times.append(time.perf_counter() - start)
    return 1 - min(models, key=lambda model: model.evaluate(*validation)["log_loss"]).score(*test)


def by_pairs(train: Split, validation: Split, test: Split) -> float:
    """The test error of logistic regression on single pairs, followed by an assignment."""
    rows = np.concatenate([features.reshape(-1, features.shape[2]) for features in train[0]])
    labels = np.concatenate([np.eye(len(match))[match].ravel() for match in train[1]])

    def error(model: LogisticRegression, part: Split) -> float:
        found = [linear_sum_assignment(each @ model.coef_[0], True)[1] for each in part[0]]
        return float(np.mean(np.array(found) != part[1]))

    models = [LogisticRegression(C=c, max_iter=3000).fit(rows, labels) for c in (0.01, 0.1, 1, 10)]
    return error(min(models, key=lambda model: error(model, validation)), test)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", help=FOLDER_HELP)
    parser.add_argument("--gaps", type=int, nargs="+", default=[30, 50, 70, 90])
    parser.add_argument("--plot", type=Path, default=Path("house.png"))
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", sw.Notice)
    files = data_files(arguments.folder, "house", (f"house{n:03}.scf" for n in range(1, 112)))
    frames = [np.loadtxt(file) for file in files]
    names = [
        "Equal weights",
        *(
            f"{way}, {count}"
            for count in (60, "180 pooled")
            for way in ("Logistic regression", "Matcher")
        ),
    ]
    print("| Gap |", " | ".join(names), "| Slowest matcher (s) |\n" + "|---" * 7 + "|")
    errors = []
    for gap in arguments.gaps:
        plain, pooled = (
            splits(frames, gap, how) for how in (squared_differences, pooled_differences)
        )
        times: list[float] = []
        errors.append([unlearned(plain[2])])
        for parts in (plain, pooled):
            errors[-1] += [by_pairs(*parts), learned(*parts, times)]
        cells = " | ".join(f"{error:.1%}" for error in errors[-1])
        print(f"| {gap} | {cells} | {max(times):.0f} |", flush=True)
    figure, axes = plt.subplots(figsize=(6, 4), layout="constrained")
    axes.plot(arguments.gaps, 100 * np.array(errors), "o-", label=names)
    axes.set(xlabel="Frames apart", ylabel="Wrong landmarks (%)", title="CMU house, test pairs")
    axes.legend()
    figure.savefig(arguments.plot, dpi=90)
