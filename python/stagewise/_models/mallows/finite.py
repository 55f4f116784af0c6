"""The Mallows family over a fixed set of items."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.validation import check_is_fitted

from stagewise import _core
from stagewise._data import merging
from stagewise._data.labels import Items
from stagewise._data.rankings import Data, Rankings, as_rankings
from stagewise._data.theta import checked_theta, single_theta
from stagewise._data.weights import summable
from stagewise._models import geometric, probabilities, validation
from stagewise._models.mallows import center_search, subsets
from stagewise._models.mallows.base import RestartingModel, StagewiseModel
from stagewise._models.mallows.center_search import CenterResult, Problem
from stagewise._models.top_lists import TopLists
from stagewise._models.weak_orders import WeakOrders
from stagewise._runtime.budget import Budget, thread_count
from stagewise._runtime.errors import Interrupted
from stagewise._runtime.progress import Show
from stagewise._runtime.typing import Floats


class _FiniteModel(StagewiseModel):
    def pair_probabilities(self) -> Floats:
        """``[a, b]``: the exact chance that ``center_[a]`` comes before ``center_[b]``."""
        stages = self._stage_probabilities()
        if self._code == "reverse":
            return probabilities.pairs_by_item(stages).T[::-1, ::-1]
        if self._code == "v" or self._shares_theta:
            return probabilities.pairs_by_item(stages)
        return probabilities.pairs_by_position(stages, np.zeros_like(stages))

    def _top_lists(self, data: Rankings, center: Items | None) -> TopLists:
        lists = validation.top_lists(validation.over_items(data, center, self._name), self._name)
        return lists if self._code == "position" else lists.completed(self._name)

    def _stage_count(self, n: int, length: int) -> int:
        return min(length, n - 1)

    def _choices(self, n: int, stages: int) -> Floats:
        return n - np.arange(stages, dtype=np.float64)

    def _checked_theta(self, theta: ArrayLike, n: int, stages: int | None) -> Floats:
        return (
            single_theta(theta, self._name) if self._shares_theta else checked_theta(theta, n - 1)
        )

    def _by_stage(self, theta: Any, stages: int) -> Floats:
        if self._shares_theta:
            return np.full(stages, theta, np.float64)
        return np.append(theta, np.zeros(stages))[:stages]

    def _usual_length(self) -> int:
        n = len(self.center_)
        return n if self._shares_theta or len(self.theta_) == n - 1 else len(self.theta_)

    def _draw_places(self, size: int, length: int, seed: int, threads: int) -> NDArray[np.integer]:
        theta = self._by_stage(self.theta_, self._drawn_length(length))
        rows = _core.sample(self._code, len(self.center_), theta, size, seed, threads)
        return rows.reshape(size, -1)


class Mallows(_FiniteModel):
    """The Mallows model: P(ballot) is proportional to ``exp(-theta * Kendall distance)``.

    It takes any ballots: one with ties or unranked items stands for all the complete orderings that
    agree with it. The centre is their exact consensus, except over subsets, where it is a local
    optimum and the likelihood may be estimated.

    Args:
        center: An ordering to hold the centre at; by default it is fitted.
        theta: A value to hold theta at; by default it is fitted.
        time_limit: Seconds for the search, or ``None``.
        n_jobs: Threads; every core by default.
        random_state: The seed of the search.
        progress: Whether to show a long search's progress on a terminal.

    >>> model = Mallows().fit([["a", "b", "c"], ["a", "c", "b"], ["b", "a", "c"]])
    >>> model.center_, round(model.theta_, 3), model.optimal_
    (['a', 'b', 'c'], 1.044, True)
    """

    _name = "mallows"
    _plot = "pair_probabilities"
    _shares_theta = True

    def _find_center(self, problem: Problem) -> CenterResult:
        return center_search.with_shared_theta(problem)

    def score_samples(self, data: Data) -> Floats:
        """Each ballot's log-probability, whatever its weight. A notice tells of any estimate."""
        check_is_fitted(self, "center_")
        data = validation.over_items(as_rankings(data), self.center_, self._name)
        center = np.arange(len(data.items))
        if not validation.has_subsets(data):
            orders = WeakOrders(data)
            distances = orders.distances(center.tolist(), thread_count(self.n_jobs))
            return orders.scores(distances, self.theta_)
        budget = Budget.begin(None, self.n_jobs, self.random_state)
        scores, variances, _ = subsets.marginals(data, center[None], self.theta_, budget)[0].T
        subsets.explain_estimate(subsets.sampling_error(variances, data))
        return np.ascontiguousarray(scores)

    def _fit(
        self, data: Rankings, center: Items | None, budget: Budget, show: Show
    ) -> CenterResult:
        data = validation.over_items(data, center, self._name)
        if not (data._ballots.tied.size or validation.has_subsets(data)):
            return super()._fit(data, center, budget, show)
        validation.require_a_preference(data := merging.merged(data))
        held = None if self.theta is None else float(single_theta(self.theta, self._name))
        fit = self._fit_subsets if validation.has_subsets(data) else self._fit_ties
        found = fit(data, center is not None, held, budget, show)
        self.center_ = [data.items[at] for at in found.order]
        self.ballot_length_ = int(data._ballots.lengths.max())
        return found

    def _fit_ties(
        self, data: Rankings, is_held: bool, theta: float | None, budget: Budget, show: Show
    ) -> CenterResult:
        orders, found = WeakOrders(data), CenterResult(list(range(len(data.items))), True, None)
        choices, reach = orders.choices, orders.reach(data.weights)
        if not is_held:
            at_cost = partial(geometric.shared_log_likelihood, choices, reach, theta)
            wins = summable(data.pairwise(n_jobs=self.n_jobs))
            found = center_search.by_consensus(wins, at_cost, budget, show, data)
        sums = np.zeros(len(choices))
        sums[0] = orders.distances(found.order, budget.threads) @ data.weights
        self._fit_theta(choices, reach, sums, None if theta is None else np.array(theta))
        return found

    def _fit_subsets(
        self, data: Rankings, is_held: bool, theta: float | None, budget: Budget, show: Show
    ) -> CenterResult:
        search, interrupted = subsets.SubsetSearch(data, theta, budget, show), False
        try:
            best = search.run(is_held)
        except Interrupted as stopped:
            best, interrupted = stopped.result, True
        self.theta_, self.log_likelihood_ = best.theta, float(best.log_likelihood)
        self.theta_standard_error_ = np.inf if theta is None else 0.0
        if theta is None and not interrupted:
            self.theta_standard_error_ = search.theta_standard_error(best)
        self.log_likelihood_standard_error_ = best.standard_error
        subsets.explain_estimate(best.standard_error)
        is_best = (is_held and theta is not None) or self.log_likelihood_ == 0
        return CenterResult(best.center.tolist(), is_best, None, search.centers_tried, interrupted)


