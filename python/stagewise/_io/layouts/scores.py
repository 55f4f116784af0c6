"""Tables of scores: leaderboards, and judges' marks."""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from stagewise._data import column_names
from stagewise._data.judgements import Values, table_ballots
from stagewise._io.layouts import wide
from stagewise._io.layouts.common import Candidate, ParsedBallots, counts_from, finish
from stagewise._io.layouts.table import Table
from stagewise._io.reading import Reading
from stagewise._runtime.errors import InputError, notify
from stagewise._runtime.messages import option
from stagewise._runtime.phrases import listed, quoted


def find(table: Table, is_sure: bool) -> list[Candidate]:
    """Finds scores only if the user names the layout or the direction, which numbers lack."""
    if not (is_sure or table.options.best or table.options.reverse):
        return []
    label, axis = wide.label_column(table), table.options.ballots_in
    if axis is None and label is not None and not wide.names_ballots(table, label):
        is_survey = len(table.questions) > 1 and not wide.names_items(table, label)
        axis = "rows" if is_survey else "columns"
        if not is_survey and not wide.names_items(table, label):
            notify(
                f"{table.title(label)} is taken to name the items; "
                f"pass {option('ballots_in', 'columns')} to confirm, "
                f"or {option('ballots_in', 'rows')} if the items are the columns"
            )
    if axis == "columns":
        return [Candidate("", partial(_read_columns, table, label))]
    groups = wide.number_columns(table)
    named = table.saying(
        column_names.BALLOT | column_names.BOOKKEEPING | column_names.SUMMARY, groups.get("", [])
    )
    groups[""] = [column for column in groups.get("", []) if column not in named]
    return [
        Candidate(
            wide.question_title(table, question, columns),
            partial(_read_rows, table, columns, label),
        )
        for question, columns in groups.items()
        if len(columns) > 1 or (columns and len(groups) == 1)
    ]


def _direction(table: Table) -> str:
    return f"{'lower' if table.options.best == 'low' else 'higher'} is better"


def _read_rows(table: Table, columns: list[int], label: int | None) -> Reading:
    if len(columns) > 2 and len(table) > 3 and table.is_index(columns[0]):
        notify(f"left out {table.title(columns[0])}, which numbers the rows")
        columns = columns[1:]
    values = table.scores(columns)
    flipped = _flipped_rows(table, label)
    values *= np.where(flipped == (table.options.best == "low"), -1.0, 1.0)[:, None]
    ballots = table_ballots(values)
    count = table.count_column(columns, column_names.COUNT)
    found = ParsedBallots(wide.item_names(table, columns), ballots, table.counts(count), table.line)
    lines = listed(np.flatnonzero(flipped).tolist(), 4, table.line) if flipped.any() else ""
    direction = _direction(table) + (lines and f", except on {lines}")
    how = ["an item a column", direction, *counts_from(table, count)]
    return finish(table, "scores", found, [*columns, count], how, "ignore")


def _flipped_rows(table: Table, label: int | None) -> NDArray[np.bool_]:
    """A mask of the rows whose scores run the other way, going by their names."""
    cells, parts = table.cells, [part.strip().casefold() for part in table.options.reverse]
    if not (parts or any(map(cells.mentions, [*"↑⬆↓⬇", " is better"]))):
        return np.zeros(len(table), bool)
    ids = np.zeros(len(table), np.uint32) if label is None else cells.ids[:, label]
    names = {id: cells.text(id).casefold() for id in cells.distinct(ids).tolist()}
    flipped = [
        id for id, name in names.items() if column_names.runs_against(name, table.options.best)
    ]
    for part in parts:
        if not (found := [id for id, name in names.items() if part in name]):
            raise InputError(
                f"{option('reverse')} names ballots, and no row's name contains {quoted(part)}"
            )
        flipped += found
    return np.isin(ids, flipped)


def _read_columns(table: Table, label: int | None) -> Reading:
    if not (columns := wide.ballot_columns(table, label)):
        raise InputError("no column holds scores")
    chosen, best = set(table.containing(table.options.reverse)), table.options.best
    flipped = [
        column
        for column in columns
        if column in chosen or column_names.runs_against(table.names[column], best)
    ]
    signs = np.where(np.isin(columns, flipped) == (table.options.best == "low"), -1.0, 1.0)
    values: Values = (table.scores(columns) * signs).T.copy()
    items, weights = wide.row_items(table, label), np.ones(len(columns), np.int64)
    found = ParsedBallots(
        items, table_ballots(values), weights, lambda ballot: table.title(columns[ballot])
    )
    direction = _direction(table) + (f", except in {table.titles(flipped)}" if flipped else "")
    how = [f"the ballots are {table.titles(columns)}", direction]
    return finish(table, "scores", found, [*columns, label], how, "ignore")
