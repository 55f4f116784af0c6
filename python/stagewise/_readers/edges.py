"""Matching examples as a table with one allowed edge a line."""

import csv
import itertools
import math
from array import array
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from stagewise._errors import InputError, quoted
from stagewise._matching.batch import Integers, Names
from stagewise._matching.examples import Named
from stagewise._readers.text import Line, naming, read_lines

MAX_VALUES = 10**9

_KEYS = ("example", "row", "column")
_IS_MATCH = {
    "1": True,
    "1.0": True,
    "true": True,
    "yes": True,
    "0": False,
    "0.0": False,
    "false": False,
    "no": False,
    "": False,
}


@dataclass
class Edges:
    feature_names: list[str]
    features: Named
    """An edge that the file does not list is forbidden."""
    matches: list[Integers]


@dataclass
class _Example:
    rows: dict[str, int] = field(default_factory=dict)
    columns: dict[str, int] = field(default_factory=dict)
    lines: dict[tuple[int, int], int] = field(default_factory=dict)
    values: "array[float]" = field(default_factory=lambda: array("d"))
    matched: dict[tuple[str, str], int] = field(default_factory=dict)
    """The line that matches each node."""
    match: dict[int, int] = field(default_factory=dict)

    def add(self, line: int, row: str, column: str, is_match: bool, values: list[float]) -> None:
        edge = (
            self.rows.setdefault(row, len(self.rows)),
            self.columns.setdefault(column, len(self.columns)),
        )
        if (earlier := self.lines.setdefault(edge, line)) != line:
            raise InputError(f"line {line}: this edge is on line {earlier} too")
        self.values.extend(values)
        for node in [("row", row), ("column", column)] if is_match else []:
            if (earlier := self.matched.setdefault(node, line)) != line:
                raise InputError(
                    f"line {line}: {node[0]} {quoted(node[1])} is matched on line {earlier} too"
                )
            self.match[edge[0]] = edge[1]


def read_edges(
    file: Path, needs_matches: bool, feature_names: Sequence[str] | None = None
) -> Edges:
    """The columns are ``example``, ``row``, ``column``, ``match``, and a number for each feature.

    ``feature_names`` picks the features by name, as a model was trained on them.
    """
    with naming(file):
        try:
            return _parse(read_lines(file), needs_matches, feature_names)
        except csv.Error as error:
            raise InputError(f"this is not a table: {error}") from None


def _parse(lines: list[Line], needs_matches: bool, wanted: Sequence[str] | None) -> Edges:
    titles = itertools.takewhile(
        lambda line: not all(key in line[1].lower() for key in _KEYS), lines
    )
    lines = lines[len(list(titles)) :] or lines
    delimiter = csv.Sniffer().sniff(lines[0][1], ",;\t").delimiter
    table = csv.reader((text for _, text in lines), delimiter=delimiter, skipinitialspace=True)
    header = [name.strip() for name in next(table)]
    place = {name.lower(): at for at, name in enumerate(header) if name}
    if len(place) < sum(map(bool, header)):
        raise InputError(f"line {lines[0][0]}: two columns have the same name")
    # A column without a name is a frame's index.
    names = list(
        wanted or (name for name in header if name and name.lower() not in (*_KEYS, "match"))
    )
    for name in [*_KEYS, *["match"] * needs_matches, *(names or ["a feature"])]:
        if name.lower() not in place:
            raise InputError(f"line {lines[0][0]}: the header has no column for {quoted(name)}")

    examples: dict[str, _Example] = {}
    for cells in table:
        line, cells = lines[table.line_num - 1][0], [cell.strip() for cell in cells]
        if not any(cells):
            continue
        if any(cells[len(header) :]):
            raise InputError(
                f"line {line}: there are {len(cells)} cells, but {len(header)} columns"
            )
        cells += [""] * (len(header) - len(cells))
        example, row, column = (cells[place[key]] for key in _KEYS)
        if not (example and row and column):
            raise InputError(f"line {line}: the example, row or column is empty")
        mark = cells[place["match"]] if needs_matches else ""
        if mark.lower() not in _IS_MATCH:
            raise InputError(f"line {line}: match must be 1 or 0, not {quoted(mark)}")
        values = [_number(cells[place[name.lower()]], name, line, delimiter) for name in names]
        if example not in examples:
            examples[example] = _Example()
        examples[example].add(line, row, column, _IS_MATCH[mark.lower()], values)
    return _as_arrays(examples, names)


def _number(cell: str, name: str, line: int, delimiter: str) -> float:
    try:
        # Spreadsheets separate cells by semicolons exactly where they write decimal commas.
        value = float(cell.replace(",", ".") if delimiter == ";" else cell)
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise InputError(f"line {line}: {quoted(name)} must be a finite number, not {quoted(cell)}")
    return value


def _as_arrays(examples: dict[str, _Example], names: list[str]) -> Edges:
    if not examples:
        raise InputError("the file has no edges")
    if (
        sum(len(each.rows) * len(each.columns) for each in examples.values()) * len(names)
        > MAX_VALUES
    ):
        raise InputError(f"rows times columns times features are past the limit of {MAX_VALUES:,}")
    edges = Edges(names, Named(), [])
    edges.features.names, edges.features.labels = [], list(examples)
    for label, each in examples.items():
        features = np.full((len(each.rows), len(each.columns), len(names)), -np.inf)
        features[tuple(zip(*each.lines, strict=True))] = np.reshape(each.values, (-1, len(names)))
        edges.features.append(features)
        edges.features.names.append(
            Names(f"example {quoted(label)}", list(each.rows), list(each.columns))
        )
        edges.matches.append(np.array([each.match.get(row, -1) for row in range(len(each.rows))]))
    return edges
