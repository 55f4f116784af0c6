"""Models with one value for each item."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array
from scipy.special import expit, log_expit, log_ndtr, ndtr
from sklearn.utils.validation import check_is_fitted

from stagewise import _core, matching
from stagewise._consensus.tied_winners import explain_tie
from stagewise._data.labels import Items
from stagewise._data.rankings import (
    Data,
    Rankings,
    as_rankings,
    trusted_rankings,
    unweighted_rankings,
)
from stagewise._data.theta import finite_array
from stagewise._estimator.optimize import Objective
from stagewise._models import probabilities, validation
from stagewise._models.base import Columns
from stagewise._models.top_lists import without_last_ties
from stagewise._models.utility.comparison_graph import ComparisonGraph, pair_weights, wins_of
from stagewise._models.utility.concave_fit import ConcaveModel, Likelihood, with_prior
from stagewise._models.utility.newton import PRECISION
from stagewise._models.weak_orders import WeakOrders
from stagewise._runtime.budget import Budget
from stagewise._runtime.errors import InputError, LimitError, notify
from stagewise._runtime.typing import Floats

MAX_THURSTONE_BALLOT = 200

# No fit comes near this, and the likelihoods' arithmetic holds up to it.
_LARGEST_VALUE = 1e6


def score_by_items(
    model: str, data: Rankings, weights: Floats, values: Floats, budget: Budget
) -> tuple[Floats, Floats]:
    """Each ballot's log-probability, and their weighted gradient; or else ``TimeoutError``."""
    is_last = data.unranked == "last"
    return _core.score_by_items(model, data._ballots, weights, is_last, values, budget)


def mean_score(model: str, data: Rankings, shares: Floats, budget: Budget) -> Objective:
    def at(values: Floats) -> tuple[float, Floats]:
        scores, gradient = score_by_items(model, data, shares, values, budget)
        return float(scores @ shares), gradient

    return at


def appearances(data: Rankings) -> Floats:
    """The share of the weight that lists each item, or for an unlisted one the least share."""
    ballots, shares = data._ballots, data.weights / data.total_weight
    listed = np.bincount(ballots.entries, np.repeat(shares, ballots.lengths), ballots.n_items)
    return np.maximum(listed, max(listed[listed > 0].min(), 1e-9), dtype=np.float64)


class _ItemModel(ConcaveModel):
    _parameters: ClassVar[tuple[str, str]] = ("center", "log_worth")
    _plot = "worths"

    @classmethod
    def _from_values(cls, items: Iterable[Hashable], values: ArrayLike) -> Self:
        model, name = cls(), cls._parameters[1]
        items, values = validation.checked_center(items, "items"), finite_array(values, name)
        model._check_size(len(items))
        if values.shape != (len(items),):
            raise InputError(f"{name} needs one number for each of the {len(items)} items")
        if np.abs(values).max() > _LARGEST_VALUE:
            raise InputError(f"{name} must lie within {_LARGEST_VALUE:g} of 0")
        model._set_values(items, values)
        return model

    def score_samples(self, data: Data) -> Floats:
        """Each ballot's log-probability, whatever its weight."""
        check_is_fitted(self, "center_")
        data = self._usable(validation.over_items(as_rankings(data), self.center_, self._name))
        return self._scores(data)

    @property
    def _values(self) -> Floats:
        values: Floats = getattr(self, f"{self._parameters[1]}_")
        return values

    def _pairs(self, chance_of_lead: Callable[[Floats], Floats]) -> Floats:
        check_is_fitted(self, "center_")
        probabilities.check_size(len(self.center_))
        chances = chance_of_lead(self._values[:, None] - self._values)
        np.fill_diagonal(chances, 0)
        return chances

    def _set_values(self, items: Items, values: Floats) -> None:
        order = np.argsort(-values, kind="stable")
        self.center_ = [items[at] for at in order]
        setattr(self, f"{self._parameters[1]}_", values[order])

    def _set_point(self, items: Items, point: Floats, hessian: ComparisonGraph) -> None:
        values = hessian.centered(point)
        order = np.argsort(-values, kind="stable")
        # Values that the fit cannot tell apart go by their share of wins, and not by rounding.
        ties = np.cumsum(-np.diff(values[order], prepend=np.inf) > PRECISION)
        by_evidence = order[np.lexsort((-hessian.shares_of_wins()[order].round(12), ties))]
        self.center_ = [items[at] for at in by_evidence]
        setattr(self, f"{self._parameters[1]}_", values[order])

    def _is_unique(self, data: Rankings, budget: Budget) -> bool | None:
        values = self._values
        if level := int((values[0] - values[1:] <= PRECISION).sum()):
            explain_tie(self.center_[0], self.center_[1 : level + 1])
        return False if (-np.diff(values) <= PRECISION).any() else self.converged_ or None

    def _usable(self, data: Rankings) -> Rankings:
        return data

    def _scores(self, data: Rankings) -> Floats:
        budget = Budget.begin(None, self.n_jobs, 0)
        return score_by_items(self._name, data, np.zeros(len(data)), self._values, budget)[0]

    def _likelihood(self, data: Rankings, alpha: float, budget: Budget) -> Likelihood:
        shares = data.weights / data.total_weight
        at, pairs = (
            mean_score(self._name, data, shares, budget),
            pair_weights(data, shares, budget.threads),
        )
        likelihood = self._with_graph(at, data, pairs, appearances(data), alpha, budget)
        return replace(likelihood, at_zero=float(WeakOrders(data).uniform_scores() @ shares))

    def _with_graph(
        self,
        at: Objective,
        data: Rankings,
        pairs: csr_array | None,
        curvature: Floats,
        alpha: float,
        budget: Budget,
    ) -> Likelihood:
        graph = ComparisonGraph(data, pairs, self._pair_curvature, curvature, alpha, budget)
        return Likelihood(at, curvature, graph, lambda _: graph.cause)

    @staticmethod
    def _pair_curvature(leads: Floats) -> Floats:
        odds = np.exp(-np.abs(leads))
        return np.asarray(odds / (1 + odds) ** 2)

    def _free_parameters(self) -> int:
        return len(self.center_) - 1

    def _columns(self) -> Columns:
        return super()._columns() | {self._parameters[1]: self._values}


