"""Fitting and scoring under any of the distances."""

import math
from typing import NamedTuple

import numpy as np

from stagewise._data import merging
from stagewise._data.rankings import Rankings
from stagewise._data.theta import weighted
from stagewise._models import validation
from stagewise._models.mallows.center_search import CenterResult
from stagewise._models.mallows.distances.base import Distance, Median
from stagewise._runtime.errors import notify
from stagewise._runtime.progress import Show
from stagewise._runtime.status import Status
from stagewise._runtime.typing import Floats


class Fit(NamedTuple):
    found: CenterResult
    theta: float
    theta_standard_error: float
    log_likelihood: float
    standard_error: float
    """Of the log-likelihood, if the normaliser is estimated."""


def fit(distance: Distance, data: Rankings, is_held: bool, held: float | None, show: Show) -> Fit:
    """For complete ballots. A centre that ``is_held`` is the order of their items."""
    data = merging.merged(data)
    rows, weights, total = validation.rows_of(data), data.weights.astype(float), data.total_weight
    best = Median(list(range(distance.n))) if is_held else distance.median(rows, weights, show)
    show("fitting theta")
    mean = float(
        weights / total @ distance.from_center(validation.inverted(np.array(best.order))[rows])
    )

    def at(mean: float) -> tuple[float, float, float]:
        theta = distance.theta_for(mean) if held is None else held
        log_z, error = _log_z(distance, theta)
        return (
            theta,
            0.0 - total * (float(weighted(np.array(theta), np.array(mean))) + log_z),
            total * error,
        )

    theta, log_likelihood, error = at(mean)
    information = total * distance.moments(theta).variance if math.isfinite(theta) else 0
    theta_error = 0.0 if held is not None else information**-0.5 if information > 0 else math.inf
    # The likelihood falls as the total distance grows, whatever theta is.
    bound = None if best.bound is None else at(max(best.bound, 0) / total)[1]
    status = Status.HEURISTIC if error and best.status is Status.OPTIMAL else best.status
    found = CenterResult(best.order, status, bound, best.nodes, unique=best.unique)
    return Fit(found, theta, theta_error, log_likelihood, error)


def scores(distance: Distance, data: Rankings, theta: float) -> Floats:
    """For complete ballots whose items are numbered by the centre."""
    log_z, error = _log_z(distance, theta)
    if error:
        notify(f"the normaliser is estimated, so every score has a standard error of {error:.2g}")
    distances = distance.from_center(validation.rows_of(data)).astype(float)
    return np.asarray(0.0 - weighted(np.array(theta), distances) - log_z)


def _log_z(distance: Distance, theta: float) -> tuple[float, float]:
    return distance.log_z(theta) if math.isfinite(theta) else (0.0, 0.0)
