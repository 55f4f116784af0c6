"""Whether a likelihood has a finite maximum, and which items are to blame if not."""

import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.sparse.csgraph import breadth_first_order
from scipy.special import logit

from stagewise._data.labels import Items
from stagewise._data.rankings import Rankings
from stagewise._runtime.errors import notify
from stagewise._runtime.messages import option
from stagewise._runtime.phrases import counted, listed, quoted
from stagewise._runtime.typing import Floats

_MOST_NAMED = 12

# Odds of e^12 to 1 between neighbours indicate divergence, not an estimate.
_RUNAWAY_WEIGHT = 12.0

_PRIOR_VARIANCE = 10.0


@dataclass(frozen=True)
class Cause:
    """Why there is no finite maximum."""

    items: list[Any]
    text: str


def explain(cause: Cause, voters: float) -> None:
    notify(
        f"the likelihood has no finite maximum: {cause.text}. Their values show only how far the "
        f"optimiser went; for a finite fit, add {advised_prior(voters)}"
    )


def advised_prior(voters: float) -> str:
    """Suggest a prior. Alpha is set against the mean log-likelihood, so it scales as 1 / voters."""
    return f"a prior, such as {option('alpha', float(f'{1 / (_PRIOR_VARIANCE * voters):.1g}'))}"


def for_item_values(wins: csr_array, labels: NDArray[np.integer], data: Rankings) -> Cause | None:
    """Why item values have no finite maximum, or ``None`` if they have one.

    ``labels`` gives the items' strong components in ``wins``, which may have extra nodes.
    """
    items, is_main = data.items, labels == np.bincount(labels).argmax()
    if is_main.all():
        return None
    if is_main.sum() == 1:
        return _without_cycles(wins, items)

    def reached(graph: Any) -> NDArray[np.bool_]:
        order = breadth_first_order(graph, int(is_main.argmax()), return_predecessors=False)
        order, is_reached = order[order < len(items)], np.zeros(len(items), bool)
        is_reached[order] = ~is_main[order]
        return is_reached

    others = f"any of {counted(int(is_main.sum()), 'other item')}"
    is_below, is_above = reached(wins), reached(wins.T)
    kinds = {
        "never beat": is_below,
        "never lost to": is_above,
        "never beat or lost to" if data._ballots.tied.size else "never met": ~(
            is_below | is_above | is_main
        ),
    }
    texts = [
        f"{listed(list(itertools.compress(items, where)), _MOST_NAMED)} {verb} {others}"
        for verb, where in kinds.items()
        if where.any()
    ]
    return Cause(list(itertools.compress(items, ~is_main)), "; ".join(texts))


def _without_cycles(wins: csr_array, items: Items) -> Cause:
    """The cause when every strong component is a single item, so that no value is finite."""
    has_won, has_lost = (wins.sum(axis=axis)[: len(items)] > 0 for axis in (1, 0))
    # Past the items, a node follows each group of ties, and leads on only if another group does.
    if wins.shape[0] > len(items):
        has_won = (wins @ (wins.sum(axis=1) > 0))[: len(items)] > 0
    unbeaten, winless = (
        listed(list(itertools.compress(items, where)), _MOST_NAMED)
        for where in (has_won & ~has_lost, has_lost & ~has_won)
    )
    ends = f"{unbeaten} never lost to another item, {winless} never beat one"
    return Cause(list(items), f"{ends}, and no item's wins lead back to it")


def bounded_run(log_worth: Floats) -> slice:
    """The longest run of a component's descending log worths in which no neighbours diverge."""
    ends = np.concatenate([[0], np.flatnonzero(-np.diff(log_worth) > _RUNAWAY_WEIGHT) + 1])
    lengths = np.diff(ends, append=len(log_worth))
    return slice(first := int(ends[lengths.argmax()]), first + int(lengths.max()))


def for_component(number: int, center: list[Any], log_worth: Floats) -> Cause | None:
    """Why a mixture component has no finite maximum, or ``None`` if it has one.

    A component can take only the ballots that put some items above all the others.
    """
    run = bounded_run(log_worth)
    winners, losers = center[: run.start], center[run.stop :]
    texts = [
        f"{listed(items, _MOST_NAMED)} {verb} the other items in component {number}"
        for items, verb in [(losers, "never beat"), (winners, "never lost to")]
        if items
    ]
    return Cause(losers + winners, "; ".join(texts)) if texts else None


def for_pair_weights(shares: Floats, weights: Floats, items: Items) -> Cause | None:
    """Why pair weights have no finite maximum, or ``None`` if they have one.

    A maximum exists only if the ballots' pairwise shares lie inside their polytope. Its simplest
    faces are tested exactly. Any other shows as weights that run away.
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
    # Huge counts can justify a large weight, but not one far above the pair's own odds.
    justified = np.maximum(_RUNAWAY_WEIGHT, logit(shares) + _RUNAWAY_WEIGHT / 2)
    for a, b in [] if texts else np.argwhere(weights > justified).tolist():
        texts[a, b] = f"the weight of {name[a]} before {name[b]} grows without end"
    blamed = [items[item] for item in sorted(set(itertools.chain(*texts)))]
    return Cause(blamed, listed(list(texts.values()), 4, str)) if texts else None
