"""Align English and French words as a matching in which any word may stay unmatched.

The folder holds the NAACL 2003 shared task's Hansards. combination25000.e and .f are the sentence
pairs on which co-occurrences are counted. test.wa.nonullalign has Och and Ney's links for the first
447 of them, of which 100 are for training, 47 for validation and 300 for testing.
"""

import argparse
from difflib import SequenceMatcher
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from data_files import FOLDER_HELP, data_files
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment
from sklearn.feature_extraction.text import CountVectorizer

import stagewise as sw

Links = set[tuple[int, int]]
LINKED_PAIRS = 447
TRAIN, VALIDATION, TEST = slice(100), slice(100, 147), slice(147, None)


def sentences(file: Path) -> list[list[str]]:
    return [line.lower().decode("latin-1").split() for line in file.read_bytes().splitlines()]


def gold_links(file: Path, count: int) -> tuple[list[Links], list[Links]]:
    """The sure links, and the possible ones, which include them."""
    sure, possible = ([set() for _ in range(count)] for _ in range(2))
    for sentence, english, french, kind in map(str.split, file.read_text().splitlines()):
        for links in (sure, possible) if kind == "S" else (possible,):
            links[int(sentence) - 1].add((int(english) - 1, int(french) - 1))
    return sure, possible


def edge_features(english: list[list[str]], french: list[list[str]], count: int) -> list[NDArray]:
    """Features of each word pair in the first ``count`` sentences. The first is the Dice score."""
    counters = [CountVectorizer(analyzer=list, binary=True) for _ in range(2)]
    in_english, in_french = map(CountVectorizer.fit_transform, counters, (english, french))
    together = (in_english.T @ in_french).tocsr()
    totals = [np.ravel(counts.sum(axis=0)) for counts in (in_english, in_french)]
    examples = []
    for left, right in zip(english[:count], french[:count], strict=True):
        rows = [counters[0].vocabulary_[word] for word in left]
        columns = [counters[1].vocabulary_[word] for word in right]
        seen_left, seen_right = totals[0][rows, np.newaxis], totals[1][columns]
        dice = 2 * together[rows][:, columns].toarray() / (seen_left + seen_right)
        places = [(np.arange(len(words)) + 0.5) / len(words) for words in (left, right)]
        apart = np.abs(np.subtract.outer(*places))
        spelling = np.array([[SequenceMatcher(None, a, b).ratio() for b in right] for a in left])
        padded = np.pad(dice, 1)
        features = [
            *(dice, np.sqrt(dice), dice / dice.max(axis=0), dice / dice.max(axis=1, keepdims=True)),
            *(apart, np.sqrt(apart), dice * (1 - apart), spelling, spelling**3),
            *(padded[:-2, :-2], padded[2:, 2:], padded[:-2, 2:] + padded[2:, :-2]),
            np.abs(np.log(seen_left / seen_right)) / 5,
            np.log(seen_left * seen_right) / 20,
        ]
        examples.append(np.stack(features, axis=2))
    return examples


def as_match(features: NDArray, sure: Links, possible: Links) -> NDArray:
    """Reduce many-to-many gold links to a matching, preferring sure links to possible ones."""
    worth = np.zeros(features.shape[:2])
    for link in possible:
        worth[link] = 10 * (link in sure) + features[link][0] + 1e-3
    return best_pairs(worth)


def best_pairs(worth: NDArray) -> NDArray:
    rows, columns = linear_sum_assignment(np.maximum(worth, 0), maximize=True)
    match = np.full(len(worth), -1)
    match[rows] = np.where(worth[rows, columns] > 0, columns, -1)
    return match


def error_rate(matches: list[NDArray], sure: list[Links], possible: list[Links]) -> float:
    """Och and Ney's alignment error rate."""
    found = [
        {(row, column) for row, column in enumerate(match) if column >= 0} for match in matches
    ]
    hits = sum(len(a & s) + len(a & p) for a, s, p in zip(found, sure, possible, strict=True))
    return 1 - hits / sum(map(len, found + sure))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", help=FOLDER_HELP)
    parser.add_argument("--plot", type=Path, default=Path("hansards.png"))
    arguments = parser.parse_args()
    names = ("combination25000.e", "combination25000.f", "test.wa.nonullalign")
    *texts, links = data_files(arguments.folder, "hansards", names)
    english, french = map(sentences, texts)
    sure, possible = gold_links(links, LINKED_PAIRS)
    features = edge_features(english, french, LINKED_PAIRS)
    matches = list(map(as_match, features, sure, possible))

    trained = [
        sw.Matcher(alpha).fit(features[TRAIN], matches[TRAIN]) for alpha in (0.1, 0.01, 0.001)
    ]
    families = {
        "Dice score, with a threshold": [
            lambda part, least=least: [best_pairs(each[..., 0] - least) for each in part]
            for least in np.arange(0, 0.5, 0.025)
        ],
        f"Learned ({trained[0].inference_})": [model.predict for model in trained],
    }
    print("| Method | Alignment error rate |\n|---|---|")
    rates = {}
    for name, aligners in families.items():
        checks = [
            error_rate(f(features[VALIDATION]), sure[VALIDATION], possible[VALIDATION])
            for f in aligners
        ]
        rates[name] = error_rate(
            aligners[np.argmin(checks)](features[TEST]), sure[TEST], possible[TEST]
        )
        print(f"| {name} | {rates[name]:.1%} |")
    figure, axes = plt.subplots(figsize=(6, 2.2), layout="constrained")
    axes.bar_label(
        axes.barh(list(rates), 100 * np.array(list(rates.values()))), fmt="%.1f", padding=3
    )
    axes.set(xlabel="Alignment error rate (%)", title="Hansards, 300 test pairs", xmargin=0.15)
    figure.savefig(arguments.plot, dpi=90)
