"""Rankings as the rows of a table, in each layout that can hold them."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain, pairwise, repeat

import numpy as np

from stagewise._data.column_names import ordinal
from stagewise._data.judgements import tie_spans
from stagewise._data.rankings import Rankings, check_matrix_size, is_partial
from stagewise._io import stated_unranked
from stagewise._io.read_options import Layout
from stagewise._runtime.phrases import quoted

Row = Sequence[str | float | None]
Rows = Iterator[Row]


def usual_layout(data: Rankings) -> Layout:
    are_matches = data.unranked == "ignore" and len(data.items) > 2 and not loss(data, "pairs")
    return "pairs" if are_matches else "ranks" if loss(data, "orderings") else "orderings"


def must_state_unranked(data: Rankings, layout: Layout) -> bool:
    """Whether a reader would otherwise give the missing items another meaning."""
    assumed = "ignore" if layout in ("scores", "pairs", "matrix") else "last"
    return data.unranked != assumed and bool(is_partial(data).any())


def shape(data: Rankings, layout: Layout) -> tuple[int, int]:
    """The rows and columns of the table."""
    ballots, n, counts = data._ballots, len(data.items), _is_weighted(data)
    if layout == "matrix":
        check_matrix_size(n)
    return {
        "orderings": (len(data) + 1, int(ballots.lengths.max()) + counts),
        "long": (len(ballots.entries) + 1, 3 + counts),
        "pairs": (len(data) + 1, 2 + bool(ballots.tied.size) + counts),
        "trec": (len(ballots.entries), 6),
        "matrix": (n + 1, n + 1),
    }.get(layout, (len(data) + 1, n + 1 + counts))


def loss(data: Rankings, layout: Layout, is_typed: bool = False) -> str | None:
    """What writing in this layout would lose, or ``None``."""
    ballots = data._ballots
    is_listed = np.bincount(ballots.entries, minlength=ballots.n_items) > 0
    if layout in ("pairs", "matrix") and (ballots.lengths != 2).any():
        return "the ballots that are not pairs"
    if layout in ("orderings", "matrix") and ballots.tied.size and not is_typed:
        return "the ties"
    if layout == "trec" and _is_weighted(data):
        return "the weights"
    if layout == "matrix" and data.unranked == "last":
        return "that unranked items count as last"
    if layout == "trec" and must_state_unranked(data, layout):
        return "that unranked items were not compared"
    if layout not in ("ranks", "scores", "matrix") and not is_listed.all():
        return f"the item {quoted(data.items[int(is_listed.argmin())])}, which is on no ballot"
    return None


def rows(data: Rankings, names: list[str], layout: Layout) -> Rows:
    table = _LAYOUTS[layout](data, names)
    if must_state_unranked(data, layout):
        first, *rest = next(table)
        return chain([[f"{first} {stated_unranked.REMARKS[data.unranked]}", *rest]], table)
    return table


def typed_lines(data: Rankings, names: list[str]) -> Iterator[str]:
    is_weighted = _is_weighted(data)
    if must_state_unranked(data, "orderings"):
        yield stated_unranked.comment(data.unranked)
    for ballot, weight in enumerate(data.weights.tolist()):
        words = in_words(data._ballots.groups(ballot), names)
        yield f"{weight}: {words}\n" if is_weighted else f"{words}\n"


def in_words(groups: list[list[int]], names: Sequence[str]) -> str:
    return " > ".join(" = ".join(names[item] for item in group) for group in groups)


def _is_weighted(data: Rankings) -> bool:
    return bool((data.weights != 1).any())


def _counts(data: Rankings) -> tuple[list[str], Iterator[list[float]]]:
    """The count column's header and cells; both empty if every weight is 1."""
    if _is_weighted(data):
        return ["count"], ([weight] for weight in data.weights.tolist())
    return [], repeat([])


def _entries(data: Rankings) -> Iterator[tuple[list[int], list[int], list[int]]]:
    """Each ballot's items, and the first and the last place of those that each is tied with."""
    entries, (first, last) = data._ballots.entries, tie_spans(data._ballots)
    for start, end in pairwise(data._ballots.offsets.tolist()):
        yield entries[start:end].tolist(), first[start:end].tolist(), last[start:end].tolist()


def _orderings(data: Rankings, names: list[str]) -> Rows:
    heading, counts = _counts(data)
    width = int(data._ballots.lengths.max())
    yield [*heading, *(f"{ordinal(place)} choice" for place in range(1, width + 1))]
    for (items, _, _), count in zip(_entries(data), counts, strict=False):
        yield [*count, *(names[item] for item in items), *[None] * (width - len(items))]


def _wide(data: Rankings, names: list[str], is_scores: bool) -> Rows:
    heading, counts = _counts(data)
    yield ["ballot", *heading, *names]
    for number, (items, first, last) in enumerate(_entries(data), 1):
        # The number of items beaten. The worst has 0, so that no row passes for ranks.
        values = [len(items) - place for place in last] if is_scores else first
        cells: list[int | None] = [None] * len(names)
        for item, value in zip(items, values, strict=True):
            cells[item] = value
        yield [number, *next(counts), *cells]


def _long(data: Rankings, names: list[str]) -> Rows:
    heading, counts = _counts(data)
    yield ["ballot", "item", "rank", *heading]
    for number, (items, first, _) in enumerate(_entries(data), 1):
        count = next(counts)
        for item, place in zip(items, first, strict=True):
            yield [number, names[item], place, *count]


def _pairs(data: Rankings, names: list[str]) -> Rows:
    heading, counts = _counts(data)
    has_draws = bool(data._ballots.tied.size)
    yield [*(["item 1", "item 2", "result"] if has_draws else ["winner", "loser"]), *heading]
    for items, first, _ in _entries(data):
        result = ["draw" if first[1] == 1 else names[items[0]]] if has_draws else []
        yield [names[items[0]], names[items[1]], *result, *next(counts)]


def _trec(data: Rankings, names: list[str]) -> Rows:
    for number, (items, first, _) in enumerate(_entries(data), 1):
        for item, place in zip(items, first, strict=True):
            yield [1, "Q0", names[item], place, len(items) + 1 - place, f"ballot{number}"]


def _matrix(data: Rankings, names: list[str]) -> Rows:
    wins = ([name, *row.tolist()] for name, row in zip(names, data.pairwise(), strict=True))
    return chain([[None, *names]], wins)


_LAYOUTS: dict[Layout, Callable[[Rankings, list[str]], Rows]] = {
    "orderings": _orderings,
    "ranks": lambda data, names: _wide(data, names, False),
    "scores": lambda data, names: _wide(data, names, True),
    "long": _long,
    "pairs": _pairs,
    "trec": _trec,
    "matrix": _matrix,
}
