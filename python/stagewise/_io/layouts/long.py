"""Long tables: one row per ballot and item."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from stagewise import _core
from stagewise._data import column_names
from stagewise._data.judgements import Values, judged_ballots
from stagewise._io.layouts.common import Candidate, ParsedBallots, counts_from, finish, index_items
from stagewise._io.layouts.table import Table
from stagewise._io.reading import Reading
from stagewise._runtime.errors import InputError, notify
from stagewise._runtime.messages import option
from stagewise._runtime.phrases import counted, quoted, shown

Groups = NDArray[np.uint32]

_CHOICE = frozenset({"choice"})
# These can also be the order of presentation, or a liking on a scale.
_MAYBE_RANK = frozenset({"order", "preference"})
_EITHER_END = f"{option('best', 'high')} or {option('best', 'low')}"


def find(table: Table, is_sure: bool) -> list[Candidate]:
    """The table's readings in this layout. ``is_sure`` means that the user named it."""
    options = table.options
    is_sure |= bool(options.ballot_column or options.value_column)
    ballots = [table.column(name) for name in options.ballot_column]
    if not ballots:
        ballots = [
            column
            for column in table.saying(column_names.BALLOT, table.kept)
            if table.has_repeats(column)
        ]
        ballots = ballots or table.saying(frozenset({"ballot"}), table.kept)
    items = table.saying(column_names.ITEM, table.kept) or table.saying(_CHOICE, table.kept)
    values = [
        column
        for column in table.saying(column_names.VALUE, table.picked)
        if table.is_numeric(column)
    ]
    if options.item_column is not None:
        items = [table.column(options.item_column)]
    if options.value_column is not None:
        values = [table.column(options.value_column)]
    items = [column for column in items if column not in ballots and column not in values]
    if len(values) > 1 and not options.best:
        # Scores usually come with the ranks that they give.
        values = table.saying(column_names.RANK - _MAYBE_RANK, values) or values
    if not is_sure and not (ballots and items and values and _is_narrow(table, items)):
        return []

    roles = {"ballot": ballots, "item": items, "value": values}
    taken = {*ballots, *items, *values, *table.saying(column_names.WEIGHT, table.kept)}
    rest = [
        column
        for column in table.kept
        if column not in taken and (table.names[column] or not table.has_header)
    ]
    if len(rest) == sum(not columns for columns in roles.values()):
        roles = {role: columns or [rest.pop(0)] for role, columns in roles.items()}
    for role, columns in roles.items():
        if len(columns) != 1 and not (role == "ballot" and options.ballot_column):
            among = table.titles(columns or table.kept, 12)
            raise InputError(f"choose with {option(f'{role}_column')} among {among}")
    read = partial(_read, table, roles["ballot"], roles["item"][0], roles["value"][0])
    return [Candidate("", read)]


def _is_narrow(table: Table, items: list[int]) -> bool:
    """Rules out a wide table whose items happen to be called Task, Team and Position."""
    return any(map(table.is_text, items)) or len(table.kept) <= 5


def _read(table: Table, keys: list[int], item: int, value: int) -> Reading:
    best, name = table.options.best, table.names[value]
    is_rank = best is None and column_names.says(name, column_names.RANK)
    if best is None and not is_rank and not column_names.says(name, column_names.HIGH_SCORE):
        raise InputError(f"say which end of {table.title(value)} is best, with {_EITHER_END}")
    values = (table.ranks if is_rank else table.scores)([value])[:, 0]
    if is_rank and (is_wrong := values < 1).any():
        row = int(is_wrong.argmax())
        raise InputError(
            f"{table.where(row, value)}: {shown(float(values[row]))} is not a rank, as the best "
            f"is 1; for other numbers use {option('best', 'low')}"
        )
    is_low = is_rank or best == "low"
    groups = group_rows(table, keys)
    if is_rank:
        table = _without_markers(table, groups, item, values)
    hint = f"; if a second column tells them apart, pass both to {option('ballot_column')}"
    found = judged(table, groups, item, values if is_low else -values, hint)
    if is_rank and column_names.says(name, _MAYBE_RANK) and (values > len(found.items)).any():
        raise InputError(
            f"{table.title(value)} has numbers above the number of items; say which end is best, "
            f"with {_EITHER_END}"
        )
    # In a table of studies, n is a sample size and not a count of voters.
    count = table.count_column([*keys, item, value], column_names.WEIGHT - {"n"})
    if count is not None:
        counts = table.counts(count)
        found = replace(found, weights=np.zeros(len(found.weights), counts.dtype))
        found.weights[groups] = counts
        if (differs := found.weights[groups] != counts).any():
            raise InputError(
                f"{table.where(int(differs.argmax()), count)}: the rows of one ballot "
                "have different counts"
            )
    how = [
        f"ballots by {table.titles(keys)}, items in {table.title(item)}",
        f"{'lower' if is_low else 'higher'} {table.title(value)} is better",
        *counts_from(table, count),
    ]
    used = [*keys, item, value, count]
    return finish(table, "long", found, used, how, "last" if is_rank else "ignore")


