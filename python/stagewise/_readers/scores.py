"""Tables of scores: leaderboards, and judges' marks."""

import re
from functools import partial

import numpy as np

from stagewise import _headers
from stagewise._errors import InputError, notify
from stagewise._judgements import Values, table_ballots
from stagewise._readers import wide
from stagewise._readers.found import Found, Question, counts_from, finish
from stagewise._readers.reading import Reading
from stagewise._readers.table import Table

_ARROWS = {"high": "[↑⬆]|higher is better", "low": "[↓⬇]|lower is better"}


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
    named = table.saying(
        _headers.BALLOT | _headers.BOOKKEEPING | _headers.SUMMARY, groups.get("", [])
    )
    groups[""] = [at for at in groups.get("", []) if at not in named]
    return [
        Question(wide.question_title(table, question, columns), partial(_read_rows, table, columns))
        for question, columns in groups.items()
        if len(columns) > 1 or (columns and len(groups) == 1)
    ]


def _direction(table: Table) -> str:
    return f"{'lower' if table.choices.best == 'low' else 'higher'} is better"


def _read_rows(table: Table, columns: list[int]) -> Reading:
    if table.choices.reverse:
        raise InputError("--reverse names ballots, so it does not apply where they are rows")
    if len(columns) > 2 and len(table) > 3 and table.is_index(columns[0]):
        notify(f"left out {table.title(columns[0])}, which numbers the rows")
        columns = columns[1:]
    values = table.scores(columns)
    ballots = table_ballots(
        values if table.choices.best == "low" else np.negative(values, out=values)
    )
    count = table.count_column(columns, _headers.COUNT)
    found = Found(wide.item_names(table, columns), ballots, table.counts(count), table.line)
    how = ["an item a column", _direction(table), *counts_from(table, count)]
    return finish(table, "scores", found, [*columns, count], how, "ignore")


def _read_columns(table: Table, label: int | None) -> Reading:
    if not (columns := wide.ballot_columns(table, label)):
        raise InputError("no column holds scores")
    other_way = _ARROWS["high" if table.choices.best == "low" else "low"]
    chosen = set(table.containing(table.choices.reverse))
    flipped = [at for at in columns if at in chosen or re.search(other_way, table.names[at], re.I)]
    signs = np.where(np.isin(columns, flipped) == (table.choices.best == "low"), -1.0, 1.0)
    values: Values = (table.scores(columns) * signs).T.copy()
    items, weights = wide.row_items(table, label), np.ones(len(columns), np.int64)
    found = Found(items, table_ballots(values), weights, lambda at: table.title(columns[at]))
    direction = _direction(table) + (f", except in {table.titles(flipped)}" if flipped else "")
    how = [f"the ballots are {table.titles(columns)}", direction]
    return finish(table, "scores", found, [*columns, label], how, "ignore")
