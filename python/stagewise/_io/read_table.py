"""Reading ballots from a workbook or a text table."""

import re
from dataclasses import replace

from stagewise._io import stated_unranked
from stagewise._io.exports import cast_vote_marks
from stagewise._io.formats import trec
from stagewise._io.formats.typed_ballots import arrows_for_commas, is_typed, typed_table
from stagewise._io.layouts.detect import read_only, read_table
from stagewise._io.layouts.header_rows import as_table
from stagewise._io.read_options import ReadOptions
from stagewise._io.reading import Reading
from stagewise._io.sources.cells import Cells, separator_of, sheet_cells, split
from stagewise._io.text import head_lines
from stagewise._runtime.errors import InputError
from stagewise._runtime.messages import option
from stagewise._runtime.phrases import quoted

_CORNER = 10


def read_workbook(content: bytes, options: ReadOptions) -> Reading:
    if options.separator is not None:
        raise InputError(f"{option('separator')} does not apply to a workbook")
    name, cells = sheet_cells(content, options.sheet)
    reading = _read_cells(cells, options)
    reading.how.insert(0, f"sheet {quoted(name)}")
    return reading


def read_text_table(text: str, options: ReadOptions) -> Reading:
    if options.sheet is not None:
        raise InputError(f"{option('sheet')} applies only to a workbook")
    if any(re.match(r"\S+\s+qid:\S+\s+[0-9]+:", line) for _, line in head_lines(text)):
        raise InputError("a LETOR file holds documents' features, not ballots; see stagewise rank")
    comments = filter(None, (stated_unranked.in_comment(line) for _, line in head_lines(text)))
    options = replace(options, unranked=options.unranked or next(comments, None))
    separator = options.separator
    if separator is None and options.layout in (None, "trec") and trec.is_spaced_run(text):
        is_tabbed = all(line.count("\t") == 5 for _, line in head_lines(text))
        return trec.read_run(split(text, "\t" if is_tabbed else " ", quoting=False), options)
    if separator is None and options.fits("orderings"):
        text = arrows_for_commas(text)
    if separator == ">" or (separator is None and is_typed(text)):
        return read_table(typed_table(text, options))
    if (
        separator is None
        and options.layout == "trec"
        and not any(mark in text[:999] for mark in ",;")
    ):
        separator = " "
    return _read_cells(split(text, separator or separator_of(text)), options)


def _read_cells(cells: Cells, options: ReadOptions) -> Reading:
    if not cells.ids.size:
        raise InputError("the file is empty")
    # A title or an index column may come before the cell with the remark on unranked items.
    corner = cells.texts(cells.ids[:_CORNER, :_CORNER].ravel())
    options = replace(options, unranked=options.unranked or stated_unranked.in_header(corner))
    if options.layout == "trec" or (options.layout is None and trec.is_run(cells)):
        return trec.read_run(cells, options)
    table = cast_vote_marks.marked_table(cells, options) if options.fits("orderings") else None
    if table is not None and (questions := cast_vote_marks.find(table)):
        return read_only(questions)
    return read_table(as_table(cells, options))
