"""Arrays and data frames, in and out. narwhals is imported only when there is a frame."""

import importlib.util
import re
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray

from stagewise._data import column_names
from stagewise._data.judgements import Axis, Best, Values, spread, table_ballots, tie_spans
from stagewise._data.labels import Items, distinct_items, plain, sorted_if_possible
from stagewise._runtime.arguments import check_choice
from stagewise._runtime.errors import InputError, notify
from stagewise._runtime.messages import option
from stagewise._runtime.phrases import listed, quoted

Library = Literal["pandas", "polars"]
Columns = dict[Hashable, NDArray[Any]]
"""Numbers with NaN for missing values, or objects with ``None``."""

_LABELS = column_names.IDENTIFIER | column_names.BALLOT | column_names.BOOKKEEPING
_ORDINAL = re.compile(rf"({column_names.ORDINAL})(?:[ -]{column_names.PLACE_WORD})?")


def is_frame(value: object) -> bool:
    return hasattr(type(value), "columns")


def to_frame(columns: Sequence[tuple[Hashable, Any]], library: Library | None) -> Any:
    import narwhals

    if library is not None:
        check_choice("library", library, get_args(Library))
    wanted = [library] if library else get_args(Library)
    backend = next((name for name in wanted if importlib.util.find_spec(name)), None)
    if backend is None:
        raise ModuleNotFoundError(f"a frame needs {' or '.join(wanted)}: pip install {wanted[0]}")
    named: dict[Any, Any] = {}
    for name, values in columns:
        if backend == "polars":
            # It takes only text for names, and only one type in a column.
            name = str(name)
            if isinstance(values, list) and len(set(map(type, values))) > 1:
                values = list(map(str, values))
        if named.setdefault(name, values) is not values:
            raise InputError(f"the frame would have two columns called {quoted(name)}")
    frame = narwhals.from_dict(named, backend=backend).to_native()
    return frame.fill_nan(None) if backend == "polars" else frame


def orderings(frame: Any, weights: Any) -> tuple[Any, Any]:
    """The rows and weights. Columns named like places are taken in the order of their names."""
    columns, weights = _columns(frame, weights, column_names.WEIGHT)
    names = list(columns)
    if len(lists := [name for name in names if _holds_lists(columns[name])]) == 1 and (
        len(_unsaid(names, _LABELS)) == 1
    ):
        _notice_left_out([name for name in names if name not in lists])
        return [() if ballot is None else ballot for ballot in columns[lists[0]]], weights
    groups = [
        each
        for each in column_names.place_groups(dict(enumerate(map(str, names))))
        if each.is_worded
    ]
    if len(groups) > 1:
        firsts = [names[places.columns[0]] for places in groups]
        raise InputError(
            f"the frame has several ranking questions, at {listed(firsts)}; select one"
        )
    used = [names[column] for column in groups[0].columns] if groups else _unsaid(names, _LABELS)
    if groups and groups[0].numbers[0] > 1:
        raise InputError(f"the frame's places start at {quoted(used[0])}; name the first like it")
    return _without_markers(_rows(columns, used)), weights


def refuse_bare_numbers(frame: Any) -> None:
    """Raises if a frame's numbers could be ranks, scores or items."""
    columns = _columns(frame, None, column_names.WEIGHT)[0]
    used = _unsaid(columns, _LABELS)
    are_places = any(
        places.is_worded for places in column_names.place_groups(dict(enumerate(map(str, used))))
    )
    if not are_places and any(columns[name].dtype != object for name in used):
        raise InputError(
            "a frame's numbers can be ranks, scores or items, and the answers differ; say which, "
            "with Rankings.from_ranks, from_scores or from_orderings"
        )


def _holds_lists(values: NDArray[Any]) -> bool:
    return any(isinstance(value, list | np.ndarray) for value in values[:20])


def _without_markers(rows: NDArray[Any]) -> NDArray[Any]:
    """Blanks each skipped place, and everything from an overvote on."""
    if rows.dtype != object:
        return rows
    texts = {value for value in rows.flat if isinstance(value, str)}
    skips, overvotes = (
        set(filter(marker.fullmatch, texts))
        for marker in (column_names.SKIP, column_names.OVERVOTE)
    )
    if not (skips or overvotes):
        return rows
    if markers := sorted((skips | overvotes) - {""}):
        notify(f"{listed(markers)} are no items: a skip closes up, and an overvote ends its ballot")
    is_among = np.vectorize(lambda value, group: isinstance(value, str) and value in group, [bool])
    is_void = np.logical_or.accumulate(is_among(rows, overvotes), axis=1)
    return _with_none(rows, is_void | is_among(rows, skips))


