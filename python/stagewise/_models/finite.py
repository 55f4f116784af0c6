"""The Mallows family over a fixed set of items."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from stagewise import _core
from stagewise._errors import InputError, quoted
from stagewise._labels import Items
from stagewise._models import centers, probabilities
from stagewise._models.centers import Found, Problem
from stagewise._models.family import RestartingModel, StagewiseModel
from stagewise._models.top_lists import TopLists, refuse_subsets, without_last_ties
from stagewise._rankings import Rankings, unweighted_rankings
from stagewise._theta import Floats, checked_theta, single_theta


class _FiniteModel(StagewiseModel):
    def pair_probabilities(self) -> Floats:
        """``[a, b]``: the exact chance that ``center_[a]`` comes before ``center_[b]``."""
        stages = self._stage_probabilities()
        if self._code == "v" or self._shares_theta:
            return probabilities.pairs_by_item(stages)
        return probabilities.pairs_by_position(stages, np.zeros_like(stages))

    def _top_lists(self, data: Rankings, center: Items | None) -> TopLists:
        items, ballots = center or data.items, data._ballots
        if items != data.items:
            place = {item: at for at, item in enumerate(items)}
            if unknown := [item for item in data.items if item not in place]:
                raise InputError(
                    f"the item {quoted(unknown[0])} is not in the centre, so {self._name} does not "
                    "know it; infinite and infinite-gmm take new items"
                )
            ballots = ballots.renumbered(len(items), np.array([place[item] for item in data.items]))
        if data.unranked == "ignore":
            refuse_subsets(ballots.lengths < len(items), self._name)
        lists = TopLists(items, without_last_ties(ballots, self._name), data._weights)
        return lists.completed(self._name) if self._code == "v" else lists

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

    def _draw(self, size: int, length: int, seed: int, threads: int) -> Rankings:
        n = len(self.center_)
        if length > n:
            raise InputError(f"a ballot cannot list {length} of {n} items")
        theta = self._by_stage(self.theta_, n if self._code == "v" else length)
        rows = _core.sample(self._code, n, theta, size, seed, threads).reshape(size, -1)
        return unweighted_rankings(tuple(self.center_), rows[:, :length])


class Mallows(_FiniteModel):
    """The Mallows model: P(ballot) is proportional to ``exp(-theta * Kendall distance)``.

    It takes complete and top-t ballots of any mix of lengths. Its centre is their exact consensus.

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
    _shares_theta = True

    def _find_center(self, problem: Problem) -> Found:
        return centers.with_shared_theta(problem)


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

    def _find_center(self, problem: Problem) -> Found:
        return centers.with_theta_by_item(problem)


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

    def _find_center(self, problem: Problem) -> Found:
        return centers.proved_if_few(problem, super()._find_center(problem))
