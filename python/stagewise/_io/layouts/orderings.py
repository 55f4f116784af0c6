"""Finding the orderings in a table: one ballot per row, column or cell."""

import re
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from stagewise._data import column_names
from stagewise._io.layouts import numbers
from stagewise._io.layouts.common import Candidate, counts_from, finish
from stagewise._io.layouts.places import place_ballots
from stagewise._io.layouts.table import Table
from stagewise._io.reading import Reading
from stagewise._io.sources.cells import Ids, split
from stagewise._runtime.errors import InputError
from stagewise._runtime.messages import option
from stagewise._runtime.phrases import quoted

AMBIGUOUS_NUMBERS = (
    f"rows of bare numbers can list items best first ({option('layout', 'orderings')}), "
    f"give each item's place ({option('layout', 'ranks')}) "
    f"or give its score ({option('layout', 'scores')}), and the answers differ; choose one"
)


def find(table: Table, is_sure: bool) -> list[Candidate]:
    """The table's readings in this layout. ``is_sure`` means that the user named it."""
    if table.options.ballots_in == "columns" or _is_schedule(table):
        return [Candidate("", partial(_read_columns, table))]
    if table.is_typed:
        return [Candidate("", partial(_read_rows, table, _without_labels(table), False))]
    groups = column_names.place_groups({column: table.names[column] for column in table.picked})
    questions = [
        Candidate(_title(table, places), partial(_read_places, table, places))
        for places in groups
        if _holds_items(table, places, is_sure)
    ]
    if not (is_sure or table.options.ballots_in) and len(groups) == 1 and not groups[0].is_worded:
        _refuse_contests(table, groups[0].columns)
    for column in table.picked[:1000]:
        if mark := _list_mark(table, column, is_sure and not questions):
            questions.append(
                Candidate(table.title(column), partial(_read_lists, table, column, mark))
            )
    return questions


def find_unheaded(table: Table, is_sure: bool) -> list[Candidate]:
    """Finds orderings in a table whose header does not name the places."""
    columns = [column for column in table.picked if not _is_label(table, column)]
    texts = [column for column in columns if table.is_text(column)]
    if not columns or not (is_sure or (len(texts) > 1 and 2 * len(texts) > len(columns))):
        return []
    if table.options.ballots_in is None and _lists_down(table, texts):
        has_places = table.saying(column_names.RANK, table.kept)
        if has_places or _repeats_across(table.sample(texts)):
            return [Candidate("", partial(_read_columns, table))]
        if table.has_header:
            raise InputError(
                "the ballots could be the rows "
                f"({option('layout', 'orderings')} with {option('ballots_in', 'rows')}) "
                f"or the columns ({option('ballots_in', 'columns')}); choose one"
            )
    if table.has_header and not (is_sure or table.options.ballots_in):
        return []
    return [Candidate("", partial(_read_rows, table, _without_labels(table), False))]


def _title(table: Table, places: column_names.Places) -> str:
    first = places.columns[0]
    return quoted(table.questions[first][0]) if first in table.questions else table.title(first)


def _is_schedule(table: Table) -> bool:
    """Whether the first column names the places, as in a textbook's preference schedule."""
    if table.is_typed or len(table) < 2 or len(table.kept) < 3 or table.options.ballots_in:
        return False
    first, *rest = table.kept
    places = table.cells.texts(table.cells.ids[:50, first])
    is_counted = [numbers.rank(text) for text in places] == list(range(1, len(places) + 1))
    return is_counted and all(map(numbers.is_ordinal, places)) and all(map(table.is_text, rest))


def _refuse_contests(table: Table, columns: list[int]) -> None:
    """Raises if ``player1, player2`` could list what was compared, and not its order."""
    if not all(map(table.is_text, columns[:50])) or _repeats_across(table.sample(columns)):
        return
    taken = {*columns, *table.saying(column_names.RANK, table.picked)}
    others = [
        column for column in table.picked if column not in taken and not _is_label(table, column)
    ]
    if len(columns) > 2:
        others = [column for column in others if _names_items(table, column, columns)]
    if others:
        raise InputError(
            f"{table.titles(columns)} could be what was compared, and {table.titles(others)} the "
            f"result; pass {option('layout', 'orderings')} if they are in order, "
            f"or for match results name the result with {option('winner_column')}"
        )


def _names_items(table: Table, column: int, columns: list[int]) -> bool:
    names = {text for other in columns[:50] for text in table.answers[other]}
    return table.is_text(column) and not names.isdisjoint(table.answers[column])


