"""Recognising columns by their names, in files and in frames."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

Words = frozenset[str]


def _words(text: str) -> Words:
    return frozenset(word.strip() for word in text.split(","))


COUNT = _words("count, counts, frequency, freq, ballot count, vote count, voter count") | {
    f"{start} {what}"
    for start in ("number of", "no of", "of", "num", "n", "total")
    for what in ("ballots", "voters", "votes")
}
MAYBE_COUNT = _words("number, num, total, quantity, qty, times, percent, percentage, share")
WEIGHT = COUNT | _words("weight, weights, n, votes, voters, ballots, wins, survey weight")
"""All but those of ``COUNT`` can also be the names of items."""
IDENTIFIER = _words(", id, index, unnamed, respondent, response, ballot, voter, timestamp")
BALLOT = _words(
    "ballot, voter, respondent, response, judge, assessor, rater, ranker, reviewer, expert, user, "
    "participant, subject, panelist, person, worker, id, task, dataset, data set, benchmark, "
    "study, race, round, event, source, list, query, fold, criterion, cast vote record, timestamp"
)
ITEM = _words(
    "item, candidate, alternative, option, object, model, system, method, algorithm, classifier, "
    "team, player, driver, athlete, competitor, contestant, entry, product, brand, movie, gene, "
    "document, university, country, name, title"
)
RANK = _words("rank, ranks, ranking, position, pos, place, placing, preference, order, finish")
HIGH_SCORE = _words("score, scores, rating, points, mark, stars, accuracy, acc, f1, auc")
VALUE = RANK | HIGH_SCORE | _words("value, result, time, seconds, error, loss, rmse, metric")
WINNER = _words("winner, winning, won, top, better, preferred, chosen")
LOSER = _words("loser, losing, lost, bottom, worse, not preferred, other, rejected")
OUTCOME = _words("winner, result, outcome, score, choice, preferred, chosen, ftr, ft")
SUMMARY = _words(
    "rank, ranking, position, place, average, avg, mean, median, total, sum, overall, std, "
    "average score, mean score, total score, overall score, mean rank, average rank, overall rank"
)
BOOKKEEPING = _words(
    "start date, end date, start time, completion time, date, recorded date, ip address, email, "
    "email address, first name, last name, comment, comments, note, notes, progress, finished, "
    "status, duration, precinct, collector, age, gender, sex, year, params, parameters"
)
TOTAL = _words("total, totals, sum, mean, average, avg, median, avg rank, average rank, mean rank")

SKIP = re.compile(r"|[-\u2013\u2014]+|\$?under[ -]?votes?|skipped", re.I)
OVERVOTE = re.compile(r"\$?over[ -]?votes?", re.I)
_ARROWS = {"high": "[↑⬆]|higher is better", "low": "[↓⬇]|lower is better"}

ORDINALS = {
    word: number
    for number, word in enumerate(
        re.findall(
            r"\w+",
            "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth "
            "thirteenth fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth",
        ),
        1,
    )
}
PLACE_WORD = r"(?:choice|rank(?:ing)?|pos(?:ition)?|place|pref(?:erence)?|pick)"
ORDINAL = rf"(?:[0-9]{{1,6}} ?(?:st|nd|rd|th)|{'|'.join(ORDINALS)})"

_ORDINAL = re.compile(rf"(?<![a-z0-9])({ORDINAL})(?![a-z])")
_KEYWORD = re.compile(rf"(?<![a-z]){PLACE_WORD}[ _#.:-]{{0,3}}([0-9]{{1,6}})(?![0-9])")
_NUMBER = re.compile(r"(?<![0-9])([0-9]{1,6})(?![0-9])(?:ère|ème|re|er|e|[ºª°])?")
_FILLER = re.compile(rf"\([0-9]+\)|(?<![a-z]){PLACE_WORD}(?![a-z])|[\W_]")


def key(name: str) -> str:
    """The words of a name, whatever their case and punctuation, without a remark in brackets."""
    bare = re.sub(r"(?<=.)\([^()]*\)|(?<=[a-z])(?=[A-Z][a-zD])", " ", name)
    return " ".join(re.findall(r"[^\W_]+", bare.casefold()))


def says(name: str, words: Words) -> bool:
    """Whether a column's name is one of the words, as in ``Judge``, ``judge_id`` or ``JudgeID``."""
    whole = key(name)
    stem = re.sub(r" ?(id|name)$| (no|number|item|team|player|0)$", "", whole)
    # Signs alone, such as an emoji, are a name like any other.
    if not whole and name not in ("", "#"):
        return False
    return whole in words or whole.replace(" ", "") in words or (bool(stem) and stem in words)


