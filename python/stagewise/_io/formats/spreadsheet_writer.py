"""Rows as delimited text or a workbook, in which names stay text."""

import csv
import re
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from stagewise._io.layouts.to_rows import Rows
from stagewise._io.sources.cells import FORMULA

MAX_SHEET_ROWS, MAX_SHEET_COLUMNS, MAX_SHEET_TEXT = 1_048_576, 16_384, 32_767

# The csv module would quote only the file's own separator and line end.
_OTHER_SEPARATORS = re.compile("[;|\t\r]")


def escaped(name: str) -> str:
    return FORMULA.sub(r"\1'", name)


def write_delimited(file: Path, rows: Rows, separator: str, names: list[str]) -> None:
    """``names`` are all the user's texts that the rows hold."""
    text = "".join(names)
    is_risky = _OTHER_SEPARATORS.search(text) or (separator != "," and "," in text)
    # Without a byte-order mark, Excel takes UTF-8 for a Windows code page.
    with file.open("w", encoding="utf-8" if text.isascii() else "utf-8-sig", newline="") as stream:
        csv.writer(
            stream,
            delimiter=separator,
            lineterminator="\n",
            quoting=csv.QUOTE_NONNUMERIC if is_risky else csv.QUOTE_MINIMAL,
        ).writerows(rows)


def write_workbook(file: Path, rows: Rows) -> None:
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    try:
        # The library leaves its working files behind if a write fails.
        with (
            TemporaryDirectory(prefix=".stagewise-", dir=file.parent) as folder,
            Workbook(file, {"constant_memory": True, "tmpdir": folder}) as workbook,
        ):
            # With today's date, the same ballots would never give the same file.
            workbook.set_properties({"created": datetime(2000, 1, 1)})
            sheet = workbook.add_worksheet("Ballots")
            for row, cells in enumerate(rows):
                for column, cell in enumerate(cells):
                    write = sheet.write_string if isinstance(cell, str) else sheet.write_number
                    if cell is not None:
                        write(row, column, cell)
    except FileCreateError as error:
        raise error.args[0] from None
