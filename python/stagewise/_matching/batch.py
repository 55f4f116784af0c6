"""Many matching problems, laid end to end for the Rust core, and its failures in users' terms."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stagewise import _core
from stagewise._matching.effort import Effort
from stagewise._runtime.budget import Budget
from stagewise._runtime.errors import InputError, LimitError, NotProvedWarning, notify
from stagewise._runtime.phrases import counted
from stagewise._runtime.status import OutOfTime
from stagewise._runtime.typing import Floats

Integers = NDArray[np.int64]
Nodes = NDArray[np.uint32]

MAX_EDGES = 2**31 - 1
MAX_SAMPLED_ENTRIES = 10**9

_MOST_NAMED = 12


class NoMatchingError(InputError):
    """The allowed edges hold no perfect matching."""


class Edges(NamedTuple):
    rows: Nodes
    """Each edge's row within its problem."""
    columns: Nodes
    starts: Integers
    """Where each problem's edges start, and then their number."""


class Marginals(NamedTuple):
    log_permanents: Floats
    edges: Floats
    errors: Floats | None
    """``None`` if all are exact."""
    method: str
    """The roughest that any block needed."""
    unmixed: int
    """The number of rows for which a chain has not mixed."""


class Draws(NamedTuple):
    edges: NDArray[np.int32]
    """A line per draw. For every row of every problem, its edge or -1."""
    method: str
    unmixed: int


class Names(NamedTuple):
    """What messages call a problem and its nodes."""

    example: str | None = None
    rows: Sequence[object] | None = None
    columns: Sequence[object] | None = None

    @property
    def where(self) -> str:
        return f"{self.example}: " if self.example else ""


@dataclass(slots=True)
class Batch:
    """Matching problems laid end to end. Each method takes a log weight for every edge."""

    shapes: Integers
    edges: Edges | None
    """``None`` for whole matrices, row by row."""
    unmatched: bool
    budget: Budget
    names: Callable[[int], Names]
    tick: Callable[[], None] = lambda: None

    def __len__(self) -> int:
        return len(self.shapes)

    @property
    def starts(self) -> Integers:
        return starts_of(self.shapes.prod(axis=1)) if self.edges is None else self.edges.starts

    def columns_of(self, edges: NDArray[np.int32]) -> Integers:
        """The column of each row's edge, or -1. The last axis has every row of every problem."""
        if self.edges is not None:
            return np.append(self.edges.columns, -1)[edges]
        rows, columns = self.shapes.T
        within = edges - self.starts[:-1].repeat(rows)
        return np.where(edges >= 0, within % np.maximum(columns, 1).repeat(rows), -1)

    def log_permanents(
        self, log_weights: Floats, effort: Effort | None = None
    ) -> tuple[Floats, Floats, str]:
        """The values, their errors and the roughest method. Without an ``effort``, all exact."""
        try:
            return _core.log_permanents(self, log_weights, effort)
        except _core.MatchingFailure as failure:
            others = "estimate_log_permanent gives an estimate with its error"
            exact = f"{_core.MAX_PERMANENT_SIZE} for the exact permanent"
            raise self._worded(failure, effort, exact, others) from None

    def marginals(self, log_weights: Floats, effort: Effort | None = None) -> Marginals:
        try:
            return Marginals(*_core.edge_marginals(self, log_weights, effort))
        except _core.MatchingFailure as failure:
            others = (
                "estimate them (estimate_marginals) by deep-rejection, huber-law, mcmc or bethe"
            )
            exact = f"{_core.MAX_MARGINAL_SIZE} for exact marginals"
            raise self._worded(failure, effort, exact, others) from None

    def sample(self, log_weights: Floats, effort: Effort) -> Draws:
        _check_entries(effort.size, "samples", int(self.shapes.max(axis=1).sum()))
        try:
            edges, method, unmixed = _core.sample_matchings(self, log_weights, effort)
        except _core.MatchingFailure as failure:
            exact = f"{_core.MAX_MARGINAL_SIZE} for sampling by exact"
            others = "deep-rejection, huber-law and mcmc go further"
            raise self._worded(failure, effort, exact, others) from None
        return Draws(edges.reshape(effort.size, -1), method, unmixed)

    def best(self, log_weights: Floats, count: int = 1) -> tuple[NDArray[np.int32], Floats]:
        """Each problem's best matchings in turn, as each row's edge, and their log weights."""
        # The search holds several numbers for every node of each.
        _check_entries(count, "matchings", 10 * int(self.shapes.max(axis=1).sum()))
        try:
            return _core.best_matchings(self, log_weights, count)
        except _core.MatchingFailure as failure:
            raise self._worded(failure) from None

    def affordable_work(self, log_weights: Floats, total: float) -> float:
        """The work of the dearest block that can be exact, if all such may take ``total``."""
        try:
            return _core.affordable_work(self, log_weights, total)
        except _core.MatchingFailure as failure:
            raise self._worded(failure) from None

    def _worded(
        self, failure: Exception, effort: Effort | None = None, exact: str = "", others: str = ""
    ) -> InputError:
        example, kind, details = failure.args
        names, (rows, columns) = self.names(example), self.shapes[example]
        method = effort.method if effort else "exact"
        if kind == "no matching":
            return NoMatchingError(names.where + _no_matching(details, rows > columns, names))
        if kind == "time":
            return OutOfTime(self.budget.time_is_up())
        if kind == "budget":
            return LimitError(names.where + _over_budget(method == "huber-law", *details))
        if method == "exact":
            limit = f"{exact}, and too densely linked for a sweep; {others}"
        else:
            limit = f"{_core.MAX_PADDED_SIZE:,}, once padded to a square, for {method}; {_ANY_SIZE}"
        size = details[::-1] if rows > columns and not self.unmatched else details
        return LimitError(
            f"{names.where}a block of {size[0]:,} by {size[1]:,} is past the limit of {limit}"
        )


_ANY_SIZE = "mcmc and bethe take any size"


def starts_of(counts: Sequence[int] | Integers) -> Integers:
    """Where each of several runs starts, and then their total length."""
    starts = np.zeros(len(counts) + 1, np.int64)
    np.add.accumulate(np.asarray(counts, np.int64), out=starts[1:])
    return starts


def warn_if_unmixed(unmixed: int) -> None:
    if unmixed:
        notify(
            f"the Markov chains have not mixed for {counted(unmixed, 'row')}, whose probabilities "
            "may therefore be far off",
            NotProvedWarning,
        )


def _check_entries(count: int, what: str, each: int) -> None:
    if count > (most := MAX_SAMPLED_ENTRIES // max(each, 1)):
        raise LimitError(f"{count:,} {what} of this size are past the limit of {most:,}")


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
        f"{'use deep-rejection rather than huber-law, ' * is_huber_law}or approximate: {_ANY_SIZE}"
    )
