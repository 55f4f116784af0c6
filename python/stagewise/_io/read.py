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

    The options are needed only where the file is ambiguous; an error or a notice then names the one
    to pass. A column is given by its header, or by its number from 1.

    Args:
        path: The file to read.
        layout: How the file holds its ballots: ``"orderings"`` (items best first), ``"ranks"``
            (each item's place, 1 being best), ``"scores"`` (each item's score), ``"long"`` (one row
            per ballot and item), ``"pairs"`` (match results), ``"trec"`` (a TREC run) or
            ``"matrix"`` (each row's wins over each column). By default it is detected, but scores
            need this option, ``best`` or ``reverse``.
        unranked: Whether an item missing from a ballot is worse than those on it (``"last"``) or
            was not compared (``"ignore"``). The default is what the file states; otherwise
            ``"ignore"`` for scores, pairs and matrices, and ``"last"`` for the rest.
        columns: Use only the columns whose header contains this text, or any of these texts.
        exclude: The column or columns to leave out.
        sheet: The name of a workbook's sheet. It is needed if several visible sheets hold cells.
        separator: What separates the cells: one ASCII character, ``"tab"`` or ``"space"``. By
            default it is detected.
        header: Whether the table has a header row. By default it is detected.
        blank: The text or texts that stand for an empty cell, such as ``"-99"``.
        decimal: The decimal mark, ``"point"`` or ``"comma"``. By default it is detected.
        best: Whether ``"high"`` or ``"low"`` scores are best. The default is high in a table of
            scores; in a long table, the header of the values decides.
        reverse: The ballots of scores that run the other way, each by a part of its name.
        ballots_in: Whether the ballots are the table's ``"rows"`` or its ``"columns"``. By default
            it is detected.
        count_column: The column that says how many voters cast each ballot. By default, one with a
            header such as ``count``.
        ballot_column: In a long table, the column or columns that identify the ballot.
        item_column: The column that names the items, in a long table or where the ballots are
            columns of ranks or scores.
        value_column: In a long table, the column of ranks or scores.
        winner_column: In match results, the column of winners, or of each match's result.
        loser_column: In match results, the column of losers.
        query: The query to read from a TREC run, or ``"all"`` to pool every query.

    Returns:
        The ballots as ``Rankings``, with the items' names as strings. Its ``reading`` says how the
        file was read and what was left out.

    Raises:
        InputError: If the file cannot be read or is ambiguous, or an option does not apply to it.
            The message names the file, the cause and, where there is one, the line.

    Example:
        >>> import stagewise as sw
        >>> import pathlib, tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     path = pathlib.Path(folder, "votes.csv")
        ...     with path.open("w") as file:
        ...         print("voter,tea,coffee", file=file)
        ...         print("Ann,1,2", file=file)
        ...         print("Bob,2,1", file=file)
        ...     data = sw.read(path)
        >>> list(data)
        [['tea', 'coffee'], ['coffee', 'tea']]
    """
    keywords = {name: value for name, value in locals().items() if name != "path"}
    return read_file(Path(path), ReadOptions(**keywords)).data


def read_file(file: Path, options: ReadOptions) -> Reading:
    with naming(file):
        reading = _read(file, options)
    reading.data._reading = reading.summary
    return reading


def _read(file: Path, options: ReadOptions) -> Reading:
    # The table readers are imported lazily, so that a PrefLib file does not wait for them.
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
