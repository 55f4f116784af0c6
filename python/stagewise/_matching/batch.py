"""Many matching problems, laid end to end for the Rust core, and its failures in users' terms."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stagewise import _core
from stagewise._runtime.budget import Budget
from stagewise._runtime.errors import InputError, LimitError
from stagewise._runtime.phrases import counted
from stagewise._runtime.status import OutOfTime
from stagewise._runtime.typing import Floats

Integers = NDArray[np.int64]

MAX_SAMPLED_ENTRIES = 10**9

_STEPS_PER_SECOND = 10**9
_MOST_NAMED = 12


class NoMatchingError(InputError):
    """The allowed edges hold no perfect matching."""


class Job(NamedTuple):
    log_weights: Floats
    shapes: Integers
    unmatched: bool
    budget: Budget
    tick: Callable[[], None]


class Draws(NamedTuple):
    partners: NDArray[np.int32]
    """One draw per row: for each node of the smaller side, its partner or -1."""
    log_permanent: float
    variance: float


class Names(NamedTuple):
    """What messages call a problem and its nodes."""

    example: str | None = None
    rows: Sequence[object] | None = None
    columns: Sequence[object] | None = None


@dataclass
class Batch:
    """Matching problems laid end to end.

    The core needs no more rows than columns, so a taller matrix is stored transposed.
    """

    user_shapes: Integers
    unmatched: bool
    budget: Budget
    names: Callable[[int], Names] = lambda example: Names(f"example {example}")
    tick: Callable[[], None] = lambda: None

    def __post_init__(self) -> None:
        self.shapes = np.sort(self.user_shapes, axis=1)
        self.offsets = np.concatenate([[0], np.cumsum(self.shapes.prod(axis=1))])

    def __len__(self) -> int:
        return len(self.shapes)

    def is_tall(self, example: int) -> bool:
        return bool(self.user_shapes[example, 0] > self.user_shapes[example, 1])

    def matrix(self, flat: NDArray[Any], example: int) -> NDArray[Any]:
        """One example's part of an array over all edges, in the user's orientation."""
        stored = flat[self.offsets[example] : self.offsets[example + 1]].reshape(
            self.shapes[example]
        )
        return stored.T if self.is_tall(example) else stored

    def columns_of_rows(self, partners: NDArray[np.int32], example: int) -> Integers:
        """For each draw, the column matched to each row, in the user's orientation."""
        if not self.is_tall(example):
            return partners.astype(np.int64)
        columns = np.full((len(partners), self.user_shapes[example, 0]), -1)
        draw, column = np.nonzero(partners >= 0)
        columns[draw, partners[draw, column]] = column
        return columns

    def edges_of(self, partners: NDArray[np.int32], example: int) -> Integers:
        """Each draw's edges as flat indices. An unmatched node gets the index past the end."""
        rows, columns = self.shapes[example]
        edges: Integers = self.offsets[example] + np.arange(rows) * columns + partners
        return np.where(partners >= 0, edges, self.offsets[-1])

    def exact_steps(self) -> Floats:
        """Approximate nanoseconds that each problem's exact marginals take."""
        few, many = self.shapes.T
        is_perfect = (few == many) & (not self.unmatched)
        steps: Floats = 2.0 ** np.minimum(few, 100) * few * np.where(is_perfect, 1.5, many)
        return steps

    def log_permanents(self, log_weights: Floats) -> list[float]:
        alternatives = "estimate_log_permanent gives an estimate with its error"
        with self._wording("the exact permanent", _core.MAX_PERMANENT_SIZE, alternatives):
            return _core.log_permanents(self.job(log_weights))

    def marginals(
        self, log_weights: Floats, bethe_rounds: int | None = None
    ) -> tuple[Floats, Floats]:
        """The log permanents and the edge probabilities: exact, or else Bethe's."""
        alternatives = "estimate them (estimate_marginals) by deep-rejection, huber-law or bethe"
        with self._wording("exact marginals", _core.MAX_MARGINAL_SIZE, alternatives):
            return _core.edge_marginals(self.job(log_weights), bethe_rounds)

    def bethe_bounds(self, log_weights: Floats) -> list[tuple[float, float]]:
        with self._wording("Bethe bounds", 4000, "match fewer nodes at a time"):
            return _core.bethe_bounds(self.job(log_weights))

    def sample(
        self, log_weights: Floats, size: int, method: str, steps: float | None = None
    ) -> list[Draws]:
        """Draw matchings for each problem.

        ``steps`` is the budget per problem, roughly in nanoseconds. By default it comes from the
        time limit.
        """
        if size * int(self.shapes.max(axis=1).sum()) > MAX_SAMPLED_ENTRIES:
            raise LimitError(
                f"{size:,} samples are past the limit of {MAX_SAMPLED_ENTRIES:,} entries"
            )
        if steps is None:
            seconds = math.inf if self.budget.time_limit is None else self.budget.time_limit
            steps = seconds * _STEPS_PER_SECOND * 2 * self.budget.cores
        limit = _core.MAX_MARGINAL_SIZE if method == "exact" else 4000
        further = "deep-rejection and huber-law go further, and " * (method == "exact")
        alternatives = f"{further}estimate_marginals approximates any size by bethe"
        with self._wording(f"sampling by {method}", limit, alternatives):
            drawn = _core.sample_matchings(
                self.job(log_weights), method, size, int(min(steps, 2.0**63))
            )
        return [Draws(partners.reshape(size, -1), *estimate) for partners, *estimate in drawn]

    def job(self, log_weights: Floats) -> Job:
        return Job(log_weights, self.shapes, self.unmatched, self.budget, self.tick)

    @contextmanager
    def _wording(self, method: str, limit: int, alternatives: str) -> Iterator[None]:
        try:
            yield
        except _core.MatchingFailure as failure:
            example, kind, details = failure.args
            names = self.names(example)
            where = f"{names.example}: " if names.example else ""
            if kind == "no matching":
                raise NoMatchingError(
                    where + _no_matching(details, self.is_tall(example), names)
                ) from None
            if kind == "too large":
                is_padded = self.unmatched or np.ptp(self.shapes[example]) > 0
                size = f"size {details}" + ", once padded to a square," * bool(is_padded)
                cause = f"{size} is past the limit of {limit:,} for {method}; {alternatives}"
            elif kind == "budget":
                cause = _over_budget(method.endswith("huber-law"), *details)
            else:
                raise OutOfTime(where + self.budget.time_is_up()) from None
            raise LimitError(where + cause) from None