def _refuse_stray_places(table: Table, places: column_names.Places) -> None:
    """Raises if a neighbouring column could be a place with a differently worded header."""
    columns, groups = places.columns, column_names.place_groups(dict(enumerate(table.names)))
    free = set(table.picked).difference(*(each.columns for each in groups))
    is_gapped = not column_names.is_counting(places.numbers)
    for column in sorted(free.intersection(range(min(columns) - 1, max(columns) + 2))):
        if _is_label(table, column) or not table.is_text(column):
            continue
        if column < min(columns):
            is_place = places.numbers[0] > 1
        elif column < max(columns):
            is_place = is_gapped
        else:
            ids = table.sample([column, *columns])
            is_again = ((ids[:, :1] == ids[:, 1:]) & (ids[:, :1] != 0)).any()
            is_last = re.search(r"\b(last|least|worst|bottom)\b", table.names[column], re.I)
            is_place = not is_again and bool(is_last or _names_items(table, column, columns))
        if is_place:
            raise InputError(
                f"{table.title(column)} could be a place on the ballot; head it with its number, "
                f"like {table.title(columns[0])}, "
                f"or leave it out with {option('exclude', column + 1)}"
            )


def _holds_items(table: Table, places: column_names.Places, is_sure: bool) -> bool:
    columns = places.columns
    answers = [text for column in columns[:50] for text in table.answers[column]]
    if not answers or all(map(numbers.is_ordinal, answers)):
        return False
    if len(columns) == 1 and not is_sure and table.is_numeric(columns[0]):
        return False
    if not any(map(table.is_text, columns)) and not (places.is_plain or is_sure):
        ranks = numbers.ranks(table.cells, table.sample(columns))
        is_unnamed = places.question in ("", "v", "x", "c", "col", "column", "var")
        if (places.is_worded or is_unnamed) and not (ranks > len(columns)).any():
            raise InputError(f"under {table.titles(columns, 2)}, {AMBIGUOUS_NUMBERS}")
        return places.is_worded and not (ranks % 1 > 0).any()
    if places.is_worded:
        return True
    is_down = table.options.ballots_in is None and _lists_down(table, columns)
    return not is_down and not _repeats_across(table.sample(columns))


def _repeats_across(ids: Ids) -> bool:
    ordered = np.sort(ids, axis=1)
    return bool(((ordered[:, 1:] == ordered[:, :-1]) & (ordered[:, 1:] != 0)).any())


def _lists_down(table: Table, columns: list[int]) -> bool:
    return len(columns) > 1 and len(table) > 1 and not any(map(table.has_repeats, columns))


def _is_label(table: Table, column: int) -> bool:
    words = (
        column_names.IDENTIFIER
        | column_names.BALLOT
        | column_names.BOOKKEEPING
        | column_names.WEIGHT
    )
    if table.is_typed or not table.has_header:
        return bool(table.names[column])
    is_corner = not table.names[column] and column == 0
    return is_corner or bool(table.saying(words | {"name"}, [column]))


def _without_labels(table: Table) -> list[int]:
    """The columns of places, without a first one that names or counts the ballots."""
    columns = [column for column in table.picked if not _is_label(table, column)]
    if len(columns) < 2 or columns[0] != table.kept[0] or len(table) < 2:
        return columns
    first, *rest = columns
    leading = table.cells.ids[:, first]
    if np.isin(table.cells.distinct(leading), table.cells.distinct(table.ids(rest))).any():
        return columns
    if table.numeric_shares[first] == 1 and table.is_text(rest[0]):
        if table.is_index(first):
            return rest
        raise InputError(
            f"the numbers in {table.title(first)} could be counts "
            f"({option('count_column', first + 1)}) "
            f"or name the ballots ({option('exclude', first + 1)}); choose one"
        )
    others = table.sample(rest)
    is_closed = 2 * len(np.unique(others)) <= others.size and not table.is_typed
    return rest if len(table) > 2 and is_closed and not table.has_repeats(first) else columns


def _list_mark(table: Table, column: int, is_sure: bool) -> str | None:
    """What separates the items, if each cell holds a whole ballot, as Microsoft Forms' do."""
    answers = table.answers[column]
    texts = list(islice(filter(table.is_text, table.picked), 2))
    is_asked = (
        (is_sure or bool(table.options.columns)) and len(texts) == 1 and table.is_text(column)
    )
    for mark in ">;,|":
        if 2 * sum(mark in text for text in answers) <= len(answers) or table.is_numeric(column):
            continue
        lists = [tuple(filter(None, map(str.strip, text.split(mark)))) for text in answers]
        # Ticked boxes come as such lists too, but in a fixed order and of different sets.
        is_shuffled = len(set(map(frozenset, lists))) == 1 and len(set(lists)) > 1
        names = {name for each in lists for name in each}
        # A name with such a sign in it comes back in other columns.
        is_name = (
            any(
                not set(answers).isdisjoint(table.answers[other])
                for other in table.kept[:50]
                if other != column
            )
            and not is_shuffled
        )
        is_arrowed = mark == ">" and not any("<" in name for name in names)
        is_ranking = "rank" in table.names[column].casefold() and mark == ";"
        if is_asked or (not is_name and (is_shuffled or is_arrowed or is_ranking)):
            return mark
    return None


