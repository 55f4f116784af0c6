"""What the Mallows family shares: a centre, and independent stages that each have a theta."""

import math
from abc import abstractmethod
from collections.abc import Hashable, Iterable
from functools import partial
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from stagewise._consensus.monitoring import labelled
from stagewise._consensus.tied_winners import explain_winner
from stagewise._data.coverage import explain_coverage
from stagewise._data.labels import Items
from stagewise._data.rankings import Rankings
from stagewise._estimator.base import Outcome
from stagewise._estimator.fields import NUMBER, Codec, Field
from stagewise._estimator.protocol import check_is_fitted
from stagewise._io.as_rankings import Data, as_rankings
from stagewise._models import geometric, notices, probabilities
from stagewise._models.fields import CENTER, OF_A_SEARCH, THETA
from stagewise._models.mallows import center_search
from stagewise._models.mallows.center_search import CenterResult, Problem
from stagewise._models.mallows.likelihoods import StageCodes
from stagewise._models.searched import THETA_STANDARD_ERROR, ThetaModel
from stagewise._models.top_lists import TopLists
from stagewise._models.uniqueness import has_twin_center
from stagewise._models.validation import checked_center
from stagewise._runtime.arguments import check_count
from stagewise._runtime.budget import Budget, thread_count
from stagewise._runtime.errors import InputError
from stagewise._runtime.progress import Show
from stagewise._runtime.status import Status
from stagewise._runtime.typing import Floats, RandomState


