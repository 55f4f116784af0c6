"""Real weights on an integer grid, so that proofs stay exact."""

import math
import sys
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

TOLERANCE = 1e-9
"""With real weights, ``optimal`` means a gap of at most this share of the cost."""

# Relative error by which a sum of floats may miss its exact multiple.
_MULTIPLE_ERROR = 1e-11
_LARGEST_DENOMINATOR = 10**7


@dataclass(frozen=True)
class Grid:
    """Integer weights. An ordering that costs k in them costs ``offset + k * unit`` or more."""

    wins: NDArray[np.int64]
    offset: float
    unit: float
    tolerance: float
    """The share of the gap that the search need not close."""


def to_grid(wins: NDArray[np.float64], known_excess: float = math.inf) -> Grid:
    """Put the weights on a grid.

    ``known_excess`` is some ordering's cost above the floor. No better ordering goes against a
    larger margin, so those are capped, which leaves more of the grid for the margins that matter.
    """
    if known_excess == math.inf and (multiples := _multiples_of_one_unit(wins)):
        return multiples
    floor = np.minimum(wins, wins.T)
    margins = np.minimum(wins - floor, 2 * known_excess)
    # The solver's multipliers stay below 2^62 / n.
    exponent = math.frexp(max(float(margins.sum()) / len(wins), float(margins.max())))[1]
    exponent = max(exponent + len(wins).bit_length() - 60, -1074)
    rounded_down = np.ldexp(margins, -exponent).astype(np.int64)
    return Grid(rounded_down, float(floor.sum()) / 2, math.ldexp(1, exponent), TOLERANCE / 2)


def integer_unit(weights: NDArray[np.float64], least_unit: float) -> tuple[Fraction, bool]:
    """A unit to round ballots' weights down to, and whether they are its multiples already.

    It is more than half of ``least_unit``. Rounding ballots, not their sums, keeps tied
    orderings tied, and a checker can repeat it.
    """
    values = np.unique(weights[weights > 0])
    if (denominator := _common_denominator(values)) is not None:
        counts = np.rint(values / values[-1] * denominator).astype(np.int64).tolist()
        unit = min(Fraction(value) / count for value, count in zip(values, counts, strict=True))
        if unit >= max(least_unit, sys.float_info.min):
            return unit, True
    # No weight loses as much as half of the tolerance, unless the sums would overflow.
    exponent = max(math.frexp(values[0])[1] - 32, math.frexp(least_unit or math.ulp(0))[1] - 1)
    return Fraction(2) ** exponent, False


def _multiples_of_one_unit(wins: NDArray[np.float64]) -> Grid | None:
    """The counts behind weights such as shares of voters, which solve as fast as the counts do."""
    # Most real weights have no common unit, which a sample shows at a fraction of the cost.
    sample = wins.ravel()[:: wins.size // 1000 + 1]
    if sample.any() and _common_denominator(np.unique(sample[sample > 0])) is None:
        return None
    values = np.unique(wins[wins > 0])
    if not values.size or (denominator := _common_denominator(values)) is None:
        return None
    counts = np.rint(wins / values[-1] * denominator).astype(np.int64)
    unit = (values / np.rint(values / values[-1] * denominator)).min()
    return Grid(counts, 0.0, float(unit), 0.0)


def _common_denominator(values: NDArray[np.float64]) -> int | None:
    """Common denominator of sorted positive values, taken as fractions of the largest.

    Returns ``None`` if there is none up to ``_LARGEST_DENOMINATOR``.
    """
    if values[0] < values[-1] / _LARGEST_DENOMINATOR:
        return None
    denominator = 1
    while True:
        scaled = values / values[-1] * denominator
        error = np.abs(scaled - np.rint(scaled)) / scaled
        if error.max() <= _MULTIPLE_ERROR:
            return denominator
        worst = float(scaled[error.argmax()])
        if (finer := _least_denominator(worst, _LARGEST_DENOMINATOR // denominator)) is None:
            return None
        denominator *= finer


def _least_denominator(value: float, largest: int) -> int | None:
    # Trying small limits first keeps a large denominator from fitting the noise.
    for limit in (min(10**power, largest) for power in range(1, 8)):
        fraction = Fraction(value).limit_denominator(limit)
        if fraction.denominator > 1 and abs(fraction - value) <= _MULTIPLE_ERROR * value:
            return fraction.denominator
    return None
