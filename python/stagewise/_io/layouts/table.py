"""A table's body under its header, and the columns that the user means."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stagewise._data import column_names
from stagewise._io.layouts import numbers
from stagewise._io.read_options import ReadOptions
from stagewise._io.sources.cells import Cells, Ids
from stagewise._runtime.errors import InputError
from stagewise._runtime.messages import option
from stagewise._runtime.phrases import listed, quoted

_SAMPLE_CELLS = 50_000


@dataclass
class Table:
    cells: Cells
    """The rows below the header."""
    names: list[str]
    """Empty where a column has no header."""
    options: ReadOptions
    questions: dict[int, tuple[str, str]] = field(default_factory=dict)
    """The question and the item, of a column whose header has both."""
    codes: list[str] = field(default_factory=list)
    """A second name for each column, as Qualtrics's ``Q3_1``."""
    left_out: list[str] = field(default_factory=list)
    is_typed: bool = False

    def __len__(self) -> int:
        return len(self.cells.ids)

    @property
    def has_header(self) -> bool:
        return any(self.names)

    @cached_property
    def kept(self) -> list[int]:
        """The columns that hold anything and are not excluded."""
        excluded = {column for name in self.options.exclude for column in self._called(name)}
        is_used = self.cells.ids.max(axis=0, initial=0) > 0
        return [
            column
            for column, name in enumerate(self.names)
            if (name or is_used[column]) and column not in excluded
        ]

    @cached_property
    def picked(self) -> list[int]:
        """The kept columns that the options select, without the count and item columns."""
        named = [self.options.count_column, self.options.item_column]
        taken = {self.column(name) for name in named if name is not None}
        wanted = self.containing(self.options.columns) if self.options.columns else self.kept
        return [column for column in wanted if column not in taken]

    def containing(self, texts: Iterable[str]) -> list[int]:
        found = set()
        for text in texts:
            part = text.strip().casefold()
            # One question's text can be part of another's.
            exact = [
                column for column, pair in self.questions.items() if pair[0].casefold() == part
            ]
            exact += [
                column
                for column, code in enumerate(self.codes)
                if code.casefold().startswith(f"{part}_")
            ]
            matches = exact or [
                column
                for column in self.kept
                if any(
                    part in name.casefold()
                    for name in [self.names[column], *self.codes[column : column + 1]]
                )
            ]
            if not matches:
                raise InputError(f"no header contains {quoted(text)}; {self._known()}")
            found.update(matches)
        return [column for column in self.kept if column in found]

    def column(self, name: str) -> int:
        if len(found := self._called(name)) > 1:
            raise InputError(f"several columns are called {quoted(name)}; give one's number")
        return found[0]

    def role(self, keyword: str, given: str | None, words: column_names.Words) -> int | None:
        """The column that the user gave for a role, or else the one named in ``words``."""
        if given is not None:
            return self.column(given)
        if len(found := self.saying(words, self.kept)) > 1:
            raise InputError(f"choose with {option(keyword)} among {self.titles(found)}")
        return found[0] if found else None

    def saying(self, words: column_names.Words, columns: Iterable[int]) -> list[int]:
        """The columns whose header is one of the words. An empty header never matches."""
        return [
            column
            for column in columns
            if self.names[column] and column_names.says(self.names[column], words)
        ]

    def title(self, column: int) -> str:
        return quoted(self.names[column]) if self.names[column] else f"column {column + 1}"

    def titles(self, columns: Sequence[int], most: int = 4) -> str:
        return listed(columns, most, self.title)

    def where(self, row: int, column: int) -> str:
        name = f" ({quoted(self.names[column])})" if self.names[column] else ""
        return f"{self.line(row)}, column {column + 1}{name}"

    def line(self, row: int) -> str:
        return f"line {self.cells.lines[row]}"

    def locator(self, columns: Sequence[int]) -> Callable[[int], str]:
        """Describes a position in the flattened cells of these columns."""
        return lambda cell: self.where(cell // len(columns), columns[cell % len(columns)])

    def ids(self, columns: Sequence[int]) -> Ids:
        return self.cells.ids.take(columns, axis=1)

    def sample(self, columns: Sequence[int]) -> Ids:
        """An evenly spaced sample of the rows that hold anything in these columns."""
        rows = np.flatnonzero(self.ids(columns).any(axis=1))
        most = min(max(_SAMPLE_CELLS // len(columns), 5), 300)
        return self.cells.ids[rows[:: len(rows) // most + 1]].take(columns, axis=1)

    @cached_property
    def answers(self) -> list[list[str]]:
        """An evenly spaced sample of each column's non-empty texts."""
        most = min(max(_SAMPLE_CELLS // len(self.names), 5), 200)
        filled = (column[column != 0] for column in self.cells.ids.T)
        return [self.cells.texts(ids[:: len(ids) // most + 1]) for ids in filled]

    @cached_property
    def numeric_shares(self) -> list[float]:
        """The share of each column's answers that are numbers; NaN if it has none."""
        shares = []
        for texts in self.answers:
            marks = [numbers.is_numeric(text) for text in texts if not numbers.is_missing(text)]
            shares.append(sum(marks) / len(marks) if marks else np.nan)
        return shares

    def is_numeric(self, column: int) -> bool:
        return self.numeric_shares[column] >= 0.5

    def is_text(self, column: int) -> bool:
        return bool(self.answers[column]) and not self.is_numeric(column)

    def is_among_items(self, column: int) -> bool:
        """Whether both neighbours are items, so that ``Weight`` here is an item, not a count."""
        return 0 < column < len(self.names) - 1 and all(
            self.names[neighbour]
            and self.is_numeric(neighbour)
            and not column_names.is_known(self.names[neighbour])
            for neighbour in (column - 1, column + 1)
        )

    def has_repeats(self, column: int) -> bool:
        ids = self.cells.ids[:, column]
        return len(self.cells.distinct(ids[ids != 0])) < int(np.count_nonzero(ids))

    def is_index(self, column: int) -> bool:
        values = self.cells.numbers[self.cells.ids[:, column]]
        return len(values) > 1 and bool((np.diff(values) == 1).all())

    def scores(self, columns: Sequence[int], can_be_blank: bool = True) -> NDArray[np.float64]:
        ids, where = self.ids(columns), self.locator(columns)
        values, kind = numbers.scores(self.cells, ids, self.options.decimal, where)
        if not can_be_blank and (is_wrong := ~np.isfinite(values)).any():
            cell = int(is_wrong.argmax())
            raise InputError(
                f"{where(cell)}: {quoted(self.cells.text(ids.flat[cell]))} is not {kind}"
            )
        return numbers.readable(self.cells, ids, values, where, kind)

    def ranks(self, columns: Sequence[int]) -> NDArray[np.float64]:
        ids, where = self.ids(columns), self.locator(columns)
        return numbers.readable(self.cells, ids, numbers.ranks(self.cells, ids), where, "a rank")

    def filled(self, column: int, what: str) -> Ids:
        ids = self.cells.ids[:, column]
        if not ids.all():
            raise InputError(f"{self.where(int(ids.argmin()), column)}: the {what} is empty")
        return ids

    def refuse_count_column(self) -> None:
        if self.options.count_column is not None:
            flag = option("count_column")
            raise InputError(f"{flag} does not apply where the ballots are columns")

    def count_column(self, others: Sequence[int], words: column_names.Words) -> int | None:
        """The column of weights, which is not among ``others``."""
        if self.options.count_column is not None:
            return self.column(self.options.count_column)
        found = [column for column in self.saying(words, self.kept) if column not in others]
        if len(found := [column for column in found if self.is_numeric(column)]) > 1:
            raise InputError(f"choose with {option('count_column')} among {self.titles(found)}")
        return found[0] if found else None

    def counts(self, column: int | None) -> NDArray[Any]:
        if column is None:
            return np.ones(len(self), np.int64)
        counts = self.scores([column], can_be_blank=False)[:, 0]
        if counts.max() < 2**53:
            return counts
        # A float would round these.
        texts = self.cells.texts(self.cells.ids[:, column])
        pairs = zip(texts, counts.tolist(), strict=True)
        return np.array([int(text) if text.isdecimal() else count for text, count in pairs], object)

    def _called(self, name: str) -> list[int]:
        """The columns with this header or code, or else with this number."""
        wanted = name.strip().casefold()
        for names in (self.names, self.codes, map(str, range(1, len(self.names) + 1))):
            if found := [column for column, each in enumerate(names) if each.casefold() == wanted]:
                return found
        raise InputError(f"there is no column {quoted(name)}; {self._known()}")

    def _known(self) -> str:
        if not self.has_header:
            return f"the table has no header, and its columns are 1 to {len(self.names)}"
        return f"the columns are {self.titles(range(len(self.names)), 12)}"
