"""One table of models, all judged on the same held-out voters."""

import math
import time
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any

import numpy as np
from sklearn.base import clone

from stagewise._errors import InputError, Interrupted, collected_notices, counted, listed, quoted
from stagewise._frames import Library, to_frame
from stagewise._labels import check_ordered
from stagewise._models import MODELS, model_class, preparing
from stagewise._models.base import Data, RankingModel
from stagewise._models.components import COMPONENTS
from stagewise._models.folds import Folds, Mean, check_folds
from stagewise._models.kernel import KernelDensity
from stagewise._models.mixture import Mixture
from stagewise._models.ties import WeakOrders
from stagewise._options import RandomState, Request
from stagewise._progress import Show, status_line
from stagewise._rankings import Rankings, as_rankings
from stagewise._theta import Floats

BASELINE = "uniform"

# For each of a mixture's components after the first. Its restarts take most of a comparison's time.
_STARTS_IN_A_FOLD = 6

_PRIOR_NOTE = "in a fold without a finite maximum, it was fitted with a prior of alpha = 1 / N"


@dataclass(frozen=True)
class Standing:
    """One model's row."""

    model: str
    log_likelihood: float
    parameters: int
    """The continuous ones."""
    bic: float
    held_out: float
    """The cross-validated mean log-likelihood a ballot."""
    held_out_standard_error: float
    behind: float = 0.0
    """The best model's ``held_out`` less this one's."""
    behind_standard_error: float = 0.0
    """Of that difference, which is smaller than either's own since both see the same voters."""
    optimal: bool | None = None
    """Whether the fit to all the data is proved; ``None`` for one by a smooth optimiser."""
    seconds: float = 0.0
    notes: list[str] = field(default_factory=list)
    """What qualifies the figures."""


@dataclass(frozen=True)
class Skipped:
    """A model without comparable figures."""

    model: str
    reason: str
    held_out: float | None = None
    """Only ``kde`` has one."""


@dataclass(frozen=True)
class Comparison:
    """The models by held-out likelihood, best first, and a sentence on what wins."""

    models: list[Standing]
    skipped: list[Skipped]
    verdict: str
    folds: int
    fitted: dict[str, RankingModel] = field(repr=False)
    """Each model as fitted to all the data, by its name in the table."""

    def to_frame(self, library: Library | None = None) -> Any:
        """The rows of ``models`` without their notes, in pandas or else polars."""
        rows = [asdict(row) for row in self.models]
        names = [each.name for each in fields(Standing) if each.name != "notes"]
        return to_frame([(name, [row[name] for row in rows]) for name in names], library)


def compare(
    data: Data,
    models: Iterable[str | RankingModel] | Mapping[str, RankingModel] | None = None,
    *,
    folds: int = 5,
    time_limit: float | None = 60,
    n_jobs: int | None = None,
    random_state: RandomState = 0,
    progress: bool = True,
) -> Comparison:
    """Fit several models, and score each on the same held-out voters.

    Args:
        data: The ballots.
        models: Names such as ``"gmm"``, or ``"gmm x3"`` for a mixture of three; or estimators, in a
            list or by the names to show. By default, every model and each mixture of two.
        folds: The number of parts that the voters are split into.
        time_limit: Seconds for the whole comparison, or ``None``.
        n_jobs: Threads; every core by default.
        random_state: The seed of the folds, and of the models given by name.
        progress: Whether to show progress on a terminal.

    Raises:
        Interrupted: On Ctrl-C. Its ``result`` compares the models finished so far.

    >>> data = Rankings.from_orderings([[1, 2, 3], [2, 1, 3], [1, 3, 2]], weights=[70, 25, 5])
    >>> [row.model for row in compare(data, ["mallows", "gmm"]).models]
    ['gmm', 'mallows', 'uniform']
    """
    request = Request(time_limit, n_jobs, random_state)
    candidates, count = check_models(models, request.seed), check_folds(folds)
    preparing.require_a_preference(data := as_rankings(data))
    contest = _Contest(data, Folds(data, count, request.seed), n_jobs)
    left = sum(not model._incomparable for model in candidates.values())
    try:
        with status_line(progress) as show:
            for name, model in candidates.items():
                # Most models leave most of their time unused, so each may take twice its share.
                contest.enter(name, model, request.share(min(2 / max(left, 1), 1)), show)
                left -= not model._incomparable
    except KeyboardInterrupt:
        contest.skip_the_rest(candidates, "Ctrl-C came before it was finished")
        raise Interrupted(contest.result()) from None
    return contest.result()


