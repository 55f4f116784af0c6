"""The other families by their definitions, over every ordering of a few items."""

import functools
import itertools
import math
from collections import Counter

import numpy as np
from oracles import v_code
from scipy.integrate import cumulative_simpson
from scipy.optimize import minimize_scalar
from scipy.special import logsumexp, xlogy
from scipy.stats import chisquare, norm


def normalised(log_weight, items):
    orderings = list(itertools.permutations(items))
    weights = np.array([log_weight(ordering) for ordering in orderings], float)
    return dict(zip(orderings, np.exp(weights - logsumexp(weights)), strict=True))


def mallows(center, theta):
    return normalised(lambda ordering: -theta * sum(v_code(ordering, center)), center)


def with_stage_order(center, theta, order):
    targets = np.array(v_code(center, order))
    return normalised(lambda ordering: -np.abs(v_code(ordering, order) - targets) @ theta, center)


def full(order, tables):
    def log_weight(ordering):
        return sum(
            math.log(row[at]) for row, at in zip(tables, v_code(ordering, order), strict=True)
        )

    return normalised(log_weight, order)


def plackett_luce(log_worth):
    def chance(ordering):
        worth = np.exp([log_worth[item] for item in ordering])
        return math.prod(worth[at] / worth[at:].sum() for at in range(len(worth)))

    return {ordering: chance(ordering) for ordering in itertools.permutations(log_worth)}


def babington_smith(weight, items):
    def log_weight(ordering):
        return sum(itertools.starmap(weight, itertools.combinations(ordering, 2)))

    return normalised(log_weight, items)


def thurstone_log_probability(listed, rest=()):
    """From the means of the listed items, in order, and of those below them."""
    x = np.linspace(min(*listed, *rest) - 9, max(*listed, *rest) + 9, 8001)
    below, total = math.prod((norm.cdf(x - mean) for mean in rest), start=np.ones(len(x))), 0
    for mean in listed[::-1]:
        below = cumulative_simpson(below * norm.pdf(x - mean), x=x, initial=0)
        below, total = below / below[-1], total + math.log(below[-1])
    return total


def signed_code(ballot, center):
    entries, code = [*ballot, *(-item for item in reversed(ballot))], []
    for item in center:
        code.append(entries.index(item))
        entries = [entry for entry in entries if abs(entry) != abs(item)]
    return code


def signed_orderings(n):
    return [
        tuple(np.multiply(ordering, signs).tolist())
        for ordering in itertools.permutations(range(1, n + 1))
        for signs in itertools.product((1, -1), repeat=n)
    ]


def chance_of(ballot, distribution, unranked):
    """The total of the complete orderings that agree with a ballot."""
    groups = [entry if isinstance(entry, set | frozenset) else {entry} for entry in ballot]
    place = {item: at for at, group in enumerate(groups) for item in group}

    def agrees(ordering):
        places = [
            place.get(item, len(groups)) for item in ordering if item in place or unranked == "last"
        ]
        return places == sorted(places)

    return sum(chance for ordering, chance in distribution.items() if agrees(ordering))


@functools.cache
def best_stage(counts, target):
    """The greatest log-likelihood of one stage's counts around a target."""
    distances = np.abs(np.arange(len(counts)) - target)

    def loss(theta):
        return theta * (distances @ counts) + sum(counts) * logsumexp(-theta * distances)

    return -min(minimize_scalar(loss, bounds=(0, 40), options={"xatol": 1e-9}).fun, loss(0))


def stage_counts(codes, weights, choices):
    columns = zip(np.transpose(codes), choices, strict=True)
    return [tuple(np.bincount(column, weights, k)) for column, k in columns]


def best_over_stage_orders(model, ballots, weights):
    """Over every stage order and every centre that the model allows with it."""
    items, best = sorted(ballots[0]), -math.inf
    for order in itertools.permutations(items):
        codes = [v_code(ballot, order) for ballot in ballots]
        stages = stage_counts(codes, weights, range(len(items), 1, -1))
        if model == "full":
            best = max(best, sum(xlogy(at, np.divide(at, sum(at))).sum() for at in stages))
            continue
        for center in itertools.permutations(items):
            targets = list(zip(stages, v_code(center, order), strict=True))
            if model == "gmm-any-order" or all(at in (0, len(row) - 1) for row, at in targets):
                best = max(best, sum(itertools.starmap(best_stage, targets)))
    return best


def assert_drawn_from(sample, distribution):
    counts = Counter(map(tuple, sample))
    assert counts.keys() <= distribution.keys()
    expected = len(sample) * np.array(list(distribution.values()))
    observed = [counts[outcome] for outcome in distribution]
    assert chisquare(observed, expected * len(sample) / expected.sum()).pvalue > 1e-4
