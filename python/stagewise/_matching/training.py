"""MAP training of Petterson, Caetano, McAuley and Yu's exponential family of matchings.

The objective is the mean of ``log permanent - score of the true matching``, plus
``alpha / 2 * |coef|²``. It is convex, and its gradient needs only the edge probabilities.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.sparse import csr_array
from scipy.special import logsumexp, softmax

from stagewise._estimator.optimize import Settings, maximize
from stagewise._matching.batch import Batch, Integers
from stagewise._matching.estimates import PILOT_STEPS
from stagewise._runtime.errors import LimitError
from stagewise._runtime.status import Status, raise_if_cut_short, until_stopped
from stagewise._runtime.typing import Floats

Inference = Callable[[Floats], tuple[Floats, Floats]]
"""From all edges' scores to each example's log permanent, and all edges' probabilities."""

# `auto` is exact while one pass over the examples takes about this many nanoseconds.
_EXACT_STEPS = 5e8

# It samples while one draw of all the examples takes at most this many.
_PILOT_STEPS_IN_ALL = 1e10

_MOST_CORRELATED = 1000
_ROUGH_DRAWS = 8
_MOST_DRAWS = 40
_AVERAGED_DRAWS = 10
_DRIFT = 0.05


@dataclass(frozen=True)
class Task:
    """Examples whose edge scores are linear in the coefficients."""

    batch: Batch
    scores: Callable[[Floats], Floats]
    """Every edge's score; -inf if it is forbidden."""
    feature_sums: Callable[[Floats], Floats]
    """The sum of the edges' features, each times a weight."""
    truth: Floats
    """1 on each edge of the true matchings, and 0 elsewhere."""
    curvature: Floats
    """A rough Hessian of one example's loss, or its diagonal. It only speeds up the optimiser."""


def second_moments(rows: Floats) -> Floats:
    """Mean outer product of the rows, or only its diagonal if the full matrix is too costly."""
    is_wide = rows.shape[1] > _MOST_CORRELATED
    sums: Floats = np.einsum("ij,ij->j", rows, rows) if is_wide else rows.T @ rows
    return sums / len(rows)


def remove_means(rows: Floats, groups: Integers) -> None:
    """Subtract each group's mean, where no probability depends on it.

    Left in, an offset such as a timestamp would pass for curvature and stall the optimiser.
    """
    members = csr_array((np.ones(len(groups)), (groups, np.arange(len(groups)))))
    means = (members @ rows / np.maximum(np.bincount(groups), 1)[:, np.newaxis])[groups]
    rows -= means
    # The rounding residue of a constant must not become a feature.
    rows[np.abs(rows) < 1e-14 * np.abs(means, out=means)] = 0


def objective(task: Task, alpha: float, inference: Inference, coef: Floats) -> tuple[float, Floats]:
    scores = task.scores(coef)
    log_z, edges = inference(scores)
    loss = (log_z.sum() - scores[task.truth > 0].sum()) / len(task.batch)
    gradient = task.feature_sums(edges - task.truth) / len(task.batch)
    return float(loss + alpha / 2 * coef @ coef), gradient + alpha * coef


class Reweighted:
    """One set of exact samples, standing in for the distribution at nearby scores.

    A line search needs a fixed objective, which fresh samples at each step would not give.
    """

    def __init__(
        self, batch: Batch, scores: Floats, size: int, method: str, steps: float | None
    ) -> None:
        drawn = batch.sample(scores, size, method, steps)
        edges = [batch.edges_of(draws.partners, example) for example, draws in enumerate(drawn)]
        ends = np.cumsum([0, *np.repeat(batch.shapes[:, 0], size)])
        held = np.concatenate([each.ravel() for each in edges])
        self._holds = csr_array((np.ones(len(held)), held, ends), (len(ends) - 1, len(scores) + 1))[
            :, :-1
        ]
        self._log_z = np.array([draws.log_permanent for draws in drawn])
        self._allowed = scores > -np.inf
        self._scores = scores[self._allowed]
        # How far each edge lies below the best of its row.
        row_lengths = np.repeat(batch.shapes[:, 1], batch.shapes[:, 0])
        best = np.maximum.reduceat(scores, np.cumsum(row_lengths) - row_lengths)
        self._behind = np.repeat(best, row_lengths)[self._allowed] - self._scores

    def __call__(self, scores: Floats) -> tuple[Floats, Floats]:
        log_weights = self._log_weights(scores)
        log_z = self._log_z + logsumexp(log_weights, axis=1) - np.log(log_weights.shape[1])
        return log_z, self._holds.T @ softmax(log_weights, axis=1).ravel()

    def still_holds(self, scores: Floats) -> bool:
        """Whether the effective sample size is still enough, and no undrawn edge can matter."""
        weights = softmax(self._log_weights(scores), axis=1)
        effective = 1 / (weights**2).sum(axis=1) / weights.shape[1]
        moved = np.abs(scores[self._allowed] - self._scores)
        return bool(
            effective.mean() > 0.7
            and effective.min() > 0.1
            and (moved < 2 + self._behind / 2).all()
        )

    def _log_weights(self, scores: Floats) -> Floats:
        change = np.zeros(len(scores))
        change[self._allowed] = scores[self._allowed] - self._scores
        log_weights: Floats = self._holds @ change
        return log_weights.reshape(len(self._log_z), -1)