def check_models(models: Any, seed: int) -> dict[str, RankingModel]:
    """The estimators, by their names in the table."""
    if models is None:
        models = [*MODELS, *(f"{name} x2" for name in COMPONENTS)]
    if not isinstance(models, Mapping):
        check_ordered(models, "models")
    pairs = models.items() if isinstance(models, Mapping) else ((None, each) for each in models)
    named: dict[str, RankingModel] = {}
    for name, model in pairs:
        if isinstance(model, str):
            if model.strip().lower() == BASELINE:
                continue
            model = _by_name(model.strip().lower(), seed)
        elif not isinstance(model, RankingModel):
            raise InputError(f"expected a model of ballots or its name, not {quoted(model)}")
        own = f"{model.model} x{model.n_components}" if isinstance(model, Mixture) else model._name
        if (name := own if name is None else str(name)) in {*named, BASELINE}:
            raise InputError(f"two models are called {quoted(name)}; a dictionary can name them")
        named[name] = model
    return named


def _by_name(name: str, seed: int) -> RankingModel:
    kind, _, count = name.rpartition(" x")
    model: RankingModel
    if kind and (count.isdecimal() or count == "auto"):
        model = Mixture(kind.strip(), "auto" if count == "auto" else int(count))
        model._counts()
    else:
        model = model_class(name)()
    return _with_options(model, random_state=seed, time_limit=None)


def _with_options(model: Any, **options: Any) -> RankingModel:
    """A fresh copy, with those of the options that it has."""
    known = model.get_params()
    given = {name: value for name, value in options.items() if name in known}
    copy: RankingModel = clone(model).set_params(**given)
    return copy


