"""One stage's distribution: ``P(p)`` proportional to ``exp(-theta * abs(p - target))``, p below k.

It is two geometric stages that meet at the target. Arguments have one shape.
"""

import numpy as np
from scipy.optimize.elementwise import find_root

from stagewise._data.theta import weighted
from stagewise._models import geometric
from stagewise._runtime.typing import Floats


def ln_z(k: Floats, target: Floats, theta: Floats) -> Floats:
    below, above = (np.expm1(geometric.ln_z(side, theta)) for side in (target + 1, k - target))
    beyond_target: Floats = below + above
    return np.log1p(beyond_target)


def mean(k: Floats, target: Floats, theta: Floats) -> Floats:
    """Mean distance from the target."""
    total = np.zeros(theta.shape)
    for side, share in _sides(k, target, theta):
        total += share * geometric.mean(side, theta)
    return total


def variance(k: Floats, target: Floats, theta: Floats) -> Floats:
    total = -(mean(k, target, theta) ** 2)
    for side, share in _sides(k, target, theta):
        total += share * (geometric.variance(side, theta) + geometric.mean(side, theta) ** 2)
    return total


def _sides(k: Floats, target: Floats, theta: Floats) -> list[tuple[Floats, Floats]]:
    """Each side's number of choices and its probability, both including the target."""
    whole = ln_z(k, target, theta)
    return [
        (side, np.exp(geometric.ln_z(side, theta) - whole)) for side in (target + 1, k - target)
    ]


def fit(k: Floats, target: Floats, distance: Floats) -> Floats:
    """The maximum-likelihood theta for a mean distance."""
    theta = np.where(distance > 0, 0.0, np.inf)
    is_inside = (distance > 0) & (distance < mean(k, target, np.zeros(k.shape)) * (1 - 1e-13))
    if is_inside.any():
        distance = np.maximum(distance[is_inside], 1e-300)
        # With infinite sides the mean is 1 / sinh(theta), and shorter sides only lower it.
        bracket = np.zeros_like(distance), np.arcsinh(1 / distance) + 0.1
        arguments = k[is_inside], target[is_inside], distance
        theta[is_inside] = find_root(_relative_excess, bracket, args=arguments).x
    return theta


def _relative_excess(theta: Floats, k: Floats, target: Floats, distance: Floats) -> Floats:
    return mean(k, target, theta) / distance - 1


def log_probabilities(k: Floats, target: Floats, theta: Floats, width: int) -> Floats:
    """Log-probabilities of the values 0 to ``width - 1``, along a new last axis."""
    values = np.arange(width)
    costs = weighted(theta[..., None], np.abs(values - target[..., None]))
    return np.where(values < k[..., None], 0.0 - costs - ln_z(k, target, theta)[..., None], -np.inf)
