"""What the models share whose likelihood is smooth and concave in real parameters."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from stagewise._data import merging
from stagewise._data.coverage import explain_coverage
from stagewise._data.labels import Items
from stagewise._data.rankings import Data, Rankings, as_rankings, count_voters
from stagewise._estimator.optimize import Objective, OptimizeResult, maximize
from stagewise._models import validation
from stagewise._models.base import RankingModel
from stagewise._models.utility import existence
from stagewise._models.utility.newton import Hessian, refine
from stagewise._runtime.arguments import check_count, check_weight
from stagewise._runtime.budget import Budget
from stagewise._runtime.errors import Interrupted, LimitError, notify
from stagewise._runtime.progress import status_line
from stagewise._runtime.typing import Floats

# Well-mixed data needs about 20 of L-BFGS, which are much cheaper.
_STEPS_BEFORE_NEWTON = 100


@dataclass(frozen=True)
class Likelihood:
    """Of one data set, as a mean a ballot."""

    at: Objective
    curvature: Floats
    """A rough figure for each parameter, which speeds the optimiser."""
    hessian: Hessian
    """With the prior's."""
    why_unbounded: Callable[[Floats], existence.Cause | None]
    """Given the point that the optimiser has reached without a prior."""
    at_zero: float | None = None
    """If this is known, ``at`` need not finish a call once time is up."""


def with_prior(objective: Objective, alpha: float) -> Objective:
    def penalised(point: Floats) -> tuple[float, Floats]:
        value, gradient = objective(point)
        return value - alpha / 2 * float(point @ point), gradient - alpha * point

    return penalised


class ConcaveModel(RankingModel):
    """Fitted by L-BFGS and Newton steps, so the result is ``converged_`` and never proved."""

    _findings = ("log_likelihood", "unique", "converged", "n_iter", "unbounded_items")
    _most_items: ClassVar[int | None] = None

    converged_: bool
    """Whether the optimiser reached a finite maximum, to within 1e-4 in the parameters."""
    n_iter_: int
    unbounded_items_: list[Any]
    """The items that keep the likelihood from having a finite maximum; usually none."""

    def __init__(
        self,
        alpha: float = 0.0,
        *,
        max_iter: int = 1000,
        time_limit: float | None = 60,
        n_jobs: int | None = None,
        progress: bool = True,
    ) -> None:
        self.alpha = alpha
        self.max_iter = max_iter
        self.time_limit = time_limit
        self.n_jobs = n_jobs
        self.progress = progress

    def fit(self, data: Data, y: None = None) -> Self:
        """Maximise the mean log-likelihood a ballot, less ``alpha / 2`` times the squared values.

        A notice says if the optimiser did not converge, or if there is no finite maximum. Ctrl-C
        raises :class:`Interrupted`, whose ``result`` is this model with the best fit so far.
        """
        budget = Budget.begin(self.time_limit, self.n_jobs, 0)
        alpha = check_weight("alpha", self.alpha)
        max_iter = check_count("max_iter", self.max_iter)
        data = as_rankings(data)
        self._check_size(len(data.items))
        validation.require_a_preference(data := self._usable(data))
        voters, data = count_voters(data), merging.merged(data)
        likelihood, total = self._likelihood(data, alpha, budget), data.total_weight
        objective, hessian = with_prior(likelihood.at, alpha), likelihood.hessian
        with status_line(self.progress) as show:

            def report(value: float) -> None:
                show(f"log-likelihood {value * total:.3f}")

            peak = maximize(
                objective,
                np.zeros(len(likelihood.curvature)),
                budget,
                min(max_iter, _STEPS_BEFORE_NEWTON) if hessian.is_close else max_iter,
                at_start=likelihood.at_zero,
                scale=(likelihood.curvature + alpha) ** -0.5,
                report=report,
            )
            cause = None if alpha else likelihood.why_unbounded(peak.point)
            if not peak.interrupted and (hessian.is_close or not cause):
                peak = refine(objective, hessian, peak, budget, max_iter, report)
        self._set_point(data.items, peak.point, hessian)
        prior = alpha / 2 * float(peak.point @ peak.point)
        self.log_likelihood_ = min((peak.value + prior) * total, 0.0)
        self.unbounded_items_ = cause.items if cause else []
        self.converged_, self.unique_ = peak.converged and not cause, None
        self.n_iter_ = peak.iterations
        if peak.interrupted:
            raise Interrupted(self)
        if explain_coverage(data):
            self.unique_ = False
        elif peak.converged or (cause and not budget.expired):
            self.unique_ = self._is_unique(data, budget)
        if cause:
            existence.explain(cause, voters)
        if not peak.converged and (not cause or budget.expired):
            explain_no_convergence(peak, max_iter, budget, voters)
        return self

    def _check_size(self, n: int) -> None:
        if self._most_items is not None and n > self._most_items:
            raise LimitError(
                f"{self._name} is exact for up to {self._most_items} items, not {n:,}; "
                "plackett-luce and mallows take more"
            )

    @abstractmethod
    def _usable(self, data: Rankings) -> Rankings:
        """The same ballots in the form that the model scores, or an error."""

    @abstractmethod
    def _likelihood(self, data: Rankings, alpha: float, budget: Budget) -> Likelihood: ...

    @abstractmethod
    def _set_point(self, items: Items, point: Floats, hessian: Any) -> None:
        """Sets the centre and the parameters. The Hessian is that of its own likelihood."""

    @abstractmethod
    def _is_unique(self, data: Rankings, budget: Budget) -> bool | None:
        """Of the centre, at the maximum. It explains a tied winner."""


def explain_no_convergence(
    peak: OptimizeResult, max_iter: int, budget: Budget, voters: float
) -> None:
    if budget.expired:
        cause = budget.time_is_up()
    elif peak.iterations >= max_iter:
        cause = f"it reached max_iter, {max_iter}"
    else:
        cause = "rounding hides the rest of the way"
    notify(
        f"the optimiser did not converge: {cause}, so the likelihood may be below its maximum; "
        f"{existence.advised_prior(voters)}, makes the fit easier"
    )
