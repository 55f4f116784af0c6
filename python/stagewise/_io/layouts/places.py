"""From names in places to ballots, by the rules of a cast vote record."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stagewise import _core
from stagewise._data.ballots import Ballots
from stagewise._data.column_names import OVERVOTE, SKIP
from stagewise._io.layouts.common import ParsedBallots, check_item_count, whole_number_names
from stagewise._io.sources.cells import Cells
from stagewise._runtime.errors import notify
from stagewise._runtime.messages import option
from stagewise._runtime.phrases import counted, quoted

_PADDING = {"NA", "N/A", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "None", "0"}
_PADDING |= {"blank", "Blank", "BLANK"}

Marks = NDArray[np.bool_]


def place_ballots(
    cells: Cells,
    weights: NDArray[Any],
    where: Callable[[int], str],
    is_typed: bool,
    forgives_repeats: bool,
) -> ParsedBallots:
    """Ballots from one row of cells each, best first. In typed ballots, ``=`` always ties."""

    def report(is_irregular: Marks, what: str) -> None:
        if is_irregular.any():
            count = counted(np.asarray(weights[is_irregular].sum()).item(), "ballot")
            notes.append(f"{count} with {what} (first at {where(int(is_irregular.argmax()))})")

    distinct = cells.distinct(cells.ids)
    check_item_count(len(distinct) - 1)
    lookup = np.zeros(len(cells.numbers), np.uint32)
    lookup[distinct] = np.arange(len(distinct))
    codes, texts = lookup[cells.ids], cells.texts(distinct)
    groups = _groups(texts, is_typed, forgives_repeats)
    for code in _padding(codes, texts, groups):
        groups[code] = []

    notes: list[str] = []
    is_kept = np.array([bool(group) for group in groups], bool)[codes]
    if None in groups:
        is_void = np.logical_or.accumulate(
            np.array([each is None for each in groups])[codes], axis=1
        )
        is_kept &= ~is_void
        report(is_void[:, -1], "an overvote, which ends the ballot")
    if not is_typed:
        report((is_kept[:, 1:] & ~is_kept[:, :-1]).any(axis=1), "a skipped place, which closes up")
    items, ballots = _expanded(codes[is_kept], is_kept.sum(axis=1), groups)
    if forgives_repeats and _core.first_repeat(ballots):
        lengths, ballots = ballots.lengths, _without_repeats(ballots)
        report(ballots.lengths < lengths, "a repeated item, which keeps its best place")
    if notes:
        notify(f"irregular ballots: {'; '.join(notes)}")
    return ParsedBallots(items, ballots, weights, where)


def _groups(texts: list[str], is_typed: bool, is_cast: bool) -> list[list[str] | None]:
    """The items that each text names; ``None`` for an overvote."""
    known = set(texts)

    def group(text: str) -> list[str] | None:
        if SKIP.fullmatch(text) or (is_cast and text == "under"):
            return []
        if OVERVOTE.fullmatch(text) or (is_cast and text == "over"):
            return None
        for mark in "=|":
            if mark in text:
                parts = [part.strip() for part in text.split(mark)]
                is_sign = is_typed if mark == "=" else is_cast and not known.isdisjoint(parts)
                if all(parts) and (is_sign or known.issuperset(parts)):
                    return parts if mark == "=" else None
        return [text]

    return list(map(group, texts))


def _padding(
    codes: NDArray[np.uint32], texts: list[str], groups: list[list[str] | None]
) -> list[int]:
    """The codes of texts such as ``NA`` that only pad the ends of short ballots."""
    found = []
    for code in [code for code, text in enumerate(texts) if text in _PADDING]:
        is_here, is_name = codes == code, np.array([bool(group) for group in groups])[codes]
        if (np.logical_or.accumulate(is_here, axis=1) & is_name & ~is_here).any():
            continue
        if (is_here.sum(axis=1) > 1).any():
            notify(f"{quoted(texts[code])} pads short ballots, and is taken as an empty place")
            found.append(code)
        elif texts[code] != "0":
            notify(
                f"{quoted(texts[code])} is taken as an item, though it always comes last; "
                f"pass it to {option('blank')} if it marks an empty place"
            )
    return found


def _expanded(
    codes: NDArray[np.uint32], lengths: NDArray[np.intp], groups: list[list[str] | None]
) -> tuple[list[str], Ballots]:
    names = whole_number_names([name for group in groups for name in group or ()])
    items = sorted(set(names))
    index = {name: item for item, name in enumerate(items)}
    members = np.array([index[name] for name in names] + [0], np.uint32)
    sizes = np.array([len(group or ()) for group in groups], np.int64)
    starts = np.cumsum(sizes) - sizes
    if not (sizes > 1).any():
        return items, Ballots.from_lengths(len(items), members[starts][codes], lengths)
    bounds = np.concatenate([[0], np.cumsum(sizes[codes])])
    within = np.arange(bounds[-1]) - bounds[:-1].repeat(sizes[codes])
    entries = members[starts[codes].repeat(sizes[codes]) + within]
    offsets, tied = bounds[np.concatenate([[0], np.cumsum(lengths)])], within > 0
    return items, Ballots(len(items), entries, offsets, tied if tied.any() else tied[:0])


def _without_repeats(ballots: Ballots) -> Ballots:
    owners = np.arange(len(ballots), dtype=np.uint32).repeat(ballots.lengths)
    order, _ = _core.sort_judgements(len(ballots), owners, ballots.entries.astype(np.float64))
    entries = ballots.entries[order]
    is_kept = np.ones(len(order), bool)
    is_kept[order[1:]] = (entries[1:] != entries[:-1]) | (owners[1:] != owners[:-1])
    offsets = np.searchsorted(owners[is_kept], np.arange(len(ballots) + 1))
    tied = ballots.tied
    if tied.size:
        tied = np.diff(np.cumsum(~tied)[is_kept], prepend=0) == 0
    return Ballots(
        ballots.n_items, ballots.entries[is_kept], offsets, tied if tied.any() else tied[:0]
    )
