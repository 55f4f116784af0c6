"""Fitting and scoring each model of a comparison on the same folds."""

import math
import time
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import clone

from stagewise._data.rankings import Rankings
from stagewise._models.base import RankingModel
from stagewise._models.folds import Folds
from stagewise._models.mixture.kernel_density import KernelDensity
from stagewise._models.mixture.mixture import Mixture
from stagewise._models.utility.concave_fit import ConcaveModel
from stagewise._models.weak_orders import WeakOrders
from stagewise._runtime.budget import Budget
from stagewise._runtime.errors import InputError, LimitError, NotProvedWarning, collected_notices
from stagewise._runtime.phrases import counted
from stagewise._runtime.progress import Show
from stagewise._runtime.typing import Floats
from stagewise._selection.results import BASELINE, Comparison, Skipped, Standing, verdict

# For each of a mixture's components after the first. Its restarts take most of a comparison's time.
_STARTS_IN_A_FOLD = 6

_PRIOR_NOTE = "in a fold without a finite maximum, it was fitted with a prior of alpha = 1 / N"
_CUT_SHORT = "the time limit, or that on iterations, cut short some of its searches"
_OUT_OF_TIME = "its share of the time limit was not enough; raise that, or name fewer models"


def with_options(model: Any, **options: Any) -> RankingModel:
    """A fresh copy, with those of the options that it has."""
    known = model.get_params()
    given = {name: value for name, value in options.items() if name in known}
    copy: RankingModel = clone(model).set_params(**given)
    return copy


@dataclass(frozen=True)
class _Entry:
    """A model that finished."""

    whole: RankingModel
    scores: Floats
    """``[fold, ballot]``, for the ballots held out."""
    notes: list[str]
    seconds: float


