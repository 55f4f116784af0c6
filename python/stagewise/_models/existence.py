"""Whether a likelihood has a finite maximum, and which items are to blame if not."""

import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array, csr_array
from scipy.sparse.csgraph import breadth_first_order, connected_components

from stagewise._data.labels import Items
from stagewise._data.rankings import Rankings, is_partial
from stagewise._errors import notify
from stagewise._phrases import counted, listed, quoted
from stagewise._theta import Floats

_MOST_NAMED = 12

# Odds of e^12 to 1 between neighbours are no estimate but a run to infinity.
_RUNAWAY_WEIGHT = 12.0


@dataclass(frozen=True)
class Cause:
    """Why there is no finite maximum."""

    items: list[Any]
    text: str


def explain(cause: Cause) -> None:
    notify(
        f"the likelihood has no finite maximum: {cause.text}. Their values show only how far the "
        "optimiser went; for a finite fit, add a prior with alpha (--alpha), such as 0.01"
    )


def wins_of(data: Rankings, threads: int) -> csr_array:
    """:meth:`Rankings.pairwise` as a sparse matrix, which short ballots over many items need."""
    ballots, n = data._ballots, len(data.items)
    has_rest = data.unranked == "last" and is_partial(data).any()
    if has_rest or (ballots.lengths**2).sum() > n * n:
        return csr_array(data.pairwise(n_jobs=threads or None).astype(np.float64))
    owners = np.repeat(np.arange(len(ballots)), ballots.lengths)
    groups = np.cumsum(~ballots.tied) if ballots.tied.size else np.arange(len(owners))
    first = np.arange(len(owners))
    firsts, seconds = [], []
    for gap in range(1, int(ballots.lengths.max()) + 1):
        first = first[first + gap < ballots.offsets[owners[first] + 1]]
        firsts.append(strict := first[groups[first] != groups[first + gap]])
        seconds.append(strict + gap)
    winners, losers = np.concatenate(firsts), np.concatenate(seconds)
    weights = data.weights[owners[winners]].astype(np.float64)
    return coo_array((weights, (ballots.entries[winners], ballots.entries[losers])), (n, n)).tocsr()


def for_item_values(wins: csr_array, items: Items) -> Cause | None:
    """With a value an item, the maximum exists if a chain of wins leads from each item to each."""
    count, labels = connected_components(wins, connection="strong")
    if count == 1:
        return None
    is_main = labels == np.bincount(labels).argmax()

    def reached(graph: Any) -> NDArray[np.bool_]:
        order = breadth_first_order(graph, int(is_main.argmax()), return_predecessors=False)
        is_reached = np.zeros(len(items), bool)
        is_reached[order] = ~is_main[order]
        return is_reached

    size = int(is_main.sum())
    others = (
        quoted(items[is_main.argmax()]) if size == 1 else f"any of {counted(size, 'other item')}"
    )
    is_below, is_above = reached(wins), reached(wins.T)
    kinds = {
        "never beat": is_below,
        "never lost to": is_above,
        "never met": ~(is_below | is_above | is_main),
    }
    texts = [
        f"{listed(list(itertools.compress(items, where)), _MOST_NAMED)} {verb} {others}"
        for verb, where in kinds.items()
        if where.any()
    ]
    return Cause(list(itertools.compress(items, ~is_main)), "; ".join(texts))


def for_component(number: int, center: list[Any], log_worth: Floats) -> Cause | None:
    """A mixture's component can keep to the ballots that put some items above all the others."""
    gaps = np.flatnonzero(-np.diff(log_worth) > _RUNAWAY_WEIGHT)
    if not gaps.size:
        return None
    losers = center[gaps[0] + 1 :]
    names = listed(losers, _MOST_NAMED)
    return Cause(losers, f"{names} never beat the other items in component {number}")


def for_pair_weights(shares: Floats, weights: Floats, items: Items) -> Cause | None:
    """With a weight a pair, it exists only inside the polytope of the ballots' pairwise shares.

    Its simplest faces are tested exactly. Any other shows as weights that run away.
    """
    name = [quoted(item) for item in items]
    turns = shares[:, :, None] + shares[None, :, :] + shares.T[:, None, :]
    texts: dict[tuple[int, ...], str] = {}
    for a, b in itertools.permutations(range(len(items)), 2):
        if shares[b, a] == 0:
            texts[a, b] = f"{name[a]} always precedes {name[b]}"
    for a, b, c in [] if texts else itertools.permutations(range(len(items)), 3):
        if a < min(b, c) and turns[a, b, c] > 2 - 1e-12:
            texts[a, b, c] = f"{name[a]}, {name[b]} and {name[c]} take just three of their orders"
    for a, b in [] if texts else np.argwhere(weights > _RUNAWAY_WEIGHT).tolist():
        texts[a, b] = f"the weight of {name[a]} before {name[b]} grows without end"
    blamed = [items[at] for at in sorted(set(itertools.chain(*texts)))]
    return Cause(blamed, listed(list(texts.values()), 4, str)) if texts else None