class _WorthModel(_ItemModel):
    log_worth_: Floats
    """One for each item of the centre, so falling. A fit's have mean 0, without any unbounded."""

    @classmethod
    def from_parameters(cls, items: Iterable[Hashable], log_worth: ArrayLike) -> Self:
        """A model ready to score and sample. The items may come in any order."""
        return cls._from_values(items, log_worth)


class PlackettLuce(_WorthModel):
    """Each next item is drawn from those left in proportion to its worth.

    It takes any ballots: one with ties or unranked items stands for all the complete orderings that
    agree with it, and that likelihood is exact.

    Args:
        alpha: The weight of a Gaussian prior on the log worths, against the mean log-likelihood.
        max_iter: The most steps of the optimiser.
        time_limit: Seconds for the fit, or ``None``.
        n_jobs: Threads; every core by default.
        progress: Whether to show a long fit's progress on a terminal.

    >>> model = PlackettLuce().fit([["a", "b"], ["a", "b"], ["a", "b"], ["b", "a"]])
    >>> model.center_, np.exp(model.log_worth_ - model.log_worth_[1]).round(3).tolist()
    (['a', 'b'], [3.0, 1.0])
    """

    _name = "plackett-luce"

    def pair_probabilities(self) -> Floats:
        """``[a, b]``: the exact chance that ``center_[a]`` comes before ``center_[b]``."""
        return self._pairs(expit)

    def _distance_left(self, data: Rankings, alpha: float) -> float:
        """How far its log worths are from the maximum for these ballots, by Newton's step."""
        data = validation.over_items(data, self.center_, self._name)
        likelihood = self._likelihood(data, alpha, Budget.begin(None, self.n_jobs, 0))
        point = self.log_worth_ - self.log_worth_.mean()
        step = likelihood.hessian.step(point, with_prior(likelihood.at, alpha)(point)[1])
        return likelihood.hessian.distance(point, step)

    def _draw_places(self, size: int, length: int, seed: int, threads: int) -> NDArray[np.integer]:
        noise = np.random.Generator(np.random.PCG64(seed)).gumbel(size=(size, len(self.center_)))
        return np.argsort(-self.log_worth_ - noise, axis=1)


class BradleyTerry(_WorthModel):
    """Every pair that a ballot orders is an independent match, won in proportion to worth.

    Its likelihood is over pairs, so it cannot be compared with the other models'. Tied pairs are
    left out. A sample is matches between random pairs. The arguments are :class:`PlackettLuce`'s.
    """

    _name = "bradley-terry"
    _incomparable = "its likelihood is over independent pairs, not over ballots"

    def pair_probabilities(self) -> Floats:
        """``[a, b]``: the chance that ``center_[a]`` beats ``center_[b]``."""
        return self._pairs(expit)

    def _likelihood(self, data: Rankings, alpha: float, budget: Budget) -> Likelihood:
        if data._ballots.tied.size:
            notify("bradley-terry has no draws, so tied pairs are left out")
        wins, n = csr_array(wins_of(data, budget.threads) / data.total_weight), len(data.items)
        (winners, losers), shares = (edges := wins.tocoo()).coords, edges.data

        def at(values: Floats) -> tuple[float, Floats]:
            leads = values[winners] - values[losers]
            pull = shares * expit(-leads)
            gradient = np.bincount(winners, pull, n) - np.bincount(losers, pull, n)
            return float(shares @ log_expit(leads)), gradient.astype(np.float64, copy=False)

        matches = np.bincount(winners, shares, n) + np.bincount(losers, shares, n)
        curvature = np.maximum(matches, appearances(data)) / 4
        return self._with_graph(at, data, wins, curvature, alpha, budget)

    def _usual_length(self) -> int:
        return 2

    def _drawn_length(self, length: int) -> int:
        return 2

    def _draw(self, size: int, length: int, seed: int, threads: int) -> Rankings:
        if length != 2 or (n := len(self.center_)) < 2:
            raise InputError("bradley-terry draws pairs, since independent pairs form no ordering")
        rng = np.random.Generator(np.random.PCG64(seed))
        first = rng.integers(n, size=size)
        pairs = np.column_stack([first, (first + rng.integers(1, n, size)) % n])
        is_upset = rng.random(size) >= expit(self.log_worth_[pairs] @ [1, -1])
        pairs[is_upset] = pairs[is_upset, ::-1]
        drawn = unweighted_rankings(tuple(self.center_), pairs)
        return trusted_rankings(drawn.items, drawn._ballots, drawn._weights, "ignore")


