"""Cast vote records with a column for each candidate and place, and a 1 for a mark."""

import re
from collections import defaultdict
from dataclasses import replace
from functools import partial

import numpy as np

from stagewise._data.column_names import COUNT
from stagewise._io.layouts.common import Candidate, counts_from, finish
from stagewise._io.layouts.places import place_ballots
from stagewise._io.layouts.table import Table
from stagewise._io.read_options import ReadOptions
from stagewise._io.reading import Reading
from stagewise._io.sources.cells import Cells, split
from stagewise._runtime.errors import InputError
from stagewise._runtime.phrases import quoted

# Dominion's form, whose contest is in the row above, and Clear Ballot's.
_FORMS = [
    re.compile(r"(?P<contest>)(?P<name>.+?) ?\((?P<place>[0-9]{1,3})\)"),
    re.compile(r"Choice_[\d_]+:(?P<contest>.+):(?P<place>\d{1,3}):Number of [^:]+:(?P<name>.+):.*"),
]
_MOST_HEADER_ROWS = 6


def marked_table(cells: Cells, options: ReadOptions) -> Table | None:
    """The table under all its header rows, if it is of this kind."""
    top = [cells.texts(row) for row in cells.ids[: _MOST_HEADER_ROWS + 1]]
    for row, texts in enumerate(top):
        found = {column: mark for column, text in enumerate(texts) if (mark := _parsed(text))}
        if len(found) < 4 or not 1 < len({mark["name"] for mark in found.values()}) < len(found):
            continue
        is_marked = [{each[column] for column in found} - {"", "0"} == {"1"} for each in top]
        is_plain = [{each[column] for column in found} <= {"", "0", "1"} for each in top]
        if not any(is_marked[row + 1 :]):
            continue
        # A row with the parties and the other columns' names can come before the ballots.
        has_ballot = [
            plain and any(each[column] for column in found)
            for plain, each in zip(is_plain, top, strict=True)
        ]
        body = has_ballot.index(True, row + 1)
        names = [
            text or next((each[column] for each in top[row:body] if each[column]), "")
            for column, text in enumerate(texts)
        ]
        table = Table(cells.rows(slice(body, None)), names, options)
        for column, mark in found.items():
            contest = mark["contest"] or (top[row - 1][column] if row else "")
            table.questions[column] = contest, mark[0]
            table.names[column] = mark[0] if mark["contest"] else f"{contest} {mark[0]}".strip()
        return table
    return None


def find(table: Table) -> list[Candidate]:
    contests = defaultdict(list)
    for column in table.picked:
        if column in table.questions:
            contests[table.questions[column][0]].append(column)
    return [Candidate(quoted(name), partial(_read, table, each)) for name, each in contests.items()]


def _parsed(text: str) -> re.Match[str] | None:
    return next(filter(None, (form.fullmatch(text[:500]) for form in _FORMS)), None)


def _read(table: Table, columns: list[int]) -> Reading:
    marks = [mark for column in columns if (mark := _parsed(table.questions[column][1]))]
    names = sorted({mark["name"] for mark in marks})
    places = sorted({int(mark["place"]) for mark in marks})
    lines = (name.replace("\n", " ") for name in [*names, "overvote"])
    texts = split("\n".join(lines), "\0", quoting=False)
    ids = np.zeros((len(table), len(places)), np.uint32)
    for column, mark in zip(columns, marks, strict=True):
        values = np.nan_to_num(table.scores([column])[:, 0])
        if (is_wrong := (values != 0) & (values != 1)).any():
            raise InputError(f"{table.where(int(is_wrong.argmax()), column)}: a mark is 0 or 1")
        chosen = ids[:, places.index(int(mark["place"]))]
        id, rows = texts.ids[names.index(mark["name"]), 0], values == 1
        chosen[rows] = np.where(np.isin(chosen[rows], (0, id)), id, texts.ids[-1, 0])
    count = table.count_column(columns, COUNT)
    found = place_ballots(replace(texts, ids=ids), table.counts(count), table.line, False, True)
    how = ["marks by candidate and place", *counts_from(table, count)]
    return finish(table, "orderings", found, [*columns, count], how)
