"""Match results: a winner and a loser, or two sides and how they did."""

import re
from collections import defaultdict
from functools import partial

import numpy as np
from numpy.typing import NDArray

from stagewise._data import column_names
from stagewise._data.ballots import Ballots
from stagewise._data.judgements import Values
from stagewise._io.layouts import numbers
from stagewise._io.layouts.common import Candidate, ParsedBallots, counts_from, finish, index_items
from stagewise._io.layouts.table import Table
from stagewise._io.reading import Reading
from stagewise._runtime.errors import InputError
from stagewise._runtime.messages import option
from stagewise._runtime.phrases import quoted

_SIDES = [("home", "away"), ("home", "visitor"), ("white", "black"), ("left", "right")]
_SIDES += [("a", "b"), ("1", "2")]
_WHO = "(?:team|player|model|item|option|system|name|side)?"
_POINTS = "score|goals|points|pts|runs|winner"
_DRAW = re.compile(r"d|x|(draw|drawn|tied?)\b.*|both[ _]?bad|1/2-1/2|½-½|=", re.I)
_IS_DECIDED = dict.fromkeys(["", "0", "0.0", "false", "no", "n"], 1.0)
_IS_DECIDED |= dict.fromkeys(["1", "1.0", "true", "yes", "y", "x"], 0.0)
_SCORELINE = re.compile(r"([0-9]{1,9}) ?[-:\u2013] ?([0-9]{1,9})")


def find(table: Table, is_sure: bool) -> list[Candidate]:
    """The table's readings in this layout. ``is_sure`` means that the user named it."""
    options = table.options
    is_sure |= bool(options.winner_column or options.loser_column)
    losers = table.saying(
        column_names.LOSER if is_sure else column_names.LOSER - {"other"}, table.kept
    )
    if options.loser_column or (losers and table.saying(column_names.WINNER, table.kept)):
        winner = _side(table, "winner_column", options.winner_column, column_names.WINNER)
        loser = _side(table, "loser_column", options.loser_column, column_names.LOSER)
        # Top, Middle and Bottom are places, and Won and Lost can count games.
        if is_sure or (
            _share_items(table, winner, loser)
            and "middle" not in map(column_names.key, table.names)
        ):
            return [Candidate("", partial(_read, table, [winner, loser], []))]
    for words in _SIDES:
        if not (sides := _sides(table, words)):
            continue
        if not options.winner_column and (wins := _named(table, words, "wins?")):
            return [Candidate("", partial(_read_wins, table, sides, wins))]
        points = _named(table, words, _POINTS)
        if not points and (points := _unsided_points(table)) and sides[0] > sides[1]:
            points.reverse()
        outcome = [
            column
            for column in table.saying(column_names.OUTCOME, table.picked)
            if column not in sides
        ]
        if options.winner_column:
            points, outcome = [], [table.column(options.winner_column)]
        if points or len(outcome) == 1:
            return [Candidate("", partial(_read, table, sides, points or outcome))]
        if not is_sure and all(map(table.is_text, sides)) and len(table.kept) == 2:
            raise InputError(
                f"no column says which of {table.titles(sides)} won; "
                f"if the first always did, pass {option('layout', 'pairs')}"
            )
    if not is_sure:
        return []
    count = table.count_column([], column_names.WEIGHT)
    labels = table.saying(column_names.BALLOT | column_names.BOOKKEEPING, table.picked)
    sides = [column for column in table.picked if column != count and column not in labels]
    if len(sides) != 2 or options.winner_column:
        raise InputError(
            f"choose with {option('winner_column')} and {option('loser_column')} "
            f"among {table.titles(table.kept, 12)}"
        )
    return [Candidate("", partial(_read, table, sides, []))]


def _side(table: Table, keyword: str, given: str | None, words: column_names.Words) -> int:
    # Results often have both winner_id and winner_name.
    texts = list(filter(table.is_text, table.saying(words, table.kept)))
    column = texts[0] if given is None and len(texts) == 1 else table.role(keyword, given, words)
    if column is None:
        raise InputError(f"choose with {option(keyword)} among {table.titles(table.kept, 12)}")
    return column


def _share_items(table: Table, first: int, second: int) -> bool:
    """Whether both hold names. Numbers are names only under ``winner`` or ``top_item``."""
    names = f"{table.names[first]} {table.names[second]}"
    is_said = re.search("winner|item|player|team|model|better|preferred|chosen", names, re.I)
    return bool(is_said) or (table.is_text(first) and table.is_text(second))


def _twins(table: Table, words: tuple[str, str]) -> dict[str, list[int]]:
    """Columns whose names differ only by the two words, by the rest of the name."""
    found: defaultdict[str, dict[str, int]] = defaultdict(dict)
    for column in table.kept[:500]:
        parts = re.findall(r"[0-9]+|[^0-9 ]+", column_names.key(table.names[column]))
        for word in {*words, "3", "c"}.intersection(parts):
            found[" ".join(part for part in parts if part != word)].setdefault(word, column)
    return {
        rest: [each[word] for word in words]
        for rest, each in found.items()
        if each.keys() == set(words)
    }


def _sides(table: Table, words: tuple[str, str]) -> list[int]:
    found = [
        (not re.fullmatch(_WHO, rest), columns)
        for rest, columns in _twins(table, words).items()
        if not re.search(f"{column_names.PLACE_WORD}|{_POINTS}|^wins?$", rest)
        and _share_items(table, *columns)
    ]
    return min(found)[1] if found else []


