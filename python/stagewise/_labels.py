"""From the user's labelled orderings to item indices."""

import contextlib
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping, Set
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stagewise._ballots import BallotBuilder, Ballots
from stagewise._errors import InputError, quoted

Items = tuple[Hashable, ...]

_TIE_GROUPS = (set, frozenset, list)


def plain(label: Any) -> Any:
    """A numpy number or string as its Python equal."""
    return label.item() if isinstance(label, np.number | np.str_ | np.bool_) else label


def check_ordered(values: object, what: str) -> None:
    """Refuse what is not a list, or would be misread as one: text, a set or a mapping."""
    is_frame = hasattr(values, "columns")
    if (
        is_frame
        or isinstance(values, str | bytes | Set | Mapping)
        or not isinstance(values, Iterable)
    ):
        shown = "a data frame" if is_frame else quoted(values)
        raise InputError(f"{what} must be a list, not {shown}")


def distinct_items(labels: Iterable[Hashable], what: str) -> Items:
    """A list of labels as a tuple, if none repeats."""
    check_ordered(labels, what)
    items = tuple(labels.tolist() if isinstance(labels, np.ndarray) else map(plain, labels))
    try:
        repeats = len(set(items)) < len(items)
    except TypeError:
        raise InputError(f"{what} must list hashable items, such as strings or numbers") from None
    if repeats:
        raise InputError(f"{what} lists {quoted(Counter(items).most_common(1)[0][0])} twice")
    return items


def index_orderings(orderings: Any, declared: Iterable[Hashable] | None) -> tuple[Items, Ballots]:
    """The items, and the orderings as indices into them.

    Undeclared items are sorted where they can be, so that the order of ballots decides nothing.
    """
    check_ordered(orderings, "orderings")
    if isinstance(orderings, np.ndarray) and orderings.dtype != object and orderings.ndim != 2:
        raise InputError(
            f"an array of orderings needs one ballot a row, not shape {orderings.shape}"
        )
    if isinstance(orderings, np.ndarray) and _has_dense_integers(orderings):
        seen, ballots = _index_integers(orderings)
    else:
        seen, ballots = _index_objects(orderings)

    if declared is None:
        items = seen
        with contextlib.suppress(TypeError):
            items = tuple(sorted(seen))  # type: ignore[type-var]
    else:
        items = distinct_items(declared, "items")
    if items == seen:
        return items, ballots
    index = {label: at for at, label in enumerate(items)}
    new_index = np.array([index.get(label, -1) for label in seen], np.int64)
    if (new_index < 0).any():
        entry = int(np.argmax(new_index[ballots.entries] < 0))
        ballot = np.searchsorted(ballots.offsets, entry, side="right")
        label = quoted(seen[ballots.entries[entry]])
        raise InputError(f"ballot {ballot}: {label} is not among the declared items")
    return items, ballots.renumbered(len(items), new_index)


def _has_dense_integers(rows: NDArray[Any]) -> bool:
    """Whether a table over the labels' range is no larger than the array itself."""
    is_plain = type(rows) is np.ndarray and rows.dtype.kind in "iu" and rows.size > 0
    return is_plain and int(rows.min()) >= 0 and int(rows.max()) <= rows.size


def _index_integers(rows: NDArray[np.integer]) -> tuple[Items, Ballots]:
    is_used = np.zeros(int(rows.max()) + 1, bool)
    is_used[rows] = True
    labels = np.flatnonzero(is_used)
    index = np.cumsum(is_used, dtype=np.uint32) - np.uint32(1)
    return tuple(labels.tolist()), Ballots.from_rows(len(labels), index[rows])


def _index_objects(orderings: Iterable[Any]) -> tuple[Items, Ballots]:
    index: defaultdict[Hashable, int] = defaultdict(lambda: len(index))
    builder = BallotBuilder()
    for number, ordering in enumerate(orderings, 1):
        if isinstance(ordering, np.ndarray):
            ordering = ordering.tolist()
        if not isinstance(ordering, list | tuple):
            check_ordered(ordering, f"ballot {number}")
        try:
            for entry in ordering:
                if isinstance(entry, _TIE_GROUPS):
                    # A set's own order changes from run to run.
                    group = entry if isinstance(entry, list) else sorted(entry, key=repr)
                    builder.add_tied(index[label] for label in group if not _is_blank(label))
                elif not _is_blank(entry):
                    builder.add_in_order((index[entry],))
        except TypeError:
            raise InputError(
                f"ballot {number}: {quoted(entry)} is neither an item nor a group of tied items"
            ) from None
        builder.end_ballot()
    return tuple(map(plain, index)), builder.build(len(index))


def _is_blank(label: object) -> bool:
    """``None`` and NaN pad the short rows of a table."""
    return label is None or (isinstance(label, float | np.floating) and label != label)
