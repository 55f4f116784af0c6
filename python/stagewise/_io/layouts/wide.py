"""What ranks and scores share: a number for each item and ballot, either way round."""

import os
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from stagewise._data import column_names
from stagewise._io.layouts import numbers
from stagewise._io.layouts.common import distinct_names
from stagewise._io.layouts.table import Table
from stagewise._runtime.phrases import quoted


def number_columns(table: Table) -> dict[str, list[int]]:
    """The columns that may hold items' numbers, by question; those of none are under ``""``."""
    groups = defaultdict(list)
    for column in table.picked:
        counts = frozenset() if table.is_among_items(column) else column_names.COUNT
        is_label = column_names.says(table.names[column], column_names.IDENTIFIER | counts)
        if column in table.questions or not (is_label and table.has_header):
            groups[table.questions.get(column, ("", ""))[0]].append(column)
    found = {}
    for question, columns in groups.items():
        numeric = [column for column in columns if table.is_numeric(column)]
        if not numeric:
            continue

        def belongs(column: int, numeric: list[int] = numeric, question: str = question) -> bool:
            share, is_inside = table.numeric_shares[column], numeric[0] < column < numeric[-1]
            # An item that nobody ranked is an item still, and a typo must not hide its column.
            if np.isnan(share):
                name = table.names[column]
                return bool(question) or (bool(name) and not column_names.is_known(name))
            is_slip = share > 0 and (is_inside or _has_slips(table, column))
            return share >= 0.5 or bool(question and (share or is_inside)) or is_slip

        found[question] = list(filter(belongs, columns))
    return found


def _has_slips(table: Table, column: int) -> bool:
    """Whether a column has numbers among a mark or two, such as ``x`` or ``OOM``."""
    marks = {text for text in table.answers[column] if not numbers.is_numeric(text)}
    is_mixed = table.numeric_shares[column] > 0 and len(marks) <= 2
    return is_mixed and not column_names.is_known(table.names[column])


def item_names(table: Table, columns: Sequence[int]) -> Sequence[str]:
    """The items' names, where the items are columns."""
    if not table.has_header:
        return [str(number) for number in range(1, len(columns) + 1)]
    names = [table.names[column] for column in columns]
    if len(columns) > 1 and all(column in table.questions for column in columns):
        names = [table.questions[column][1] for column in columns]
        # The question's own text can have a dash.
        if table.codes and " - " in (shared := os.path.commonprefix(names)):  # noqa: RUF071
            names = [name[shared.rindex(" - ") + 3 :] for name in names]
    return distinct_names(names, lambda item: f"column {columns[item] + 1}")


def label_column(table: Table) -> int | None:
    """The column that names the rows."""
    if table.options.item_column is not None:
        return table.column(table.options.item_column)
    texts = [
        column
        for column in table.kept
        if table.is_text(column) and not (column and _has_slips(table, column))
    ]
    named = [
        column
        for column in table.saying(column_names.ITEM, table.kept)
        if column in (table.kept[0], *texts)
    ]
    unique = (column for column in texts if not table.has_repeats(column))
    return named[0] if named else next(unique, texts[0] if texts else None)


def names_ballots(table: Table, label: int) -> bool:
    return bool(table.saying(column_names.BALLOT - {"id"} | column_names.BOOKKEEPING, [label]))


def names_items(table: Table, label: int) -> bool:
    """Whether the column names items. A bare ``Name`` does not count: it may name voters."""
    is_given = table.options.item_column is not None
    return is_given or bool(table.saying(column_names.ITEM - {"name"}, [label]))


def ballot_columns(table: Table, label: int | None) -> list[int]:
    """Where items are rows: the columns of numbers, but for an index and the rows' summaries."""
    columns = [
        column
        for column in table.picked
        if column != label and (table.is_numeric(column) or _has_slips(table, column))
    ]
    if table.has_header:
        columns = [
            column
            for column in columns
            if not column_names.says(table.names[column], column_names.IDENTIFIER)
        ]
    words = column_names.SUMMARY | column_names.BOOKKEEPING | column_names.COUNT | {"votes"}
    extra = set(table.saying(words, columns))
    return [column for column in columns if column not in extra] or columns


def row_items(table: Table, label: int | None) -> Sequence[str]:
    table.refuse_count_column()
    if label is None:
        return [str(number) for number in range(1, len(table) + 1)]
    return distinct_names(table.cells.texts(table.filled(label, "item")), table.line)


def question_title(table: Table, question: str, columns: Sequence[int]) -> str:
    return (
        quoted(question) if question else f"{table.title(columns[0])} to {table.title(columns[-1])}"
    )
