"""One stage's distribution: ``P(v)`` proportional to ``exp(-theta * v)`` for ``v`` below ``k``.

Arguments broadcast. Theta may be 0 or infinite.
"""

import numpy as np
from scipy.optimize import brentq
from scipy.optimize.elementwise import find_root

from stagewise._data.theta import weighted
from stagewise._runtime.typing import Floats

ENDLESS = 1e30
"""A number of choices that no allowed theta can tell from infinity."""

# exp(-theta) is exactly 0 from here on, and a finite theta keeps 0 * inf out of the formulas.
_CERTAIN = 800.0

# Below this k * theta the closed forms cancel, and series take over.
_SERIES_BELOW = 0.02

# A mean this close to the uniform one differs from it by rounding alone.
_UNIFORM = 1 - 1e-13


def choices_of(n: int) -> Floats:
    """The number of choices at each stage of ordering n items, but the last."""
    return np.arange(n, 1, -1, dtype=np.float64)


def ln_z(k: Floats, theta: Floats) -> Floats:
    """The logarithm of the normalising sum."""
    theta = np.clip(theta, 1e-300, _CERTAIN)
    beyond_first: Floats = np.exp(-theta) * np.expm1(-(k - 1) * theta) / np.expm1(-theta)
    return np.log1p(beyond_first)


def mean(k: Floats, theta: Floats) -> Floats:
    theta = np.minimum(theta, _CERTAIN)
    series = (k - 1) / 2 - theta * (k**2 - 1) / 12 + theta**3 * (k**4 - 1) / 720
    with np.errstate(all="ignore"):
        closed = 1 / np.expm1(theta) - k / np.expm1(k * theta)
    return np.where(k * theta < _SERIES_BELOW, series, closed)


def variance(k: Floats, theta: Floats) -> Floats:
    theta = np.minimum(theta, _CERTAIN)
    series = (k**2 - 1) / 12 - theta**2 * (k**4 - 1) / 240
    with np.errstate(all="ignore"):
        closed = (0.5 / np.sinh(theta / 2)) ** 2 - (0.5 * k / np.sinh(k * theta / 2)) ** 2
    return np.where(k * theta < _SERIES_BELOW, series, closed)


def probabilities(k: float, theta: float, count: int) -> Floats:
    """Probabilities of the values 0 to ``count - 1``."""
    values, thetas = np.arange(count), np.full(count, theta)
    with np.errstate(under="ignore"):
        return np.exp(-weighted(thetas, values) - ln_z(np.full(count, k), thetas)) * (values < k)


def log_likelihood(k: Floats, theta: Floats, reach: Floats, sums: Floats) -> float:
    """Log-likelihood of stages, given the ballot weight that reaches each and its sum of codes."""
    return 0.0 - float(weighted(theta, sums).sum() + reach @ ln_z(k, theta))


def fit_each(k: Floats, means: Floats) -> Floats:
    """The maximum-likelihood theta of each stage."""
    with np.errstate(divide="ignore", over="ignore"):
        # Truncation only lowers the mean, so the untruncated solution lies above the root.
        theta = np.where(means < (k - 1) / 2 * _UNIFORM, _untruncated(1.0, means), 0.0)
    unsolved = (theta > 0) & (mean(k, theta) < means * _UNIFORM) & (theta < 700)
    if unsolved.any():
        upper = theta[unsolved]
        theta[unsolved] = find_root(
            _relative_excess,
            (np.zeros_like(upper), upper),
            args=(k[unsolved], means[unsolved]),
        ).x
    return theta


def _untruncated(count: float, total: Floats) -> Floats:
    """``ln(1 + count / total)``, in a form that a tiny total cannot overflow."""
    theta: Floats = np.logaddexp(0, np.log(count) - np.log(total))
    return theta


def _relative_excess(theta: Floats, k: Floats, target: Floats) -> Floats:
    return mean(k, theta) / target - 1


def fit_shared(k: Floats, reach: Floats, total: float) -> float:
    """The maximum-likelihood theta of stages that share one, from the sum of all their codes.

    Ties take stages away, so some of ``reach`` may be negative.
    """

    def excess(theta: float) -> float:
        return float(reach @ mean(k, np.full(len(k), theta))) - total

    if total == 0:
        return np.inf
    if total >= float(reach @ (k - 1)) / 2 * _UNIFORM:
        return 0.0
    upper = float(_untruncated(float(reach[reach > 0].sum()), np.array(total)))
    if upper > 700 or excess(upper) >= total * (_UNIFORM - 1):
        return upper
    return float(brentq(excess, 0, upper, xtol=1e-300, rtol=1e-14, maxiter=500))


def shared_log_likelihood(k: Floats, reach: Floats, theta: float | None, total: float) -> float:
    """Log-likelihood of stages that share a theta. If ``theta`` is ``None``, it is fitted."""
    theta = fit_shared(k, reach, total) if theta is None else theta
    return log_likelihood(k, np.full(len(k), theta), reach, total * np.eye(1, len(k))[0])
