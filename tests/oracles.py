"""Definitions by brute force, which share no code with the package."""

import functools
import itertools
from collections import Counter

import numpy as np
from scipy.special import softmax

MALLOWS_FAMILY = ["mallows", "gmm", "gmm-reverse", "gmm-positions", "infinite", "infinite-gmm"]
BY_ITEM = ["gmm", "gmm-reverse"]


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


def all_costs(wins):
    """Every ordering, with its cost."""
    wins = np.asarray(wins).tolist()
    return {order: cost_of(wins, order) for order in itertools.permutations(range(len(wins)))}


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


def v_code(ordering, center):
    return [
        sum(ordering.index(later) < ordering.index(item) for later in center[stage + 1 :])
        for stage, item in enumerate(center[:-1])
    ]


def position_code(ordering, center):
    return [
        sum(other not in ordering[:place] for other in center[: center.index(item)])
        for place, item in enumerate(ordering)
    ]


def code_of(model, ballot, center):
    if model == "gmm-reverse":
        return v_code(ballot[::-1], center[::-1])
    return (v_code if model == "gmm" else position_code)(ballot, center)


def stage_log_probability(value, choices, theta):
    """By summing the weights of all the choices; 4,000 of them stand for endlessly many."""
    return -theta * value - np.log(np.exp(-theta * np.arange(min(choices, 4000))).sum())


def log_probability(model, ballot, center, theta):
    """The definition of each model, by its name. ``theta`` has a value for each stage."""
    values = code_of(model, ballot, center)
    n = np.inf if model.startswith("infinite") else len(center)
    return sum(
        stage_log_probability(value, n - stage, theta[stage])
        for stage, value in enumerate(values)
        if n - stage > 1
    )


@functools.cache
def _best_over_theta(stages):
    """For stages of (choices, ballots, sum of codes) that share a theta, by ternary search."""

    def at(theta):
        return sum(
            count * stage_log_probability(total / count, k, theta) for k, count, total in stages
        )

    low, high = 0.0, 40.0
    for _ in range(50):
        left, right = (2 * low + high) / 3, (low + 2 * high) / 3
        low, high = (low, right) if at(left) >= at(right) else (left, high)
    return at(low)


def greatest_log_likelihood(model, ballots, weights, items, theta=None):
    """Over every centre, and over theta unless it is given."""
    if theta is not None:
        return max(
            sum(
                w * log_probability(model, b, center, theta)
                for b, w in zip(ballots, weights, strict=True)
            )
            for center in itertools.permutations(items)
        )
    n, best = np.inf if model.startswith("infinite") else len(items), -np.inf
    for center in itertools.permutations(items):
        counts, totals = Counter(), Counter()
        for ballot, weight in zip(ballots, weights, strict=True):
            for stage, value in enumerate(code_of(model, ballot, center)):
                counts[stage] += weight
                totals[stage] += weight * value
        stages = [(n - stage, counts[stage], totals[stage]) for stage in sorted(counts)]
        if model in ("mallows", "infinite"):
            # Only the sum of all codes matters, which lets centres share the cached search.
            stages = [
                (k, count, totals.total() * (at == 0)) for at, (k, count, _) in enumerate(stages)
            ]
            best = max(best, _best_over_theta(tuple(stages)))
        else:
            best = max(best, sum(_best_over_theta((stage,)) for stage in stages))
    return best


def matchings(log_weights, unmatched=False):
    """Every matching of positive weight, as each row's column or -1, with its log weight."""
    rows, columns = np.shape(log_weights)
    found = {}
    for match in itertools.product(range(-1, columns), repeat=rows):
        pairs = [(row, column) for row, column in enumerate(match) if column >= 0]
        is_matching = len({column for _, column in pairs}) == len(pairs)
        weight = sum(log_weights[row][column] for row, column in pairs)
        if is_matching and (unmatched or len(pairs) == min(rows, columns)) and weight > -np.inf:
            found[match] = weight
    return found


def edge_probabilities(log_weights, unmatched=False):
    found, edges = matchings(log_weights, unmatched), np.zeros(np.shape(log_weights))
    for match, chance in zip(found, softmax(list(found.values())), strict=True):
        for row, column in enumerate(match):
            edges[row, column] += chance * (column >= 0)
    return edges


def log_permanent_by_recursion(log_weights):
    """Of a square matrix, never leaving the log domain."""
    sums = {0: 0.0}
    for row in log_weights:
        earlier, sums = sums, {}
        for (used, total), (column, weight) in itertools.product(earlier.items(), enumerate(row)):
            if not used >> column & 1:
                key = used | 1 << column
                sums[key] = np.logaddexp(sums.get(key, -np.inf), total + weight)
    return sums.popitem()[1]


def sparse_marginals(log_weights, unmatched=False):
    """The log permanent and the marginals of a banded matrix, by dictionaries of used columns."""
    rows, columns = log_weights.shape
    options = [np.flatnonzero(row > -np.inf).tolist() for row in log_weights]
    last = {column: row for row, own in enumerate(options) for column in own}
    is_perfect = rows == columns and not unmatched

    def moves(row, used):
        closing = {column for column in options[row] if last[column] == row}
        for column in [*options[row], *[-1] * unmatched]:
            after = used | {column} - {-1}
            if column not in used and (not is_perfect or closing <= after):
                yield column, after - closing, 0 if column < 0 else log_weights[row, column]

    forward = [{frozenset(): 0.0}]
    for row in range(rows):
        forward.append({})
        for used, before in forward[row].items():
            for _, after, weight in moves(row, used):
                forward[-1][after] = np.logaddexp(forward[-1].get(after, -np.inf), before + weight)
    total, edges, later = forward[-1][frozenset()], np.zeros((rows, columns + 1)), {frozenset(): 0}
    for row in reversed(range(rows)):
        earlier = dict.fromkeys(forward[row], -np.inf)
        for used, before in forward[row].items():
            for column, after, weight in moves(row, used):
                earlier[used] = np.logaddexp(earlier[used], weight + later[after])
                edges[row, column] += np.exp(before + weight + later[after] - total)
        later = earlier
    return total, edges[:, :-1]