def _read_places(table: Table, places: column_names.Places) -> Reading:
    names = [table.names[column].casefold() for column in places.columns]
    if len(set(names)) < len(names):
        twice = next(index for index, name in enumerate(names) if name in names[:index])
        raise InputError(
            f"several columns are called {table.title(places.columns[twice])}; "
            f"leave out the others by number, with {option('exclude')}"
        )
    last = max(places.columns) + 1
    if last in table.kept and not table.names[last]:
        row = int(table.cells.ids[:, last].astype(bool).argmax())
        raise InputError(
            f"{table.where(row, last)}: this cell is past the header's last place; "
            f"give it a header, or leave it out with {option('exclude', last + 1)}"
        )
    _refuse_stray_places(table, places)
    return _read_rows(table, places.columns, places.is_worded)


def _read_rows(table: Table, columns: list[int], forgives_repeats: bool) -> Reading:
    if not columns:
        raise InputError("no column is left that could hold items")
    count = table.count_column(columns, column_names.WEIGHT)
    for column in [] if count is not None else table.saying(column_names.MAYBE_COUNT, table.kept):
        if column not in columns and table.is_numeric(column) and not table.is_index(column):
            raise InputError(
                f"the numbers in {table.title(column)} could be counts "
                f"({option('count_column', column + 1)}) "
                f"or something else ({option('exclude', column + 1)}); choose one"
            )
    cells = replace(table.cells, ids=table.ids(columns))
    weights = table.counts(count)
    found = place_ballots(cells, weights, table.line, table.is_typed, forgives_repeats)
    return finish(table, "orderings", found, [*columns, count], counts_from(table, count))


def _read_lists(table: Table, column: int, mark: str) -> Reading:
    distinct, inverse = np.unique(table.cells.ids[:, column], return_inverse=True)
    texts = (text.replace("\n", " ") for text in table.cells.texts(distinct))
    parts = split("\n".join(texts), mark, quoting=False)
    ids = np.zeros((len(distinct), parts.ids.shape[1]), np.uint32)
    ids[parts.lines - 1] = parts.ids
    count = table.count_column([column], column_names.WEIGHT)
    cells = replace(parts, ids=ids[inverse])
    found = place_ballots(cells, table.counts(count), table.line, mark == ">", False)
    how = [f"lists in {table.title(column)}", *counts_from(table, count)]
    return finish(table, "orderings", found, [column, count], how)


def _read_columns(table: Table) -> Reading:
    table.refuse_count_column()
    numbering = table.saying(column_names.RANK | column_names.IDENTIFIER, table.picked)
    numbering += [
        column for column in table.kept[:1] if table.is_index(column) or _is_schedule(table)
    ]
    columns = [column for column in table.picked if column not in numbering]
    rows = np.arange(len(table))
    if places := [
        column for column in table.saying(column_names.RANK, table.kept) if table.is_numeric(column)
    ]:
        rows = table.ranks(places[:1])[:, 0].argsort(kind="stable")
    cells = replace(table.cells, ids=np.ascontiguousarray(table.ids(columns)[rows].T))
    weights = _column_counts(table, columns)
    found = place_ballots(cells, weights, lambda ballot: table.title(columns[ballot]), False, False)
    return finish(
        table, "orderings", found, [*columns, *places[:1], *numbering[:1]], ["a ballot a column"]
    )


def _column_counts(table: Table, columns: list[int]) -> NDArray[np.int64]:
    """Each column's weight: its header in a preference schedule, and otherwise 1."""
    heads = [table.names[column] for column in columns]
    if _is_schedule(table) and all(text.isdecimal() and len(text) < 16 for text in heads):
        if table.saying(column_names.WEIGHT | column_names.MAYBE_COUNT, table.kept[:1]):
            return np.array(list(map(int, heads)), np.int64)
        if not column_names.is_counting(map(int, heads)):
            raise InputError(
                "the numbers above the ballots could be counts (write 'count' in the first cell) "
                f"or names (pass {option('ballots_in', 'columns')}); choose one"
            )
    return np.ones(len(columns), np.int64)