def _no_matching(stuck: list[int], is_tall: bool, names: Names) -> str:
    side, other, labels = (
        ("column", "row", names.columns) if is_tall else ("row", "column", names.rows)
    )
    listed = ", ".join(
        str(node if labels is None else labels[node]) for node in stuck[:_MOST_NAMED]
    )
    if len(stuck) == 1:
        return f"no perfect matching exists: {side} {listed} has no allowed {other}"
    more = f" and {len(stuck) - _MOST_NAMED} more" if len(stuck) > _MOST_NAMED else ""
    return (
        f"no perfect matching exists: {side}s {listed}{more} cannot all be matched, "
        f"since they share only {counted(len(stuck) - 1, f'allowed {other}')}"
    )


def _over_budget(is_huber_law: bool, accepted: int, passes: int, predicted_log_rate: float) -> str:
    rate = f"about {accepted / passes:.1e}" if accepted else f"below about {1 / passes:.1e}"
    if not accepted and predicted_log_rate < -math.log(passes):
        rate += f", and predicted to be near 1e{predicted_log_rate / math.log(10):.0f}"
    return (
        f"the sampler cannot finish within its budget: {accepted:,} of {passes:,} passes were "
        f"accepted, so its acceptance rate is {rate}; allow more time, ask for fewer samples, "
        f"{'use deep-rejection rather than huber-law, ' * is_huber_law}or approximate by bethe"
    )
