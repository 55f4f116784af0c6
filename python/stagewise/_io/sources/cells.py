"""From text or a workbook to cells."""

import io
import re
import zipfile
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stagewise import _core
from stagewise._io.text import MAX_BYTES, head_lines, is_number
from stagewise._runtime.errors import InputError
from stagewise._runtime.messages import option
from stagewise._runtime.phrases import listed, quoted

Ids = NDArray[np.uint32]
"""Cells as indices into the distinct texts. Index 0 is the empty text."""

# Where a cell starts: also inside a name, if a spreadsheet splits the file at another sign.
_CELL_START = r"""((?:^|[,;|\t\r\n])[\s"]*+| "*+(?='*[=+\-@]\S))"""
FORMULA = re.compile(rf"{_CELL_START}(?='*[=+\-@])")
"""A spreadsheet runs the text after this, unless an apostrophe is put in between."""
_ESCAPED_FORMULA = re.compile(rf"{_CELL_START}'(?='*[=+\-@])")


@dataclass(frozen=True)
class Cells:
    """The rows of a table that are not blank. Each distinct text is stored once."""

    ids: Ids
    lines: NDArray[np.uint32]
    _pool: bytes
    _bounds: NDArray[np.uintp]
    numbers: NDArray[np.float64]
    """Each text's value if it is a plain number, or else NaN."""
    separator: str | None = None
    """``None`` for a workbook."""

    def text(self, id: int | np.integer) -> str:
        text = self._pool[self._bounds[id] : self._bounds[id + 1]].decode()
        return _ESCAPED_FORMULA.sub(r"\1", text) if self.separator and "'" in text else text

    def texts(self, ids: Ids) -> list[str]:
        return list(map(self.text, ids.tolist()))

    def mentions(self, mark: str) -> bool:
        return mark.encode() in self._pool

    def distinct(self, ids: Ids) -> Ids:
        """The distinct ids, in order of first appearance in the file."""
        if ids.size * 20 < len(self.numbers):
            return np.unique(ids)
        is_used = np.zeros(len(self.numbers), bool)
        is_used[ids] = True
        return np.flatnonzero(is_used).astype(np.uint32)

    def rows(self, chosen: slice | NDArray[Any]) -> "Cells":
        return replace(self, ids=self.ids[chosen], lines=self.lines[chosen])


def split(text: str, separator: str, quoting: bool = True) -> Cells:
    text = text.replace("\t", " ") if separator == " " else text
    ended = text if text.endswith("\n") else text + "\n"
    return Cells(*_core.split_cells(ended, ord(separator), quoting), separator)


def separator_of(text: str) -> str:
    sample = "\n".join(line[:5000] for _, line in head_lines(text, strip=False))
    marks = [mark for mark in "\t;,|" if mark in re.sub('"[^"]*"', "", sample)]
    if len(marks) > 1:
        # Imported only if several separators are possible, as it takes a third of a second.
        from clevercsv.consistency import ConsistencyDetector
        from clevercsv.dialect import SimpleDialect

        dialects = [SimpleDialect(mark, '"', "") for mark in marks]
        scores = ConsistencyDetector().compute_consistency_scores(sample, dialects)
        return max(zip(marks, dialects, strict=True), key=lambda pair: scores[pair[1]].Q or 0)[0]
    # Names have spaces too, so spaces separate only numbers and letters.
    words = sample.split()
    is_spaced = 2 * sum(len(word) == 1 or is_number(word) for word in words) > len(words)
    return marks[0] if marks else " " if is_spaced else ","


def sheet_cells(content: bytes, sheet: str | None) -> tuple[str, Cells]:
    """A sheet's name and cells."""
    if not content.startswith(b"PK"):
        raise InputError("this is an xls workbook, or has a password; save it as xlsx or CSV")
    try:
        size = sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(content)).infolist())
    except (zipfile.BadZipFile, ValueError, NotImplementedError, OverflowError) as error:
        raise InputError(f"this is not an xlsx workbook, or it is damaged: {error}") from None
    if size > MAX_BYTES:
        raise InputError(f"the workbook unpacks to more than the limit of {MAX_BYTES:,} bytes")
    sheets = dict(_core.sheets_with_cells(content))
    if not sheets:
        raise InputError("the workbook is empty")
    if sheet is None:
        names = [name for name, is_visible in sheets.items() if is_visible] or list(sheets)
        if len(names) > 1:
            raise InputError(f"choose a sheet with {option('sheet')} among {listed(names, 20)}")
    elif not (names := [name for name in sheets if name.casefold() == sheet.casefold()]):
        raise InputError(f"no sheet {quoted(sheet)} holds anything; there is {listed(sheets, 20)}")
    return names[0], Cells(*_core.sheet_cells(content, names[0]))