def pairs(frame: Any, weights: Any) -> tuple[Any, Any]:
    columns, weights = _columns(frame, weights, column_names.WEIGHT)
    sides = [
        [name for name in columns if column_names.says(str(name), words)]
        for words in (column_names.WINNER, column_names.LOSER)
    ]
    if list(map(len, sides)) == [1, 1]:
        return _rows(columns, [sides[0][0], sides[1][0]]), weights
    if len(columns) != 2 or any(sides):
        raise InputError(
            f"a frame of pairs needs the columns 'winner' and 'loser', not {listed(columns, 12)}"
        )
    return _rows(columns, list(columns)), weights


def numbers(
    source: Any,
    weights: Any,
    items: Iterable[Hashable] | None,
    axis: Axis | None,
    best: Best | None,
) -> tuple[Items, Values, Any]:
    """The items, their numbers (a row per ballot) and the weights. Ranks have no ``best``."""
    what = "scores" if best else "ranks"
    declared = None if items is None else distinct_items(items, "items")
    if is_frame(source):
        labels, values, weights = _frame_numbers(source, weights, declared, axis, best)
    else:
        labels, values = _array_numbers(source, declared, axis, what)
    if not values.size:
        raise InputError("there is no ballot that ranks an item")
    return labels, _floats(values, labels), weights


def _array_numbers(
    source: Any, declared: Items | None, axis: Axis | None, what: str
) -> tuple[Items, NDArray[Any]]:
    if isinstance(source, Iterable) and not isinstance(source, np.ndarray | str | Mapping):
        source = list(source)
    if isinstance(source, list) and source and all(isinstance(row, Mapping) for row in source):
        seen = dict.fromkeys(plain(item) for row in source for item in row)
        labels = declared or sorted_if_possible(tuple(seen))
        if unknown := seen.keys() - set(labels):
            raise InputError(f"{quoted(min(unknown, key=repr))} is not among the declared items")
        return labels, np.array([[row.get(item) for item in labels] for row in source], object)
    try:
        values = np.asarray(source)
    except ValueError:
        raise InputError(f"{what} must have rows of one length") from None
    if np.ma.is_masked(source):
        values = _with_none(values, source.mask)
    if values.ndim != 2:
        raise InputError(f"{what} must be a table with one ballot a row, not {quoted(source)}")
    values = values.T if axis == "columns" else values
    if declared is not None and len(declared) != values.shape[1]:
        raise InputError(f"there are {len(declared)} items, but {what} for {values.shape[1]}")
    return declared or tuple(range(values.shape[1])), values


def _frame_numbers(
    frame: Any, weights: Any, declared: Items | None, axis: Axis | None, best: Best | None
) -> tuple[Items, NDArray[Any], Any]:
    import narwhals

    columns, weights = _columns(frame, weights, column_names.COUNT)
    if best is None and (worded := _ordinal_columns(columns)):
        columns |= worded
        if declared is None and not _are_ranks(columns, list(worded)):
            raise InputError(
                f"the places under {listed(worded)} are not one ranking; pick its columns with "
                f"{option('items')}, or give the file to stagewise.read"
            )
        if declared is None:
            declared = tuple(worded)
            _notice_left_out([name for name in columns if name not in worded])
    texts = [name for name, values in columns.items() if _is_text(values)]
    index = narwhals.maybe_get_index(narwhals.from_native(frame))
    if texts:
        title, labels = str(texts[0]), columns[texts[0]]
    else:
        title, labels = str(getattr(index, "name", None) or ""), np.asarray(index, object)
    if axis is None and declared is None:
        axis = _axis(title, bool(texts), labels.ndim == 1 and _is_text(labels))
    if axis == "columns":
        names = [name for name in columns if name not in texts]
        used = _unsaid(names, column_names.SUMMARY | column_names.BOOKKEEPING)
        if flipped := [name for name in used if column_names.runs_against(str(name), best)]:
            notify(f"the scores under {listed(flipped)} are taken to run the other way")
            columns |= {name: -_floats(columns[name][:, None], (name,))[:, 0] for name in flipped}
        _notice_left_out([name for name in columns if name not in used and name not in texts[:1]])
        if declared is None:
            declared = distinct_items(labels if labels.ndim else range(len(frame)), "the frame")
        return *_array_numbers(_stacked(columns, used), declared, axis, "rows"), weights
    if declared is None:
        # A typo turns a column of numbers into text, which must not hide that column.
        names = [name for name in columns if name not in texts]
        names = _unsaid(names, column_names.IDENTIFIER - {""})
        if best or not _are_ranks(columns, names):
            words = _LABELS - {""} | column_names.SUMMARY | (set() if best else column_names.WEIGHT)
            names = _unsaid(names, words) or names
        declared = tuple(names)
        _notice_left_out([name for name in columns if name not in declared])
    elif absent := [name for name in declared if name not in columns]:
        raise InputError(f"the frame has no column {quoted(absent[0])}")
    return declared, _stacked(columns, declared), weights


