"""Edge probabilities by the best method within reach."""

from typing import NamedTuple

import numpy as np

from stagewise._errors import LimitError
from stagewise._matching.batch import Batch, Draws
from stagewise._theta import Floats

SAMPLERS = ("huber-law", "deep-rejection")
METHODS = ("auto", "exact", *SAMPLERS, "bethe")

PILOT_STEPS = 4e9
"""What ``auto`` spends on sampling before it settles for Bethe: some seconds."""


class EdgeEstimate(NamedTuple):
    edges: Floats
    method: str


def estimate_edges(
    batch: Batch, log_weights: Floats, method: str, size: int, steps: float = PILOT_STEPS
) -> EdgeEstimate:
    if method == "auto":
        for attempt in ("exact", "deep-rejection"):
            try:
                return _by(attempt, batch, log_weights, size, steps)
            except LimitError:
                if batch.request.expired:
                    raise
    return _by("bethe" if method == "auto" else method, batch, log_weights, size, None)


def frequencies(batch: Batch, drawn: list[Draws]) -> Floats:
    """The share of the draws that hold each edge."""
    edges = np.concatenate(
        [batch.edges_of(draws.partners, at).ravel() for at, draws in enumerate(drawn)]
    )
    return np.bincount(edges, minlength=batch.offsets[-1] + 1)[:-1] / len(drawn[0].partners)


def _by(
    method: str, batch: Batch, log_weights: Floats, size: int, steps: float | None
) -> EdgeEstimate:
    if method in SAMPLERS:
        return EdgeEstimate(
            frequencies(batch, batch.sample(log_weights, size, method, steps)), method
        )
    _, edges = batch.marginals(log_weights, None if method == "exact" else 2000)
    return EdgeEstimate(np.minimum(edges, 1), method)
