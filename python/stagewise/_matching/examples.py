"""The matcher's input: edge features, forbidden edges and true matchings, checked."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stagewise._matching.arrays import as_floats, as_regular
from stagewise._matching.batch import Integers, Names
from stagewise._runtime.errors import InputError
from stagewise._runtime.typing import Floats


class Named(list[Floats]):
    """Features that came from a file, with what the file calls each example and node."""

    names: list[Names]
    labels: list[str]


@dataclass(frozen=True)
class Example:
    features: Floats
    allowed: NDArray[np.bool_]
    names: Names

    @property
    def where(self) -> str:
        return f"{self.names.example}: "

    def checked_match(self, match: Any) -> Integers:
        (rows, columns), given = self.allowed.shape, as_regular(match, f"{self.where}the match")
        if given.shape != (rows,):
            raise InputError(
                f"{self.where}the match has shape {given.shape}, but there are {rows} rows"
            )
        if given.size and (given.dtype.kind not in "iuf" or (given != np.floor(given)).any()):
            raise InputError(
                f"{self.where}the match must hold whole column numbers, or -1 for none"
            )
        if (is_outside := (given < -1) | (given >= columns)).any():
            row = is_outside.argmax()
            raise InputError(
                f"{self.where}row {row} is matched to column {given[row]}, but there are {columns} "
                "columns"
            )
        target = given.astype(np.int64)
        matched = np.flatnonzero(target >= 0)
        if (uses := np.bincount(target[matched])).max(initial=0) > 1:
            first, second = np.flatnonzero(target == uses.argmax())[:2]
            raise InputError(
                f"{self.where}the match uses column {uses.argmax()} twice, for rows {first} and "
                f"{second}"
            )
        if not (is_allowed := self.allowed[matched, target[matched]]).all():
            row = matched[is_allowed.argmin()]
            raise InputError(
                f"{self.where}the match uses the forbidden edge from row {row} to column "
                f"{target[row]}"
            )
        return target


def checked_examples(features: Any, allowed: Any) -> list[Example]:
    given = as_list(features, "features")
    masks = [None] * len(given) if allowed is None else as_list(allowed, "allowed", len(given))
    name: Callable[[int], Names] = (
        features.names.__getitem__
        if isinstance(features, Named)
        else lambda index: Names(f"example {index}")
    )
    examples: list[Example] = []
    for index, (each, mask) in enumerate(zip(given, masks, strict=True)):
        where = f"{name(index).example}: "
        array = as_floats(
            each, f"{where}the features", 3, "(rows, columns, features)", may_forbid=True
        )
        is_allowed = np.asarray((array > -1e150).all(axis=2))
        if mask is not None:
            flags = as_regular(mask, f"{where}allowed")
            if (shape := flags.shape) != is_allowed.shape:
                raise InputError(
                    f"{where}allowed has shape {shape}, but the features {array.shape}"
                )
            if not np.isin(flags, (0, 1)).all():
                raise InputError(f"{where}allowed must hold only True and False")
            is_allowed &= flags.astype(bool)
        if not array.shape[2] or (examples and array.shape[2] != given_width(examples)):
            expected = f", but the first example has {given_width(examples)}" if examples else ""
            raise InputError(f"{where}there are {array.shape[2]} features{expected}")
        examples.append(Example(array, is_allowed, name(index)))
    return examples


def given_width(examples: Sequence[Example]) -> int:
    return int(examples[0].features.shape[2])


def as_list(values: Any, what: str, count: int | None = None) -> list[Any]:
    try:
        listed = list(values)
    except TypeError:
        raise InputError(f"{what} must be a list, with an array for each example") from None
    if count is not None and len(listed) != count:
        raise InputError(f"there are {count} examples, but {what} has {len(listed)}")
    return listed
