"""Checks of the plain arguments that users give."""

import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np

from stagewise._runtime.errors import InputError
from stagewise._runtime.phrases import quoted


def check_choice(name: str, value: object, choices: Sequence[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} must be one of {', '.join(choices)}, not {quoted(value)}")


def check_count(name: str, value: object, least: int = 1) -> int:
    if not isinstance(value, numbers.Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number of {least} or more, not {quoted(value)}")
    return int(value)


def check_weight(name: str, value: object) -> float:
    # A narrow numpy float would overflow in the comparison.
    number: Any = value.item() if isinstance(value, np.number) else value
    if not (isinstance(value, numbers.Real) and 0 <= number < 1e150):
        raise InputError(f"{name} must be a finite number of 0 or more, not {quoted(value)}")
    return float(value)
