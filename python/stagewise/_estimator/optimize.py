"""Maximising a smooth function by L-BFGS, within a time limit."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
from scipy.optimize import Bounds, minimize
from threadpoolctl import ThreadpoolController

from stagewise._runtime.budget import Budget
from stagewise._runtime.shared_settings import SharedSetting
from stagewise._runtime.typing import Floats

Objective = Callable[[Floats], tuple[float, Floats]]
"""Gives a mean a ballot, and its gradient."""

# Slopes are in units in which the curvature is about 1, so half their square is left to gain.
_AIMED_SLOPE = 1e-8

# Stands in for a likelihood of 0, from which a line search could not back off.
_WORST = -1e10

# SciPy converts bounds one at a time. Past this many, the function is flat beyond them instead.
_MOST_BOUNDS = 20_000


@dataclass(frozen=True)
class OptimizeResult:
    point: Floats
    value: float
    gradient: Floats | None = None
    converged: bool = False
    iterations: int = 0
    interrupted: bool = False


@cache
def _thread_pools() -> Any:
    return ThreadpoolController()


# BLAS's idle threads spin, which halves the speed of the core's.
ONE_BLAS_THREAD = SharedSetting(lambda: _thread_pools().limit(limits=1, user_api="blas"))


def maximize(
    objective: Objective,
    start: Floats,
    budget: Budget,
    max_iter: int,
    *,
    at_start: float | None = None,
    scale: Floats | float = 1.0,
    limits: tuple[Any, Any] = (-np.inf, np.inf),
    report: Callable[[float], None] = lambda _: None,
) -> OptimizeResult:
    """The best point seen, which is never worse than the start. It is not tested for convergence.

    ``scale`` is about the inverse root of each coordinate's curvature. If the value ``at_start`` is
    known, the objective may raise ``TimeoutError``.
    """
    seen: list[OptimizeResult] = []
    known = [] if at_start is None else [OptimizeResult(start, at_start)]
    iterations, interrupted = 0, False

    def loss(scaled: Any) -> tuple[float, Floats]:
        if seen and budget.expired:
            raise TimeoutError
        inside = scaled.clip(low, high) if is_bounded else scaled
        value, gradient = objective(point := inside * scale)
        # At the peak, rounding can make a later, flatter point look a little lower.
        if not seen or value >= seen[0].value - 1e-14 * abs(seen[0].value):
            seen[:] = [OptimizeResult(point, value, gradient)]
            report(value)
        return -max(value, _WORST), -gradient * scale * (inside == scaled)

    def count(_: Any) -> None:
        nonlocal iterations
        iterations += 1

    low, high = (np.broadcast_to(limit / scale, start.shape) for limit in limits)
    options: Any = {"maxiter": max_iter, "maxfun": 20 * max_iter, "maxcor": 20}
    options |= {"gtol": _AIMED_SLOPE, "ftol": 1e-14}
    arguments: dict[str, Any] = {"jac": True, "callback": count, "options": options}
    is_bounded = np.isfinite(low).any() or np.isfinite(high).any()
    if is_bounded and len(start) <= _MOST_BOUNDS:
        arguments["bounds"] = Bounds(low, high)
    try:
        with ONE_BLAS_THREAD:
            minimize(loss, start / scale, method="L-BFGS-B", **arguments)
    except TimeoutError:
        pass
    except KeyboardInterrupt:
        if not (seen or known):
            raise
        interrupted = True
    return replace((seen or known)[0], iterations=iterations, interrupted=interrupted)
