"""Tables of ranks, and telling their columns from other numbers."""

import re
from functools import partial

import numpy as np

from stagewise._data import column_names
from stagewise._data.judgements import (
    Values,
    mid_places,
    rank_ballots,
    spread,
    table_ballots,
    tie_spans,
)
from stagewise._io.layouts import numbers, wide
from stagewise._io.layouts.common import Candidate, ParsedBallots, counts_from, finish
from stagewise._io.layouts.table import Table
from stagewise._io.reading import Reading
from stagewise._runtime.errors import InputError, notify
from stagewise._runtime.messages import option
from stagewise._runtime.phrases import quoted

# More than this share of rows must be valid rankings. It allows typos, but rules out ratings.
_PLAIN_SHARE = 0.6
_MOST_SEARCHED_COLUMNS = 60
_RATING = re.compile(r"\b(rate|rating|satisfied|agree|how (likely|much|often|important))\b", re.I)
_REVERSED = re.compile(
    r"\b(([2-9]|10) ?(=|is|being|for|as) ?(the |your )?(best|most|highest|top)"
    r"|1 ?(=|is|being|for|as) ?(the |your )?(worst|least|lowest))\b",
    re.I,
)
# Without the layout, the columns could be orderings too.
_DOWN = f"{option('layout', 'ranks')} with {option('ballots_in', 'columns')}"
_HINT = (
    f"for other numbers use {option('layout', 'scores')}, "
    f"with {option('best', 'low')} if less is better"
)


def find(table: Table, is_sure: bool) -> list[Candidate]:
    """The table's readings in this layout. ``is_sure`` means that the user named it."""
    if not (table.has_header or is_sure or _is_worded(table, table.picked)):
        return []
    label, axis = wide.label_column(table), table.options.ballots_in
    down = Candidate(
        f"those whose ranks run down ({_DOWN})",
        partial(_read_columns, table, label),
    )
    if axis == "columns" or table.options.item_column is not None:
        return [down] if is_sure or _ranks_down(table, label) else []
    is_down = axis is None and label is not None and not wide.names_ballots(table, label)
    is_down = is_down and not any(
        places.is_worded and label in places.columns
        for places in column_names.place_groups(dict(enumerate(table.names)))
    )
    if is_down and label is not None and _ranks_down(table, label):
        across = numbers.ranks(table.cells, table.sample(wide.ballot_columns(table, label)))
        if not wide.names_items(table, label) and _is_plain(across):
            raise InputError(
                f"the ranks run both along the rows ({option('ballots_in', 'rows')}) "
                f"and down the columns ({_DOWN}); choose one"
            )
        return [down]

    groups = wide.number_columns(table)
    found = [
        (question, columns, run)
        for question, columns in groups.items()
        for run in _runs(table, question, columns, is_sure)
    ]
    if is_sure and not found:
        if is_down and label is not None and wide.names_items(table, label):
            return [down]
        found = [(question, each, _unnamed(table, each)) for question, each in groups.items()]
    return [
        Candidate(
            wide.question_title(table, question, run), partial(_read_rows, table, run, columns)
        )
        for question, columns, run in found
        if run
    ]


def _runs(table: Table, question: str, columns: list[int], is_sure: bool) -> list[list[int]]:
    """The sets of columns that plainly hold one ranking each."""

    def ranks(chosen: list[int]) -> Values:
        return numbers.ranks(table.cells, table.sample(chosen))

    if len(columns) < 2:
        return []
    if question and not is_sure and not _is_worded(table, columns) and _rates(question):
        return []
    if question:
        is_said = re.search(r"\brank", question, re.I) or _is_worded(table, columns)
        return [columns] if is_said or _is_plain(ranks(columns), allows_dense=True) else []
    unnamed = _unnamed(table, columns)
    # Counted from 0, ranks would pass for those of all but the best item.
    if len(unnamed) > 1 and _is_plain(ranks(unnamed) + 1, allows_dense=True):
        return []
    in_range = _in_range(table, unnamed)
    for chosen in (columns, unnamed, in_range):
        if len(chosen) > 1 and _is_plain(ranks(chosen)):
            return [chosen]
    if len(in_range) < 2:
        return []
    sample = ranks(in_range)
    runs = [[in_range[index] for index in run] for run in _strict_runs(sample)]
    is_dense = _is_plain(sample, allows_dense=True)
    if len(runs) == 1 and is_dense:
        others = table.titles([column for column in in_range if column not in runs[0]])
        doubt = f"{others} could be tied with other items, or answer another question"
        if not is_sure:
            raise InputError(
                f"{doubt}; keep it with {option('layout', 'ranks')}, "
                f"or pass it to {option('exclude')}"
            )
        notify(f"{doubt}; it is kept, unless you pass it to {option('exclude')}")
        return [in_range]
    return runs or ([in_range] if is_dense or _is_worded(table, in_range) else [])


def _rates(question: str) -> bool:
    """Whether its words say that the answers are ratings, or that 1 is not the best."""
    is_ranking = re.search(r"\b(rank|order)", question, re.I)
    return bool(_REVERSED.search(question) or (_RATING.search(question) and not is_ranking))


def _is_worded(table: Table, columns: list[int]) -> bool:
    answers = [text for column in columns[:50] for text in table.answers[column]]
    return 2 * sum(map(numbers.is_ordinal, answers)) > len(answers)


