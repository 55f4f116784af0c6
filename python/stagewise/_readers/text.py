"""Files as numbered lines, and the numbers on them."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from stagewise import _core
from stagewise._errors import InputError, quoted

Line = tuple[int, str]
"""A line's number, from 1, and its text without the space around it."""

_WHOLE = re.compile(r"[+-]?[0-9]{1,300}")
_REAL = re.compile(r"[+-]?(([0-9]++\.?[0-9]*+|\.[0-9]++)(e[+-]?[0-9]++)?|nan|inf|infinity)", re.I)


@contextmanager
def naming(file: Path) -> Iterator[None]:
    """Name the file in an error about it, or about the data that came from it."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{file}: {error}") from error.__cause__


def read_text(file: Path) -> str:
    try:
        text = _core.decode_text(file.read_bytes())
    except OSError as error:
        raise InputError(f"cannot read the file: {error.strerror}") from error
    if "\0" in text:
        raise InputError("this is not a text file, or it is UTF-16 without a byte-order mark")
    return text


def read_lines(file: Path) -> list[Line]:
    """The lines that are not blank; there is at least one."""
    stripped = map(str.strip, io.StringIO(read_text(file), newline=None))
    lines = [line for line in enumerate(stripped, 1) if line[1]]
    if not lines:
        raise InputError("the file is empty")
    return lines


def is_number(text: str) -> bool:
    return _REAL.fullmatch(text) is not None


def parse_number(text: str, line: int, what: str) -> int | float:
    """A number, kept exact if it is whole."""
    if _WHOLE.fullmatch(text):
        return int(text)
    if is_number(text):
        return float(text)
    raise InputError(f"line {line}: {what} {quoted(text)} is not a number")


def parse_size(text: str, line: int, limit: int) -> int:
    """A stated number of items, checked before anything of that size is allocated."""
    size = parse_number(text, line, "the number of items")
    if size > limit:
        raise InputError(f"line {line}: {text[:30]} items are more than the limit of {limit:,}")
    if not size >= 1 or size != int(size):
        raise InputError(
            f"line {line}: the number of items must be 1 or more and whole, not {size}"
        )
    return int(size)
