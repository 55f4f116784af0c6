"""Tables of scores: leaderboards, and judges' marks."""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from stagewise._data import headers
from stagewise._data.judgements import Values, table_ballots
from stagewise._errors import InputError, notify
from stagewise._phrases import listed, quoted
from stagewise._readers import wide
from stagewise._readers.found import Found, Question, counts_from, finish
from stagewise._readers.reading import Reading
from stagewise._readers.table import Table


def find(table: Table, is_sure: bool) -> list[Question]:
    """Numbers do not say which end is best, so the user must name the layout or the direction."""
    if not (is_sure or table.choices.best or table.choices.reverse):
        return []
    label, axis = wide.label_column(table), table.choices.ballots_in
    if axis is None and label is not None and not wide.names_ballots(table, label):
        is_survey = len(table.questions) > 1 and not wide.names_items(table, label)
        axis = "rows" if is_survey else "columns"
        if not is_survey and not wide.names_items(table, label):
            notify(
                f"{table.title(label)} is taken to name the items; pass --ballots-in columns "
                "to confirm, or --ballots-in rows if the items are the columns"
            )
    if axis == "columns":
        return [Question("", partial(_read_columns, table, label))]
    groups = wide.number_columns(table)
    named = table.saying(headers.BALLOT | headers.BOOKKEEPING | headers.SUMMARY, groups.get("", []))
    groups[""] = [at for at in groups.get("", []) if at not in named]
    return [
        Question(
            wide.question_title(table, question, columns),
            partial(_read_rows, table, columns, label),
        )
        for question, columns in groups.items()
        if len(columns) > 1 or (columns and len(groups) == 1)
    ]


def _direction(table: Table) -> str:
    return f"{'lower' if table.choices.best == 'low' else 'higher'} is better"


def _read_rows(table: Table, columns: list[int], label: int | None) -> Reading:
    if len(columns) > 2 and len(table) > 3 and table.is_index(columns[0]):
        notify(f"left out {table.title(columns[0])}, which numbers the rows")
        columns = columns[1:]
    values = table.scores(columns)
    flipped = _flipped_rows(table, label)
    values *= np.where(flipped == (table.choices.best == "low"), -1.0, 1.0)[:, None]
    ballots = table_ballots(values)
    count = table.count_column(columns, headers.COUNT)
    found = Found(wide.item_names(table, columns), ballots, table.counts(count), table.line)
    lines = listed(np.flatnonzero(flipped).tolist(), 4, table.line) if flipped.any() else ""
    direction = _direction(table) + (lines and f", except on {lines}")
    how = ["an item a column", direction, *counts_from(table, count)]
    return finish(table, "scores", found, [*columns, count], how, "ignore")


def _flipped_rows(table: Table, label: int | None) -> NDArray[np.bool_]:
    """Those that run the other way, by their names."""
    cells, parts = table.cells, [part.strip().casefold() for part in table.choices.reverse]
    if not (parts or any(map(cells.mentions, [*"↑⬆↓⬇", " is better"]))):
        return np.zeros(len(table), bool)
    ids = np.zeros(len(table), np.uint32) if label is None else cells.ids[:, label]
    names = {id: cells.text(id).casefold() for id in cells.distinct(ids).tolist()}
    flipped = [id for id, name in names.items() if headers.runs_against(name, table.choices.best)]
    for part in parts:
        if not (found := [id for id, name in names.items() if part in name]):
            raise InputError(f"--reverse names ballots, and no row's name contains {quoted(part)}")
        flipped += found
    return np.isin(ids, flipped)


def _read_columns(table: Table, label: int | None) -> Reading:
    if not (columns := wide.ballot_columns(table, label)):
        raise InputError("no column holds scores")
    chosen, best = set(table.containing(table.choices.reverse)), table.choices.best
    flipped = [at for at in columns if at in chosen or headers.runs_against(table.names[at], best)]
    signs = np.where(np.isin(columns, flipped) == (table.choices.best == "low"), -1.0, 1.0)
    values: Values = (table.scores(columns) * signs).T.copy()
    items, weights = wide.row_items(table, label), np.ones(len(columns), np.int64)
    found = Found(items, table_ballots(values), weights, lambda at: table.title(columns[at]))
    direction = _direction(table) + (f", except in {table.titles(flipped)}" if flipped else "")
    how = [f"the ballots are {table.titles(columns)}", direction]
    return finish(table, "scores", found, [*columns, label], how, "ignore")
