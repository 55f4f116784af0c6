"""The objective of Petterson, Caetano, McAuley and Yu's exponential family of matchings.

It is the mean of ``log permanent - score of the true matching``, plus the prior's penalty. Its
gradient needs only the edge probabilities.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from stagewise._matching.batch import Batch, Draws, Integers
from stagewise._matching.effort import Effort
from stagewise._matching.priors import Prior
from stagewise._runtime.typing import Floats

Inference = Callable[[Floats], tuple[float, Floats]]
"""From all edges' scores to the signed sum of the log permanents, and its gradient."""

_MOST_CORRELATED = 1000


@dataclass(frozen=True)
class Task:
    """Examples whose edge scores are linear in the coefficients."""

    batch: Batch
    """The examples, and then what their labels leave open, whose log permanents are subtracted."""
    examples: int
    scores: Callable[[Floats], Floats]
    feature_sums: Callable[[Floats], Floats]
    """The sum of the edges' features, each times a weight."""
    truth: Floats
    """1 on each edge that is known to be a match, and 0 elsewhere."""
    curvature: Floats
    """A rough Hessian of one example's loss, or its diagonal. It only speeds up the optimiser."""
    prior: Prior
    intercept: Callable[[Floats], float] = lambda _: 0.0

    def objective(self, inference: Inference, coef: Floats) -> tuple[float, Floats]:
        scores = self.scores(coef)
        log_z, edges = inference(scores)
        penalty, pull = self.prior.penalty(coef)
        loss = (log_z - float(np.einsum("i,i", scores, self.truth))) / self.examples
        return loss + penalty, self.feature_sums(edges - self.truth) / self.examples + pull

    def signed(self, edges: Floats) -> Floats:
        if len(self.batch) > self.examples:
            edges[self.batch.starts[self.examples] :] *= -1
        return edges


@dataclass
class ByMarginals:
    """Inference by recursion or by belief propagation."""

    task: Task
    effort: Effort | None
    method: str = "exact"
    """The roughest that the last call needed."""

    def __call__(self, scores: Floats) -> tuple[float, Floats]:
        found = self.task.batch.marginals(scores, self.effort)
        added, subtracted = np.split(found.log_permanents, [self.task.examples])
        self.method = found.method
        return float(added.sum() - subtracted.sum()), self.task.signed(found.edges)


class BySamples:
    """The quadratic that has the mean and the covariance of one set of draws.

    A line search needs a fixed objective, which fresh draws at each step would not give. The
    subtracted permanents count as linear, as in EM, which keeps the quadratic convex.
    """

    def __init__(self, task: Task, scores: Floats, draws: Draws) -> None:
        self._scores, self._size = scores, len(draws.edges)
        # Only the rows that differ from the first draw are kept, and most do not.
        first, count = draws.edges[0], len(scores)
        draw, row = np.nonzero(draws.edges != first)
        problem = np.arange(len(task.batch)).repeat(task.batch.shapes[:, 0])[row]
        shape = (len(task.batch) * self._size, count + 1)
        lines = problem * self._size + draw
        gained, lost = (
            _ones(lines, edges, shape) for edges in (draws.edges[draw, row], first[row])
        )
        changes = (gained - lost)[:, :-1]
        in_first = np.bincount(first[first >= 0], minlength=count)
        self._mean = task.signed(in_first + changes.sum(axis=0) / self._size)
        self._changes = changes[: task.examples * self._size]

    def __call__(self, scores: Floats) -> tuple[float, Floats]:
        step = scores - self._scores
        bend = self.bend(step)
        return float(np.einsum("i,i", step, self._mean + bend / 2)), self._mean + bend

    def bend(self, step: Floats) -> Floats:
        """The Hessian times a step in the scores."""
        moved = np.asarray(self._changes @ step).reshape(-1, self._size)
        moved -= moved.mean(axis=1, keepdims=True)
        bend: Floats = moved.ravel() @ self._changes / max(self._size - 1, 1)
        return bend


def _ones(
    lines: Integers, edges: NDArray[np.int32], shape: tuple[int, int]
) -> "csr_array[np.float64]":
    """A single row's edge of -1 goes to the last column."""
    return csr_array((np.ones(len(lines)), (lines, edges % shape[1])), shape)


def second_moments(rows: Floats) -> Floats:
    """Mean outer product of the rows, or only its diagonal if the full matrix is too costly."""
    is_wide = rows.shape[1] > _MOST_CORRELATED
    sums: Floats = np.einsum("ij,ij->j", rows, rows) if is_wide else rows.T @ rows
    return sums / len(rows)


def remove_means(rows: Floats, groups: Integers, applies: NDArray[np.bool_] | bool = True) -> None:
    """Subtract each group's mean from the rows to which that ``applies``.

    Left in, an offset such as a timestamp would pass for curvature and stall the optimiser.
    """
    members = csr_array((np.ones(len(groups)) * applies, (groups, np.arange(len(groups)))))
    means = (members @ rows / np.maximum(np.bincount(groups), 1)[:, np.newaxis])[groups]
    rows -= means
    # The rounding residue of a constant must not become a feature.
    rows[np.abs(rows) < 1e-14 * np.abs(means, out=means)] = 0
