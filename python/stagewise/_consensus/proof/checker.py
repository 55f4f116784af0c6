"""The complete certificate checker. It imports nothing else from stagewise.

An ordering goes against at least one step of any cycle a > b > c > a. So take a cycle's multiplier
off the price of going against each of its steps, and add it once to the total: no ordering costs
more than it did. Then let each pair pay its lower price, or the one that its fixed order requires.
The sum is a lower bound, whatever the multipliers. docs/proofs.md describes the format.
"""

import json
from collections.abc import Iterable, Iterator
from fractions import Fraction
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

Ballot = tuple[int | float, list[list[int]]]
"""A weight, and groups of tied items, best first."""
Line = dict[str, Any]
Matrix = NDArray[Any]
Ladders = tuple[Matrix, Matrix, Matrix]
"""Each step's place in the prices and its ladder, and the steps of each that must be paid."""


class Malformed(Exception):
    """The file is not a certificate."""


class Refuted(Exception):
    """The file is a certificate, but it does not prove its claim about these ballots."""


def check(
    items: list[str], ballots: Iterable[Ballot], unranked: str, lines: Iterator[Line]
) -> tuple[Fraction, Fraction, bool]:
    """The cost of the claimed ordering, the proved bound, and whether they meet."""
    claim = next(lines)
    names, order = entry(claim, "items", list), entry(claim, "order", list)
    if sorted(map(json.dumps, names)) != sorted(map(json.dumps, items)):
        raise Refuted("it is about other items")
    if sorted(map(json.dumps, order)) != sorted(map(json.dumps, items)):
        raise Refuted("its ordering does not list each item once")
    place = {name: index for index, name in enumerate(order)}
    unit = Fraction(entry(claim, "weight", int, float)) / whole(claim, "units_in_weight", 1)
    if unit <= 0:
        raise Malformed("'weight' must be positive")
    wins, cost, are_whole = recount([place[name] for name in items], ballots, unranked, unit)
    slack = 0 if are_whole else cost / 10**9
    if abs(cost - Fraction(entry(claim, "cost", int, float))) > slack:
        raise Refuted(f"its ordering costs {plain(cost)}, not {claim['cost']}")

    # Every ordering pays the smaller weight of each pair, and the margins that it goes against.
    smaller = np.minimum(wins, wins.T)
    margins, bound, used = wins - smaller, int(smaller.sum()) // 2, set[int]()
    while entry(line := next(lines), "step", str) == "part":
        groups = [[place[names[item]]] for item in table(line, "items", 1, 1, len(names))[0]]
        for twin, group in table({"twins": "", **line}, "twins", 2, 1, len(names)).T:
            if group >= len(groups):
                raise Refuted("a twin belongs to no item of its part")
            groups[group].append(place[names[twin]])
        part = [item for group in groups for item in group]
        if len(set(part) - used) < len(part):
            raise Refuted("an item is in two parts")
        used.update(part)
        cap, divisor = whole(line, "cap", 0), whole(line, "unit", 1)
        prices = np.minimum(merged(margins[np.ix_(part, part)], groups), cap) // divisor
        check_part(prices, whole(line, "bound", 0), lines)
        bound += line["bound"] * divisor
    if line["step"] != "end":
        raise Refuted("this step belongs to no open branch")

    proved, optimal = bound * unit, cost - bound * unit <= slack
    if Fraction(entry(claim, "lower_bound", int, float)) > proved:
        raise Refuted(f"it proves a bound of {plain(proved)}, not {claim['lower_bound']}")
    if entry(claim, "optimal", bool) and not optimal:
        raise Refuted(f"its ordering costs {plain(cost)}, and the bound is only {plain(proved)}")
    return cost, proved, optimal


def recount(
    places: list[int], ballots: Iterable[Ballot], unranked: str, unit: Fraction
) -> tuple[Matrix, Fraction, bool]:
    """Recount the ballots, with items numbered by their place in the claimed ordering.

    Returns the wins in units, the ordering's cost, and whether every weight is a multiple of the
    unit.
    """
    wins = np.zeros((len(places), len(places)), np.int64)
    cost, total, are_whole = Fraction(0), 0, True
    for weight, groups in ballots:
        rank = {places[item]: level for level, group in enumerate(groups) for item in group}
        winners = np.array(list(rank))
        losers = np.arange(len(places)) if unranked == "last" else winners
        ranks = np.full(len(places), len(groups))
        ranks[winners] = list(rank.values())
        beats = ranks[winners, None] < ranks[losers]
        cost += Fraction(weight) * int(np.count_nonzero(beats & (winners[:, None] > losers)))
        count = Fraction(weight) // unit
        if (total := total + count * int(beats.sum())) >= 2**63 or count >= 2**63:
            raise Refuted("the weights are too large for its unit")
        wins[winners[:, None], losers] += count * beats
        are_whole &= isinstance(weight, int)
    return wins, cost, are_whole


def merged(margins: Matrix, groups: list[list[int]]) -> Matrix:
    """Prices between groups of items: the least margin times the number of item pairs.

    Draw one item from each group of any ordering. On average the draw pays no more at these prices
    than the ordering does, so a bound for the groups is one for the items.
    """
    sizes = np.array([len(group) for group in groups], np.int64)
    for axis in (0, 1):
        margins = np.minimum.reduceat(margins, sizes.cumsum() - sizes, axis)
    least: Matrix = margins * sizes * sizes[:, None]
    return least


