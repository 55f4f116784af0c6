"""Definitions by brute force, which share no code with the package."""

import itertools

import numpy as np


def cost_of(wins, order):
    return sum(wins[b][a] for a, b in itertools.combinations(order, 2))


def least_cost(wins):
    """By enumerating every ordering."""
    wins = np.asarray(wins)
    orders = np.array(list(itertools.permutations(range(len(wins)))))
    costs = np.zeros(len(orders), wins.dtype)
    for first, second in itertools.combinations(range(len(wins)), 2):
        costs += wins[orders[:, second], orders[:, first]]
    return costs.min().item()


def count_wins(items, orderings, weights, unranked):
    wins = np.zeros((len(items), len(items)), np.asarray(weights).dtype)
    for ordering, weight in zip(orderings, weights, strict=True):
        groups = [entry if isinstance(entry, set) else {entry} for entry in ordering]
        rank = {item: place for place, group in enumerate(groups) for item in group}
        if unranked == "last":
            rank = dict.fromkeys(items, len(groups)) | rank
        for a, b in itertools.permutations(rank, 2):
            wins[items.index(a), items.index(b)] += weight * (rank[a] < rank[b])
    return wins


def random_ballots(rng, n, voters):
    """Ballots of any length, with ties."""
    ballots = []
    for _ in range(voters):
        listed = rng.permutation(n)[: rng.integers(1, n + 1)]
        groups = np.split(listed, np.flatnonzero(rng.random(len(listed) - 1) < 0.75) + 1)
        ballots.append(
            [set(group.tolist()) if len(group) > 1 else group.item() for group in groups]
        )
    return ballots


def tournament(n, seed):
    """Every pair is won by a coin toss: the hardest kind of matrix for its size."""
    upper = np.triu(np.random.default_rng(seed).integers(0, 2, (n, n)), 1)
    return upper + np.tril(1 - upper.T, -1)


def as_lolib(wins):
    return f"{len(wins)}\n" + "".join(" ".join(map(str, row)) + "\n" for row in wins)
