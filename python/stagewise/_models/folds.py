"""Cross-validation over voters."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from stagewise._data import merging
from stagewise._data.rankings import Rankings
from stagewise._data.weights import Weights
from stagewise._runtime.arguments import check_count
from stagewise._runtime.errors import InputError
from stagewise._runtime.typing import Floats

MAX_FOLDS = 100

# numpy samples without replacement only from fewer voters than this. With more voters, replacement
# makes no difference.
_MOST_DEALT = 10**9


@dataclass(frozen=True)
class Mean:
    """A mean per ballot, and its standard error."""

    value: float
    standard_error: float

    @property
    def is_clearly_positive(self) -> bool:
        """Whether the mean exceeds 0 by more than two standard errors, plus rounding error."""
        return self.value > 2 * self.standard_error + 1e-9


def check_folds(folds: object) -> int:
    if (count := check_count("the number of folds", folds, 2)) > MAX_FOLDS:
        raise InputError(f"the number of folds must be at most {MAX_FOLDS}, not {count}")
    return count


class Folds:
    """A random split of the voters. Ballots with real weights are not divided.

    There are fewer folds than asked if there are fewer voters.
    """

    def __init__(self, data: Rankings, count: int, seed: int) -> None:
        self._is_whole = data.weights.dtype.kind != "f"
        self.data = merging.for_holding_out(data)
        weights = self.data.weights
        left = weights.astype(np.int64) if self._is_whole else np.ones(len(weights), np.int64)
        self.voters = int(left.sum())
        rng, dealt = np.random.Generator(np.random.PCG64(seed)), []
        for folds_left in range(min(count, self.voters), 0, -1):
            if self.voters < _MOST_DEALT:
                dealt.append(rng.multivariate_hypergeometric(left, left.sum() // folds_left))
            else:
                dealt.append(rng.binomial(left, 1 / folds_left))
            left = left - dealt[-1]
        self.held: Weights = np.array(dealt) if self._is_whole else np.array(dealt) * weights
        """``[fold, ballot]``: the weight held out."""

    def __len__(self) -> int:
        return len(self.held)

    def __iter__(self) -> Iterator[tuple[Rankings, NDArray[np.bool_]]]:
        """Each fold's training data, and which ballots it holds out."""
        for held in self.held:
            yield merging.reweighted(self.data, self.data.weights - held), held > 0

    def require_two(self) -> None:
        if len(self) < 2:
            raise InputError("one ballot leaves none to hold out")

    def mean(self, values: Floats) -> Mean:
        """Weighted mean of ``values[fold, ballot]`` over the held-out ballots."""
        is_held = self.held > 0
        shares, values = self.held[is_held] / self.data.total_weight, values[is_held]
        mean = float(shares @ values)
        squares = (values - mean) ** 2
        spread = shares @ squares if self._is_whole else shares**2 @ squares * self.voters
        return Mean(mean, math.sqrt(spread / (self.voters - 1)))
