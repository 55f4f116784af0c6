"""The last steps, which every layout of a table shares."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stagewise._data.ballots import Ballots
from stagewise._data.rankings import MAX_ITEMS, Unranked, build_rankings
from stagewise._io.layouts.table import Table
from stagewise._io.read_options import Layout
from stagewise._io.reading import Reading
from stagewise._io.sources.cells import Cells, Ids
from stagewise._runtime.errors import InputError, notify
from stagewise._runtime.phrases import counted, quoted


@dataclass(frozen=True)
class Candidate:
    """One way in which a table holds ballots."""

    title: str
    """Shown when the user must choose among several."""
    read: Callable[[], Reading]


@dataclass(frozen=True)
class ParsedBallots:
    """Ballots as a layout's reader finds them."""

    items: Sequence[str]
    ballots: Ballots
    weights: NDArray[Any]
    where: Callable[[int], str]
    """Names a ballot's location, by its index, for messages."""


def finish(
    table: Table,
    layout: Layout,
    found: ParsedBallots,
    used: Sequence[int | None],
    how: list[str],
    default: Unranked = "last",
) -> Reading:
    """Builds the reading. Filled columns that are not in ``used`` are reported as left out."""
    table.options.check_used(layout)
    unranked = table.options.unranked or ("ignore" if layout == "pairs" else None)
    notice_lookalikes(found.items)
    items = tuple(found.items)
    data = build_rankings(items, found.ballots, found.weights, unranked, found.where, default)
    taken = set(used)
    is_filled = table.cells.ids.any(axis=0)
    left_out = [
        table.title(column) for column in np.flatnonzero(is_filled).tolist() if column not in taken
    ]
    if blank := found.weights[found.ballots.lengths == 0].sum():
        left_out.insert(0, counted(np.asarray(blank).item(), "blank ballot"))
    return Reading(data, layout, how, [*left_out, *table.left_out])


def counts_from(table: Table, column: int | None) -> list[str]:
    return [] if column is None else [f"counts from {table.title(column)}"]


def index_items(cells: Cells, ids: Ids) -> tuple[list[str], NDArray[np.uint32]]:
    """The sorted names in cells that are not empty, and each cell's index among them."""
    distinct = cells.distinct(ids)
    check_item_count(len(distinct))
    names = whole_number_names(cells.texts(distinct))
    items = sorted(set(names))
    index = {name: item for item, name in enumerate(items)}
    lookup = np.zeros(len(cells.numbers), np.uint32)
    lookup[distinct] = [index[name] for name in names]
    return items, lookup[ids]


def check_item_count(count: int) -> None:
    if count > MAX_ITEMS:
        raise InputError(f"{count:,} items are more than the limit of {MAX_ITEMS:,}")


def whole_number_names(names: list[str]) -> list[str]:
    """Merges ``2.0`` with ``2``: pandas writes integers so in a column with empty cells."""
    if not all(re.fullmatch(r"[0-9]+(\.0)?", name) for name in names):
        return names
    whole = [name.removesuffix(".0") for name in names]
    if len(set(whole)) == len(set(names)):
        return names
    notify("items are numbers, so names such as '2' and '2.0' are taken as one item")
    return whole


def distinct_names(names: Sequence[str], where: Callable[[int], str]) -> Sequence[str]:
    check_item_count(len(names))
    first: dict[str, int] = {}
    for item, name in enumerate(names):
        if not name:
            raise InputError(f"{where(item)} has no item's name")
        if first.setdefault(name, item) != item:
            raise InputError(
                f"{where(item)}: the item {quoted(name)} is at {where(first[name])} too"
            )
    return names


def notice_lookalikes(items: Sequence[str]) -> None:
    seen: dict[str, str] = {}
    for name in items:
        form = " ".join(unicodedata.normalize("NFKC", name).casefold().split())
        if seen.setdefault(form, name) != name:
            notify(f"{quoted(seen[form])} and {quoted(name)} look alike, but are two items")
            return
