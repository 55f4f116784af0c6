"""Models that learn the order in which items are placed."""

import math
from abc import abstractmethod
from collections.abc import Hashable, Iterable
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.validation import check_is_fitted

from stagewise import _core
from stagewise._consensus.solver import by_evidence
from stagewise._data import merging
from stagewise._data.ballots import Ballots
from stagewise._data.labels import Items
from stagewise._data.rankings import Data, Rankings, as_rankings
from stagewise._data.theta import checked_theta, finite_array
from stagewise._models import notices, probabilities, validation
from stagewise._models.base import SEARCH_FINDINGS, Columns, RankingModel, padded
from stagewise._models.folds import Folds, check_folds
from stagewise._models.mallows.center_search import CenterResult, check_stage_size
from stagewise._models.stage_order import stage_tables, two_sided_geometric
from stagewise._models.stage_order.identification import identify
from stagewise._models.stage_order.search import SHAPES, Selection, choices_of, fit_order, select
from stagewise._models.stage_order.stage_tables import Stages
from stagewise._models.uniqueness import has_twin_center
from stagewise._runtime.budget import Budget, thread_count
from stagewise._runtime.errors import InputError, Interrupted
from stagewise._runtime.phrases import quoted
from stagewise._runtime.progress import Show, status_line
from stagewise._runtime.typing import Floats, RandomState

_IDENTIFICATION = ("identified", "stage_groups", "rivals")