@dataclass
class Trainer:
    """Minimises the objective. Its fields hold the best state so far, however training ends."""

    task: Task
    alpha: float
    max_iter: int
    show: Callable[[str], None]
    coef: Floats = field(init=False)
    inference: str = "exact"
    loss: float = np.inf
    iterations: int = 0
    status: Status = Status.ITERATION_LIMIT

    def __post_init__(self) -> None:
        curvature = self.task.curvature
        self.coef = np.zeros(len(curvature))
        if curvature.ndim == 1:
            self._root = np.sqrt(curvature + self.alpha + 1e-300)
        else:
            ridge = self.alpha + 1e-9 * np.diag(curvature) + 1e-300
            self._root = cholesky(curvature + np.diag(ridge))
        self.task.batch.tick = self._show_status

    def train(self, method: str, samples: int) -> Status:
        with until_stopped() as stop:
            try:
                self._train(method, samples)
            except LimitError:
                # A sampler's budget of steps comes from the time limit.
                self.task.batch.budget.check()
                raise
        return stop.status or self.status

    def _train(self, method: str, samples: int) -> None:
        batch = self.task.batch
        if method == "exact" or (method == "auto" and batch.exact_steps().sum() <= _EXACT_STEPS):
            self._minimise(batch.marginals, 1e-11, self.max_iter)
            return
        # A rough Bethe optimum is near the true one, and far cheaper than sampling the way there.
        self.inference = "bethe"
        self._minimise(lambda scores: batch.marginals(scores, 40), 1e-3, min(self.max_iter, 60))
        if method != "bethe":
            try:
                steps = (
                    min(PILOT_STEPS, _PILOT_STEPS_IN_ALL / len(batch)) if method == "auto" else None
                )
                self._follow_samples(
                    "deep-rejection" if method == "auto" else method, samples, steps
                )
                return
            except LimitError:
                if method != "auto" or batch.budget.expired:
                    raise
        self.inference = "bethe"
        self._minimise(lambda scores: batch.marginals(scores, 400), 1e-6, self.max_iter)

    def _follow_samples(self, method: str, final_size: int, steps: float | None) -> None:
        """Optimise while one set of samples holds, then draw again, until one holds to the end."""
        batch, size = self.task.batch, final_size // 4 + 1
        visited = []
        for draw in range(_MOST_DRAWS):
            batch.budget = replace(batch.budget, seed=(batch.budget.seed + 1) % 2**64)
            samples = Reweighted(batch, self.task.scores(self.coef), size, method, steps)
            self.inference = method
            held = self._minimise(samples, 1e-7, self.max_iter, samples)
            if held and size >= final_size:
                return
            # Few samples suffice far from the optimum. Near it, their noise would prevent
            # convergence.
            if held or draw >= _ROUGH_DRAWS:
                size = final_size
            visited.append(self.coef)
        # Under a weak prior the draws' optima scatter around the true one. Their mean is nearer.
        last = visited[-2 * _AVERAGED_DRAWS :]
        earlier, later = np.reshape(last, (2, _AVERAGED_DRAWS, -1)).mean(axis=1)
        self.coef = (earlier + later) / 2
        is_steady = np.linalg.norm(later - earlier) < _DRIFT * np.linalg.norm(self.coef)
        self.status = Status.CONVERGED if is_steady else Status.ITERATION_LIMIT

    def _minimise(
        self,
        inference: Inference,
        tolerance: float,
        most_steps: int,
        samples: Reweighted | None = None,
    ) -> bool:
        """Run L-BFGS from the current coefficients. Return whether any samples stayed valid."""
        trusted = True

        def whitened(point: Floats) -> tuple[float, Floats]:
            loss, gradient = objective(self.task, self.alpha, inference, self._divided(point))
            return -loss, -self._divided(gradient, "T")

        def accept(point: Floats, value: float) -> bool:
            nonlocal trusted
            step = self._divided(point) - self.coef
            while (
                samples
                and step.any()
                and not samples.still_holds(self.task.scores(self.coef + step))
            ):
                step, trusted = step * 0.7, False
            self.coef, self.loss = self.coef + step, -value
            self.iterations += 1
            self._show_status()
            return trusted

        result = maximize(
            whitened,
            self._root * self.coef if self._root.ndim == 1 else self._root @ self.coef,
            self.task.batch.budget,
            most_steps,
            settings=Settings(tolerance, gradient_tolerance=1e-7, memory=30, uses_blas=True),
            accept=accept,
        )
        raise_if_cut_short(result.status)
        self.loss = -result.value
        # An approximate objective has a noise floor, at which the line search gives up.
        is_flat = result.gradient is not None and np.abs(result.gradient).max() < 1e-3
        is_done = trusted and (is_flat or result.status is Status.CONVERGED)
        self.status = Status.CONVERGED if is_done else Status.ITERATION_LIMIT
        return trusted

    def _divided(self, vector: Floats, transpose: Literal["N", "T"] = "N") -> Floats:
        """Divide by the square root of the curvature, which makes the problem well conditioned."""
        if self._root.ndim == 1:
            return vector / self._root
        return solve_triangular(self._root, vector, trans=transpose)

    def _show_status(self) -> None:
        self.show(f"training by {self.inference}: step {self.iterations}, loss {self.loss:.5g}")