def _ordinal_columns(columns: Columns) -> Columns:
    """The columns of answers such as ``2nd choice``, with those as numbers."""

    def place(value: Any) -> Any:
        match = isinstance(value, str) and _ORDINAL.fullmatch(value.strip().casefold())
        return column_names.number_in(match[1]) if match else value

    def is_ordinal(values: NDArray[Any]) -> bool:
        texts = [value for value in values[:1000] if isinstance(value, str)]
        return 2 * sum(place(text) is not text for text in texts) > len(texts)

    convert = np.frompyfunc(place, 1, 1)
    return {name: convert(values) for name, values in columns.items() if is_ordinal(values)}


def _are_ranks(columns: Columns, names: list[Hashable]) -> bool:
    """Whether each row is a ranking of just these, whatever their names suggest."""
    ranks = _floats(_stacked(columns, names)[:1000], tuple(names))
    ballots = table_ballots(ranks)
    return np.array_equal(ranks, spread(ballots, tie_spans(ballots)[0]), equal_nan=True)


def _axis(title: str, is_column: bool, is_text: bool) -> Axis:
    if title and column_names.says(title, column_names.ITEM - {"name"}):
        return "columns"
    if not is_text or column_names.says(title, column_names.BALLOT | column_names.BOOKKEEPING):
        return "rows"
    notify(
        f"the frame's rows are taken as {'items' if is_column else 'ballots'}; "
        f"pass {option('ballots_in', 'rows')} or {option('ballots_in', 'columns')} to choose"
    )
    return "columns" if is_column else "rows"


def _columns(frame: Any, weights: Any, words: column_names.Words) -> tuple[Columns, Any]:
    """Splits a frame into its other columns and its weights."""
    import narwhals

    try:
        table = narwhals.from_native(frame)
        table = table.collect() if isinstance(table, narwhals.LazyFrame) else table
    except (TypeError, ValueError) as error:
        # The cause can hold column names unescaped, and NUL marks the options in a message.
        cause = str(error).replace("\0", r"\x00")
        raise InputError(f"this frame cannot be read: {cause}") from None
    columns: Columns = {}
    for name in table.columns:
        series = table.get_column(name)
        values, is_null = series.to_numpy(), series.is_null().to_numpy()
        if values.dtype.kind not in "iuf":
            values = _with_none(values, is_null)
        columns[plain(name)] = values
    if isinstance(weights, str):
        if weights not in columns:
            raise InputError(f"the frame has no column {quoted(weights)}")
        return columns, columns.pop(weights)
    names = list(columns)
    # Counts stand at the edge, or after an identifier. Elsewhere, Frequency is an item.
    edges = [
        name for column, name in enumerate(names) if not _unsaid(names[:column], _LABELS)
    ] + names[-1:]
    counts = [
        name
        for name in names
        if column_names.says(str(name), words) and (name in edges or words is column_names.WEIGHT)
        if column_names.says(str(name), column_names.COUNT) or columns[name].dtype != object
    ]
    found = columns.pop(counts[0]) if counts else None
    return columns, found if weights is None else weights


def _rows(columns: Columns, used: Sequence[Hashable]) -> NDArray[Any]:
    _notice_left_out([name for name in columns if name not in used])
    rows = _stacked(columns, used)
    # A missing value turns a column of integers into floats.
    if (
        rows.dtype.kind == "f"
        and (np.isnan(rows) | ((np.floor(rows) == rows) & (abs(rows) < 2**53))).all()
    ):
        return _with_none(np.nan_to_num(rows).astype(np.int64), np.isnan(rows))
    return rows


def _with_none(values: NDArray[Any], is_missing: NDArray[np.bool_]) -> NDArray[Any]:
    objects = values.astype(object)
    objects[is_missing] = None
    return objects


def _stacked(columns: Columns, names: Sequence[Hashable]) -> NDArray[Any]:
    if not names:
        raise InputError("the frame has no column that holds ballots")
    return np.column_stack([columns[name] for name in names])


def _unsaid(names: Iterable[Hashable], words: column_names.Words) -> list[Hashable]:
    return [name for name in names if not column_names.says(str(name), words)]


def _notice_left_out(names: list[Hashable]) -> None:
    if names:
        notify(f"left out the frame's {listed(names)}")


def _is_text(values: NDArray[Any]) -> bool:
    """Whether nothing in a column reads as a number, though something is there."""
    given = [value for value in values[:1000].tolist() if value is not None]
    return values.dtype == object and bool(given) and all(_number(value) is None for value in given)


def _number(value: Any) -> float | None:
    try:
        return np.nan if value is None else float(value)
    except (TypeError, ValueError, OverflowError):
        return None


def _floats(values: NDArray[Any], labels: Items) -> Values:
    if values.dtype.kind in "biuf":
        return np.ascontiguousarray(values, np.float64)
    floats = list(map(_number, values.ravel().tolist()))
    if None in floats:
        row, column = divmod(floats.index(None), values.shape[1])
        raise InputError(
            f"ballot {row + 1}, item {quoted(labels[column])}: "
            f"{quoted(plain(values[row, column]))} is not a number"
        )
    return np.reshape(np.array(floats, np.float64), values.shape)
