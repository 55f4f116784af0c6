"""Candidate pairs: the edges of many examples, with their features and labels."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from stagewise._matching.batch import Batch, Edges, Integers, Names, starts_of
from stagewise._runtime.budget import Budget
from stagewise._runtime.errors import InputError
from stagewise._runtime.typing import Floats

Flags = NDArray[np.bool_]
Labels = NDArray[np.int8]

UNKNOWN = -1
"""A pair's label, beside 1 and 0."""


def checked_labels(given: Any, count: int, what: str) -> Labels:
    try:
        values = np.asarray(given, float)
    except (TypeError, ValueError):
        values = np.empty(0)
    if values.shape != (count,) or not (np.isin(values, (0, 1)) | np.isnan(values)).all():
        raise InputError(f"{what} must hold 1, 0 or NaN for each of the {count:,} pairs")
    return np.asarray(np.nan_to_num(values, nan=UNKNOWN), np.int8)


@dataclass(frozen=True)
class Pairs:
    """The pairs of one example are adjacent."""

    features: Floats
    edges: Edges
    shapes: Integers
    names: Callable[[int], Names]
    labels: Labels | None = None
    feature_names: list[str] | None = None
    places: Integers | slice | None = None
    """For a table, the pair on each of its lines."""
    examples: list[str] | None = None
    """Their names, for a table that has a column of them."""
    key_names: list[str] | None = None
    """What a table calls its columns of examples, rows and columns."""

    def batch(self, unmatched: bool, budget: Budget) -> Batch:
        return Batch(self.shapes, self.edges, unmatched, budget, self.names)

    def by_pair(self, values: NDArray[Any]) -> NDArray[Any]:
        """Each example's value, repeated for its pairs."""
        return values.repeat(np.diff(self.edges.starts))

    @cached_property
    def nodes(self) -> tuple[Integers, Integers]:
        """Each pair's row and column, numbered through all the examples."""
        rows, columns = (self.by_pair(starts_of(counts)[:-1]) for counts in self.shapes.T)
        return rows + self.edges.rows, columns + self.edges.columns

    def touched(self, chosen: Flags, side: int) -> Flags:
        """Which rows (side 0) or columns (side 1) have one of these pairs."""
        return np.bincount(self.nodes[side][chosen], minlength=self.shapes[:, side].sum()) > 0

    def beside(self, chosen: Flags, side: int) -> Flags:
        """Which pairs share a row (side 0) or a column (side 1) with one of these."""
        return self.touched(chosen, side)[self.nodes[side]]

    @cached_property
    def is_match(self) -> Flags:
        return np.asarray(self.labels == 1)

    @cached_property
    def is_open(self) -> Flags:
        """Which pairs could be a match, and are not known to be. A match rules out its rivals."""
        is_match, is_unknown = self.is_match, np.asarray(self.labels == UNKNOWN)
        if not is_unknown.any():
            return np.zeros(len(is_unknown), bool)
        return np.asarray(is_unknown & ~self.beside(is_match, 0) & ~self.beside(is_match, 1))

    @cached_property
    def is_judged(self) -> Flags:
        """Which pairs count in an evaluation: those with a label, and the rest of a matched row.

        A blank pair that only its column's match rules out would add none but negatives.
        """
        return np.asarray((self.labels != UNKNOWN) | self.beside(self.is_match, 0))

    def partners(self, chosen: Flags) -> Integers:
        """Every row's column in the matching of these pairs, or -1."""
        columns = np.full(self.shapes[:, 0].sum(), -1)
        columns[self.nodes[0][chosen]] = self.edges.columns[chosen]
        return columns

    def count(self, chosen: Flags) -> Integers:
        """How many of these pairs each example has."""
        return np.diff(np.flatnonzero(chosen).searchsorted(self.edges.starts))

    def only(self, chosen: Flags) -> Self:
        """These pairs, in the examples that have any. Every node keeps its number."""
        counts = self.count(chosen)
        if chosen.all() and counts.all():
            return self
        kept = np.flatnonzero(counts)
        return replace(
            self,
            features=self.features[chosen],
            edges=Edges(
                self.edges.rows[chosen], self.edges.columns[chosen], starts_of(counts[kept])
            ),
            shapes=self.shapes[kept],
            names=lambda example: self.names(int(kept[example])),
            labels=None if self.labels is None else self.labels[chosen],
        )

    def shaped(self, values: NDArray[Any], fill: float) -> Any:
        """A value for each pair, by a table's lines or else as each example's matrix."""
        if self.places is not None:
            return values[self.places]
        rows, columns, starts = self.edges
        matrices = [np.full(shape, fill, float) for shape in self.shapes]
        for matrix, start, end in zip(matrices, starts, starts[1:], strict=False):
            matrix[rows[start:end], columns[start:end]] = values[start:end]
        return matrices
