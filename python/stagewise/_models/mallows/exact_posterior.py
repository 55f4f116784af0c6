"""The Mallows posterior of a few items: a sum over sets of items, at quadrature nodes of theta."""

import math
from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq
from scipy.special import softmax

from stagewise._runtime.typing import Floats

MAX_ITEMS = 15

_NODES = 200
_NEGLIGIBLE_NATS = 30


def theta_nodes(
    log_density: Callable[[float], float], mode: float, n: int
) -> tuple[Floats, Floats]:
    """Values of theta that cover its posterior, and their log weights given the best centre.

    ``log_density`` is that of theta with the best centre, which is concave. The other centres
    multiply it by no more than n!.
    """
    least = log_density(mode) - _NEGLIGIBLE_NATS - math.lgamma(n + 1)

    def height(theta: float) -> float:
        return log_density(theta) - least

    beyond = 2 * mode + 1
    while height(beyond) > 0:
        beyond *= 2
    low = brentq(height, 0, mode, xtol=1e-300, maxiter=2000) if height(0) < 0 else 0.0
    high = brentq(height, mode, beyond, xtol=1e-300, maxiter=2000)
    # Squaring crowds the nodes at the low end, for data that leaves theta a long tail.
    nodes, weights = np.polynomial.legendre.leggauss(_NODES)
    thetas = low + (high - low) * ((nodes + 1) / 2) ** 2
    return thetas, np.log(weights * (nodes + 1)) + [log_density(theta) for theta in thetas]


def sum_over_centers(
    wins: Floats, thetas: Floats, log_weights: Floats
) -> tuple[Floats, tuple[float, Floats, Floats]]:
    """Each node's probability, and those of the first ordering, of each place and of each pair.

    The items are numbered by the best centre, and a set is those that are placed already.
    """
    n = len(wins)
    is_left = (np.arange(2**n)[:, None] >> np.arange(n)) & 1 == 0
    step_costs, placed = is_left @ wins, n - is_left.sum(axis=1)

    def steps(place: int) -> Iterator[tuple[int, NDArray[np.intp], NDArray[np.intp]]]:
        layer = np.flatnonzero(placed == place)
        for item in range(n):
            sets = layer[is_left[layer, item]]
            yield item, sets, sets | 1 << item

    to_go = np.append(np.full(2**n - 1, np.inf), 0)
    for place in reversed(range(n)):
        for item, sets, grown in steps(place):
            to_go[sets] = np.minimum(to_go[sets], step_costs[sets, item] + to_go[grown])

    # Costs are relative to the cheapest completion, so every sum lies between 1 and n!.
    def weight(item: int, sets: NDArray[np.intp], grown: NDArray[np.intp]) -> Floats:
        detour = step_costs[sets, item] + to_go[grown] - to_go[sets]
        return np.asarray(np.exp(-np.outer(detour, thetas).clip(max=700)))

    ahead, behind = np.zeros((2, 2**n, len(thetas)))
    ahead[-1] = 1
    for place in reversed(range(n)):
        for item, sets, grown in steps(place):
            ahead[sets] += weight(item, sets, grown) * ahead[grown]
    chances = softmax(log_weights + np.log(ahead[0]))

    behind[0] = chances / ahead[0]
    places, pairs = np.zeros((2, n, n))
    for place in range(n):
        for item, sets, grown in steps(place):
            arriving = behind[sets] * weight(item, sets, grown)
            behind[grown] += arriving
            flow = (arriving * ahead[grown]).sum(axis=1)
            places[item, place] = flow.sum()
            pairs[item] += flow @ is_left[grown]
    return chances, (min(float(behind[0].sum()), 1), places.clip(max=1), pairs.clip(max=1))
