"""The one path from a table's bytes to its ballots."""

import re
from dataclasses import replace

from stagewise._errors import InputError
from stagewise._phrases import quoted
from stagewise._readers import marks, stated, trec
from stagewise._readers.cells import Cells, separator_of, sheet_cells, split
from stagewise._readers.choices import Choices
from stagewise._readers.header import as_table
from stagewise._readers.layouts import read_only, read_table
from stagewise._readers.reading import Reading
from stagewise._readers.typed import arrows_for_commas, is_typed, typed_table
from stagewise._text import head_lines

_CORNER = 10


def read_workbook(content: bytes, choices: Choices) -> Reading:
    if choices.separator is not None:
        raise InputError("--separator does not apply to a workbook")
    name, cells = sheet_cells(content, choices.sheet)
    reading = _read_cells(cells, choices)
    reading.how.insert(0, f"sheet {quoted(name)}")
    return reading


def read_text_table(text: str, choices: Choices) -> Reading:
    if choices.sheet is not None:
        raise InputError("--sheet applies only to a workbook")
    if any(re.match(r"\S+\s+qid:\S+\s+[0-9]+:", line) for _, line in head_lines(text)):
        raise InputError("a LETOR file holds documents' features, not ballots; see stagewise rank")
    comments = filter(None, (stated.in_comment(line) for _, line in head_lines(text)))
    choices = replace(choices, unranked=choices.unranked or next(comments, None))
    separator = choices.separator
    if separator is None and choices.layout in (None, "trec") and trec.is_spaced_run(text):
        is_tabbed = all(line.count("\t") == 5 for _, line in head_lines(text))
        return trec.read_run(split(text, "\t" if is_tabbed else " ", quoting=False), choices)
    if separator is None and choices.fits("orderings"):
        text = arrows_for_commas(text)
    if separator == ">" or (separator is None and is_typed(text)):
        return read_table(typed_table(text, choices))
    if (
        separator is None
        and choices.layout == "trec"
        and not any(mark in text[:999] for mark in ",;")
    ):
        separator = " "
    return _read_cells(split(text, separator or separator_of(text)), choices)


def _read_cells(cells: Cells, choices: Choices) -> Reading:
    if not cells.ids.size:
        raise InputError("the file is empty")
    # A title or an index column may have been put before the cell that says it.
    corner = cells.texts(cells.ids[:_CORNER, :_CORNER].ravel())
    choices = replace(choices, unranked=choices.unranked or stated.in_header(corner))
    if choices.layout == "trec" or (choices.layout is None and trec.is_run(cells)):
        return trec.read_run(cells, choices)
    table = marks.marked_table(cells, choices) if choices.fits("orderings") else None
    if table is not None and (questions := marks.find(table)):
        return read_only(questions)
    return read_table(as_table(cells, choices))