class StageOrderModel(RankingModel):
    """Each stage takes the next item of a stage order, and draws its place among those left."""

    _most_items: ClassVar[int] = _core.MAX_PLACE_ITEMS

    stage_order_: list[Any]
    """The items in the order that they are placed. The last two are interchangeable."""
    log_likelihood_bound_: float | None
    """No stage order does better."""
    optimal_: bool
    """Whether the likelihood is proved to be the greatest, given a stage order held fixed."""
    nodes_: int
    identified_: bool | None
    """Whether the data decides the whole stage order; ``None`` if that was not tested."""
    stage_groups_: list[list[Any]] | None
    """The stage order in groups. The data decides their order, but not the order within one."""
    rivals_: list[dict[str, Any]]
    """Each ``rival``, the held-out ``lead`` over it with its ``standard_error``, and ``beaten``."""

    def __init__(
        self,
        stage_order: Iterable[Hashable] | None = None,
        *,
        folds: int | None = 5,
        time_limit: float | None = 60,
        n_jobs: int | None = None,
        random_state: RandomState = 0,
        progress: bool = True,
    ) -> None:
        self.stage_order = stage_order
        self.folds = folds
        self.time_limit = time_limit
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.progress = progress

    def fit(self, data: Data, y: None = None) -> Self:
        """Find the stage order and stages of greatest likelihood, then test the order.

        A fit that is not proved has ``optimal_ = False``, and warns why. Ctrl-C raises
        :class:`Interrupted`, whose ``result`` is this model with the best fit so far.
        """
        budget = Budget.begin(self.time_limit, self.n_jobs, self.random_state)
        folds = None if self.folds is None else check_folds(self.folds)
        held = self.stage_order
        held = None if held is None else validation.checked_center(held, "the stage order")
        data = validation.over_items(as_rankings(data), held, self._name)
        check_stage_size(self._name, len(data.items), self._most_items)
        validation.require_a_preference(data := validation.completed(data, self._name))
        if held is None:
            # The searches settle ties by the items' numbers, so those follow the evidence.
            favoured = by_evidence(data.pairwise(n_jobs=self.n_jobs))
            data = validation.over_items(data, [data.items[at] for at in favoured], self._name)
        with status_line(self.progress) as show:
            selection = self._select(merged := merging.merged(data), budget, show)
            if selection.found.interrupted:
                raise Interrupted(self)
            self.unique_ = False if held is None and has_twin_center(self, merged, budget) else None
            if folds and held is None:
                self._identify(selection, Folds(data, folds, budget.seed), budget, show)
        if hasattr(self, "theta_"):
            notices.explain_theta(self.theta_, False, self.stage_order_)
        if not self.optimal_:
            notices.explain_no_proof(self.log_likelihood_, self.log_likelihood_bound_, budget, True)
        elif folds and held is None and not self.identified_:
            notices.explain_stage_groups(self.stage_groups_, self.rivals_, budget)
        return self

    def score_samples(self, data: Data) -> Floats:
        """Each ballot's log-probability, whatever its weight."""
        check_is_fitted(self, "center_")
        data = validation.over_items(as_rankings(data), self.stage_order_, self._name)
        ballots = validation.completed(data, self._name)._ballots
        places = _core.encode(ballots, "v", thread_count(self.n_jobs)).reshape(len(data), -1)
        scores = np.zeros(len(data))
        for table, column in zip(self._log_probabilities(), places.T, strict=False):
            scores += table[column]
        return scores

    def rank_probabilities(self) -> Floats:
        """``[i, r]``: the exact chance that ``center_[i]`` has rank ``r + 1``."""
        return probabilities.ranks_by_position(self._square_table()).T[self._stage_of_each()]

    def pair_probabilities(self) -> Floats:
        """``[a, b]``: the exact chance that ``center_[a]`` comes before ``center_[b]``."""
        pairs, stage = probabilities.pairs_by_item(self._square_table()), self._stage_of_each()
        return pairs[np.ix_(stage, stage)]

    @abstractmethod
    def _log_probabilities(self) -> Floats:
        """``[stage, p]``, for every stage but the last."""

    @abstractmethod
    def _set_stages(self, stages: Stages, total_weight: float) -> None: ...

    def _select(self, data: Rankings, budget: Budget, show: Show) -> Selection:
        if self.stage_order is None:
            selection = select(self._name, data, budget, show)
        else:
            fit = fit_order(data, list(range(len(data.items))), SHAPES[self._name], budget.threads)
            selection = Selection(fit, CenterResult(fit.order, True, None), {})
        best, found = selection.best, selection.found
        self._set_order(tuple(data.items[at] for at in best.order), best.stages.targets)
        self._set_stages(best.stages, data.total_weight)
        self.log_likelihood_ = best.log_likelihood + 0.0
        self.log_likelihood_bound_ = found.bound_above(self.log_likelihood_)
        self.optimal_, self.nodes_ = found.optimal, found.nodes
        self.identified_, self.stage_groups_, self.rivals_ = None, None, []
        self.unique_ = None
        self._note_held()
        return selection

    def _identify(self, selection: Selection, folds: Folds, budget: Budget, show: Show) -> None:
        if len(folds) < 2:
            self.identified_, self.stage_groups_ = False, [list(self.stage_order_)]
            return
        try:
            found = identify(self._name, selection, folds, budget, show) if self.optimal_ else None
        except KeyboardInterrupt:
            raise Interrupted(self) from None
        if found is not None:
            self.identified_, self.rivals_ = found.is_complete, found.rivals
            self.stage_groups_ = [[folds.data.items[at] for at in group] for group in found.groups]

    def _set_order(self, order: Items, targets: NDArray[np.integer]) -> None:
        center = _core.decode(np.append(targets, 0).astype(np.uint32), len(order), "v")
        self.stage_order_, self.center_ = list(order), [order[stage] for stage in center]

    def _stage_of_each(self) -> NDArray[np.intp]:
        """For each item of the centre."""
        stage = {item: at for at, item in enumerate(self.stage_order_)}
        return np.array([stage[item] for item in self.center_])

    def _square_table(self) -> Floats:
        check_is_fitted(self, "center_")
        probabilities.check_size(n := len(self.center_))
        return np.vstack([np.exp(self._log_probabilities()), np.eye(1, n)])

    def _draw_places(self, size: int, length: int, seed: int, threads: int) -> NDArray[np.integer]:
        places = stage_tables.draw(np.exp(self._log_probabilities()), size, seed)
        stages = _core.decode(places.ravel(), len(self.center_), "v").reshape(size, -1)
        return validation.inverted(self._stage_of_each())[stages]

    def _log_choices(self) -> float:
        """The stage order, and then each stage's target unless its probabilities are free."""
        orders, n = math.lgamma(len(self.center_) + 1), len(self.center_)
        targets = {"ends": (n - 1) * math.log(2), "any": orders, "free": 0.0}[SHAPES[self._name]]
        return targets if "stage_order" in self._held else targets + orders

    def _columns(self) -> Columns:
        return super()._columns() | {"stage": self._stage_of_each() + 1}


