"""The header of a Qualtrics export: a row of codes, a row of questions, and perhaps import IDs."""

import re

from stagewise._io.layouts.numbers import is_numeric

NO_ANSWER = "-99"
"""The code for a question that was seen but left unanswered."""

_CODE = re.compile(r"Q[0-9.]+_[0-9]+")
_EXTRA = re.compile(r"_TEXT$|_DO(_|$)")


def question_row(rows: list[list[str]], most_titles: int) -> int | None:
    """The index of the row with the questions' texts. The row above it has their codes."""
    for row in range(1, len(rows))[:most_titles]:
        pairs = zip(rows[row - 1], rows[row], strict=True)
        texts = [text for code, text in pairs if _CODE.fullmatch(code)]
        is_worded = len(texts) > 1 and all("-" in text[1:] for text in texts)
        if is_import_row(rows, row + 1) or (is_worded and not any(map(is_numeric, texts))):
            return row
    return None


def is_import_row(rows: list[list[str]], row: int) -> bool:
    return row < len(rows) and all('"ImportId"' in text for text in rows[row] if text)


def is_extra(code: str) -> bool:
    """Whether the column holds text typed beside a choice, or the order of display."""
    return _EXTRA.search(code) is not None
