"""Each pair's probability as a table."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from stagewise._io.files import drafted
from stagewise._io.formats.spreadsheet_writer import escaped, write_delimited
from stagewise._matching.batch import Integers
from stagewise._matching.pairs import Flags, Pairs
from stagewise._runtime.errors import InputError
from stagewise._runtime.typing import Floats

_LINES_PER_BLOCK = 100_000


def check_name(path: Path | None) -> None:
    if path and path.suffix.lower() not in (".csv", ".tsv", ".txt", ""):
        raise InputError(f"{path}: the table's name must end in .csv, .tsv or .txt")


def write_pairs(path: Path, pairs: Pairs, probabilities: Floats, is_chosen: Flags) -> None:
    """In the order of the table that they were read from."""
    named = [pairs.names(example) for example in range(len(pairs.shapes))]
    keys: list[tuple[list[Any], Any]] = [
        (pairs.examples or [], pairs.by_pair(np.arange(len(named)))),
        ([name for names in named for name in names.rows or ()], pairs.nodes[0]),
        ([name for names in named for name in names.columns or ()], pairs.nodes[1]),
    ]
    texts = [(_escaped(names), codes) for names, codes in keys if names]
    header = _escaped(pairs.key_names or []).tolist()
    order = np.arange(len(probabilities))[pairs.places]

    def lines(block: Integers) -> Iterator[Any]:
        cells = [names[codes[block]].tolist() for names, codes in texts]
        numbers = probabilities[block].tolist(), is_chosen[block].astype(int).tolist()
        return zip(*cells, *numbers, strict=True)

    blocks = map(lines, np.array_split(order, len(order) // _LINES_PER_BLOCK + 1))
    rows = chain([[*header, "probability", "predicted"]], chain.from_iterable(blocks))
    separator = "\t" if path.suffix.lower() == ".tsv" else ","
    with drafted(path) as draft:
        write_delimited(draft, rows, separator, [*header, *("".join(names) for names, _ in texts)])


def _escaped(names: list[Any]) -> Any:
    return np.array([name if name.isalnum() else escaped(name) for name in names], object)
