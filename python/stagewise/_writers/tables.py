"""Rows as delimited text or a workbook, in which names stay text."""

import csv
from pathlib import Path
from tempfile import TemporaryDirectory

from stagewise._errors import InputError
from stagewise._readers.cells import FORMULA
from stagewise._writers.layouts import Rows


def escaped(name: str) -> str:
    return f"'{name}" if FORMULA.match(name) else name


def write_delimited(file: Path, rows: Rows, separator: str, is_ascii: bool) -> None:
    # Without a byte-order mark, Excel takes UTF-8 for a Windows code page.
    with file.open("w", encoding="utf-8" if is_ascii else "utf-8-sig", newline="") as stream:
        csv.writer(stream, delimiter=separator, lineterminator="\n").writerows(rows)


def write_workbook(file: Path, rows: Rows) -> None:
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    try:
        # The library leaves its working files behind if a write fails.
        with (
            TemporaryDirectory(prefix=".stagewise-", dir=file.parent) as folder,
            Workbook(file, {"constant_memory": True, "tmpdir": folder}) as workbook,
        ):
            sheet = workbook.add_worksheet("Ballots")
            for row, cells in enumerate(rows):
                for column, cell in enumerate(cells):
                    write = sheet.write_string if isinstance(cell, str) else sheet.write_number
                    if cell is not None and write(row, column, cell):
                        raise InputError(
                            "a sheet holds 1,048,576 rows, 16,384 columns and 32,767 characters "
                            "a cell, which is not enough; write CSV"
                        )
    except FileCreateError as error:
        raise error.args[0] from None