class GeneralizedMallows(_FiniteModel):
    """Fligner and Verducci's model, with a theta for each item of the centre but the last.

    It takes complete ballots. Centre and theta are fitted together, by branch and bound; any data
    of up to 26 items is in reach of a proof. The arguments are those of :class:`Mallows`.

    >>> model = GeneralizedMallows.from_parameters(["a", "b", "c"], theta=[2, 0.5])
    >>> GeneralizedMallows().fit(model.sample(10_000, random_state=0)).theta_.round(1).tolist()
    [2.0, 0.5]
    """

    _name = "gmm"
    _code = "v"

    @property
    def stage_order_(self) -> list[Any]:
        """The items in the order that they are placed, which is the centre's."""
        return list(self.center_)

    def _find_center(self, problem: Problem) -> CenterResult:
        return center_search.with_theta_by_item(problem, self._name)


class ReverseMallows(_FiniteModel):
    """:class:`GeneralizedMallows` from the other end: it places the centre's last item first.

    It suits voters who agree most about what is worst. The arguments are those of :class:`Mallows`.

    >>> model = ReverseMallows.from_parameters(["a", "b", "c"], theta=[2, 0.5])
    >>> model.center_, model.stage_order_
    (['a', 'b', 'c'], ['c', 'b', 'a'])
    """

    _name = "gmm-reverse"
    _code = "reverse"

    @property
    def stage_order_(self) -> list[Any]:
        """The items in the order that they are placed, which is that of ``theta_``."""
        return self.center_[::-1]

    def _find_center(self, problem: Problem) -> CenterResult:
        return center_search.with_theta_by_item(problem, self._name, is_reversed=True)


class PositionalMallows(RestartingModel, _FiniteModel):
    """A Mallows model with a theta for each ballot position, for complete and top-t ballots.

    There is a theta for each position that some ballot fills; later positions are uniform. The fit
    is proved for up to 10 items, and often up to 16. Otherwise it is the best local optimum from
    ``n_init`` starts, and says so. The other arguments are those of :class:`Mallows`.
    """

    _name = "gmm-positions"

    def _checked_theta(self, theta: ArrayLike, n: int, stages: int | None) -> Floats:
        if stages is None:
            stages = n - 1 if np.isscalar(theta) else min(1, n - 1)
        return checked_theta(theta, stages, n - 1)

    def _find_center(self, problem: Problem) -> CenterResult:
        return center_search.proved_if_few(problem, super()._find_center(problem))
