"""The one driver of L-BFGS, which keeps to a budget and says why it stopped."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
from scipy.optimize import Bounds, minimize
from threadpoolctl import ThreadpoolController

from stagewise._runtime.budget import Budget
from stagewise._runtime.shared_settings import SharedSetting
from stagewise._runtime.status import Status, raise_if_cut_short, until_stopped
from stagewise._runtime.typing import Floats

Objective = Callable[[Floats], tuple[float, Floats]]
"""Gives the value at a point, and its gradient."""

# Stands in for a likelihood of 0, from which a line search could not back off.
_WORST = -1e10

# SciPy converts bounds one at a time. Past this many, the function is flat beyond them instead.
_MOST_BOUNDS = 20_000


@dataclass(frozen=True)
class OptimizeResult:
    point: Floats
    value: float
    gradient: Floats | None = None
    iterations: int = 0
    status: Status = Status.ITERATION_LIMIT
    """``converged`` means only that the optimiser's own tolerances were met."""


@dataclass(frozen=True)
class Settings:
    value_tolerance: float = 1e-14
    gradient_tolerance: float = 1e-8
    """In scaled units the curvature is about 1, so half the gradient's square is left to gain."""
    memory: int = 20
    uses_blas: bool = False
    """Whether the objective itself gains from BLAS's threads."""


@cache
def _thread_pools() -> Any:
    return ThreadpoolController()


# BLAS's idle threads spin, which halves the speed of the core's.
ONE_BLAS_THREAD = SharedSetting(lambda: _thread_pools().limit(limits=1, user_api="blas"))

_FOR_LIKELIHOODS = Settings()


def maximize(
    objective: Objective,
    start: Floats,
    budget: Budget,
    max_iter: int,
    *,
    at_start: float | None = None,
    scale: Floats | float = 1.0,
    limits: tuple[Any, Any] = (-np.inf, np.inf),
    settings: Settings = _FOR_LIKELIHOODS,
    report: Callable[[float], None] = lambda _: None,
    accept: Callable[[Floats, float], bool] = lambda *_: True,
) -> OptimizeResult:
    """The best point seen, which is never worse than the start.

    Args:
        objective: The function to maximise.
        start: The first point.
        budget: Only the first evaluation goes on past its time limit.
        max_iter: The most iterations.
        at_start: The value at the start, if known. There is then an answer even if the objective
            is stopped in its first evaluation.
        scale: About the inverse square root of each coordinate's curvature.
        limits: The bounds on the coordinates.
        settings: Of L-BFGS.
        report: Takes each better value.
        accept: Takes each iteration's point and value, and says whether to go on.
    """
    best = None if at_start is None else OptimizeResult(start, at_start)
    iterations, status = 0, Status.ITERATION_LIMIT
    low, high = (np.broadcast_to(limit / scale, start.shape) for limit in limits)
    is_bounded = np.isfinite(low).any() or np.isfinite(high).any()

    def loss(scaled: Any) -> tuple[float, Floats]:
        nonlocal best
        if is_later := best is not None and best.gradient is not None:
            budget.check()
        inside = scaled.clip(low, high) if is_bounded else scaled
        value, gradient = objective(point := inside * scale)
        # At the maximum, rounding can make a later, flatter point look a little lower.
        if not (best and is_later) or value >= best.value - 1e-14 * abs(best.value):
            best = OptimizeResult(point, value, gradient)
            report(value)
        return -max(value, _WORST), -gradient * scale * (inside == scaled)

    def on_iteration(intermediate_result: Any) -> None:
        nonlocal iterations
        iterations += 1
        if not accept(intermediate_result.x * scale, -float(intermediate_result.fun)):
            raise StopIteration

    options: Any = {"maxiter": max_iter, "maxfun": 20 * max_iter + 20, "maxcor": settings.memory}
    options |= {"gtol": settings.gradient_tolerance, "ftol": settings.value_tolerance}
    arguments: dict[str, Any] = {"jac": True, "callback": on_iteration, "options": options}
    if is_bounded and len(start) <= _MOST_BOUNDS:
        arguments["bounds"] = Bounds(low, high)
    with until_stopped() as stop, nullcontext() if settings.uses_blas else ONE_BLAS_THREAD:
        if minimize(loss, start / scale, method="L-BFGS-B", **arguments).success:
            status = Status.CONVERGED
    if best is None:
        raise_if_cut_short(stop.status)
    assert best is not None
    return replace(best, iterations=iterations, status=stop.status or status)
