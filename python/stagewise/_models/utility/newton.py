"""The last steps to the maximum of a concave function, and the test of having reached it.

A small gradient proves nothing where the function is nearly flat, as along a chain of weak links.
Newton's step estimates the distance that is left, so that is what must be small.
"""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from stagewise._estimator.optimize import ONE_BLAS_THREAD, Objective, OptimizeResult
from stagewise._runtime.budget import Budget
from stagewise._runtime.status import Status, until_stopped
from stagewise._runtime.typing import Floats

PRECISION = 1e-6
"""The distance from the maximum that a fit aims for, in the parameters' own units."""

# The distance that still counts as converged if rounding stops the steps, and the most that
# rounding may move the maximum.
_TOLERATED, _MOST_NOISE = 1e-5, 1e-4

_PATIENCE = 40
_MOST_TRIALS = 20

# A line search ends once the directional derivative falls to this share, which must be below a
# half.
_FLAT_ENOUGH = 0.4

# A saved model's values must lie within a million of 0.
_FURTHEST = 4e5


class Hessian:
    """An approximation to minus the second derivatives. This one has only their diagonal."""

    is_close = False
    """Whether its steps do better than L-BFGS's where those are slow."""

    def __init__(self, diagonal: Floats) -> None:
        self.diagonal = diagonal

    def step(self, point: Floats, gradient: Floats) -> Floats:
        return gradient / self.diagonal

    def distance(self, point: Floats, step: Floats) -> float:
        """Distance from the maximum, as estimated by this step."""
        return float(np.abs(step).max())

    def noise(self, point: Floats) -> float:
        """How far the gradient's rounding errors could move the maximum."""
        return 0.0


def refine(
    objective: Objective,
    hessian: Hessian,
    best: OptimizeResult,
    budget: Budget,
    max_iter: int,
    report: Callable[[float], None],
) -> OptimizeResult:
    """Conjugate gradients from ``best``, with Newton's step as the preconditioner."""
    nearest, waited, is_near = math.inf, 0, False
    assert best.gradient is not None
    gradient = best.gradient
    direction, earlier, gain = np.zeros_like(gradient), gradient, math.inf
    with until_stopped() as stop, ONE_BLAS_THREAD:
        while True:
            step = hessian.step(best.point, gradient)
            distance = hessian.distance(best.point, step)
            nearest, waited = (distance, 0) if distance < nearest else (nearest, waited + 1)
            if best.iterations >= max_iter or waited > _PATIENCE or not distance > PRECISION:
                break
            # Polak and Ribière's rule, which starts afresh once the old direction is spent.
            direction = step + max(float(step @ (gradient - earlier)) / gain, 0) * direction
            earlier, gain = gradient, float(gradient @ step)
            direction = direction if gradient @ direction > 0 else step
            found = _line_search(objective, best, gradient, direction, budget)
            if found is None or gain <= 0:
                break
            point, value, gradient = found
            best = OptimizeResult(point, value, gradient, best.iterations + 1)
            report(value)
        is_near = distance <= _TOLERATED and hessian.noise(best.point) <= _MOST_NOISE
    ending = Status.CONVERGED if is_near else Status.ITERATION_LIMIT
    return replace(best, status=stop.status or ending)


def _line_search(
    objective: Objective, best: OptimizeResult, gradient: Floats, direction: Floats, budget: Budget
) -> tuple[Floats, float, Floats] | None:
    """Line search on the directional derivative.

    A weak link's gain is lost in the rounding of the objective's value.
    """
    if not (first := float(gradient @ direction)) > 0:
        return None
    longest = (_FURTHEST - np.abs(best.point).max()) / np.abs(direction).max()
    (low, at_low), (high, at_high) = (0.0, first), (math.inf, 0.0)
    length, rising = min(1.0, longest), None
    for _ in range(_MOST_TRIALS):
        if length <= low:
            break
        budget.check()
        value, there = objective(point := best.point + length * direction)
        slope = float(there @ direction)
        is_no_worse = value >= best.value - 1e-12 * abs(best.value)
        if abs(slope) <= _FLAT_ENOUGH * first and is_no_worse:
            return point, value, there
        if slope > 0 and is_no_worse:
            low, at_low, rising = length, slope, (point, value, there)
        else:
            high, at_high = length, slope if slope < 0 else -at_low
        if high == math.inf:
            fall = 1 - slope / first
            length = min(length / max(fall, 0.1), longest)
        else:
            length = low + (high - low) * min(max(at_low / (at_low - at_high), 0.05), 0.9)
    return rising
