"""Stagewise codes, and the Kendall distance.

A code writes an ordering as one number a stage, against a centre. With ``n`` items, stage ``j``
(from 0) takes a value below ``n - j``. Every combination of values is exactly one ordering, and
the values add up to the Kendall distance from the centre.

- ``"v"``: for the centre's j-th item, how many later ones the ordering puts before it.
- ``"reverse"``: for its j-th item from the end, how many earlier ones the ordering puts after it.
- ``"position"``: for the ordering's j-th item, how many not yet listed the centre puts before it.

Every function here takes orderings, never ranks, and O(n log n) time.
"""

from collections.abc import Hashable, Iterable
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stagewise import _core
from stagewise._data.ballots import Ballots
from stagewise._data.labels import distinct_items, index_orderings
from stagewise._data.theta import checked_theta, weighted
from stagewise._runtime.arguments import check_choice
from stagewise._runtime.errors import InputError
from stagewise._runtime.phrases import quoted

__all__ = ["decode", "encode", "kendall_distance"]

Code = Literal["v", "reverse", "position"]


def encode(
    ordering: Iterable[Hashable], center: Iterable[Hashable], code: Code = "v"
) -> NDArray[np.int64]:
    """The ``n - 1`` values of an ordering; the last stage has no choice.

    The position code also takes the first few items of an ordering, and gives a value for each.

    >>> encode([3, 5, 1, 4, 2], center=[1, 2, 3, 4, 5]).tolist()
    [2, 3, 0, 1]
    """
    check_choice("code", code, get_args(Code))
    places, n = _places(ordering, center, "the centre", complete=code != "position")
    return _values(places, n, code)


def decode(values: ArrayLike, center: Iterable[Hashable], code: Code = "v") -> list[Any]:
    """The ordering that :func:`encode` turns into these values.

    >>> decode([2, 3, 0, 1], center=[1, 2, 3, 4, 5])
    [3, 5, 1, 4, 2]
    >>> decode([2, 0], center=["a", "b", "c", "d"], code="position")
    ['c', 'a']
    """
    check_choice("code", code, get_args(Code))
    items = distinct_items(center, "the centre")
    n, given = len(items), np.asarray(values)
    if given.ndim != 1 or (given.size and given.dtype.kind not in "iu"):
        raise InputError(f"the values must be a list of whole numbers, not {quoted(values)}")
    stages = max(n - 1, 0)
    if len(given) > stages or (len(given) < stages and code != "position"):
        raise InputError(f"{n} items need {stages} values, not {len(given)}")
    if (is_bad := (given < 0) | (given >= n - np.arange(len(given)))).any():
        stage = int(is_bad.argmax())
        raise InputError(f"stage {stage + 1} takes 0 to {n - stage - 1}, not {given[stage]}")
    padded = np.zeros(n if len(given) == stages else len(given), np.uint32)
    padded[: len(given)] = given
    return [items[place] for place in _core.decode(padded, n, code).tolist()]


def kendall_distance(
    ordering: Iterable[Hashable], other_ordering: Iterable[Hashable], theta: ArrayLike | None = None
) -> float:
    """The number of pairs that two orderings of the same items put in opposite order.

    With ``n - 1`` thetas it is the weighted sum of the V code, with ``other_ordering`` as the
    centre: the generalized Mallows model's distance, which is not symmetric.

    >>> kendall_distance(["c", "a", "b"], ["a", "b", "c"])
    2
    >>> kendall_distance(["c", "a", "b"], ["a", "b", "c"], theta=[2, 0.5])
    2.5
    """
    places, n = _places(ordering, other_ordering, "the other ordering", complete=True)
    if theta is None:
        return _core.kendall_distance(places, np.arange(n, dtype=np.uint32))
    values = _values(places, n, "v")
    return float(weighted(checked_theta(theta, len(values)), values).sum())


def _values(places: NDArray[np.uint32], n: int, code: Code) -> NDArray[np.int64]:
    values = _core.encode(Ballots.from_rows(n, places[np.newaxis]), code, 1)
    return values[: n - 1].astype(np.int64)


def _places(
    ordering: Any, center: Any, name: str, complete: bool
) -> tuple[NDArray[np.uint32], int]:
    """Each item's place in the centre, and the centre's length."""
    if (fast := _places_of_integers(ordering, center)) is not None:
        return fast, len(fast)
    listed = distinct_items(ordering, "the ordering")
    place = {item: at for at, item in enumerate(distinct_items(center, name))}
    try:
        places = np.array([place[item] for item in listed], np.uint32)
    except KeyError as unknown:
        raise InputError(
            f"{quoted(unknown.args[0])} is in the ordering but not in {name}"
        ) from None
    if complete and len(listed) < len(place):
        missing = next(iter(place.keys() - listed))
        raise InputError(f"{quoted(missing)} is in {name} but not in the ordering")
    return places, len(place)


def _places_of_integers(ordering: object, center: object) -> NDArray[np.uint32] | None:
    """The same for two valid arrays of integers, without a Python loop."""
    if not (type(ordering) is np.ndarray and type(center) is np.ndarray):
        return None
    is_alike = (ordering.dtype, ordering.shape) == (center.dtype, center.shape)
    if not (is_alike and center.ndim == 1 and center.dtype.kind in "iu" and center.size):
        return None
    items, both = index_orderings(np.stack([ordering, center]), None)
    if len(items) != len(center) or _core.first_repeat(both):
        return None
    place = np.empty(len(center), np.uint32)
    place[both.entries[len(center) :]] = np.arange(len(center))
    return place[both.entries[: len(center)]]
