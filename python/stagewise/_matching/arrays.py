"""Checking the arrays of scores and features that users give."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stagewise._runtime.errors import InputError
from stagewise._runtime.typing import Floats

# Sums and squares of larger values overflow.
_LARGEST = 1e150


def as_regular(values: Any, what: str) -> NDArray[Any]:
    try:
        return np.asarray(values)
    except ValueError:
        raise InputError(f"{what} is ragged: its rows differ in length") from None


def as_floats(
    values: Any,
    what: str,
    dimensions: int | tuple[int, ...],
    shape: str,
    may_forbid: bool,
    place: Callable[[list[int]], list[int]] = list,
) -> Floats:
    """Convert to finite floats. ``may_forbid`` allows -inf, and reads masked entries as -inf.

    ``place`` turns an index into what a message should call it.
    """
    if type(values) is not np.ndarray and np.ma.is_masked(values):
        values = np.ma.filled(values.astype(np.float64), -np.inf if may_forbid else np.nan)
    try:
        given = np.asarray(values.toarray() if hasattr(values, "toarray") else values)
        array = given.astype(np.float64, copy=False) if given.dtype.kind in "biufO" else None
    except (TypeError, ValueError, OverflowError):
        array = None
    if array is None:
        raise InputError(f"{what} must be an array of numbers, of shape {shape}")
    if array.ndim not in (dimensions if isinstance(dimensions, tuple) else (dimensions,)):
        raise InputError(f"{what} must have shape {shape}, not {array.shape}")
    least = -np.inf if may_forbid else -_LARGEST
    if array.size and not (array.max() <= _LARGEST and (may_forbid or array.min() >= least)):
        index = np.argwhere(~((array >= least) & (array <= _LARGEST)))[0].tolist()
        value = array[tuple(index)]
        cause = "NaN" if np.isnan(value) else f"{value:+g}"
        hint = (
            "; only -inf, which forbids an edge, may be infinite"
            if may_forbid and value == np.inf
            else ""
        )
        raise InputError(f"{what} hold {cause} at {place(index)}{hint}")
    return array
