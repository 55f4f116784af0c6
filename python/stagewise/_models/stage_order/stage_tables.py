"""Stages that each place one item among those left, as tables over its possible places.

A table's last axis is the place p: how many of the items left a ballot puts before that item.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from stagewise._data.theta import weighted
from stagewise._data.weights import Weights
from stagewise._models.stage_order import two_sided_geometric
from stagewise._runtime.typing import Floats

Shape = Literal["ends", "any", "free"]
"""A stage falls off from either end, or from any target, or has a free distribution."""

# Targets whose costs differ by less are equally good, and the first or the last is preferred.
_ROUNDING = 1e-12


@dataclass(frozen=True)
class Stages:
    log_probabilities: Floats
    targets: NDArray[np.intp]
    """The most probable places."""
    theta: Floats
    """NaN for a free distribution."""


def tally(places: NDArray[np.integer], weights: Weights, width: int) -> Floats:
    """``[stage, p]``: the weight of the ballots, from their places as ``[ballot, stage]``."""
    return np.array([np.bincount(column, weights, width) for column in places.T], np.float64)


def log_likelihoods(counts: Floats, log_probabilities: Floats) -> Floats:
    """Log-likelihood of each stage."""
    totals: Floats = weighted(log_probabilities, counts).sum(axis=-1)
    return totals


def fit_stages(counts: Floats, choices: Floats, shape: Shape) -> Stages:
    """The best stage for each row of counts."""
    width, shares = counts.shape[-1], counts / counts.sum(axis=-1, keepdims=True)
    k = np.broadcast_to(choices, counts.shape[:-1])
    if shape == "free":
        with np.errstate(divide="ignore"):
            return Stages(np.log(shares), shares.argmax(axis=-1), np.full(k.shape, np.nan))

    # The candidates are 0, k - 1, 1, 2 and so on.
    last, places = k[..., None] - 1, np.arange(width)
    targets = np.minimum(
        np.append([0, width], places[1:-1])[: 2 if shape == "ends" else None], last
    )
    by_target = shares @ np.abs(places[:, None] - places).astype(np.float64)
    distances = np.take_along_axis(by_target, targets.astype(np.intp), axis=-1)
    each_k = np.broadcast_to(k[..., None], targets.shape)
    thetas = two_sided_geometric.fit(each_k, targets, distances)
    costs = weighted(thetas, distances) + two_sided_geometric.ln_z(each_k, targets, thetas)
    best = (costs <= costs.min(axis=-1, keepdims=True) + _ROUNDING).argmax(axis=-1, keepdims=True)
    target, theta = (np.take_along_axis(each, best, axis=-1)[..., 0] for each in (targets, thetas))
    return Stages(
        two_sided_geometric.log_probabilities(k, target, theta, width),
        target.astype(np.intp),
        theta,
    )


def draw(probabilities: Floats, size: int, seed: int) -> NDArray[np.uint32]:
    """Draw independent values as ``[ballot, stage]``, with a last stage of zeros added."""
    rng = np.random.Generator(np.random.PCG64(seed))
    values = np.zeros((size, len(probabilities) + 1), np.uint32)
    for stage, at_most in enumerate(np.cumsum(probabilities, axis=1)):
        values[:, stage] = np.searchsorted(at_most / at_most[-1], rng.random(size), "right")
    return values
