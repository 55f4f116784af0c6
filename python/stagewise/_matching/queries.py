"""Documents grouped by query, with their grades."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from stagewise._matching.arrays import as_floats, as_regular
from stagewise._runtime.errors import InputError
from stagewise._runtime.typing import Floats

_BLANKS = ("nan", "None", "<NA>")
"""What missing values become among text."""


def checked_grades(y: Any, count: int | None = None) -> Floats:
    grades = as_floats(y, "the grades", 1, "(documents,)", may_forbid=False)
    if count is not None and len(grades) != count:
        raise InputError(f"there are {count} documents, but {len(grades)} grades")
    if not len(grades):
        raise InputError("there are no documents")
    if grades.min() < 0:
        raise InputError(
            f"row {grades.argmin()} has grade {grades.min():g}, but grades start at 0, for not "
            "relevant"
        )
    return grades


def rows_by_query(qid: Any, count: int) -> list[NDArray[np.intp]]:
    """Each query's rows, which need not be adjacent."""
    if qid is None:
        raise InputError(
            "qid is needed: the query of each row; scikit-learn's searches pass it on only after "
            "sklearn.set_config(enable_metadata_routing=True)"
        )
    ids = as_regular(qid, "qid")
    if ids.shape != (count,):
        are_sizes = ids.ndim == 1 and ids.dtype.kind in "iuf" and ids.sum() == count
        hint = (
            "; these look like group sizes, so pass np.repeat(np.arange(len(sizes)), sizes)"
            * bool(are_sizes)
        )
        raise InputError(
            f"qid must name the query of each of the {count} rows, but has shape {ids.shape}{hint}"
        )
    ids = ids.astype(str) if ids.dtype == object else ids
    if ids.dtype.kind in "fU":
        is_blank = np.isnan(ids) if ids.dtype.kind == "f" else np.isin(ids, _BLANKS)
        if is_blank.any():
            raise InputError(f"the qid of row {is_blank.argmax()} is NaN or missing")
    _, query, sizes = np.unique(ids, return_inverse=True, return_counts=True)
    return np.split(np.argsort(query, kind="stable"), np.cumsum(sizes)[:-1])
