"""Examples as dense arrays of edge features, with forbidden edges and true matchings."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stagewise._data.sparse import is_sparse
from stagewise._matching.arrays import as_floats, as_regular
from stagewise._matching.batch import Edges, Integers, Names, starts_of
from stagewise._matching.pairs import Pairs
from stagewise._runtime.errors import InputError
from stagewise._runtime.typing import Floats


@dataclass(frozen=True)
class Example:
    features: Floats
    allowed: NDArray[np.bool_]
    where: str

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


def pairs_of_examples(features: Any, allowed: Any, matches: Any = None) -> Pairs:
    examples = _checked_examples(features, allowed)
    shapes = np.array([example.allowed.shape for example in examples], np.int64).reshape(-1, 2)
    ends = [np.argwhere(example.allowed) for example in examples]
    rows, columns = np.concatenate([np.empty((0, 2), np.int64), *ends]).T.astype(np.uint32, "C")
    edges = Edges(rows, columns, starts_of([len(each) for each in ends]))
    values = np.empty((len(rows), given_width(examples) if examples else 0))
    for example, start, end in zip(examples, edges.starts, edges.starts[1:], strict=False):
        values[start:end] = example.features[example.allowed]
    if matches is None:
        return Pairs(values, edges, shapes, _names)
    given = zip(examples, as_list(matches, "matches", len(examples)), ends, strict=True)
    labels = [each.checked_match(match)[own[:, 0]] == own[:, 1] for each, match, own in given]
    return Pairs(values, edges, shapes, _names, np.concatenate([[], *labels]).astype(np.int8))


def _names(example: int) -> Names:
    return Names(f"example {example}")


def _checked_examples(features: Any, allowed: Any) -> list[Example]:
    given = as_list(features, "features")
    masks = [None] * len(given) if allowed is None else as_list(allowed, "allowed", len(given))
    examples: list[Example] = []
    for index, (each, mask) in enumerate(zip(given, masks, strict=True)):
        where = _names(index).where
        array = as_floats(
            each, f"{where}the features", 3, "(rows, columns, features)", may_forbid=True
        )
        is_allowed = np.asarray((array > -1e150).all(axis=2))
        if mask is not None:
            flags = as_regular(mask.toarray() if is_sparse(mask) else mask, f"{where}allowed")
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
        examples.append(Example(array, is_allowed, where))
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