class MallowsBradleyTerry(_WorthModel):
    """Bradley and Terry's matches, given that they form an ordering.

    P(ballot) is proportional to the product of ``worth ** (n - rank)``. It takes complete ballots
    of up to 24 items, since Z is a permanent. The arguments are those of :class:`PlackettLuce`.
    """

    _name = "mallows-bradley-terry"
    _most_items = _core.MAX_MARGINAL_SIZE

    def _usable(self, data: Rankings) -> Rankings:
        return validation.completed(data, self._name)

    def _scores(self, data: Rankings) -> Floats:
        wins = _wins_by_rank(len(self.center_))
        scores: Floats = self.log_worth_[validation.rows_of(data)] @ wins - self._ln_z(self._values)
        return np.minimum(scores, 0)

    def _likelihood(self, data: Rankings, alpha: float, budget: Budget) -> Likelihood:
        n = len(data.items)
        wins = _wins_by_rank(n)
        observed = wins[0] + 1 - data.mean_ranks()

        def at(values: Floats) -> tuple[float, Floats]:
            ranks = matching.marginals(np.outer(values, wins), **self._inner_options())
            return float(observed @ values) - self._ln_z(values), observed - ranks @ wins

        pairs = csr_array(wins_of(data, budget.threads) / data.total_weight)
        return self._with_graph(at, data, pairs, np.full(n, n * (n + 1) / 12), alpha, budget)

    def _inner_options(self) -> dict[str, Any]:
        """The fit itself keeps the time and shows the progress."""
        return {"time_limit": None, "n_jobs": self.n_jobs, "progress": False}

    def _ln_z(self, values: Floats) -> float:
        log_weights = np.outer(values, _wins_by_rank(len(values)))
        return matching.log_permanent(log_weights, **self._inner_options())

    def _draw_places(self, size: int, length: int, seed: int, threads: int) -> NDArray[np.integer]:
        by_rank = np.outer(_wins_by_rank(len(self.center_)), self.log_worth_)
        return matching.sample(by_rank, size, "auto", seed, **self._inner_options())


def _wins_by_rank(n: int) -> Floats:
    """Less their mean, which changes no probability and keeps the weights small."""
    return (n - 1) / 2 - np.arange(n, dtype=np.float64)


class Thurstone(_ItemModel):
    """A ballot sorts independent Gaussian utilities of variance 1.

    It takes complete and top-t ballots and subsets, each over up to 200 items. Probabilities are
    numerical integrals. The arguments are those of :class:`PlackettLuce`.
    """

    _name = "thurstone"
    _parameters = ("center", "mean_utility")

    mean_utility_: Floats
    """One for each item of the centre, so falling. A fit's have mean 0, without any unbounded."""

    @classmethod
    def from_parameters(cls, items: Iterable[Hashable], mean_utility: ArrayLike) -> Self:
        """A model ready to score and sample. The items may come in any order."""
        return cls._from_values(items, mean_utility)

    def pair_probabilities(self) -> Floats:
        """``[a, b]``: the exact chance that ``center_[a]`` comes before ``center_[b]``."""
        return self._pairs(lambda lead: ndtr(lead / np.sqrt(2)))

    @staticmethod
    def _pair_curvature(leads: Floats) -> Floats:
        z = leads / np.sqrt(2)
        return np.asarray(np.exp(-(z**2) - log_ndtr(z) - log_ndtr(-z)) / (4 * np.pi))

    def _usable(self, data: Rankings) -> Rankings:
        ballots, is_last = data._ballots, data.unranked == "last"
        longest = len(data.items) if is_last else int(ballots.lengths.max())
        if longest > MAX_THURSTONE_BALLOT:
            raise LimitError(
                f"thurstone takes ballots over up to {MAX_THURSTONE_BALLOT} items, not "
                f"{longest:,}; plackett-luce is much like it, and takes more"
            )
        strict = without_last_ties(ballots, self._name)
        if strict is ballots:
            return data
        if validation.has_subsets(data):
            raise InputError("thurstone cannot take both ties and subsets; plackett-luce can")
        return trusted_rankings(data.items, strict, data._weights, "last")

    def _draw_places(self, size: int, length: int, seed: int, threads: int) -> NDArray[np.integer]:
        noise = np.random.Generator(np.random.PCG64(seed)).normal(size=(size, len(self.center_)))
        return np.argsort(-self.mean_utility_ - noise, axis=1)
