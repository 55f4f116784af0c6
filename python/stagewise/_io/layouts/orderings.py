"""Finding the orderings in a table: a ballot a row, a column or a cell."""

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
    """``is_sure`` says that the user named this layout."""
    if table.options.ballots_in == "columns" or _is_schedule(table):
        return [Candidate("", partial(_read_columns, table))]
    if table.is_typed:
        return [Candidate("", partial(_read_rows, table, _without_labels(table), False))]
    groups = column_names.place_groups({at: table.names[at] for at in table.picked})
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
    """Where the header does not say that columns are places."""
    columns = [at for at in table.picked if not _is_label(table, at)]
    texts = [at for at in columns if table.is_text(at)]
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
    """``player1, player2`` and ``item1, item2, item3`` can be what was shown, in any order."""
    if not all(map(table.is_text, columns[:50])) or _repeats_across(table.sample(columns)):
        return
    taken = {*columns, *table.saying(column_names.RANK, table.picked)}
    others = [at for at in table.picked if at not in taken and not _is_label(table, at)]
    if len(columns) > 2:
        others = [at for at in others if _names_items(table, at, columns)]
    if others:
        raise InputError(
            f"{table.titles(columns)} could be what was compared, and {table.titles(others)} the "
            f"result; pass {option('layout', 'orderings')} if they are in order, "
            f"or for match results name the result with {option('winner_column')}"
        )


def _names_items(table: Table, column: int, columns: list[int]) -> bool:
    names = {text for at in columns[:50] for text in table.answers[at]}
    return table.is_text(column) and not names.isdisjoint(table.answers[column])


def _refuse_stray_places(table: Table, places: column_names.Places) -> None:
    """A place whose header is worded otherwise must not be left out."""
    columns, groups = places.columns, column_names.place_groups(dict(enumerate(table.names)))
    free = set(table.picked).difference(*(each.columns for each in groups))
    is_gapped = not column_names.is_counting(places.numbers)
    for at in sorted(free.intersection(range(min(columns) - 1, max(columns) + 2))):
        if _is_label(table, at) or not table.is_text(at):
            continue
        if at < min(columns):
            is_place = places.numbers[0] > 1
        elif at < max(columns):
            is_place = is_gapped
        else:
            ids = table.sample([at, *columns])
            is_again = ((ids[:, :1] == ids[:, 1:]) & (ids[:, :1] != 0)).any()
            is_last = re.search(r"\b(last|least|worst|bottom)\b", table.names[at], re.I)
            is_place = not is_again and bool(is_last or _names_items(table, at, columns))
        if is_place:
            raise InputError(
                f"{table.title(at)} could be a place on the ballot; head it with its number, "
                f"like {table.title(columns[0])}, "
                f"or leave it out with {option('exclude', at + 1)}"
            )


def _holds_items(table: Table, places: column_names.Places, is_sure: bool) -> bool:
    columns = places.columns
    answers = [text for at in columns[:50] for text in table.answers[at]]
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
    columns = [at for at in table.picked if not _is_label(table, at)]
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
                not set(answers).isdisjoint(table.answers[at])
                for at in table.kept[:50]
                if at != column
            )
            and not is_shuffled
        )
        is_arrowed = mark == ">" and not any("<" in name for name in names)
        is_ranking = "rank" in table.names[column].casefold() and mark == ";"
        if is_asked or (not is_name and (is_shuffled or is_arrowed or is_ranking)):
            return mark
    return None


def _read_places(table: Table, places: column_names.Places) -> Reading:
    names = [table.names[at].casefold() for at in places.columns]
    if len(set(names)) < len(names):
        twice = next(at for at, name in enumerate(names) if name in names[:at])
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
    for at in [] if count is not None else table.saying(column_names.MAYBE_COUNT, table.kept):
        if at not in columns and table.is_numeric(at) and not table.is_index(at):
            raise InputError(
                f"the numbers in {table.title(at)} could be counts "
                f"({option('count_column', at + 1)}) "
                f"or something else ({option('exclude', at + 1)}); choose one"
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
    if table.options.count_column is not None:
        raise InputError(f"{option('count_column')} does not apply where the ballots are columns")
    numbering = table.saying(column_names.RANK | column_names.IDENTIFIER, table.picked)
    numbering += [at for at in table.kept[:1] if table.is_index(at) or _is_schedule(table)]
    columns = [at for at in table.picked if at not in numbering]
    rows = np.arange(len(table))
    if places := [at for at in table.saying(column_names.RANK, table.kept) if table.is_numeric(at)]:
        rows = table.ranks(places[:1])[:, 0].argsort(kind="stable")
    cells = replace(table.cells, ids=np.ascontiguousarray(table.ids(columns)[rows].T))
    weights = _column_counts(table, columns)
    found = place_ballots(cells, weights, lambda at: table.title(columns[at]), False, False)
    return finish(
        table, "orderings", found, [*columns, *places[:1], *numbering[:1]], ["a ballot a column"]
    )


def _column_counts(table: Table, columns: list[int]) -> NDArray[np.int64]:
    """A preference schedule heads each ballot with its number of voters."""
    heads = [table.names[at] for at in columns]
    if _is_schedule(table) and all(text.isdecimal() and len(text) < 16 for text in heads):
        if table.saying(column_names.WEIGHT | column_names.MAYBE_COUNT, table.kept[:1]):
            return np.array(list(map(int, heads)), np.int64)
        if not column_names.is_counting(map(int, heads)):
            raise InputError(
                "the numbers above the ballots could be counts (write 'count' in the first cell) "
                f"or names (pass {option('ballots_in', 'columns')}); choose one"
            )
    return np.ones(len(columns), np.int64)