class _PeakedModel(StageOrderModel):
    _plot = "theta"
    _parameters = ("center", "theta", "stage_order")
    _findings = (*SEARCH_FINDINGS, "theta_standard_error", *_IDENTIFICATION)

    theta_: Floats
    """One for each item of the stage order but the last."""
    theta_standard_error_: Floats
    """Given the centre and the stage order, from the Fisher information."""

    @classmethod
    def from_parameters(
        cls, center: Iterable[Hashable], theta: ArrayLike, stage_order: Iterable[Hashable]
    ) -> Self:
        """A model ready to score and sample. ``theta`` follows the stage order."""
        model = cls()
        model.center_ = list(validation.checked_center(center))
        model.stage_order_ = list(validation.checked_center(stage_order, "the stage order"))
        if set(model.center_) != set(model.stage_order_):
            raise InputError("the stage order must list the same items as the centre")
        model.theta_ = checked_theta(theta, len(model.center_) - 1)
        targets = model._targets()
        is_inner = (targets > 0) & (targets < choices_of(len(model.center_)) - 1)
        if SHAPES[cls._name] == "ends" and is_inner.any():
            raise InputError(
                f"{quoted(model.stage_order_[is_inner.argmax()])} is neither first nor last of the "
                "items left at its stage, so the order is not skew-merged; gmm-any-order takes it"
            )
        return model

    def _targets(self) -> Floats:
        n, center = len(self.center_), self._stage_of_each()
        ballot = Ballots.from_rows(n, center[None])
        return _core.encode(ballot, "v", 1)[:-1].astype(np.float64)

    def _log_probabilities(self) -> Floats:
        n = len(self.center_)
        return two_sided_geometric.log_probabilities(choices_of(n), self._targets(), self.theta_, n)

    def _set_stages(self, stages: Stages, total_weight: float) -> None:
        self.theta_ = stages.theta
        variance = two_sided_geometric.variance(
            choices_of(len(self.center_)), self._targets(), self.theta_
        )
        with np.errstate(divide="ignore"):
            self.theta_standard_error_ = 1 / np.sqrt(total_weight * variance)

    def _free_parameters(self) -> int:
        return len(self.theta_)

    def _columns(self) -> Columns:
        columns, stage = super()._columns(), self._stage_of_each()
        for name in ("theta", "theta_standard_error"):
            columns[name] = padded(getattr(self, f"{name}_", np.nan), len(stage))[stage]
        return columns


class SkewMergedMallows(_PeakedModel):
    """Each stage places the first or the last of the centre's items left, with its own theta.

    It suits voters who agree about both ends. It takes complete ballots. Centre, theta and stage
    order are fitted together; any data of up to 26 items is in reach of a proof.

    Args:
        stage_order: An order to hold the stages in; by default it is fitted.
        folds: For the test of which parts of the order the data decides; ``None`` skips it.
        time_limit: Seconds for the searches, or ``None``.
        n_jobs: Threads; every core by default.
        random_state: The seed of the folds.
        progress: Whether to show a long search's progress on a terminal.

    >>> truth = SkewMergedMallows.from_parameters([1, 2, 3, 4], [3, 1.5, 0.5], [4, 1, 2, 3])
    >>> model = SkewMergedMallows().fit(truth.sample(20_000, random_state=0))
    >>> model.stage_groups_, model.identified_
    ([[4], [1], [2, 3]], True)
    """

    _name = "gmm-skew-merged"
    _most_items = _core.MAX_STAGE_ITEMS


class AnyOrderMallows(_PeakedModel):
    """Each stage places any item, near its place in the centre among those left.

    A place p has weight ``exp(-theta * abs(p - target))``. It takes complete ballots, and a proof
    is in reach up to about 20 items. The arguments are those of :class:`SkewMergedMallows`.
    """

    _name = "gmm-any-order"


class FullStagewise(StageOrderModel):
    """Each stage places any item, with a free distribution over its places among those left.

    It contains every other model with a stage order, and its centre is the most probable ordering.
    The ballots, limits and arguments are those of :class:`AnyOrderMallows`.
    """

    _name = "full"
    _plot = "pair_probabilities"
    _parameters = ("stage_order", "stage_probabilities")
    _findings = (*SEARCH_FINDINGS, *_IDENTIFICATION)

    stage_probabilities_: list[Floats]
    """``[j][p]``: the chance that p of the later stages' items come before stage j's."""

    @classmethod
    def from_parameters(
        cls, stage_order: Iterable[Hashable], stage_probabilities: Iterable[ArrayLike]
    ) -> Self:
        """A model ready to score and sample. Of n items, the first stage has n probabilities."""
        model, order = cls(), validation.checked_center(stage_order, "the stage order")
        rows = [finite_array(row, "a stage's probabilities") for row in stage_probabilities]
        if [row.shape for row in rows] != [(k,) for k in range(len(order), 1, -1)]:
            raise InputError(
                f"the stages need {len(order)} probabilities, then one fewer, down to 2"
            )
        if any(row.min() < 0 or abs(row.sum() - 1) > 1e-9 for row in rows):
            raise InputError("each stage's probabilities must be 0 or more, and add up to 1")
        model._set_order(order, np.array([row.argmax() for row in rows], np.intp))
        model.stage_probabilities_ = rows
        return model

    def _log_probabilities(self) -> Floats:
        n = len(self.center_)
        table = np.zeros((n - 1, n))
        for stage, row in enumerate(self.stage_probabilities_):
            table[stage, : len(row)] = row
        with np.errstate(divide="ignore"):
            return np.log(table)

    def _set_stages(self, stages: Stages, total_weight: float) -> None:
        n, table = len(self.center_), np.exp(stages.log_probabilities)
        self.stage_probabilities_ = [row[: n - stage] for stage, row in enumerate(table)]

    def _free_parameters(self) -> int:
        return sum(len(row) - 1 for row in self.stage_probabilities_)
