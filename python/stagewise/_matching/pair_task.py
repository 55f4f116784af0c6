"""The matcher's objective, from pairs whose labels may be partly unknown."""

import numpy as np

from stagewise._matching.batch import Batch, Edges, Names, starts_of
from stagewise._matching.pairs import UNKNOWN, Pairs
from stagewise._matching.priors import Cauchy, Gaussian, Prior
from stagewise._matching.task import Task, remove_means, second_moments
from stagewise._runtime.budget import Budget
from stagewise._runtime.typing import Floats

# The scales of the default prior, in log odds: per standard deviation of a feature, for all of a
# kernel's features together, and for the score of the mean pair.
_FEATURE_SCALE = 2.5
_KERNEL_SCALE = 5.0
_INTERCEPT_SCALE = 10.0


def informative(pairs: Pairs, unmatched: bool) -> Pairs:
    """The pairs that bear on the labelled ones."""
    assert pairs.labels is not None
    is_labelled = pairs.labels != UNKNOWN
    if is_labelled.all() or not unmatched:
        return pairs.only(pairs.by_pair(pairs.count(is_labelled) > 0))
    # The labelled rows and their rivals. Without the rivals, a row that loses its best column to
    # one would look choosy, and probabilities would come out low. Rows further off change little.
    own = pairs.beside(is_labelled, 0)
    return pairs.only(pairs.beside(pairs.beside(own, 1), 0))


def pair_task(
    pairs: Pairs,
    mapped: Floats,
    unmatched: bool,
    alpha: float | None,
    is_kernel: bool,
    budget: Budget,
) -> Task:
    """The likelihood is the probability of all the matchings that agree with the labels."""
    centre = np.zeros(mapped.shape[1])
    if not unmatched:
        # No probability depends on an offset at a node that always has one edge.
        for side, nodes in enumerate(pairs.nodes):
            is_forced = pairs.shapes[:, side] <= pairs.shapes[:, 1 - side]
            remove_means(mapped, nodes, pairs.by_pair(is_forced))
    elif alpha is None:
        centre = mapped.mean(axis=0)
        remove_means(mapped, np.zeros(len(mapped), np.int64))
    examples = len(pairs.shapes)
    prior: Prior = (
        Cauchy(_scales(mapped, unmatched, is_kernel), examples)
        if alpha is None
        else Gaussian(alpha)
    )
    if unmatched:
        mapped = np.column_stack([mapped, np.ones(len(mapped))])
    opened = np.flatnonzero(pairs.is_open)

    def scores(coef: Floats) -> Floats:
        own = mapped @ coef
        return np.concatenate([own, own[opened]])

    def feature_sums(weights: Floats) -> Floats:
        own = weights[: len(mapped)].copy()
        own[opened] += weights[len(mapped) :]
        return own @ mapped

    return Task(
        _with_open_parts(pairs, pairs.batch(unmatched, budget)),
        examples,
        scores,
        feature_sums,
        np.concatenate([pairs.is_match, np.zeros(len(opened))]),
        second_moments(mapped) * pairs.shapes.min(axis=1).mean(),
        prior,
        lambda coef: float(coef[-1] - centre @ coef[:-1]) if unmatched else 0.0,
    )


def _scales(centred: Floats, has_intercept: bool, is_kernel: bool) -> Floats:
    variances = np.einsum("ij,ij->j", centred, centred) / len(centred)
    if is_kernel:
        variances = np.full(len(variances), variances.sum())
    spreads = np.sqrt(np.where(variances > 1e-300, variances, 1))
    scales = (_KERNEL_SCALE if is_kernel else _FEATURE_SCALE) / spreads
    return np.append(scales, [_INTERCEPT_SCALE] * has_intercept)


def _with_open_parts(pairs: Pairs, batch: Batch) -> Batch:
    """Add each example's open pairs, among the nodes that no label matches, as a problem."""
    is_open, is_match = pairs.is_open, pairs.is_match
    if not is_open.any():
        return batch
    ends = []
    for side, own in enumerate((pairs.edges.rows, pairs.edges.columns)):
        # The matched nodes before each one, from which those of earlier examples are taken.
        before = starts_of(pairs.touched(is_match, side).astype(np.int64))
        earlier = pairs.by_pair(before[starts_of(pairs.shapes[:, side])[:-1]])
        renumbered = own - (before[pairs.nodes[side]] - earlier)
        ends.append(np.concatenate([own, renumbered[is_open].astype(np.uint32)]))
    counts = np.concatenate([np.diff(pairs.edges.starts), pairs.count(is_open)])
    shapes = np.concatenate(
        [pairs.shapes, np.subtract(pairs.shapes, pairs.count(is_match)[:, None])]
    )

    def names(index: int) -> Names:
        if index < len(batch):
            return pairs.names(index)
        return Names(f"{pairs.names(index - len(batch)).where}among the records left unlabelled")

    return Batch(
        shapes, Edges(ends[0], ends[1], starts_of(counts)), batch.unmatched, batch.budget, names
    )