def _without_markers(table: Table, groups: Groups, item: int, ranks: Values) -> Table:
    """Blanks, in ``ranks``, each skipped place and everything from an overvote on."""
    cells, ids = table.cells, table.cells.ids[:, item]
    distinct = cells.distinct(ids[ids != 0])
    skips, overvotes = (
        [id for id in distinct if marker.fullmatch(cells.text(id))]
        for marker in (column_names.SKIP, column_names.OVERVOTE)
    )
    if not (skips or overvotes):
        return table
    is_marker, is_overvote = np.isin(ids, skips + overvotes), np.isin(ids, overvotes)
    if is_marker.all():
        raise InputError("there is no ballot that ranks an item")
    ends = np.full(int(groups.max()) + 1, np.inf)
    np.fmin.at(ends, groups[is_overvote], ranks[is_overvote])
    ranks[is_marker | (ranks >= ends[groups])] = np.nan
    notify(
        f"irregular ballots: {counted(int((is_marker & ~is_overvote).sum()), 'skipped place')}, "
        f"left out; {counted(int(np.isfinite(ends).sum()), 'ballot')} ended by an overvote"
    )
    # With no rank beside it, any item's name can stand in for a marker.
    cleared = cells.ids.copy()
    cleared[is_marker, item] = ids[is_marker.argmin()]
    return replace(table, cells=replace(cells, ids=cleared))


def group_rows(table: Table, keys: Sequence[int]) -> Groups:
    """Each row's ballot, numbered from 0 in the file's order."""
    groups = np.empty(0, np.uint32)
    for column in keys:
        ids = table.filled(column, "ballot's name")
        distinct = table.cells.distinct(ids)
        lookup = np.zeros(len(table.cells.numbers), np.uint32)
        lookup[distinct] = np.arange(len(distinct))
        if not groups.size:
            groups = lookup[ids]
        else:
            joint = groups.astype(np.int64) * len(distinct) + lookup[ids]
            groups = np.unique(joint, return_inverse=True)[1].astype(np.uint32)
    first_rows = np.full(int(groups.max()) + 1, len(groups), np.uint32)
    np.minimum.at(first_rows, groups, np.arange(len(groups), dtype=np.uint32))
    return first_rows.argsort().argsort().astype(np.uint32)[groups]


def judged(
    table: Table, groups: Groups, item: int, values: Values, hint: str = ""
) -> ParsedBallots:
    """Unweighted ballots, lowest value first. ``hint`` ends the error about a repeated item."""
    items, indices = index_items(table.cells, table.filled(item, "item"))
    ballots = judged_ballots((int(groups.max()) + 1, len(items)), groups, indices, values)
    if repeat := _core.first_repeat(ballots):
        first, second = np.flatnonzero((groups == repeat[0]) & (indices == repeat[1]))[:2]
        raise InputError(
            f"{table.line(second)}: this ballot has {quoted(items[repeat[1]])} on "
            f"{table.line(first)} too{hint}"
        )
    weights = np.ones(len(ballots), np.int64)
    return ParsedBallots(
        items, ballots, weights, lambda ballot: table.line(int((groups == ballot).argmax()))
    )
