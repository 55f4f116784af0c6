"""Requirements that some items come before others."""

import graphlib
import heapq
import itertools
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stagewise._data.labels import Items, check_ordered
from stagewise._runtime.errors import InputError
from stagewise._runtime.phrases import listed, quoted

Chains = Iterable[Iterable[Any]]
Relation = NDArray[np.bool_]
"""``[a, b]``: whether a must come before b. It is transitive."""


def required_pairs(
    items: Items, before: Chains, first: Sequence[Hashable], last: Sequence[Hashable]
) -> Relation | None:
    """Transitive closure of the constraints, or ``None`` if there are no constraints."""
    index = {item: position for position, item in enumerate(items)}

    def find(item: Any) -> int:
        if not isinstance(item, Hashable) or item not in index:
            raise InputError(f"{quoted(item)} is not an item; they are {listed(items, 6)}")
        return index[item]

    reasons: dict[tuple[int, int], str] = {}
    for item in map(find, first):
        reasons |= {(item, other): "first" for other in index.values() if other != item}
    for item in map(find, last):
        reasons |= {(other, item): "last" for other in index.values() if other != item}
    if len(items) > 1 and (both := [item for item in first if item in last]):
        name = quoted(both[0])
        raise InputError(
            f"the constraints form a cycle: {name} before every other item before {name}"
        )
    check_ordered(before, "before")
    for chain in before:
        check_ordered(chain, "each constraint in before")
        if len(links := [find(item) for item in chain]) < 2:
            raise InputError("a constraint that one item precede another needs two items or more")
        reasons |= dict.fromkeys(itertools.pairwise(links), "")
    if not (reasons or first or last):
        return None

    sorter: graphlib.TopologicalSorter[int] = graphlib.TopologicalSorter()
    for earlier, later in reasons:
        sorter.add(later, earlier)
    try:
        place = {item: position for position, item in enumerate(sorter.static_order())}
    except graphlib.CycleError as error:
        raise _contradiction(error.args[1], reasons, items) from None
    required = np.zeros((len(items), len(items)), bool)
    for earlier, later in sorted(reasons, key=lambda pair: -place[pair[0]]):
        required[earlier] |= required[later]
        required[earlier, later] = True
    return required


def _contradiction(
    cycle: list[int], reasons: dict[tuple[int, int], str], items: Items
) -> InputError:
    start = cycle.index(min(cycle))
    cycle = cycle[start:-1] + cycle[: start + 1]
    ends = {
        f"{quoted(items[pair[reasons[pair] == 'last']])} is {reasons[pair]}": None
        for pair in itertools.pairwise(cycle)
        if reasons[pair]
    }
    path = " before ".join(quoted(items[item]) for item in cycle)
    since = f", since {' and '.join(ends)}" if ends else ""
    return InputError(f"the constraints form a cycle: {path}{since}")


def obeying(required: Relation, order: list[int]) -> list[int]:
    """The ordering, with any item that comes too early held back until it is allowed."""
    waits = required[np.ix_(order, order)]
    if not np.tril(waits).any():
        return order
    blockers, mended = waits.sum(axis=0), []
    ready = np.flatnonzero(blockers == 0).tolist()
    while ready:
        mended.append(order[place := heapq.heappop(ready)])
        blockers -= waits[place]
        for freed in np.flatnonzero(waits[place] & (blockers == 0)).tolist():
            heapq.heappush(ready, freed)
    return mended
