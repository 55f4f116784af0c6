"""The options for reading a file."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import Literal, get_args

from stagewise._data.judgements import Axis, Best
from stagewise._data.rankings import Unranked
from stagewise._runtime.arguments import check_choice
from stagewise._runtime.errors import InputError
from stagewise._runtime.messages import option
from stagewise._runtime.phrases import quoted

Layout = Literal["orderings", "ranks", "scores", "long", "pairs", "trec", "matrix"]
Decimal = Literal["point", "comma"]
Texts = str | Iterable[str] | None
Column = str | int
"""A header, or a number from 1."""

SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "space": " ", "\\t": "\t"}

_ANY_TABLE = {"columns", "exclude", "sheet", "separator", "header", "blank", "decimal"}
_USED = {
    "orderings": {*_ANY_TABLE, "count_column", "ballots_in"},
    "ranks": {*_ANY_TABLE, "count_column", "ballots_in", "item_column"},
    "scores": {*_ANY_TABLE, "count_column", "ballots_in", "item_column", "best", "reverse"},
    "long": {*_ANY_TABLE, "count_column", "ballot_column", "item_column", "value_column", "best"},
    "pairs": {*_ANY_TABLE, "count_column", "winner_column", "loser_column"},
    "trec": {"sheet", "separator", "decimal", "query"},
    "matrix": _ANY_TABLE,
}


@dataclass(frozen=True)
class ReadOptions:
    """The keywords of :func:`stagewise.read`, checked. Those that can repeat are tuples."""

    layout: Layout | None = None
    unranked: Unranked | None = None
    columns: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    sheet: str | None = None
    separator: str | None = None
    header: bool | None = None
    blank: tuple[str, ...] = ()
    decimal: Decimal | None = None
    best: Best | None = None
    reverse: tuple[str, ...] = ()
    ballots_in: Axis | None = None
    count_column: str | None = None
    ballot_column: tuple[str, ...] = ()
    item_column: str | None = None
    value_column: str | None = None
    winner_column: str | None = None
    loser_column: str | None = None
    query: str | None = None

    def __post_init__(self) -> None:
        kinds = {"layout": Layout, "unranked": Unranked, "decimal": Decimal, "best": Best}
        for name, kind in (kinds | {"ballots_in": Axis}).items():
            if (value := getattr(self, name)) is not None:
                check_choice(name, value, get_args(kind))
        for field in fields(self):
            if field.name != "header":
                value = getattr(self, field.name)
                value = _texts(value) if field.default == () else _text(value)
                object.__setattr__(self, field.name, value)
        if self.separator is not None:
            mark = SEPARATORS.get(self.separator.lower(), self.separator)
            if len(mark) != 1 or not mark.isascii() or mark in '"\r\n':
                raise InputError(
                    "the separator must be one ASCII character, tab or space, "
                    f"not {quoted(self.separator)}"
                )
            object.__setattr__(self, "separator", mark)

    def fits(self, layout: str) -> bool:
        """Whether the layout uses every option that was given."""
        return self.layout in (None, layout) and not self._unused(_USED[layout])

    def check_used(self, layout: Layout, kind: str | None = None) -> None:
        """Raises if an option was given that this layout would ignore.

        ``kind`` names a file that is not a table, and so takes only ``layout`` and ``unranked``.
        """
        if unused := self._unused(set() if kind else _USED[layout]):
            target = kind or f"the {layout} layout"
            raise InputError(f"{option(unused[0])} does not apply to {target}")

    def _unused(self, used: set[str]) -> list[str]:
        given = (field.name for field in fields(self) if getattr(self, field.name) != field.default)
        return [name for name in given if name not in {*used, "layout", "unranked"}]


def _text(value: object) -> str | None:
    return None if value is None else str(value)


def _texts(value: object) -> tuple[str, ...]:
    if isinstance(value, Iterable) and not isinstance(value, str):
        return tuple(map(str, value))
    return () if value is None else (str(value),)
