"""TREC runs: lines of ``query Q0 document rank score system``."""

import re

import numpy as np

from stagewise._io.layouts.common import finish
from stagewise._io.layouts.long import group_rows, judged
from stagewise._io.layouts.table import Table
from stagewise._io.read_options import ReadOptions
from stagewise._io.reading import Reading
from stagewise._io.sources.cells import Cells
from stagewise._io.text import head_lines
from stagewise._runtime.errors import InputError, notify
from stagewise._runtime.messages import option
from stagewise._runtime.phrases import counted, listed, quoted

_NAMES = ["query", "Q0", "document", "rank", "score", "system"]
_QUERY, _, _DOCUMENT, _RANK, _SCORE, _SYSTEM = range(6)
_LINE = re.compile(r"[^\s,;]+\s+(Q0|0)\s+\S+\s+[0-9]+\s+\S+\s+\S+", re.I)


def is_spaced_run(text: str) -> bool:
    """Whether the text is a space-separated run. Six bare numbers could be any table."""
    lines = [line for _, line in head_lines(text)[-5:]]
    return all(_LINE.fullmatch(line) and re.search(r"[a-z]\S*$", line, re.I) for line in lines)


def is_run(cells: Cells) -> bool:
    return cells.ids.shape[1] == 6 and cells.text(cells.ids[-1, 1]).upper() == "Q0"


def read_run(cells: Cells, options: ReadOptions) -> Reading:
    if cells.ids.shape[1] != 6:
        row = int(cells.ids[:, -1].astype(bool).argmax()) if cells.ids.shape[1] > 6 else 0
        raise InputError(f"line {cells.lines[row]}: a TREC run has six fields: {' '.join(_NAMES)}")
    first = int(np.isfinite(cells.numbers[cells.ids[:30, _RANK]]).argmax())
    table = Table(cells.rows(slice(first, None)), _NAMES, options)
    table.left_out = [f"line {line}" for line in cells.lines[:first]]
    queries = table.filled(_QUERY, "query")
    ids = {cells.text(id): id for id in cells.distinct(queries)}
    systems = cells.distinct(table.filled(_SYSTEM, "system"))
    how = f"a ballot for each of {counted(len(systems), 'system')}"
    if options.query in ids:
        table.cells = table.cells.rows(queries == ids[options.query])
        how = f"query {quoted(options.query)}, a ballot a system"
    elif options.query not in (None, "all"):
        raise InputError(f"there is no query {quoted(options.query)}, only {listed(ids, 12)}")
    elif len(ids) > 1:
        if options.query is None and len(systems) > 1:
            raise InputError(
                f"choose with {option('query')} among {listed(ids, 12)}, "
                f"or pool them with {option('query', 'all')}"
            )
        if options.query is None:
            notify(
                f"the lists for {listed(ids)} are pooled, as one system made them; "
                f"see {option('query')}"
            )
        how = "a ballot for each system and query"

    groups = group_rows(table, [_QUERY, _SYSTEM])
    scores, ranks = (table.scores([column], can_be_blank=False)[:, 0] for column in (_SCORE, _RANK))
    order = np.lexsort((ranks, -scores, groups))
    is_inside = np.diff(groups[order]) == 0
    if (is_against := is_inside & (np.diff(ranks[order]) < 0)).any():
        line = table.line(order[is_against.argmax() + 1])
        notify(f"ranks and scores disagree, first at {line}; scores decide, as in trec_eval")
    places = np.zeros(len(order))
    places[order[1:]] = np.cumsum((np.diff(scores[order]) != 0) | (np.diff(ranks[order]) != 0))
    found = judged(table, groups, _DOCUMENT, places)
    return finish(table, "trec", found, range(6), [how])
