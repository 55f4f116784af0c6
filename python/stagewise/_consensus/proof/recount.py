"""The checker's own count of the ballots. It imports nothing else from stagewise."""

from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[Any]

CELLS_AT_ONCE = 1 << 22


class Ballots(NamedTuple):
    """Ballots end to end, best first. Tied entries have equal levels, and worse ones higher."""

    items: Matrix
    levels: Matrix
    lengths: Matrix
    weights: Matrix


def recount(n: int, ballots: Ballots, is_last: bool, unit: Fraction) -> tuple[Any, int, Fraction]:
    """Count the ballots, whose items are numbered by their places in the claimed ordering.

    Every ordering pays the smaller weight of each pair, and the margins that it goes against.
    Returns those margins and the sum of the smaller weights, in units, and the ordering's cost.
    """
    values, kinds = np.unique(ballots.weights, return_inverse=True)
    weights = [value if isinstance(value, int) else Fraction(value) for value in values.tolist()]
    in_units = np.array([weight // unit for weight in weights], object)
    # No entry is more than the total, and no sum is more than the pairs times that.
    total = int(in_units @ np.bincount(kinds).astype(object))
    pairs = np.zeros(len(values), np.int64)
    np.add.at(pairs, kinds, _beaten(n, ballots, is_last))
    if max(total, in_units @ pairs.astype(object)) >= 2**63:
        raise OverflowError
    counts = in_units.astype(np.min_scalar_type(-total - 1))[kinds]
    is_sparse = not is_last and (n > 30_000 or (n > 1000 and 100 * int(pairs.sum()) < n * n))
    wins, against = _wins(n, ballots, counts, is_last, is_sparse)
    by_weight = np.zeros(len(values), np.int64)
    np.add.at(by_weight, kinds, against)
    cost = sum(weight * count for weight, count in zip(weights, by_weight.tolist(), strict=True))
    if is_sparse:
        smaller = wins.minimum(wins.T)
        return wins - smaller, int(smaller.data.sum(dtype=np.int64)) // 2, Fraction(cost)
    floor, blocks = 0, [slice(start, start + 512) for start in range(0, n, 512)]
    for rows, columns in ((a, b) for a in blocks for b in blocks if a.start <= b.start):
        smaller = np.minimum(wins[rows, columns], wins[columns, rows].T)
        wins[rows, columns] -= smaller
        if rows != columns:
            wins[columns, rows] -= smaller.T
        floor += int(smaller.sum(dtype=np.int64)) // (1 + (rows == columns))
    return wins, floor, Fraction(cost)


def recount_ties(ballots: Ballots, tiers: Matrix, unit: Fraction) -> tuple[Matrix, Fraction]:
    """The weight that ties each pair, in units, and that of the ties that the items' tiers part."""
    from scipy.sparse import csr_array

    values, kinds = np.unique(ballots.weights, return_inverse=True)
    weights = [value if isinstance(value, int) else Fraction(value) for value in values.tolist()]
    in_units = np.array([weight // unit for weight in weights], object)
    n, by_entry = len(tiers), kinds.repeat(ballots.lengths)
    _, groups, sizes = np.unique(ballots.levels, return_inverse=True, return_counts=True)
    _, cells, together = np.unique(
        groups * n + tiers[ballots.items], return_inverse=True, return_counts=True
    )
    # Each entry counts its partners, so every pair is counted twice.
    tied, parted = np.zeros((2, len(values)), np.int64)
    np.add.at(tied, by_entry, sizes[groups] - 1)
    np.add.at(parted, by_entry, sizes[groups] - together[cells])
    if in_units @ (tied + np.bincount(kinds)).astype(object) >= 2**62:
        raise OverflowError
    members, weighted = (
        csr_array((entries, (groups, ballots.items)), (len(sizes), n))
        for entries in (np.ones(len(groups), np.int64), in_units.astype(np.int64)[by_entry])
    )
    ties = (members.T @ weighted).toarray()
    np.fill_diagonal(ties, 0)
    cost = sum(weight * count for weight, count in zip(weights, parted.tolist(), strict=True))
    return ties, Fraction(cost) / 2


def _beaten(n: int, ballots: Ballots, is_last: bool) -> Matrix:
    """The pairs that each ballot ranks."""
    ends = np.cumsum(ballots.lengths)
    owners = np.arange(len(ends)).repeat(ballots.lengths)
    later = ends[owners] - np.searchsorted(ballots.levels, ballots.levels, "right")
    counts = is_last * ballots.lengths * (n - ballots.lengths)
    np.add.at(counts, owners, later)
    return np.asarray(counts)


def _wins(
    n: int, ballots: Ballots, counts: Matrix, is_last: bool, is_sparse: bool
) -> tuple[Any, Matrix]:
    """The matrix of wins, and how many pairs each ballot ranks against the numbering."""
    wins, listed = (
        np.zeros((0, 0) if is_sparse else (n, n), counts.dtype),
        [(np.empty(0, int),) * 2 + (counts[:0],)],
    )
    against, starts = np.zeros(len(counts), np.int64), np.cumsum(ballots.lengths) - ballots.lengths
    for length in np.unique(ballots.lengths).tolist():
        chosen = np.flatnonzero(ballots.lengths == length)
        entries = starts[chosen, None] + np.arange(length)
        items, levels = ballots.items[entries], ballots.levels[entries]
        if not is_sparse and length * 8 > n > 100:
            # A long ballot is compared with every item at once.
            for ballot, own, level in zip(chosen, items, levels, strict=True):
                ranks = np.full(n, length if is_last else -1, np.int16)
                ranks[own] = level - level[0]
                for rows in np.array_split(own, length * n // CELLS_AT_ONCE + 1):
                    beats = ranks[rows, None] < ranks
                    wins[rows] += counts[ballot] * beats
                    against[ballot] += np.count_nonzero(
                        beats & (rows[:, None].astype(np.int16) > np.arange(n, dtype=np.int16))
                    )
            continue
        for place in range(length):
            # If the unlisted come last, an item beats all but those that are listed no later.
            is_marked = (
                levels <= levels[:, place, None] if is_last else levels > levels[:, place, None]
            )
            rows, columns = np.nonzero(is_marked)
            winners, losers, sizes = items[rows, place], items[rows, columns], counts[chosen[rows]]
            earlier = np.count_nonzero(is_marked & (items < items[:, place, None]), axis=1)
            against[chosen] += items[:, place] - earlier if is_last else earlier
            if is_sparse:
                listed.append((winners, losers, sizes))
            else:
                np.add.at(wins.reshape(-1), winners * n + losers, -sizes if is_last else sizes)
        if is_last:
            over_all = np.zeros(n, counts.dtype)
            np.add.at(over_all, items.ravel(), counts[chosen].repeat(length))
            wins[over_all > 0] += over_all[over_all > 0, None]
    if not is_sparse:
        return wins, against
    from scipy.sparse import csr_array

    winners, losers, sizes = map(np.concatenate, zip(*listed, strict=True))
    return csr_array((sizes, (winners, losers)), shape=(n, n)), against
