"""The Plackett-Luce model, and its likelihood."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from stagewise._data.rankings import (
    Rankings,
)
from stagewise._estimator.optimize import maximize
from stagewise._models.component import Component, Mixable
from stagewise._models.utility import existence
from stagewise._models.utility.concave_fit import with_prior
from stagewise._models.utility.item_values import (
    WorthModel,
    listed_shares,
    mean_score,
    score_by_items,
)
from stagewise._runtime.budget import Budget
from stagewise._runtime.status import raise_if_interrupted
from stagewise._runtime.typing import Floats

# A component's log worths stay within this. Only an item that it never ranks high goes so far.
_LARGEST_LOG_WORTH = 100.0

# The ascent that follows each M step does most of the work.
_ITERATIONS_PER_M_STEP = 3

# EM stops by its gain, which leaves log worths about this far from the optimum at worst.
_AT_REST = 0.01


@dataclass(frozen=True)
class LuceLikelihood(Component):
    """The Plackett-Luce likelihood under any weights. ``plackett_luce.rs`` sums its terms."""

    limits = (-_LARGEST_LOG_WORTH, _LARGEST_LOG_WORTH)

    listed: Floats

    @classmethod
    def uniform(cls, data: Rankings, threads: int) -> Self:
        return cls(data, threads, np.zeros(len(data.items)), listed_shares(data))

    def scores(self) -> Floats:
        return self._scored(np.zeros(len(self.data)))[0]

    def gradient(self, shares: Floats) -> Floats:
        return self._scored(shares)[1]

    def curvature(self) -> Floats:
        return self.listed

    def refitted(self, shares: Floats, alpha: float, budget: Budget) -> Self:
        objective = mean_score(PlackettLuce._name, self.data, shares, self._unhurried)
        best = maximize(
            with_prior(objective, alpha),
            self.free,
            budget,
            _ITERATIONS_PER_M_STEP,
            scale=(self.listed + alpha) ** -0.5,
            limits=self.limits,
        )
        raise_if_interrupted(best.status)
        return replace(self, free=best.point, status=best.status)

    @property
    def _unhurried(self) -> Budget:
        return Budget.begin(None, self.threads or None, 0)

    def _scored(self, shares: Floats) -> tuple[Floats, Floats]:
        return score_by_items(PlackettLuce._name, self.data, shares, self.free, self._unhurried)


class PlackettLuce(WorthModel, Mixable):
    """The Plackett-Luce model: each next item is drawn from those left, by its worth.

    It takes any ballots: one with ties or unranked items stands for all the complete orderings that
    agree with it, and that likelihood is exact.

    Args:
        alpha: The weight of a Gaussian prior on the parameters, against the mean log-likelihood per
            ballot. A prior variance of v is ``1 / (v N)`` for N voters.
        max_iter: The most iterations of the optimiser.
        time_limit: Seconds, or ``None`` for no limit. At the limit, the result is the best so far.
        n_jobs: Threads; every core by default. A finished result does not depend on it.
        progress: Whether to show long work's progress on a terminal.

    Attributes:
        center_: The items, best first.
        log_worth_: One for each item of the centre, so falling. A fit's finite ones have mean 0.
        log_likelihood_: Of the ballots fitted, as a weighted sum.
        status_: Why the fit stopped, as a :class:`Status`.
        unique_: ``False`` if another centre is known to fit as well, ``True`` if none is, else
            ``None``.
        total_weight_: Of the ballots fitted.
        appearances_: The weight of the ballots that list each item of the centre.
        converged_: Whether the optimiser reached a finite maximum, to within 1e-4 in the
            parameters.
        n_iter_: The optimiser's iterations.
        unbounded_items_: The items that keep the likelihood from having a finite maximum; usually
            none.

    References:
        Luce (1959).
        Plackett (1975).

    Example:
        >>> import stagewise as sw
        >>> model = sw.PlackettLuce().fit([["a", "b"], ["a", "b"], ["a", "b"], ["b", "a"]])
        >>> model.center_, model.log_worth_.round(3).tolist()
        (['a', 'b'], [0.549, -0.549])
    """

    _name = "plackett-luce"
    _component = LuceLikelihood

    def pair_probabilities(self) -> Floats:
        """Give the exact probability of each pair's order.

        Returns:
            ``[a, b]`` is the probability that ``center_[a]`` comes before ``center_[b]``.
        """
        return self._pairs(expit)

    @classmethod
    def _from_component(cls, component: LuceLikelihood) -> Self:
        falling = np.sort(component.free)[::-1]
        middle = falling[existence.bounded_run(falling)].mean()
        (model := cls())._set_values(component.data.items, component.free - middle)
        return model

    @classmethod
    def _why_unbounded_in_mixture(
        cls, components: list[Self], data: Rankings, budget: Budget
    ) -> existence.Cause | None:
        causes = [cls()._likelihood(data, 0, budget).why_unbounded(np.empty(0))]
        for number, each in enumerate(components, 1):
            causes.append(existence.for_component(number, each.center_, each.log_worth_))
        return next(filter(None, causes), None)

    def _is_at_maximum(self, data: Rankings, alpha: float) -> bool:
        budget = Budget.begin(None, self.n_jobs, 0)
        likelihood = self._likelihood(self._for_scoring(data), alpha, budget)
        point = self.log_worth_ - self.log_worth_.mean()
        step = likelihood.hessian.step(point, with_prior(likelihood.objective, alpha)(point)[1])
        return likelihood.hessian.distance(point, step) <= _AT_REST

    def _draw_places(self, size: int, length: int, seed: int, threads: int) -> NDArray[np.integer]:
        noise = np.random.Generator(np.random.PCG64(seed)).gumbel(size=(size, len(self.center_)))
        return np.argsort(-self.log_worth_ - noise, axis=1)