def _unnamed(table: Table, columns: list[int]) -> list[int]:
    """The columns, without those whose header marks an identifier, a weight or metadata."""
    named = table.saying(
        column_names.BALLOT | column_names.WEIGHT | column_names.BOOKKEEPING, columns
    )
    items = filter(table.is_among_items, table.saying(column_names.WEIGHT, named))
    others = set(named).difference(items, table.questions)
    return [column for column in columns if column not in others]


def _in_range(table: Table, columns: list[int]) -> list[int]:
    """The columns, without a row index and those whose numbers mostly cannot be ranks."""
    while columns:
        ranks = numbers.ranks(table.cells, table.sample(columns))
        is_given = np.isfinite(ranks)
        is_wrong = is_given & ((ranks < 1) | (ranks > len(columns)))
        is_out = 2 * is_wrong.sum(axis=0) > is_given.sum(axis=0)
        is_out[0] |= len(table) > 2 and table.is_index(columns[0])
        if not is_out.any():
            break
        columns = [column for column, out in zip(columns, is_out, strict=True) if not out]
    return columns


def _is_plain(ranks: Values, allows_dense: bool = False) -> bool:
    """Whether most rows are rankings, with ties as 1 1 3 or 1.5 1.5 3, or densely as 1 1 2."""
    ranks = ranks[~np.isnan(ranks).all(axis=1)]
    if not len(ranks):
        return False
    ranks = ranks[~np.isinf(ranks).any(axis=1)]
    ballots, is_blank = table_ballots(ranks), np.isnan(ranks)
    is_ranking = np.zeros(len(ranks), bool)
    for places in (spread(ballots, tie_spans(ballots)[0]), mid_places(ballots)):
        is_ranking |= ((ranks == places) | is_blank).all(axis=1)
    ordered = np.sort(ranks, axis=1)
    steps, starts_at_one = np.diff(ordered, axis=1), ordered[:, 0] == 1
    is_ranking |= starts_at_one & ~(steps == 0).any(axis=1) & ~(ranks > ranks.shape[1]).any(axis=1)
    if allows_dense:
        is_ranking |= starts_at_one & ~((steps != 0) & (steps != 1) & ~np.isnan(steps)).any(axis=1)
    return not len(ranks) or bool(is_ranking.mean() > _PLAIN_SHARE)


def _strict_runs(ranks: Values) -> list[list[int]]:
    """Columns that hold 1, 2, 3 and so on in nearly every row: all but one, or neighbours."""

    def is_strict(columns: list[int]) -> bool:
        ordered = np.sort(ranks[:, columns], axis=1)
        ordered = ordered[~np.isnan(ordered[:, 0])]
        is_right = ((ordered == np.arange(1, len(columns) + 1)) | np.isnan(ordered)).all(axis=1)
        # A few numbers do so by chance.
        return np.isfinite(ordered[:, 1:]).sum() >= 4 and bool(is_right.mean() >= 0.9)

    width = ranks.shape[1]
    if width > _MOST_SEARCHED_COLUMNS:
        return []
    all_but_one = ([column for column in range(width) if column != odd] for odd in range(width))
    if run := next(filter(is_strict, all_but_one), None):
        return [run]
    runs, start = [], 0
    while start < width - 1:
        longest_first = (list(range(start, end)) for end in range(width, start + 1, -1))
        if run := next(filter(is_strict, longest_first), None):
            runs.append(run)
        start = run[-1] + 1 if run else start + 1
    return runs


def _ranks_down(table: Table, label: int | None) -> bool:
    columns = wide.ballot_columns(table, label)[:20]
    if not columns or len(table) < 2:
        return False
    if label is not None:
        names = table.cells.ids[:, label]
        if table.has_repeats(label) or 2 * np.count_nonzero(names) <= len(names):
            return False
        # Beside a column of places, several columns of the same names are lists.
        others = [column for column in table.kept[:50] if column != label and table.is_text(column)]
        if len(columns) == 1 and np.isin(names, table.ids(others)).mean() > 0.2:
            return False
    return _is_plain(numbers.ranks(table.cells, table.ids(columns)).T.copy(), allows_dense=True)


def _read_rows(table: Table, columns: list[int], candidates: list[int]) -> Reading:
    if outsiders := [column for column in _unnamed(table, candidates) if column not in columns]:
        notify(f"left out {table.titles(outsiders)}, whose numbers do not fit the ranks")
    ballots = rank_ballots(
        table.ranks(columns), lambda row, item: table.where(row, columns[item]), _HINT
    )
    count = table.count_column(columns, column_names.WEIGHT)
    found = ParsedBallots(wide.item_names(table, columns), ballots, table.counts(count), table.line)
    question = table.questions.get(columns[0], ("", ""))[0]
    how = [quoted(question)] if question else [] if table.has_header else ["no header"]
    return finish(table, "ranks", found, [*columns, count], how + counts_from(table, count))


def _read_columns(table: Table, label: int | None) -> Reading:
    if not (columns := wide.ballot_columns(table, label)):
        raise InputError("no column holds ranks")
    ranks = table.ranks(columns).T.copy()
    ballots = rank_ballots(ranks, lambda ballot, row: table.where(row, columns[ballot]), _HINT)
    weights = np.ones(len(columns), np.int64)
    found = ParsedBallots(
        wide.row_items(table, label), ballots, weights, lambda ballot: table.title(columns[ballot])
    )
    return finish(table, "ranks", found, [*columns, label], ["a ballot a column"])