class _Contest:
    def __init__(self, data: Rankings, folds: Folds, n_jobs: int | None) -> None:
        folds.require_two()
        self._data, self._folds, self._n_jobs = data, folds, n_jobs
        uniform = WeakOrders(folds.data).uniform_scores()
        self._floor = uniform - math.log(folds.voters + 1)
        self._scores = {BASELINE: np.broadcast_to(uniform, folds.held.shape)}
        total, mean = float(uniform @ folds.data.weights), folds.mean(self._scores[BASELINE])
        self._rows = [
            Standing(BASELINE, total, 0, -2 * total, mean.value, mean.standard_error, optimal=True)
        ]
        self._skipped: list[Skipped] = []
        self._fitted: dict[str, RankingModel] = {}

    def enter(self, name: str, model: RankingModel, request: Request, show: Show) -> None:
        if model._incomparable and not isinstance(model, KernelDensity):
            self._skipped.append(Skipped(name, model._incomparable))
            return
        try:
            self._run(name, model, request, show)
        except InputError as error:
            self._skipped.append(Skipped(name, str(error)))
        except Exception as error:
            self._skipped.append(Skipped(name, f"it failed with {error!r}"))

    def skip_the_rest(self, names: Iterable[str], reason: str) -> None:
        done = {row.model for row in self._rows} | {row.model for row in self._skipped}
        self._skipped += [Skipped(name, reason) for name in names if name not in done]

    def _run(self, name: str, model: RankingModel, request: Request, show: Show) -> None:
        start, folds = time.perf_counter(), self._folds
        show(name)
        whole, notes = self._fit(model, self._data, request.share(1 / (len(folds) + 1)))
        scores, shortfalls = np.zeros(folds.held.shape), 0
        if isinstance(model, Mixture) and model.n_init is None and model.n_components != "auto":
            model = _with_options(model, n_init=_STARTS_IN_A_FOLD * max(model.n_components - 1, 1))
        for fold, (training, is_held) in enumerate(folds):
            show(f"{name}, fold {fold + 1} of {len(folds)}")
            part = request.share(1 / (len(folds) - fold))
            fit = self._fit(model, training, part)[0]
            shortfalls += part.expired
            if getattr(fit, "unbounded_items_", None):
                fit = self._fit(model, training, request.share(1 / len(folds)), 1 / folds.voters)[0]
                notes.append(_PRIOR_NOTE)
            with collected_notices():
                scores[fold, is_held] = fit.score_samples(folds.data[is_held])
        if shortfalls:
            notes.append(f"the time limit cut short its fit in {counted(shortfalls, 'fold')}")
        if (is_impossible := np.isneginf(scores)).any():
            scores = np.where(is_impossible, self._floor, scores)
            notes.append(
                f"it gave no chance to {counted(folds.held[is_impossible].sum().item(), 'ballot')} "
                f"held out; each counts as {folds.voters + 1:,} times less likely than uniform"
            )
        mean = folds.mean(scores)
        self._scores[name], self._fitted[name] = scores, whole
        if model._incomparable:
            self._skipped.append(Skipped(name, model._incomparable, mean.value))
            return
        standing = Standing(
            name,
            whole.log_likelihood_,
            whole._free_parameters(),
            whole._bic(whole.log_likelihood_, self._data.total_weight),
            mean.value,
            mean.standard_error,
            optimal=getattr(whole, "optimal_", None),
            seconds=time.perf_counter() - start,
            notes=list(dict.fromkeys(notes)),
        )
        self._rows.append(standing)

    def _fit(
        self, model: RankingModel, data: Rankings, request: Request, alpha: float | None = None
    ) -> tuple[RankingModel, list[str]]:
        """The fitted copy and its notices."""
        limits = [request.time_limit, model.time_limit]
        options: dict[str, Any] = {} if alpha is None else {"alpha": alpha}
        options["time_limit"] = min((each for each in limits if each is not None), default=None)
        if not isinstance(model, Mixture):
            options["folds"] = None
        fit = _with_options(model, n_jobs=self._n_jobs, progress=False, **options)
        with collected_notices() as notices:
            fit.fit(data)
        return fit, list(map(str, notices))

    def result(self) -> Comparison:
        rows = sorted(self._rows, key=lambda row: (-round(row.held_out, 9), row.parameters))
        leads = {name: self._lead(rows[0].model, name) for name in self._scores}
        rows = [
            replace(
                row,
                behind=max(leads[row.model].value, 0.0),
                behind_standard_error=leads[row.model].standard_error,
            )
            for row in rows
        ]
        verdict = _verdict(rows, leads)
        return Comparison(rows, self._skipped, verdict, len(self._folds), self._fitted)

    def _lead(self, name: str, other: str) -> Mean:
        difference: Floats = self._scores[name] - self._scores[other]
        return self._folds.mean(difference)


def _verdict(rows: list[Standing], leads: dict[str, Mean]) -> str:
    best, *others = rows
    if not others:
        return "No model has comparable figures on these ballots."
    close = [row for row in others if not leads[row.model].is_clearly_positive]
    text = f"{best.model} predicts held-out ballots best"
    if BASELINE in (row.model for row in [best, *close]):
        text = "No model predicts held-out ballots clearly better than the uniform one"
    elif close:
        text += (
            f", but is within two standard errors of {listed([at.model for at in close], 4, str)}"
        )
        if (simplest := min([best, *close], key=lambda row: row.parameters)) is not best:
            text += f"; the simplest of these is {simplest.model}"
    else:
        second = others[0]
        text += f", ahead of {second.model} by {second.behind:.4f} a ballot"
        text += f" (standard error {second.behind_standard_error:.4f})"
    for name, lead in leads.items():
        if replace(lead, value=-lead.value).is_clearly_positive:
            return (
                f"{text}. {name} does clearly better, so every model in the table misses something."
            )
    return f"{text}."
