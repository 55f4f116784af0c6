"""What the models share whose likelihood is smooth and concave in real parameters."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from stagewise._data import merging
from stagewise._data.labels import Items
from stagewise._data.rankings import Data, Rankings, as_rankings
from stagewise._errors import Interrupted, LimitError, notify
from stagewise._models import existence, preparing
from stagewise._models.ascent import Objective, Peak, climb
from stagewise._models.base import RankingModel
from stagewise._options import Request, check_count, check_weight
from stagewise._progress import status_line
from stagewise._theta import Floats


@dataclass(frozen=True)
class Likelihood:
    """Of one data set, as a mean a ballot."""

    at: Objective
    curvature: Floats
    """A rough figure for each parameter, which speeds the optimiser."""
    at_zero: float | None = None
    """If this is known, ``at`` need not finish a call once time is up."""


def with_prior(objective: Objective, alpha: float) -> Objective:
    def penalised(point: Floats) -> tuple[float, Floats]:
        value, gradient = objective(point)
        return value - alpha / 2 * float(point @ point), gradient - alpha * point

    return penalised


class SmoothModel(RankingModel):
    """Fitted by L-BFGS, so the result is ``converged_`` and never proved."""

    _findings = ("log_likelihood", "converged", "n_iter", "unbounded_items")
    _most_items: ClassVar[int | None] = None

    converged_: bool
    """Whether the optimiser reached a finite maximum."""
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
        request = Request(self.time_limit, self.n_jobs, 0)
        alpha = check_weight("alpha", self.alpha)
        max_iter = check_count("max_iter", self.max_iter)
        data = as_rankings(data)
        self._check_size(len(data.items))
        preparing.require_a_preference(data := self._usable(data))
        data = merging.merged(data)
        likelihood, total = self._likelihood(data, request), data.total_weight
        with status_line(self.progress) as show:
            peak = climb(
                with_prior(likelihood.at, alpha),
                np.zeros(len(likelihood.curvature)),
                request,
                max_iter,
                at_start=likelihood.at_zero,
                scale=(likelihood.curvature + alpha) ** -0.5,
                report=lambda value: show(f"log-likelihood {value * total:.3f}"),
            )
        self._set_point(data.items, peak.point)
        prior = alpha / 2 * float(peak.point @ peak.point)
        self.log_likelihood_ = min((peak.value + prior) * total, 0.0)
        cause = None if alpha else self._why_unbounded(data, peak.point, request.threads)
        self.unbounded_items_ = cause.items if cause else []
        self.converged_ = peak.converged and not cause
        self.n_iter_ = peak.iterations
        if peak.interrupted:
            raise Interrupted(self)
        if cause:
            existence.explain(cause)
        if not peak.converged and (not cause or request.expired):
            explain_no_convergence(peak, max_iter, request)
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
    def _likelihood(self, data: Rankings, request: Request) -> Likelihood: ...

    @abstractmethod
    def _set_point(self, items: Items, point: Floats) -> None:
        """Sets the centre and the parameters."""

    @abstractmethod
    def _why_unbounded(
        self, data: Rankings, point: Floats, threads: int
    ) -> existence.Cause | None: ...


def explain_no_convergence(peak: Peak, max_iter: int, request: Request) -> None:
    if request.expired:
        cause = request.time_is_up()
    elif peak.iterations >= max_iter:
        cause = f"it reached max_iter, {max_iter}"
    else:
        cause = "it could make no more progress"
    notify(
        f"the optimiser did not converge: {cause}, so the likelihood may be below its maximum; "
        "a prior, with alpha (--alpha), makes the fit easier"
    )
