"""Edge probabilities by the best method within reach."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple, TypeVar

import numpy as np

from stagewise._matching.batch import Batch, Draws
from stagewise._runtime.errors import LimitError
from stagewise._runtime.typing import Floats

SAMPLERS = ("huber-law", "deep-rejection")
METHODS = ("auto", "exact", *SAMPLERS, "bethe")

PILOT_STEPS = 4e9
"""What ``auto`` spends on sampling before it settles for Bethe: some seconds."""

Result = TypeVar("Result")


class EdgeEstimate(NamedTuple):
    edges: Floats
    method: str


def estimate_edges(
    batch: Batch, log_weights: Floats, method: str, size: int, steps: float = PILOT_STEPS
) -> EdgeEstimate:
    def by(method: str, batch: Batch, steps: float | None) -> EdgeEstimate:
        if method in SAMPLERS:
            drawn = batch.sample(log_weights, size, method, steps)
            return EdgeEstimate(frequencies(batch, drawn), method)
        _, edges = batch.marginals(log_weights, None if method == "exact" else 2000)
        return EdgeEstimate(np.minimum(edges, 1), method)

    return best_in_reach(by, method, batch, steps)


def best_in_reach(
    by: Callable[[str, Batch, float | None], Result], method: str, batch: Batch, steps: float
) -> Result:
    """Run ``method``. ``auto`` tries each method in turn, and keeps some time for the next."""
    for attempt in ("exact", "deep-rejection") if method == "auto" else ():
        with suppress(LimitError):
            return by(attempt, replace(batch, budget=batch.budget.share(0.6)), steps)
    return by("bethe" if method == "auto" else method, batch, None)


def frequencies(batch: Batch, drawn: list[Draws]) -> Floats:
    """The share of the draws that hold each edge."""
    edges = np.concatenate(
        [batch.edges_of(draws.partners, example).ravel() for example, draws in enumerate(drawn)]
    )
    return np.bincount(edges, minlength=batch.offsets[-1] + 1)[:-1] / len(drawn[0].partners)
