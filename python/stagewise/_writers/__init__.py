"""Writing rankings to files."""

import os
import warnings
from pathlib import Path
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from stagewise._data.judgements import sorted_ties
from stagewise._data.rankings import Rankings, as_rankings
from stagewise._errors import InputError, Notice, notify
from stagewise._files import drafted, write_text, write_whole
from stagewise._options import check_choice
from stagewise._phrases import listed
from stagewise._readers import read
from stagewise._readers.choices import Layout
from stagewise._text import naming
from stagewise._writers import layouts, preflib, tables
from stagewise._writers.names import item_names, refuse_signs

_HOLDS = {"soc": ["soc"], "soi": ["soc", "soi"], "toc": ["soc", "toc"]}
_HOLDS["toi"] = ["soc", "soi", "toc", "toi"]
TABLES = ("csv", "tsv", "xlsx", "txt")
_FORMATS = [*_HOLDS, *TABLES]


def write(data: Rankings, path: str | os.PathLike[str], *, layout: Layout | None = None) -> None:
    """Write ballots so that :func:`stagewise.read` gives them back, with their names as text.

    Args:
        data: The ballots.
        path: Its extension chooses the format: PrefLib's ``soc``, ``soi``, ``toc`` or ``toi``;
            ``csv``, ``tsv`` or ``xlsx``; or ``txt``, for typed ballots or a TREC run.
        layout: A table's: orderings by default, or ranks if those cannot hold the data.

    Raises:
        InputError: If the file would lose anything. An earlier file then stays as it was.
    """
    data, file = as_rankings(data), Path(path)
    with naming(file):
        kind = format_of(file, layout)
        if kind in _HOLDS:
            if (needed := preflib.data_type(data)) not in _HOLDS[kind]:
                lost = "ties" if kind[0] < needed[0] else "ballots that omit items"
                raise InputError(f"a {kind} file cannot hold {lost}; name it .{needed}")
            write_whole(file, preflib.lines(data, {"DATA TYPE": kind}))
        else:
            _write_table(data, file, kind, layout)


def format_of(file: Path, layout: Layout | None) -> str:
    if layout is not None:
        check_choice("layout", layout, get_args(Layout))
    if (kind := file.suffix[1:].lower()) not in _FORMATS:
        raise InputError(f"the extension chooses the format, among {listed(_FORMATS, 8, str)}")
    if kind in _HOLDS and layout not in (None, "orderings"):
        raise InputError(f"a PrefLib file holds orderings; for {layout}, write csv, tsv or xlsx")
    return kind


def _write_table(data: Rankings, file: Path, kind: str, layout: Layout | None) -> None:
    is_typed = kind == "txt" and layout in (None, "orderings")
    if layout is None:
        layout = "ranks" if not is_typed and layouts.loss(data, "orderings") else "orderings"
    if lost := layouts.loss(data, layout, is_typed):
        others = [each for each in get_args(Layout) if not layouts.loss(data, each)]
        raise InputError(
            f"the {layout} layout would lose {lost}; PrefLib, {listed(others, 7, str)} would not"
        )
    names = item_names(data.items)
    with drafted(file) as draft:
        if is_typed:
            refuse_signs(names, ">=\r\n", "typed ballots")
            write_text(draft, layouts.typed_lines(data, names))
        elif kind == "txt" and layout == "trec":
            refuse_signs(names, " \t\r\n", "a TREC run")
            rows = layouts.rows(data, names, layout)
            write_text(draft, (" ".join(map(str, row)) + "\n" for row in rows))
        elif kind == "xlsx":
            tables.write_workbook(draft, layouts.rows(data, names, layout))
        else:
            rows = layouts.rows(data, list(map(tables.escaped, names)), layout)
            is_ascii = all(map(str.isascii, names))
            tables.write_delimited(draft, rows, "," if kind == "csv" else "\t", is_ascii)
        _check_read_back(draft, data, names, layout)


def _check_read_back(draft: Path, data: Rankings, names: list[str], layout: Layout) -> None:
    """An item can be called ``count`` or ``overvote``, which a table gives another meaning."""
    for stated in (None, layout):
        try:
            with warnings.catch_warnings(action="ignore", category=Notice):
                copy = read(draft, layout=stated, unranked=data.unranked)
        except InputError:
            continue
        if not _is_same(copy, data, names, layout):
            break
        if stated:
            notify(f"to read this file back, pass --layout {layout}")
        return
    raise InputError(
        f"in the {layout} layout these ballots would not read back as they are, as a name or "
        "a ballot could be taken for something else; write PrefLib, or choose another layout"
    )


def _is_same(copy: Rankings, data: Rankings, names: list[str], layout: Layout) -> bool:
    if set(copy.items) != set(names):
        return False
    index = {item: at for at, item in enumerate(copy.items)}
    places = np.array([index[name] for name in names])
    if layout == "matrix":
        return _are_equal(copy.pairwise()[np.ix_(places, places)], data.pairwise())
    ours, theirs = (
        sorted_ties(data._ballots.renumbered(len(names), places)),
        sorted_ties(copy._ballots),
    )
    return _are_equal(copy.weights, data.weights) and all(
        np.array_equal(getattr(ours, part), getattr(theirs, part))
        for part in ("entries", "offsets", "tied")
    )


def _are_equal(copy: NDArray[Any], weights: NDArray[Any]) -> bool:
    if weights.dtype.kind != "f" or copy.shape != weights.shape:
        return np.array_equal(copy, weights)
    # A workbook keeps 16 digits.
    return np.allclose(copy, weights, rtol=1e-15, atol=0)