class StagewiseModel(ThetaModel):
    """A ballot's probability is proportional to ``exp(-sum(theta[j] * code[j]))``."""

    _code: ClassVar[Literal["v", "reverse", "position"]] = "position"
    _shares_theta: ClassVar[bool] = False
    _parameters: ClassVar[tuple[Field, ...]] = (CENTER, THETA)
    _findings: ClassVar[tuple[Field, ...]] = (
        *OF_A_SEARCH,
        Field("log_likelihood_standard_error", NUMBER),
        THETA_STANDARD_ERROR,
        Field(
            "ballot_length",
            Codec(int, read=partial(check_count, "the saved ballot length")),
            in_json=False,
        ),
    )

    log_likelihood_standard_error_: float = 0.0
    ballot_length_: int

    def __init__(
        self,
        center: Iterable[Hashable] | None = None,
        theta: ArrayLike | None = None,
        *,
        time_limit: float | None = 60,
        n_jobs: int | None = None,
        random_state: RandomState = 0,
        progress: bool = True,
    ) -> None:
        self.center = center
        self.theta = theta
        self.time_limit = time_limit
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.progress = progress

    @classmethod
    def from_parameters(cls, center: Iterable[Hashable], theta: ArrayLike) -> Self:
        """Make a model that is ready to score and sample.

        Args:
            center: The items, best first.
            theta: One value, or one for each stage in a model that has a theta per stage.

        Returns:
            The model.
        """
        model = cls()
        model.center_ = list(checked_center(center))
        model.theta_ = model._public(model._checked_theta(theta, len(model.center_), None))
        return model

    def _size_of(self, data: Rankings) -> int:
        return len(data.items) if self.center is None else 0

    def _fit(self, data: Rankings, budget: Budget, show: Show) -> Outcome:
        center = None if self.center is None else checked_center(self.center)
        found = self._fit_stages(data, center, budget, show)
        self.log_likelihood_bound_ = found.bound_above(self.log_likelihood_)
        self.nodes_ = found.nodes
        return self._outcome(found.status, partial(self._explain, data, center, found, budget))

    def _explain(
        self, data: Rankings, center: Items | None, found: CenterResult, budget: Budget
    ) -> None:
        if center is None:
            self._explain_ties(data, found, budget)
        elif self._unranked is None:
            notices.explain_absent(center, data.items)
        if self.theta is None and self._stage_count(len(self.center_), self.ballot_length_):
            stage_items = getattr(self, "stage_order_", None)
            notices.explain_theta(np.array(self.theta_), self._shares_theta, stage_items)
        if self.log_likelihood_ == -np.inf:
            notices.explain_impossible()

    def _explain_ties(self, data: Rankings, found: CenterResult, budget: Budget) -> None:
        are_apart = explain_coverage(data)
        if (best := found.consensus) is not None:
            explain_winner(labelled(best, dict(zip(best.order, self.center_, strict=True))), data)
            self.unique_ = best.unique
        elif not self.log_likelihood_standard_error_ and has_twin_center(self, data, budget):
            self.unique_ = False
        if len(self.center_) == 1:
            self.unique_ = True
        elif not np.any(self.theta_) or (are_apart and found.optimal):
            self.unique_ = False

    def _fit_stages(
        self, data: Rankings, center: Items | None, budget: Budget, show: Show
    ) -> CenterResult:
        """Sets the parameters, the likelihood and the ballot length."""
        lists = self._top_lists(data, center).counting()
        if center is None:
            lists = self._candidates(lists)
        n, length = len(lists.items), len(lists.reach)
        choices = self._choices(n, self._stage_count(n, length))
        reach = lists.known_reach[: len(choices)]
        held = None if self.theta is None else self._checked_theta(self.theta, n, len(choices))
        fixed = None if held is None else self._by_stage(held, len(choices))

        found = CenterResult(list(range(n)), Status.OPTIMAL, None)
        if center is None and len(choices):
            if not self._shares_theta and fixed is not None and np.isinf(fixed).any():
                raise InputError("theta must be finite unless the centre is held fixed too")
            found = self._find_center(Problem(lists, choices, fixed, budget, show))
            lists = lists.reordered(found.order)
        codes = StageCodes.of(lists, self._code, budget.threads).codes
        self._fit_theta(choices, reach, lists.stage_sums(codes)[: len(choices)], held)
        self.center_, self.ballot_length_ = list(center or lists.items), length
        return found

    def _fit_theta(self, choices: Floats, reach: Floats, sums: Floats, held: Floats | None) -> None:
        theta, error = (
            self._estimate(choices, reach, sums) if held is None else (held, np.zeros_like(held))
        )
        self.theta_, self.theta_standard_error_ = self._public(theta), self._public(error)
        by_stage = self._by_stage(theta, len(choices))
        self.log_likelihood_ = geometric.log_likelihood(choices, by_stage, reach, sums)
        self.log_likelihood_standard_error_ = 0.0

    def score_samples(self, data: Data) -> Floats:
        """Score each ballot.

        Args:
            data: The ballots: ``Rankings``, or a list of orderings, each best first.

        Returns:
            Each ballot's log-probability, whatever its weight.
        """
        check_is_fitted(self, "center_")
        lists = self._top_lists(as_rankings(data, self._unranked), tuple(self.center_))
        length = len(lists.reach)
        codes = StageCodes.of(lists, self._code, thread_count(self.n_jobs))
        return codes.scores(
            self._choices(len(self.center_), length), self._by_stage(self.theta_, length)
        )

    def _stage_rows(self) -> list[int] | None:
        rows = list(range(len(self.center_)))
        return {"v": rows, "reverse": rows[::-1]}.get(self._code)

    def _likelihood_figure(self) -> str:
        error = self.log_likelihood_standard_error_
        return super()._likelihood_figure() + f", estimated with standard error {error:.2g}" * bool(
            error
        )

    def rank_probabilities(self) -> Floats:
        """Give the exact probability of each item's ranks.

        Returns:
            ``[i, r]`` is the probability that ``center_[i]`` has rank ``r + 1``.
        """
        ranks = probabilities.ranks_by_position(self._stage_probabilities())
        # The V code of an ordering is the position code of its inverse.
        return {"v": ranks.T, "reverse": ranks.T[::-1, ::-1]}.get(self._code, ranks)

    @abstractmethod
    def pair_probabilities(self) -> Floats:
        """Give the exact probability of each pair's order.

        Returns:
            ``[a, b]`` is the probability that ``center_[a]`` comes before ``center_[b]``.
        """

    @abstractmethod
    def _top_lists(self, data: Rankings, center: Items | None) -> TopLists:
        """The data, checked, with items numbered by their place in ``center`` if given."""

    def _candidates(self, lists: TopLists) -> TopLists:
        """Restrict the lists to the items that a fitted centre holds."""
        return lists

    @abstractmethod
    def _stage_count(self, n: int, length: int) -> int:
        """Number of stages that have a choice, on a ballot of this length."""

    @abstractmethod
    def _choices(self, n: int, stages: int) -> Floats: ...

    @abstractmethod
    def _checked_theta(self, theta: ArrayLike, n: int, stages: int | None) -> Floats:
        """Check the user's theta against the data's ``stages``, if any. A shared theta is 0-d."""

    @abstractmethod
    def _by_stage(self, theta: Any, stages: int) -> Floats:
        """Theta for any number of stages."""

    @abstractmethod
    def _find_center(self, problem: Problem) -> CenterResult: ...

    def _drawn_length(self, length: int) -> int:
        return length if self._code == "position" else max(length, len(self.center_))

    def _public(self, values: Floats) -> Any:
        return float(values) if self._shares_theta else values

    def _estimate(self, choices: Floats, reach: Floats, sums: Floats) -> tuple[Floats, Floats]:
        """Theta and its standard error."""
        if self._shares_theta:
            theta = np.array(geometric.fit_shared(choices, reach, float(sums.sum())))
        else:
            theta = geometric.fit_each(choices, sums / reach)
        information = reach * geometric.variance(choices, theta)
        with np.errstate(divide="ignore"):
            return theta, 1 / np.sqrt(information.sum() if self._shares_theta else information)

    def _stage_probabilities(self, stages: int | None = None) -> Floats:
        check_is_fitted(self, "center_")
        n = len(self.center_)
        probabilities.check_size(n)
        stages = n if stages is None else stages
        each = zip(self._choices(n, stages), self._by_stage(self.theta_, stages), strict=True)
        return np.array([geometric.probabilities(k, theta, n) for k, theta in each])

    def _log_choices(self) -> float:
        return 0.0 if "center" in self._held else math.lgamma(len(self.center_) + 1)


class RestartingModel(StagewiseModel):
    """A model with a theta for each position, whose search alternates from several starts."""

    def __init__(
        self,
        center: Iterable[Hashable] | None = None,
        theta: ArrayLike | None = None,
        *,
        n_init: int = 10,
        time_limit: float | None = 60,
        n_jobs: int | None = None,
        random_state: RandomState = 0,
        progress: bool = True,
    ) -> None:
        super().__init__(
            center,
            theta,
            time_limit=time_limit,
            n_jobs=n_jobs,
            random_state=random_state,
            progress=progress,
        )
        self.n_init = n_init

    def _find_center(self, problem: Problem) -> CenterResult:
        return center_search.with_theta_by_position(problem, check_count("n_init", self.n_init))
