"""Choosing a table's layout, or saying why the user must."""

from collections.abc import Callable

from stagewise._io.layouts import crosstable, long, orderings, pairs, ranks, scores
from stagewise._io.layouts.common import Candidate
from stagewise._io.layouts.table import Table
from stagewise._io.read_options import Layout
from stagewise._io.reading import Reading
from stagewise._runtime.errors import InputError
from stagewise._runtime.messages import option
from stagewise._runtime.phrases import listed

Finder = Callable[[Table, bool], list[Candidate]]

# The first step that finds anything decides. A survey can have questions of both middle layouts.
_STEPS: list[dict[Layout, Finder]] = [
    {"pairs": pairs.find},
    {"long": long.find},
    {"matrix": crosstable.find},
    {"orderings": orderings.find, "ranks": ranks.find},
    {"scores": scores.find},
    {"orderings": orderings.find_unheaded},
]


def read_table(table: Table) -> Reading:
    options = table.options
    if options.layout is not None:
        options.check_used(options.layout)
    if table.is_typed and not options.fits("orderings"):
        options.check_used("orderings")
        raise InputError(f"ballots typed as A > B are orderings, not {options.layout}")
    for step in _STEPS:
        questions = [
            question
            for layout, find in step.items()
            if options.fits(layout) and (layout == "orderings" or not table.is_typed)
            for question in find(table, options.layout == layout)
        ]
        if questions:
            return read_only(questions)
    raise InputError(_why_not(table))


def read_only(questions: list[Candidate]) -> Reading:
    if len(questions) > 1:
        titles = listed([question.title for question in questions], 20, str)
        raise InputError(
            f"there are several ranking questions; choose with {option('columns')} among {titles}"
        )
    return questions[0].read()


def _why_not(table: Table) -> str:
    if table.options.layout is not None:
        return f"no columns hold {table.options.layout}: there is {table.titles(table.kept, 12)}"
    if len(table.kept) < 2:
        return (
            "this is no PrefLib file, matrix or table of several columns; if spaces or another "
            f"sign separate the items, name that with {option('separator')}"
        )
    numeric = [column for column in table.picked if table.is_numeric(column)]
    if len(numeric) > 1 and not table.has_header:
        return orderings.AMBIGUOUS_NUMBERS
    if len(numeric) > 1 or (numeric and len(table.kept) == 2):
        return (
            f"the numbers under {table.titles(numeric)} are not plainly ranks; pass "
            f"{option('layout', 'scores')} if higher is better, {option('best', 'low')} if lower "
            f"is, or else {option('layout', 'ranks')} or {option('layout', 'orderings')}"
        )
    return (
        f"the header ({table.titles(table.kept)}) does not make the layout plain; pass "
        f"{option('layout', 'orderings')} if each row lists items best first, "
        f"{option('layout', 'pairs')} for winners and losers, "
        f"or {option('layout', 'long')} for a judgement a row"
    )
