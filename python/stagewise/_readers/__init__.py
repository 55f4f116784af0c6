"""Reading rankings from files."""

import os
from pathlib import Path
from typing import Literal, get_args

from stagewise._errors import InputError
from stagewise._options import check_choice
from stagewise._rankings import Rankings, Unranked
from stagewise._readers import matrix, preflib
from stagewise._readers.text import naming, read_lines

Layout = Literal["orderings", "matrix"]


def read(
    path: str | os.PathLike[str], *, layout: Layout | None = None, unranked: Unranked | None = None
) -> Rankings:
    """Read a PrefLib file (soc, soi, toc or toi; current or legacy) or a LOLIB matrix.

    Args:
        path: The file.
        layout: ``"orderings"`` for PrefLib or ``"matrix"``, where the file does not make it plain.
        unranked: As in :meth:`Rankings.from_orderings`.

    Raises:
        InputError: If the file cannot be read. The message names the file, the line and the cause.
    """
    if layout is not None:
        check_choice("layout", layout, get_args(Layout))
    if unranked is not None:
        check_choice("unranked", unranked, get_args(Unranked))
    file = Path(path)
    with naming(file):
        lines = read_lines(file)
        if layout == "orderings" or (layout is None and preflib.is_preflib(file, lines)):
            return preflib.parse(file, lines, unranked)
        if layout == "matrix" or matrix.is_matrix(lines):
            return matrix.parse(lines, unranked)
        raise InputError("this is neither a PrefLib file nor a matrix that starts with its size")