class CrossValidation:
    def __init__(self, data: Rankings, folds: Folds, n_jobs: int | None) -> None:
        folds.require_two()
        self._data, self._folds, self._n_jobs = data, folds, n_jobs
        self._entries: dict[str, _Entry] = {}
        self._reasons: dict[str, str] = {}

    @staticmethod
    def is_fitted(model: RankingModel) -> bool:
        return not model._incomparable or isinstance(model, KernelDensity)

    def enter(self, name: str, model: RankingModel, budget: Budget, show: Show) -> None:
        try:
            if self.is_fitted(model):
                self._entries[name] = self._run(name, model, budget, show)
            if model._incomparable:
                self._reasons[name] = model._incomparable
        except InputError as error:
            self._reasons[name] = str(error)
        except Exception as error:
            self._reasons[name] = f"it failed with {error!r}"

    def skip_the_rest(self, names: Iterable[str], reason: str) -> None:
        for name in names:
            if name not in self._entries:
                self._reasons.setdefault(name, reason)

    def _run(self, name: str, model: RankingModel, budget: Budget, show: Show) -> _Entry:
        start, folds = time.perf_counter(), self._folds
        show(name)
        whole, notes = self._fit(model, self._data, budget, len(folds) + 1)
        whole.time_limit, whole.progress = model.time_limit, model.progress
        if isinstance(model, Mixture) and model.n_init is None and model.n_components != "auto":
            model = with_options(model, n_init=_STARTS_IN_A_FOLD * max(model.n_components - 1, 1))
        scores = np.zeros(folds.held.shape)
        for fold, (training, is_held) in enumerate(folds):
            show(f"{name}, fold {fold + 1} of {len(folds)}")
            fit, more = self._fit(model, training, budget, len(folds) - fold)
            if getattr(fit, "unbounded_items_", None):
                with_prior = with_options(model, alpha=1 / folds.voters)
                fit, more = self._fit(with_prior, training, budget, len(folds) - fold)
                notes.append(_PRIOR_NOTE)
            notes += [note for note in more if note == _CUT_SHORT]
            with collected_notices():
                scores[fold, is_held] = fit.score_samples(folds.data[is_held])
        return _Entry(whole, scores, list(dict.fromkeys(notes)), time.perf_counter() - start)

    def _fit(
        self, model: RankingModel, data: Rankings, budget: Budget, fits_left: int
    ) -> tuple[RankingModel, list[str]]:
        """The fitted copy and its notices. A search's best so far counts, but no other fit's."""
        if budget.expired:
            raise LimitError(_OUT_OF_TIME)
        part = budget.share(1 / fits_left)
        limits = (limit for limit in (part.time_limit, model.time_limit) if limit is not None)
        options: dict[str, Any] = {} if isinstance(model, Mixture) else {"folds": None}
        options["time_limit"] = min(limits, default=None)
        fit = with_options(model, n_jobs=self._n_jobs, progress=False, **options)
        with collected_notices() as notices:
            fit.fit(data)
        notes = [str(notice) for notice in notices if not isinstance(notice, NotProvedWarning)]
        if part.expired and _is_unfinished(fit):
            raise LimitError(_OUT_OF_TIME)
        if len(notes) < len(notices) and (part.expired or isinstance(fit, Mixture)):
            # These notices would quote a share of the time limit, which the user never set.
            return fit, [*notes, _CUT_SHORT]
        return fit, list(map(str, notices))

    def result(self) -> Comparison:
        folds, uniform = self._folds, WeakOrders(self._folds.data).uniform_scores()
        scores = {name: entry.scores for name, entry in self._entries.items()}
        impossible = {
            name: folds.held[np.isneginf(own)].sum().item() for name, own in scores.items()
        }
        if any(impossible.values()):
            scores = {name: self._with_uniform(own, uniform) for name, own in scores.items()}
        scores[BASELINE] = np.broadcast_to(uniform, folds.held.shape)
        means = {name: folds.mean(own) for name, own in scores.items()}

        total, base = float(uniform @ folds.data.weights), means[BASELINE]
        rows = [
            Standing(
                BASELINE,
                total,
                0,
                -2 * total,
                base.value,
                base.standard_error,
                optimal=True,
                extended_bic=-2 * total,
            )
        ]
        rows += [
            Standing(
                name,
                entry.whole.log_likelihood_,
                entry.whole._free_parameters(),
                bic := entry.whole._bic(entry.whole.log_likelihood_, self._data.total_weight),
                means[name].value,
                means[name].standard_error,
                optimal=getattr(entry.whole, "optimal_", None),
                seconds=entry.seconds,
                extended_bic=bic + 2 * entry.whole._log_choices(),
                notes=entry.notes + [_impossible_note(impossible[name])] * bool(impossible[name]),
            )
            for name, entry in self._entries.items()
            if not entry.whole._incomparable
        ]
        rows.sort(key=lambda row: (-round(row.held_out, 9), row.parameters))
        leads = {name: folds.mean(scores[rows[0].model] - own) for name, own in scores.items()}
        for at, row in enumerate(rows):
            lead = leads[row.model]
            rows[at] = replace(
                row, behind=max(lead.value, 0.0), behind_standard_error=lead.standard_error
            )
        skipped = [
            Skipped(
                name,
                reason
                + (f"; {_impossible_note(impossible[name])}" if impossible.get(name) else ""),
                means[name].value if name in means else None,
            )
            for name, reason in self._reasons.items()
        ]
        fitted = {name: entry.whole for name, entry in self._entries.items()}
        return Comparison(rows, skipped, verdict(rows, leads), len(folds), fitted)

    def _with_uniform(self, scores: Floats, uniform: Floats) -> Floats:
        """Under the model with one uniform voter added to all the others."""
        voters = self._folds.voters
        mixed: Floats = np.logaddexp(scores + math.log(voters), uniform) - math.log(voters + 1)
        return mixed


def _is_unfinished(fit: RankingModel) -> bool:
    """Whether a fit that used all its time falls short of even a local optimum."""
    if isinstance(fit, Mixture):
        return len(fit.history_) < 2
    return isinstance(fit, KernelDensity) or (isinstance(fit, ConcaveModel) and not fit.converged_)


def _impossible_note(weight: float) -> str:
    return (
        f"it gave no chance to {counted(weight, 'ballot')} held out, so every model was scored "
        "with a share of 1 / (N + 1) for the uniform one"
    )