def is_known(name: str) -> bool:
    words = WEIGHT | IDENTIFIER | BALLOT | ITEM | VALUE | WINNER | LOSER | BOOKKEEPING
    return bool(name) and says(name, words)


def runs_against(name: str, best: str | None) -> bool:
    """Whether the name of some scores marks the opposite direction to ``best``."""
    return re.search(_ARROWS["high" if best == "low" else "low"], name, re.I) is not None


def ordinal(number: int) -> str:
    suffix = "th" if 10 < number % 100 < 14 else {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
    return f"{number}{suffix}"


def number_in(text: str) -> int:
    """The number in ``2``, ``2nd`` or ``second``."""
    return ORDINALS.get(text) or int(re.sub("[^0-9]", "", text))


@dataclass(frozen=True)
class Places:
    """Columns that are numbered like the places on a ballot."""

    question: str
    columns: list[int]
    """Best first."""
    is_worded: bool
    """Whether the names have an ordinal or a word for a place: ``rank1``, but not ``V1``."""
    is_plain: bool
    """Whether they can only be places, like ``1st choice``. ``rank1`` could be item 1's rank."""
    numbers: list[int]


class _Place(NamedTuple):
    """One way to read a column's name."""

    number: int
    column: int
    question: str
    is_worded: bool
    is_plain: bool


def place_groups(names: Mapping[int, str]) -> list[Places]:
    readings = [each for column, name in names.items() if (each := _places_in(name, column))]
    numbers: defaultdict[str, set[int]] = defaultdict(set)
    for place in (place for each in readings for place in each):
        numbers[place.question].add(place.number)
    found: defaultdict[tuple[str, bool], list[_Place]] = defaultdict(list)
    last = None
    for each in readings:
        # A contest's name can have a number too. The place is the one that varies.
        place = max(each, key=lambda place: len(numbers[place.question]))
        follows = last and (last.column + 1, last.number + 1) == (place.column, place.number)
        if last and follows and last.is_plain and place.is_plain:
            place = place._replace(question=last.question)
        found[place.question, place.is_worded].append(last := place)
    groups = []
    for (question, is_worded), entries in found.items():
        places, columns, _, _, plain = map(list, zip(*sorted(entries), strict=True))
        is_lone = len(entries) == 1 and not (is_worded and not question and places[0] == 1)
        if not is_lone and (is_worded or (places[0] <= 1 and is_counting(places))):
            groups.append(Places(question, columns, is_worded, all(plain), places))
    return groups


def _places_in(name: str, column: int) -> list[_Place]:
    """The ways to read a name as a place, the likeliest first."""
    text = re.sub(rf"\btop (?={PLACE_WORD}\b)", "1st ", name[-500:].casefold())
    found: list[_Place] = []
    for pattern in (_ORDINAL, _KEYWORD, _NUMBER):
        matches = [] if found and pattern is _NUMBER else list(pattern.finditer(text))
        for match in matches[: -2 if pattern is _NUMBER else -4 : -1]:
            rest = f"{text[: match.start()]} {text[match.end() :]}"
            question = " ".join(_FILLER.sub(" ", rest).split())
            is_plain = pattern is _ORDINAL and bool(not question or re.search(PLACE_WORD, text))
            number = number_in(match[1])
            found.append(_Place(number, column, question, pattern is not _NUMBER, is_plain))
    return found


def is_counting(numbers: Iterable[float]) -> bool:
    """Whether each number is one more than the last, as in an index."""
    listed = list(numbers)
    return all(number == listed[0] + index for index, number in enumerate(listed))