def ladders_in(line: Line, n: int) -> Ladders:
    """Sets of k cycles and k single steps, of which every ordering goes against k + 1 steps.

    If a set uses each pair an even number of times, the number of steps that an ordering goes
    against has the same parity for all orderings. It is at least k, so with the other parity, more.
    """
    a, b, c, repeats, number = table(line, "rungs", 5, 3, n)
    if number.max(initial=-1) >= len(number):
        raise Refuted("a ladder has no rungs")
    winners = np.concatenate([a, b, c, np.where(repeats, c, a)])
    losers = np.concatenate([b, c, a, np.where(repeats, a, c)])
    owners, least = np.tile(number, 4), np.bincount(number) + 1
    pairs = (owners * n + np.minimum(winners, losers)) * n + np.maximum(winners, losers)
    backwards = np.bincount(owners[winners > losers], minlength=len(least))
    if (np.unique(pairs, return_counts=True)[1] % 2).any() or ((backwards - least) % 2).any():
        raise Refuted("these rungs do not make a ladder")
    return winners * n + losers, owners, least


def check_part(prices: Matrix, bound: int, lines: Iterator[Line]) -> None:
    """Reads the steps that show that every ordering pays ``bound`` or more.

    ``prices[a, b]`` is paid if b comes before a. Each open branch is the orderings that obey some
    pairs: those in a transitive matrix, and a list of more.
    """
    n, price_sum = len(prices), int(prices.sum())
    branches: list[tuple[Matrix, list[Matrix]]] = [(np.zeros((n, n), bool), [])]
    steps, owners, least = ladders_in({"rungs": ""}, n)
    while branches:
        before, more = branches.pop()
        step = entry(line := next(lines), "step", str)
        if step in ("part", "end"):
            raise Refuted("a branch is missing")
        if step == "branch":
            if (pair := table(line, "pairs", 2, 2, n)).size != 2:
                raise Malformed("a branch takes one pair")
            branches += [(before, [*more, pair[::-1]]), (before, [*more, pair])]
            continue
        if step not in ("fix", "close"):
            raise Malformed("this is no known step")
        before = implied(before, more)
        scale, (a, b, c, multipliers) = whole(line, "scale", 1), table(line, "cycles", 4, 3, n)
        if "rungs" in line:
            steps, owners, least = ladders_in(line, n)
        numbers, sizes = table({"ladders": "", **line}, "ladders", 2, 1, len(least))
        by_ladder = np.zeros_like(least)
        by_ladder[numbers] = sizes
        # Where 64 bits might not hold the sums, Python's own integers take over.
        largest = scale * (price_sum + bound + 1) + 4 * len(a) * int(multipliers.max(initial=0))
        kind = np.int64 if largest + 2 * len(steps) * int(sizes.max(initial=0)) < 2**61 else object
        left, multipliers = prices.astype(kind) * scale, multipliers.astype(kind)
        for winner, loser in [(a, b), (b, c), (c, a)]:
            np.subtract.at(left.reshape(-1), winner * n + loser, multipliers)
        by_ladder = by_ladder.astype(kind)
        np.subtract.at(left.reshape(-1), steps, by_ladder[owners])
        certain = multipliers.sum() + (by_ladder * least.astype(kind)).sum()
        paid = np.where(before, left.T, np.where(before.T, left, np.minimum(left, left.T)))
        # Costs are integers, so a sum above bound - 1 is enough. ``paid`` holds each pair twice.
        lead = certain + paid.sum() // 2 - scale * (bound - 1)
        is_empty = before.diagonal().any()
        if step == "close":
            if not (is_empty or lead > 0):
                raise Refuted("these multipliers do not prove the bound")
            continue
        first, second = pairs = table(line, "pairs", 2, 2, n)
        if not (is_empty or (lead - paid[first, second] + left[first, second] > 0).all()):
            raise Refuted("these multipliers do not justify a fixed pair")
        branches.append((before, [pairs]))


def implied(before: Matrix, more: list[Matrix]) -> Matrix:
    """Transitive closure of the pairs. An item before itself marks a contradiction."""
    before = before.copy()
    for first, second in more:
        before[first, second] = True
    known = -1
    while more and known < (known := int(before.sum())):
        # No rounding can make a sum of zeros positive.
        paths = before.astype(np.float32)
        before |= paths @ paths > 0
    return before


def entry(line: Line, key: str, *kinds: type) -> Any:
    if type(line.get(key)) not in kinds:
        raise Malformed(f"{key!r} is missing, or is of the wrong type")
    return line[key]


def whole(line: Line, key: str, least: int) -> int:
    if not least <= entry(line, key, int) < 2**63:
        raise Malformed(f"{key!r} must be from {least} to 2^63 - 1")
    return int(line[key])


def table(line: Line, key: str, width: int, item_columns: int, n: int) -> Matrix:
    """Parse a text of integers into columns. Each row must start with distinct items below n."""
    text = entry(line, key, str).strip()
    try:
        numbers = np.loadtxt([text], np.int64, comments=None) if text else np.empty(0, np.int64)
        columns = numbers.reshape(-1, width).T.copy()
    except ValueError:
        raise Malformed(f"{key!r} must hold rows of {width} whole numbers below 2^63") from None
    if columns.min(initial=0) < 0:
        raise Refuted(f"{key!r} holds a negative number")
    items = columns[:item_columns]
    if items.max(initial=-1) >= n or any((a == b).any() for a, b in combinations(items, 2)):
        raise Refuted(f"{key!r} names an unknown item, or the same one twice")
    return columns


def plain(number: Fraction) -> int | float:
    return int(number) if number.denominator == 1 else float(number)
