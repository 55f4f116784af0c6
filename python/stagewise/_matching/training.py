"""Minimising the objective, with the best source of gradients that is quick enough."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from stagewise._estimator.optimize import OptimizeResult, Settings, maximize
from stagewise._matching.effort import Effort, for_marginals
from stagewise._matching.task import ByMarginals, BySamples, Inference, Task
from stagewise._runtime.errors import LimitError
from stagewise._runtime.status import Status, raise_if_cut_short, until_stopped
from stagewise._runtime.typing import Floats

# `auto` is exact on as many blocks as one pass of this many nanoseconds allows, and on every block
# that is as cheap as the second figure.
_EXACT_WORK = 5e8
_CHEAP_BLOCK = 1e5

# What one set of draws may spend on rejection, and on chains.
_REJECTION_WORK = 1e9
_CHAIN_WORK = 2e9

_ROUGH_ITERATIONS = 40
_MOST_DRAWS = 40
_MOST_SAMPLED_ROWS = 20_000_000
_FEWEST_SAMPLES = 64

# A step is negligible at this squared length, in standard errors of the coefficients.
_NEGLIGIBLE_STEP = 0.25


@dataclass
class Trainer:
    """Its fields hold the best state so far, however training ends."""

    task: Task
    max_iter: int
    show: Callable[[str], None]
    coef: Floats = field(init=False)
    inference: str = "exact"
    loss: float = np.inf
    iterations: int = 0
    cause: str = "its iterations ran out or stopped gaining"
    """Of ending without convergence."""

    def __post_init__(self) -> None:
        curvature, prior = self.task.curvature, self.task.prior.curvature
        self.coef = np.zeros(len(curvature))
        if curvature.ndim == 1:
            self._root = np.sqrt(curvature + prior + 1e-300)
        else:
            self._root = cholesky(curvature + np.diag(prior + 1e-9 * np.diag(curvature) + 1e-300))
        self.task.batch.tick = self._show_status

    def train(self, method: str, samples: int) -> Status:
        is_converged = False
        with until_stopped() as stop:
            try:
                is_converged = self._train(method, samples)
            except LimitError:
                # A sampler's budget of steps comes from the time limit.
                self.task.batch.budget.check()
                raise
        return stop.status or (Status.CONVERGED if is_converged else Status.ITERATION_LIMIT)

    def _train(self, method: str, samples: int) -> bool:
        task = self.task
        if method == "exact":
            return self._descend(ByMarginals(task, None), 1e-11, self.max_iter)
        if method == "auto":
            nearly_exact = ByMarginals(task, self._rough(_EXACT_WORK))
            nearly_exact(task.scores(self.coef))
            if nearly_exact.method == "exact":
                is_converged = self._descend(nearly_exact, 1e-11, self.max_iter)
                # Extreme scores can change the blocks, and with them the work.
                if nearly_exact.method == "exact":
                    return is_converged
        # Beside approximate blocks, the dearer exact ones are not worth their time.
        cheap = self._rough(_EXACT_WORK / 20 if method == "auto" else 0)
        rough = ByMarginals(task, cheap)
        # A rough Bethe optimum is near the true one, and far cheaper than sampling the way there.
        self.inference = "bethe"
        self._descend(rough, 1e-7, min(self.max_iter, 60))
        if method == "bethe":
            fine = ByMarginals(task, Effort("bethe", iterations=10 * _ROUGH_ITERATIONS))
            return self._descend(fine, 1e-6, self.max_iter)
        effort = for_marginals(method, samples, task.batch.budget, len(task.batch))
        effort = effort._replace(
            exact_each=cheap.exact_each, exact=0, chain=_CHAIN_WORK / len(task.batch)
        )
        if method == "auto":
            effort = effort._replace(sampling=_REJECTION_WORK / len(task.batch))
        return self._follow_samples(effort, rough)

    def _rough(self, exact_work: float) -> Effort:
        """A few iterations of Bethe, for the blocks that this much work cannot make exact."""
        effort = Effort("bethe", iterations=_ROUGH_ITERATIONS)
        if not exact_work:
            return effort
        work = self.task.batch.affordable_work(self.task.scores(self.coef), exact_work)
        return effort._replace(exact_each=max(work, _CHEAP_BLOCK))

    def _follow_samples(self, effort: Effort, rough: ByMarginals) -> bool:
        """Take Newton steps, each from a fresh set of draws, until one is negligible."""
        batch = self.task.batch
        fitting = max(_MOST_SAMPLED_ROWS // int(batch.shapes.max(axis=1).sum()), _FEWEST_SAMPLES)
        final_size = min(effort.size, fitting)
        size = max(final_size // 4, min(final_size, _FEWEST_SAMPLES))
        for number in range(min(_MOST_DRAWS, self.max_iter)):
            batch.budget = replace(batch.budget, seed=(batch.budget.seed + 1) % 2**64)
            scores = self.task.scores(self.coef)
            draws = batch.sample(scores, effort._replace(size=size))
            samples = BySamples(self.task, scores, draws)
            here, _ = self.task.objective(samples, self.coef)
            best = self._minimise(samples, 1e-9, self.max_iter, lambda *_: True)
            length = 2 * self.task.examples * (here + best.value)
            # The draws' own noise makes a step of about this length.
            noise = min(len(self.coef) / size, 1)
            is_negligible = length <= _NEGLIGIBLE_STEP + 2 * noise
            if effort.method == "auto" and draws.method == "mcmc":
                if number == 0 and is_negligible and not draws.unmixed:
                    return True
                effort = effort._replace(sampling=0)
            self.inference = draws.method if effort.method == "auto" else effort.method
            step = self._divided(best.point) - self.coef
            self.coef = self.coef + self._trusted(step, samples, rough)
            self.iterations += 1
            if is_negligible and size == final_size:
                self.cause = "the Markov chains have not mixed"
                # In millions of rows, a few always happen to stay put for a whole short run.
                return bool(draws.unmixed <= 1e-3 * batch.shapes[:, 0].sum())
            size = final_size if length < 10 * (_NEGLIGIBLE_STEP + noise) else size
        return False

    def _trusted(self, step: Floats, samples: BySamples, rough: ByMarginals) -> Floats:
        """Shorten a step while it wakes edges that were never drawn, which Bethe does see."""
        scores = self.task.scores(self.coef)
        _, before = rough(scores)
        while step.any():
            change = self.task.scores(step)
            if (rough(scores + change)[1] - before - 3 * samples.bend(change)) @ change < 2:
                break
            step = step / 2
        return step

    def _descend(self, inference: Inference, tolerance: float, most_steps: int) -> bool:
        """Move to the minimum, and say whether it was reached."""

        def accept(point: Floats, value: float) -> bool:
            self.coef, self.loss = self._divided(point), -value
            self.iterations += 1
            self._show_status()
            return True

        result = self._minimise(inference, tolerance, most_steps, accept)
        # An approximate objective has a noise floor, at which the line search gives up.
        reach = np.maximum(np.abs(result.point) / 100, 1)
        is_flat = result.gradient is not None and (np.abs(result.gradient) * reach).max() < 1e-3
        return bool(is_flat) or result.status is Status.CONVERGED

    def _minimise(
        self,
        inference: Inference,
        tolerance: float,
        most_steps: int,
        accept: Callable[[Floats, float], bool],
    ) -> OptimizeResult:
        """L-BFGS from the current coefficients, in whitened coordinates."""

        def whitened(point: Floats) -> tuple[float, Floats]:
            loss, gradient = self.task.objective(inference, self._divided(point))
            return -loss, -self._divided(gradient, "T")

        result = maximize(
            whitened,
            self._root * self.coef if self._root.ndim == 1 else self._root @ self.coef,
            self.task.batch.budget,
            most_steps,
            settings=Settings(tolerance, gradient_tolerance=1e-7, memory=30),
            accept=accept,
        )
        raise_if_cut_short(result.status)
        return result

    def _divided(self, vector: Floats, transpose: Literal["N", "T"] = "N") -> Floats:
        """Divide by the square root of the curvature, which makes the problem well conditioned."""
        if self._root.ndim == 1:
            return vector / self._root
        return solve_triangular(self._root, vector, trans=transpose)

    def _show_status(self) -> None:
        self.show(f"training by {self.inference}: step {self.iterations}, loss {self.loss:.5g}")
