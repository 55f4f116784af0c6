"""Log weights in the forms that users give them, and results in the same forms."""

import copy
from contextlib import ExitStack
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from stagewise._data.sparse import is_sparse
from stagewise._matching.arrays import as_floats
from stagewise._matching.batch import MAX_EDGES, Batch, Edges, Names, Nodes, starts_of
from stagewise._runtime.budget import Budget
from stagewise._runtime.errors import InputError, LimitError
from stagewise._runtime.phrases import counted
from stagewise._runtime.progress import status_line
from stagewise._runtime.typing import Floats

_SHAPES = "(rows, columns) or (matrices, rows, columns)"


class _Matrix(NamedTuple):
    """One matrix as a list of edges."""

    shape: tuple[int, ...]
    log_weights: Floats
    rows: Nodes
    columns: Nodes
    pattern: Any = None
    """A sparse matrix that stores just these edges, in this order."""
    format: str = ""

    def filled(self, values: Floats) -> Any:
        if self.pattern is None:
            return values.reshape(self.shape)
        # SciPy's own copy checks the indices again, which takes longer than a small problem.
        matrix = copy.copy(self.pattern)
        matrix.data = values
        if matrix.format == "coo":
            matrix.coords = tuple(each.copy() for each in matrix.coords)
        else:
            matrix.indices, matrix.indptr = matrix.indices.copy(), matrix.indptr.copy()
        return matrix.asformat(self.format)


class Matrices:
    """A matrix, a sparse matrix, a 3-D stack, or a list of matrices of any shapes.

    As a context, it shows progress once the work has gone on for a while.
    """

    _status: ExitStack | None = None

    def __init__(self, given: Any, unmatched: bool, budget: Budget, progress: bool) -> None:
        if not isinstance(unmatched, bool | np.bool_):
            raise InputError("unmatched must be True or False")
        self._parts: list[_Matrix] = []
        edges = None
        if (is_list := _is_list(given)) or is_sparse(given):
            self.is_single = not is_list
            named = enumerate(given) if is_list else [(None, given)]
            parts = self._parts = [_matrix(each, _names(index).where) for index, each in named]
            shapes = np.array([part.shape for part in parts], np.int64)
            _, log_weights, rows, columns, *_ = zip(*parts, strict=True)
            self.log_weights = np.concatenate(log_weights)
            starts = starts_of([len(each) for each in rows])
            edges = Edges(np.concatenate(rows), np.concatenate(columns), starts)
        else:
            array = as_floats(given, "the log weights", (2, 3), _SHAPES, may_forbid=True)
            self._shape, self.is_single = array.shape, array.ndim == 2
            # A copy, since the caller may change the array while other threads read it.
            self.log_weights, shapes = array.flatten(), np.array([array.shape[-2:]], np.int64)
            shapes = shapes if self.is_single else shapes.repeat(len(array), axis=0)
        if len(self.log_weights) > MAX_EDGES:
            raise LimitError(f"{len(self.log_weights):,} edges are past the limit of {MAX_EDGES:,}")
        names = _no_names if self.is_single else _names
        self.batch = Batch(shapes, edges, bool(unmatched), budget, names)
        self._progress = progress

    def __enter__(self) -> Self:
        self.batch.tick = self._tick
        return self

    def __exit__(self, *_: object) -> None:
        # Left in place, the method would keep this object and its arrays alive in a cycle.
        del self.batch.tick
        if self._status:
            self._status.close()

    def _tick(self) -> None:
        # Opening the status line takes as long as a small matrix does.
        if self._status is None:
            self._status = ExitStack()
            self._show = self._status.enter_context(status_line(self._progress))
        self._show(f"working on the matchings of {counted(len(self.log_weights), 'edge')}")

    def by_edge(self, values: Floats) -> Any:
        """A number for each edge, in the form of the log weights."""
        if not self._parts:
            return values.reshape(self._shape)
        if self.is_single:
            return self._parts[0].filled(values)
        pieces = np.split(values, self.batch.starts[1:-1])
        return [part.filled(piece) for part, piece in zip(self._parts, pieces, strict=True)]

    def by_matrix(self, values: Floats) -> Any:
        return float(values[0]) if self.is_single else values

    def by_row(self, draws: NDArray[np.int32]) -> Any:
        """For each matrix and each draw, every row's column."""
        columns = self.batch.columns_of(draws)
        if self.is_single:
            return columns
        if self._parts:
            return np.split(columns, self.batch.shapes[:-1, 0].cumsum(), axis=1)
        return columns.reshape(len(draws), *self._shape[:2]).swapaxes(0, 1)


def _names(index: int | None) -> Names:
    return Names(None if index is None else f"matrix {index}")


def _no_names(_: int) -> Names:
    return Names()


def _is_list(given: Any) -> bool:
    """Whether it is a list of matrices, and not the rows of one."""
    if not (isinstance(given, list | tuple) and given):
        return False
    first = given[0]
    if isinstance(first, list | tuple):
        return bool(first) and isinstance(first[0], list | tuple | np.ndarray)
    return len(getattr(first, "shape", ())) == 2


def _matrix(given: Any, where: str) -> _Matrix:
    what = f"{where}the log weights"
    if not is_sparse(given):
        array = as_floats(given, what, 2, "(rows, columns)", may_forbid=True)
        rows, columns = np.indices(array.shape, np.uint32).reshape(2, array.size)
        return _Matrix(array.shape, array.ravel(), rows, columns)
    if given.ndim != 2:
        raise InputError(f"{what} must have shape (rows, columns), not {given.shape}")
    if sum(given.shape) > MAX_EDGES:
        raise LimitError(f"{what} have more rows and columns than the limit of {MAX_EDGES:,}")
    pattern = given
    if given.format not in ("coo", "csc", "csr") or not given.has_canonical_format:
        # An entry that is stored several times counts as their sum, as it does in SciPy.
        summed = given.tocsr(copy=True)
        summed.sum_duplicates()
        pattern = (
            given if given.format in ("coo", "csc", "csr") and summed.nnz == given.nnz else summed
        )
    if pattern.format == "coo":
        ends = pattern.row, pattern.col
    else:
        major = np.arange(len(pattern.indptr) - 1).repeat(pattern.indptr[1:] - pattern.indptr[:-1])
        ends = (major, pattern.indices) if pattern.format == "csr" else (pattern.indices, major)
    rows, columns = (end.astype(np.uint32) for end in ends)
    log_weights = as_floats(
        pattern.data,
        what,
        1,
        "(entries,)",
        True,
        lambda at: [int(rows[at[0]]), int(columns[at[0]])],
    )
    return _Matrix(given.shape, log_weights, rows, columns, pattern, given.format)
