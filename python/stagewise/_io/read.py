"""Reading rankings from files."""

import os
from collections.abc import Iterable
from pathlib import Path

from stagewise._data.judgements import Axis, Best
from stagewise._data.rankings import Rankings, Unranked
from stagewise._io.formats import lolib, preflib
from stagewise._io.read_options import Column, Decimal, Layout, ReadOptions, Texts
from stagewise._io.reading import Reading
from stagewise._io.text import decode, head_lines, naming, read_bytes, split_lines
from stagewise._runtime.errors import InputError


def read(
    path: str | os.PathLike[str],
    *,
    layout: Layout | None = None,
    unranked: Unranked | None = None,
    columns: Texts = None,
    exclude: Column | Iterable[Column] | None = None,
    sheet: str | None = None,
    separator: str | None = None,
    header: bool | None = None,
    blank: Texts = None,
    decimal: Decimal | None = None,
    best: Best | None = None,
    reverse: Texts = None,
    ballots_in: Axis | None = None,
    count_column: Column | None = None,
    ballot_column: Column | Iterable[Column] | None = None,
    item_column: Column | None = None,
    value_column: Column | None = None,
    winner_column: Column | None = None,
    loser_column: Column | None = None,
    query: str | None = None,
) -> Rankings:
    """Read a PrefLib file, a table (CSV, TSV, typed text or xlsx), a TREC run or a matrix.

    The keywords are the command's flags, and are needed only where the file leaves something open.
    A column is given by its header, or by its number from 1. The result's ``reading`` says what
    was read and what was left out.

    Args:
        path: The file.
        layout: How the file holds its ballots.
        unranked: As in :meth:`Rankings.from_orderings`. Scores and pairs default to ``"ignore"``.
        columns: Use the columns whose header contains this text, or any of these.
        exclude: Columns to leave out.
        sheet: A workbook's sheet.
        separator: What separates the cells: a character, ``"tab"`` or ``"space"``.
        header: Whether the table has one.
        blank: Texts that stand for an empty cell.
        decimal: The decimal mark.
        best: Whether high or low scores are best.
        reverse: Columns of scores that run the other way, by a part of their header.
        ballots_in: Whether each ballot is a row or a column.
        count_column: How many voters cast each ballot.
        ballot_column: In a long table, the column or columns that name the ballot.
        item_column: The column that names the items.
        value_column: In a long table, the rank or score.
        winner_column: In match results, the winner.
        loser_column: In match results, the loser.
        query: A TREC run's query, or ``"all"``.

    Raises:
        InputError: If the file cannot be read, or can be read in two ways. The message names the
            file, the line and the cause.
    """
    keywords = {name: value for name, value in locals().items() if name != "path"}
    return read_file(Path(path), ReadOptions(**keywords)).data


def read_file(file: Path, options: ReadOptions) -> Reading:
    with naming(file):
        reading = _read(file, options)
    reading.data._reading = reading.summary
    return reading


def _read(file: Path, options: ReadOptions) -> Reading:
    # The table readers are imported late, which a PrefLib file need not wait for.
    content = read_bytes(file)
    if content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        from stagewise._io.read_table import read_workbook

        return read_workbook(content, options)
    text = decode(content)
    del content
    if not (head := head_lines(text)):
        raise InputError("the file is empty")
    if options.layout != "matrix" and preflib.is_preflib(file, head):
        if options.layout not in (None, "orderings"):
            raise InputError(f"a PrefLib file holds orderings, not {options.layout}")
        options.check_used("orderings", "a PrefLib file")
        return Reading(
            preflib.parse(file, split_lines(text), options.unranked), "orderings", ["PrefLib"]
        )
    if lolib.is_lolib(head, options.layout):
        options.check_used("matrix", "a LOLIB matrix")
        return Reading(lolib.parse(split_lines(text), options.unranked), "matrix")
    from stagewise._io.read_table import read_text_table

    return read_text_table(text, options)
