"""Theta as users give it: from 0, for no preference, to infinity, for certainty."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from stagewise._runtime.errors import InputError
from stagewise._runtime.phrases import counted, quoted
from stagewise._runtime.typing import Floats


def as_theta(theta: Any) -> Floats:
    """One number or a list of them, checked and copied."""
    try:
        values = np.array(theta)
        is_numeric = values.dtype.kind in "iuf" and values.ndim <= 1
    except ValueError:
        is_numeric = False
    if not is_numeric:
        raise InputError(f"theta must be a number or a list of numbers, not {quoted(theta)}")
    if (is_bad := ~(values >= 0)).any():
        bad = values.flat[is_bad.argmax()]
        raise InputError(f"theta must not be {'negative' if bad < 0 else 'NaN'}, but it has {bad}")
    return np.asarray(np.abs(values), np.float64)


def finite_array(values: Any, what: str) -> Floats:
    """A copy of the values as floats, which must be finite."""
    try:
        array = np.array(values)
    except ValueError:
        raise InputError(f"{what} must have rows of one length") from None
    if array.dtype.kind not in "iuf" or not np.isfinite(array).all():
        raise InputError(f"{what} must be finite numbers, not {quoted(values)}")
    return array.astype(np.float64)


def single_theta(theta: Any, model: str) -> Floats:
    """One theta, as an array without dimensions."""
    values = as_theta(theta)
    if values.size != 1:
        raise InputError(f"theta has the wrong length: {model} takes one value, not {values.size}")
    return values.reshape(())


def checked_theta(theta: Any, least: int, most: float | None = None) -> Floats:
    """From ``least`` to ``most`` thetas, one per stage. A scalar is repeated ``least`` times."""
    values = as_theta(theta)
    most = least if most is None else most
    if values.ndim == 0:
        return np.full(least, values)
    if not least <= len(values) <= most:
        span = "" if most == least else " or more" if most == np.inf else f", or up to {most}"
        raise InputError(
            f"theta has the wrong length: it needs {counted(least, 'value')}{span}, "
            f"one for each stage, and has {len(values)}"
        )
    return values


def weighted(theta: Floats, codes: NDArray[Any]) -> Floats:
    """``theta * codes``, in which a code of 0 costs nothing even under an infinite theta."""
    products = np.zeros(codes.shape)
    with np.errstate(over="ignore"):
        np.multiply(theta, codes, out=products, where=codes > 0)
    return products
