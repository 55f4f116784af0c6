"""Priors on the coefficients, as penalties on the mean loss per example."""

from dataclasses import dataclass

import numpy as np

from stagewise._runtime.typing import Floats


@dataclass(frozen=True)
class Gaussian:
    alpha: float

    @property
    def curvature(self) -> Floats | float:
        """At 0."""
        return self.alpha

    def penalty(self, coef: Floats) -> tuple[float, Floats]:
        return float(self.alpha / 2 * coef @ coef), self.alpha * coef


@dataclass(frozen=True)
class Cauchy:
    """One prior for all the examples together (Gelman, Jakulin, Pittau and Su, 2008).

    Where nearly all candidates are far off, as with squared distances, a right weight can be
    thousands of standard deviations. A Gaussian's pull would grow with it, and this one's fades.
    """

    scales: Floats
    examples: int

    @property
    def curvature(self) -> Floats | float:
        return 2 / self.scales**2 / self.examples

    def penalty(self, coef: Floats) -> tuple[float, Floats]:
        ratios = coef / self.scales
        gradient = 2 * ratios / (1 + ratios**2) / self.scales
        return float(np.log1p(ratios**2).sum()) / self.examples, gradient / self.examples


Prior = Gaussian | Cauchy
