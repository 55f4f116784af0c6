"""The checker of a consensus with ties. Of stagewise, it uses only ``checker`` and ``recount``.

If a comes strictly before c, then any b comes strictly after a or strictly before c. So add a
multiplier to the price of a before c, and take it off those of a before b and of b before c: no
weak order costs more than it did. Then let each pair pay the least of its two prices and of 0, for
a tie, among those that its branch allows. The sum is a lower bound, whatever the multipliers.
"""

from collections.abc import Iterator
from fractions import Fraction

import numpy as np

from stagewise._consensus.proof import checker
from stagewise._consensus.proof.checker import Line, Malformed, Refuted, entry, table, whole
from stagewise._consensus.proof.recount import Ballots, Matrix, recount_ties


def check(
    items: list[str], ballots: Ballots, unranked: str, states_ties: bool, lines: Iterator[Line]
) -> tuple[Fraction, Fraction, bool]:
    """The cost of the claimed tiers, the proved bound, and whether they meet."""
    claim = next(lines)
    tiers = entry(claim, "tiers", list)
    if not all(isinstance(tier, list) and tier for tier in tiers):
        raise Malformed("'tiers' must hold lists of items")
    # Both orderings pay for a pair that the tiers reverse, and just one for a pair that they tie.
    forward, backward = ([name for tier in tiers for name in tier[::way]] for way in (1, -1))
    _, _, _, other_cost = checker.count(items, ballots, unranked, claim, backward)
    places, margins, floor, cost = checker.count(items, ballots, unranked, claim, forward)
    n, unit, levels = len(items), checker.unit_of(claim), [len(tier) for tier in tiers]
    ties = np.zeros((n, n), np.int64)
    if states_ties:
        number = {name: index for index, name in enumerate(claim["items"])}
        renumbered = ballots._replace(
            items=np.array([number[name] for name in items])[ballots.items]
        )
        try:
            ties, parted = recount_ties(
                renumbered, np.arange(len(tiers)).repeat(levels)[places], unit
            )
        except OverflowError:
            raise Refuted("the weights are too large for its unit") from None
        cost += parted
    checker.check_cost(claim, ballots, cost := cost + other_cost)

    wins = checker.block(lambda a, b: checker.lookup(margins, a, b), places, places).astype(
        np.int64
    )
    prices, used = wins.T - wins + ties, np.zeros(n, bool)
    # Tying every pair costs all the wins. Each pair then takes off what it can.
    bound = 2 * floor + int(wins.sum()) + int(np.minimum(prices, 0).sum())
    while entry(line := next(lines), "step", str) == "part":
        if ties.any():
            bound += check_part(prices, used, line, lines)
        else:
            # A weak order then costs as much as those two orderings do together.
            bound += 2 * checker.check_part(lambda a, b: wins[a, b], used, line, lines, True)
    return checker.conclude(claim, ballots, line, cost, bound * unit)


def check_part(outer: Matrix, used: Matrix, line: Line, lines: Iterator[Line]) -> int:
    """Reads the proof of a part, whose items must not be ``used``. Returns what it adds."""
    (part,) = table(line, "items", 1, 1, len(used))
    if used[part].any() or len(np.unique(part)) < len(part):
        raise Refuted("an item is in two parts")
    used[part], n = True, len(part)
    divisor, bound = whole(line, "unit", 1), whole(line, "bound", 0)
    prices, remainders = np.divmod(outer[np.ix_(part, part)], divisor)
    if remainders.any():
        raise Refuted("the unit of a part does not divide its prices")
    # Each open branch lists its decisions: a, b, and whether a is strictly before b.
    branches: list[list[tuple[int, int, bool]]] = [[]]
    while branches:
        decisions, step = branches.pop(), entry(line := next(lines), "step", str)
        if step in ("part", "end"):
            raise Refuted("a branch is missing")
        if step == "branch":
            if (pair := table(line, "pairs", 2, 2, n)).size != 2:
                raise Malformed("a branch takes one pair")
            a, b = pair.ravel().tolist()
            branches += [[*decisions, (a, b, False)], [*decisions, (a, b, True)]]
        elif step == "close":
            check_bound(prices, bound, *implied(n, decisions), line)
        else:
            raise Malformed("this is no known step")
    return bound * divisor


def implied(n: int, decisions: list[tuple[int, int, bool]]) -> tuple[Matrix, Matrix]:
    """Which items are strictly before which, and which are at least not after them."""
    before, not_after = np.zeros((n, n), bool), np.eye(n, dtype=bool)
    for a, b, is_before in decisions:
        top, bottom = (a, b) if is_before else (b, a)
        joined = np.outer(not_after[:, top], not_after[bottom])
        before |= joined & (is_before | before[:, top, None] | before[bottom])
        not_after |= joined
    return before, not_after


def check_bound(prices: Matrix, bound: int, before: Matrix, not_after: Matrix, line: Line) -> None:
    if before.diagonal().any():
        return
    n, scale = len(prices), whole(line, "scale", 1)
    a, b, c, multipliers = table(line, "triangles", 4, 3, n)
    largest = scale * int(abs(prices).sum()) + 3 * len(a) * int(multipliers.max(initial=0))
    kind = checker.exact_kind(2 * largest)
    left: Matrix = prices.astype(kind) * scale
    for first, second, sign in [(a, c, 1), (a, b, -1), (b, c, -1)]:
        np.add.at(left.reshape(-1), first * n + second, sign * multipliers.astype(kind))
    # An order that is ruled out pays as the tie does. ``paid`` holds each pair twice.
    free = np.where(not_after.T, 0, np.minimum(left, 0))
    paid = np.where(before, left, np.where(before.T, left.T, np.minimum(free, free.T)))
    if int(paid.sum()) // 2 <= scale * (int(np.minimum(prices, 0).sum()) + bound - 1):
        raise Refuted("these multipliers do not prove the bound")