def _named(table: Table, words: tuple[str, str], pattern: str) -> list[int]:
    """Two columns of numbers, one for each side, whose names have a word that fits."""
    for rest, columns in _twins(table, words).items():
        is_named = re.fullmatch(f"{_WHO} ?(?:{pattern}) ?{_WHO}", rest)
        if is_named and all(map(table.is_numeric, columns)):
            return columns
    return []


def _unsided_points(table: Table) -> list[int]:
    """The two columns of points whose names do not say which side they belong to."""
    named = table.saying(frozenset({*_POINTS.split("|"), "fthg", "ftag"}), table.kept)
    found = [column for column in named if table.is_numeric(column)]
    return found if len(found) == 2 else []


def _meetings(table: Table, sides: list[int]) -> tuple[list[str], NDArray[np.uint32]]:
    for column in sides:
        table.filled(column, "item")
    items, rows = index_items(table.cells, table.ids(sides))
    if (is_alone := rows[:, 0] == rows[:, 1]).any():
        row = int(is_alone.argmax())
        raise InputError(f"{table.line(row)}: {quoted(items[rows[row, 0]])} meets itself")
    return items, rows


def _read_wins(table: Table, sides: list[int], wins: list[int]) -> Reading:
    """Reads a table in which each row counts the wins of both sides."""
    items, rows = _meetings(table, sides)
    ballots = Ballots.from_rows(len(items), np.hstack([rows, rows[:, ::-1]]).reshape(-1, 2))
    counts = np.column_stack([table.counts(column) for column in wins]).ravel()
    found = ParsedBallots(items, ballots, counts, lambda ballot: table.line(ballot // 2))
    how = f"{table.title(sides[0])} against {table.title(sides[1])}, by {table.titles(wins)}"
    return finish(table, "pairs", found, [*sides, *wins], [how])


def _read(table: Table, sides: list[int], result: list[int]) -> Reading:
    items, rows = _meetings(table, sides)
    how = f"{table.title(sides[0])} beat {table.title(sides[1])}"
    leads = np.ones(len(table))
    if result:
        how = f"{table.title(sides[0])} against {table.title(sides[1])}, by {table.titles(result)}"
        leads = (
            -np.diff(table.scores(result))[:, 0] if result[1:] else _leads(table, sides, *result)
        )
    elif result := table.saying(frozenset({"draw", "tie", "is draw", "is tie"}), table.kept)[:1]:
        how += f", but for {table.title(result[0])}"
        leads = _undrawn(table, result[0])
    rows[leads < 0] = rows[leads < 0, ::-1]
    is_played = ~np.isnan(leads)
    tied = np.column_stack([np.zeros(len(leads), bool), leads == 0])[is_played].ravel()
    offsets = np.concatenate([[0], np.cumsum(2 * is_played)])
    ballots = Ballots(
        len(items), rows[is_played].ravel(), offsets, tied if tied.any() else tied[:0]
    )
    count = table.count_column([*sides, *result], column_names.WEIGHT)
    found = ParsedBallots(items, ballots, table.counts(count), table.line)
    used = [*sides, *result, count]
    return finish(table, "pairs", found, used, [how, *counts_from(table, count)])


def _undrawn(table: Table, column: int) -> Values:
    """0 where a column of yes and no marks a draw, and otherwise 1."""
    ids = table.cells.ids[:, column]
    distinct = table.cells.distinct(ids)
    texts = table.cells.texts(distinct)
    leads = np.array([_IS_DECIDED.get(text.casefold(), numbers.UNREADABLE) for text in texts])
    leads = leads[np.searchsorted(distinct, ids)]
    return numbers.readable(table.cells, ids, leads, table.locator([column]), "yes or no")


def _leads(table: Table, sides: list[int], column: int) -> Values:
    """Positive where the first side won, 0 for a draw, and NaN where there is no result."""
    keys = [column_names.key(table.names[side_column]) for side_column in sides]
    words = [{key, *key.split()} for key in keys]
    words = [words[0] - words[1], words[1] - words[0]]
    if "home" in words[0]:
        words = [{*words[0], "h"}, {*words[1], "a"}]

    def lead(text: str) -> float:
        if numbers.is_missing(text) or text == "*":
            return np.nan
        if match := _SCORELINE.fullmatch(text):
            return int(match[1]) - int(match[2])
        # A bare number could name a side, or be the first side's points.
        if not text.isdecimal():
            for sign, side in zip((1, -1), words, strict=True):
                if column_names.key(text) in side:
                    return sign
        return 0 if _DRAW.fullmatch(text) else numbers.UNREADABLE

    ids, (first, second) = table.cells.ids[:, column], table.ids(sides).T
    is_name = (ids == first) | (ids == second)
    distinct = table.cells.distinct(ids)
    leads = np.array(list(map(lead, table.cells.texts(distinct))), float)
    leads = leads[np.searchsorted(distinct, ids)]
    # If any result names a side by its column, then all do, even where an item has that name.
    if not (np.abs(leads[~is_name]) == 1).any():
        leads[is_name] = np.where(ids == first, 1, -1)[is_name]
    else:
        is_open = is_name & (leads == numbers.UNREADABLE)
        leads[is_open] = np.where(ids == first, 1, -1)[is_open]
    kind = "a result: a side, its name, a draw or a score such as 2-1"
    return numbers.readable(table.cells, ids, leads, table.locator([column]), kind)
