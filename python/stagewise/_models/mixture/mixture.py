"""Mixtures, for voters who fall into camps."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal, Self, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.validation import check_is_fitted

from stagewise._data import merging
from stagewise._data.coverage import explain_coverage
from stagewise._data.rankings import Data, Rankings, as_rankings, count_voters
from stagewise._data.theta import finite_array
from stagewise._models import validation
from stagewise._models.base import Columns, RankingModel
from stagewise._models.folds import Folds, check_folds
from stagewise._models.mixture import em
from stagewise._models.mixture.components import COMPONENTS
from stagewise._models.utility import existence
from stagewise._models.utility.item_values import PlackettLuce
from stagewise._runtime.arguments import check_choice, check_count, check_weight
from stagewise._runtime.budget import Budget
from stagewise._runtime.cluster import Cluster, connected
from stagewise._runtime.errors import InputError, Interrupted, NotProvedWarning, notify
from stagewise._runtime.phrases import counted
from stagewise._runtime.progress import Show, status_line
from stagewise._runtime.typing import Floats, RandomState
from stagewise.codes import kendall_distance

MAX_COMPONENTS = 100
CRITERIA = ("bic", "held-out")

_STARTS_A_COMPONENT = 20

# EM stops by its gain, which leaves log worths about this far from the optimum at worst.
_WORTHS_AT_REST = 0.01


@dataclass(frozen=True)
class _Record:
    """What one number of components achieved."""

    figures: dict[str, Any]
    held_out: Floats
    """``[fold, ballot]``; empty without folds."""


class Mixture(RankingModel):
    """Each ballot comes from one of several models of a kind.

    The fit is by EM from several starts, with exact centres in each M step. It is the best local
    optimum found, so ``optimal_`` is false.

    Args:
        model: ``"mallows"``, ``"gmm"`` or ``"plackett-luce"``.
        n_components: Their number, or ``"auto"`` to choose it.
        max_components: The most that ``"auto"`` tries.
        criterion: What it chooses by: ``"bic"``, which is :meth:`extended_bic`; or ``"held-out"``,
            the fewest components whose held-out likelihood is not clearly beaten.
        folds: For the latter.
        alpha: The prior of :class:`PlackettLuce`, on each component of that kind.
        n_init: The number of starts; by default 20 for each component after the first.
        max_iter: The most rounds from one start.
        time_limit: Seconds for the whole fit, or ``None``.
        n_jobs: Threads; every core by default.
        random_state: The seed of the starts and the folds.
        progress: Whether to show a long fit's progress on a terminal.

    >>> camps = [["a", "b", "c"]] * 6 + [["c", "b", "a"]] * 2
    >>> model = Mixture("mallows", 2).fit(camps)
    >>> model.weights_.round(2).tolist(), model.components_[1].center_
    ([0.75, 0.25], ['c', 'b', 'a'])
    >>> model.predict([["c", "a", "b"]]).tolist()
    [1]
    """

    _name = "mixture"
    _plot = "mixture"
    _parameters = ("components", "weights")
    _findings = (
        "log_likelihood",
        "optimal",
        "converged",
        "history",
        "selection",
        "unbounded_items",
    )

    components_: list[RankingModel]
    """A fit's come heaviest first."""
    weights_: Floats
    optimal_: bool
    converged_: bool
    """Whether the best start came to rest, and the time limit cut nothing short."""
    history_: list[float]
    """The best start's log-likelihood after each round, less any prior's penalty."""
    selection_: list[dict[str, Any]]
    """With ``"auto"``, each ``n_components`` tried, with its ``log_likelihood`` and criterion."""
    unbounded_items_: list[Any]
    """As in :class:`PlackettLuce`, for all the ballots or else for one component."""

    def __init__(
        self,
        model: str = "mallows",
        n_components: int | Literal["auto"] = 2,
        *,
        max_components: int = 6,
        criterion: Literal["bic", "held-out"] = "bic",
        folds: int = 5,
        alpha: float = 0.0,
        n_init: int | None = None,
        max_iter: int = 100,
        time_limit: float | None = 60,
        n_jobs: int | None = None,
        random_state: RandomState = 0,
        progress: bool = True,
    ) -> None:
        self.model = model
        self.n_components = n_components
        self.max_components = max_components
        self.criterion = criterion
        self.folds = folds
        self.alpha = alpha
        self.n_init = n_init
        self.max_iter = max_iter
        self.time_limit = time_limit
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.progress = progress

    @classmethod
    def from_parameters(cls, components: Iterable[RankingModel], weights: ArrayLike) -> Self:
        """A mixture of ready models of one kind, over the same items."""
        components, weights = list(components), finite_array(weights, "weights")
        kinds = {getattr(each, "_name", None) for each in components}
        if len(kinds) != 1 or not kinds <= COMPONENTS.keys():
            raise InputError(f"the components must all be one of {', '.join(COMPONENTS)}")
        for each in components:
            check_is_fitted(each, "center_")
        if len({frozenset(each.center_) for each in components}) > 1:
            raise InputError("the components must have the same items")
        if (
            weights.shape != (len(components),)
            or weights.min() <= 0
            or abs(weights.sum() - 1) > 1e-9
        ):
            raise InputError("weights needs a positive number for each component, adding up to 1")
        model = cls(components[0]._name, len(components))
        model._set_parts(components, weights)
        return model

    def fit(self, data: Data, y: None = None, *, cluster: object = None) -> Self:
        """Find the components and their weights, and with ``"auto"`` their number.

        The workers of a ``cluster``, as :func:`consensus` takes it, share the starts.
        Ctrl-C raises :class:`Interrupted`, whose ``result`` is this model with the best fit so far.
        """
        budget, counts = (
            Budget.begin(self.time_limit, self.n_jobs, self.random_state),
            self._counts(),
        )
        validation.require_a_preference(data := COMPONENTS[self.model].usable(as_rankings(data)))
        is_auto = self.n_components == "auto"
        folds = None
        if is_auto and self.criterion == "held-out":
            folds = Folds(data, check_folds(self.folds), budget.seed)
            folds.require_two()
        voters, data = count_voters(data), merging.merged(data)
        fits: list[Mixture] = []
        records: list[_Record] = []
        try:
            with connected(cluster) as workers, status_line(self.progress) as show:
                for count in counts:
                    # More components take longer, so each count gets a part of the time to match.
                    part = budget.share(count / sum(counts[len(fits) :]))
                    self._try(count, data, folds, part, workers, show, fits, records)
                    if budget.expired:
                        break
        except KeyboardInterrupt:
            if not fits:
                raise
            self._choose(fits, records, folds)
            self.converged_ = False
            raise Interrupted(self) from None
        self._choose(fits, records, folds)
        explain_coverage(data)
        self._explain(budget, all(fit.converged_ for fit in fits) and len(fits) == len(counts))
        if self.model == "plackett-luce":
            self._check_worths(data, voters, budget)
        return self

    def score_samples(self, data: Data) -> Floats:
        """Each ballot's log-probability, whatever its weight."""
        scores: Floats = np.logaddexp.reduce(self._joint(data))
        return scores

    def predict_proba(self, data: Data) -> Floats:
        """``[ballot, component]``: the chance that the ballot came from it."""
        joint = self._joint(data)
        if (is_impossible := np.isneginf(joint).all(axis=0)).any():
            raise InputError(f"no component can give ballot {is_impossible.argmax() + 1}")
        return em.memberships(joint)[1].T

    def predict(self, data: Data) -> NDArray[np.intp]:
        """Each ballot's likeliest component, as an index into ``components_``."""
        likeliest: NDArray[np.intp] = self.predict_proba(data).argmax(axis=1)
        return likeliest

    @property
    def _title(self) -> str:
        return f"{self.model} x{self.n_components}"

    def _counts(self) -> list[int]:
        """Checks the options."""
        check_choice("a mixture's model", self.model, list(COMPONENTS))
        check_choice("the criterion", self.criterion, CRITERIA)
        if check_weight("alpha", self.alpha) and self.model != "plackett-luce":
            raise InputError(f"alpha is a prior on worths, which {self.model} does not have")
        check_count("n_init", 1 if self.n_init is None else self.n_init)
        check_count("max_iter", self.max_iter)
        is_auto = self.n_components == "auto"
        most = self.max_components if is_auto else self.n_components
        if (most := check_count("the number of components", most)) > MAX_COMPONENTS:
            raise InputError(f"a mixture has up to {MAX_COMPONENTS} components, not {most:,}")
        return list(range(1 if is_auto else most, most + 1))

    def _try(
        self,
        count: int,
        data: Rankings,
        folds: Folds | None,
        budget: Budget,
        cluster: Cluster | None,
        show: Show,
        fits: "list[Mixture]",
        records: list[_Record],
    ) -> None:
        """Adds one number of components to the lists. After Ctrl-C, ``fits`` may hold one more."""

        def fitted(data: Rankings, share: float, label: str, into: list[Mixture]) -> Mixture:
            uniform = COMPONENTS[self.model].uniform(data, budget.threads)
            part, prefix = budget.share(share), f"{counted(count, 'component')}{label}"
            search = em.Search(
                uniform,
                float(self.alpha),
                self.max_iter,
                part,
                lambda text: show(f"{prefix}, {text}"),
            )
            try:
                search.run(count, self.n_init or _STARTS_A_COMPONENT * (count - 1), cluster)
            finally:
                if search.best is not None:
                    into.append(self._from_state(search.best, data, search.is_cut_short))
            return into[-1]

        fit = fitted(data, 1 / (1 + len(folds or ())), "", fits)
        bic = fit._bic(fit.log_likelihood_, data.total_weight)
        record = {"n_components": count, "log_likelihood": fit.log_likelihood_, "bic": bic}
        record["extended_bic"] = bic + 2 * fit._log_choices()
        scores = np.zeros(folds.held.shape if folds else (0, 0))
        if folds:
            for fold, (training, is_held) in enumerate(folds):
                other = fitted(training, 1 / (len(folds) - fold), f", fold {fold + 1}", [])
                scores[fold, is_held] = other.score_samples(folds.data[is_held])
                fit.converged_ &= other.converged_
            mean = folds.mean(scores)
            record |= {"held_out": mean.value, "held_out_standard_error": mean.standard_error}
        records.append(_Record(record, scores))

    def _from_state(self, state: em.State, data: Rankings, is_cut_short: bool) -> "Mixture":
        order, weights = np.argsort(-state.log_weights, kind="stable"), np.exp(state.log_weights)
        components = [state.components[at].model() for at in order]
        for component in components:
            component.n_jobs = self.n_jobs
        fit = Mixture(self.model, len(components))
        fit._set_parts(components, weights[order] / weights.sum())
        fit.log_likelihood_ = min(float(em.memberships(state.joint())[0] @ data.weights), 0.0)
        fit.history_ = [value * data.total_weight for value in state.history]
        fit.converged_ = state.converged and not is_cut_short
        return fit

    def _choose(self, fits: "list[Mixture]", records: list[_Record], folds: Folds | None) -> None:
        """The fewest components that do as well as any, by the criterion."""
        if folds and records:
            top = max(records, key=lambda at: at.figures["held_out"])
            losses = [_is_clearly_behind(at.held_out, top.held_out, folds) for at in records]
        else:
            losses = [round(at.figures["extended_bic"], 7) for at in records]
        best = fits[int(np.argmin(losses)) if losses else 0]
        self._set_parts(best.components_, best.weights_)
        self.log_likelihood_, self.history_ = best.log_likelihood_, best.history_
        self.optimal_, self.converged_ = False, best.converged_
        self.unbounded_items_ = []
        self.selection_ = [at.figures for at in records] if self.n_components == "auto" else []

    def _explain(self, budget: Budget, is_finished: bool) -> None:
        if not is_finished:
            limit = (
                ""
                if budget.time_limit is None
                else f"the time limit of {budget.time_limit:g} s or "
            )
            notify(
                f"EM did not converge everywhere: {limit}max_iter cut some of its work short, so "
                f"the log-likelihood of {self.log_likelihood_:.3f} may be below a local optimum",
                NotProvedWarning,
            )
        if self.selection_ and 1 < len(self.components_) == self.max_components:
            notify(f"the best number of components is the most tried, {self.max_components}")

    def _check_worths(self, data: Rankings, voters: float, budget: Budget) -> None:
        """EM also comes to rest on a slope that never ends, or that is too gentle for it."""
        alpha, worths = float(self.alpha), cast("list[PlackettLuce]", self.components_)
        causes = (
            [] if alpha else [worths[0]._likelihood(data, 0, budget).why_unbounded(np.empty(0))]
        )
        for number, each in enumerate([] if alpha else worths, 1):
            causes.append(existence.for_component(number, each.center_, each.log_worth_))
        if cause := next(filter(None, causes), None):
            self.unbounded_items_, self.converged_ = cause.items, False
            existence.explain(cause, voters)
            return
        if not self.converged_:
            return
        shares = self.predict_proba(data).T * data.weights
        for each, own in zip(worths, shares, strict=True):
            prior = alpha * data.total_weight / own.sum()
            if each._distance_left(merging.reweighted(data, own), prior) > _WORTHS_AT_REST:
                self.converged_ = False
                notify(
                    "EM did not converge: it came to rest short of an optimum, as it can where "
                    f"items are weakly linked; {existence.advised_prior(voters)}, makes it easier",
                    NotProvedWarning,
                )
                return

    def _set_parts(self, components: list[RankingModel], weights: Floats) -> None:
        """The mixture's own centre is its heaviest component's."""
        self.components_, self.weights_ = components, weights
        self.center_ = list(components[int(weights.argmax())].center_)

    def _joint(self, data: Data) -> Floats:
        check_is_fitted(self, "center_")
        data = as_rankings(data)
        scores = np.array([each.score_samples(data) for each in self.components_])
        joint: Floats = scores + np.log(self.weights_)[:, None]
        return joint

    def _draw_places(self, size: int, length: int, seed: int, threads: int) -> NDArray[np.integer]:
        rng = np.random.Generator(np.random.PCG64(seed))
        place = {item: at for at, item in enumerate(self.center_)}
        owners = rng.choice(len(self.weights_), size, p=self.weights_)
        rows = np.empty((size, length), np.uint32)
        for at, component in enumerate(self.components_):
            own_seed = int(rng.integers(2**63))
            if count := np.count_nonzero(owners == at):
                drawn = component._draw_places(int(count), length, own_seed, threads)[:, :length]
                rows[owners == at] = np.array([place[item] for item in component.center_])[drawn]
        return rows

    def _free_parameters(self) -> int:
        return sum(each._free_parameters() + 1 for each in self.components_) - 1

    def _log_choices(self) -> float:
        """Each centre is named outright, or by its code against an earlier one if that is shorter.

        Two centres that differ in a swap were not picked out of all the orderings by luck.
        """
        total, n = 0.0, len(self.center_)
        for at, component in enumerate(self.components_):
            costs = [component._log_choices()]
            for earlier in self.components_[: at if costs[0] else 0]:
                swaps = kendall_distance(component.center_, earlier.center_)
                codes = math.lgamma(n + swaps - 1) - math.lgamma(n - 1) - math.lgamma(swaps + 1)
                costs.append(codes + math.log(math.comb(n, 2) + 1))
            total += min(costs)
        return total

    def _columns(self) -> Columns:
        """A row for each item of each component."""
        parts, n = [each._columns() for each in self.components_], len(self.center_)
        columns: Columns = {
            "component": np.arange(len(parts)).repeat(n),
            "weight": self.weights_.repeat(n),
        }
        for name in parts[0]:
            if name != "theta_standard_error":
                values = [value for part in parts for value in part[name]]
                columns[name] = values if name == "item" else np.array(values)
        return columns


def _is_clearly_behind(scores: Floats, best: Floats, folds: Folds) -> bool:
    if np.isneginf(scores).any():
        return not np.isneginf(best).any()
    return folds.mean(best - scores).is_clearly_positive


def mixture_of(model: str, count: str) -> Mixture:
    """From a command's words, checked at once. ``count`` is digits or ``auto``."""
    mixture = Mixture(model, "auto" if count == "auto" else int(count))
    mixture._counts()
    return mixture
