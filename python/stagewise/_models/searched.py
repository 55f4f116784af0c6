"""Base classes for models whose centre or stage order comes from an exact search."""

import math
from abc import abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from stagewise._data.rankings import Rankings
from stagewise._data.sample import Sample, widening
from stagewise._data.theta import as_theta
from stagewise._estimator.base import Outcome
from stagewise._estimator.fields import NUMBER, Codec, Field
from stagewise._estimator.serialization import null_as_unbounded
from stagewise._models.base import Columns, RankingModel, Section
from stagewise._models.fields import OF_A_SEARCH
from stagewise._models.sandwich import explain_too_few, theta_errors
from stagewise._models.validation import SizeLimit
from stagewise._runtime.errors import InputError
from stagewise._runtime.phrases import counted, error_cell, table
from stagewise._runtime.status import CUT_SHORT, Status
from stagewise._runtime.typing import Floats

_SPOKEN = {"center": "centre", "theta": "theta", "stage_order": "stage order"}


def _standard_errors(stored: Any) -> Any:
    errors = as_theta(null_as_unbounded(stored))
    return errors if errors.ndim else float(errors)


THETA_STANDARD_ERROR = Field(
    "theta_standard_error", Codec(NUMBER.json_type | list, NUMBER.write, _standard_errors)
)


def search_limit(most_items: int) -> SizeLimit:
    advice = "fit mallows, whose centre can be held fixed in the models with a theta a stage"
    return SizeLimit(most_items, "searches among", advice)


class SearchedModel(RankingModel):
    _goal = Status.OPTIMAL
    _findings: ClassVar[tuple[Field, ...]] = OF_A_SEARCH

    log_likelihood_bound_: float | None
    optimal_: bool
    nodes_: int

    def _outcome(self, status: Status, explain: Callable[[], None]) -> Outcome:
        bound = self.log_likelihood_bound_
        limit = "" if bound is None else f", and none is above {bound:.3f}"
        figures = f"its log-likelihood is {self.log_likelihood_:.3f}{limit}"
        return Outcome(
            status, explain, warning=f"{{cause}}, so the fit is not proved optimal: {figures}"
        )

    def _likelihood_text(self) -> str:
        return f"{self._likelihood_figure()}: {self._verdict()} ({counted(self.nodes_, 'node')})"

    def _verdict(self) -> str:
        if self.optimal_:
            held = " and ".join(text for name, text in _SPOKEN.items() if name in self._held)
            return "proved optimal" + (f" for the given {held}" if held else "")
        if self.log_likelihood_bound_ is not None:
            return f"not proved; no fit is above {self.log_likelihood_bound_:.3f}"
        found = "local optimum" if self.status_ is Status.LOCAL_OPTIMUM else "fit"
        return f"not proved; the best {found} found"

    def _likelihood_figure(self) -> str:
        return f"{self.log_likelihood_:.3f}"

    def _check_restored(self) -> None:
        super()._check_restored()
        # If the log-likelihood is -inf, a null bound means -inf and not unknown.
        if getattr(self, "log_likelihood_", 0) == -math.inf and self.log_likelihood_bound_ is None:
            self.log_likelihood_bound_ = -math.inf


class ThetaModel(SearchedModel):
    """A model whose stages each have a theta, or share one."""

    _plot = "theta"

    theta_: Any
    theta_standard_error_: Any

    @abstractmethod
    def _stage_rows(self) -> list[int] | None:
        """Each stage's item as a place in the centre; ``None`` if the stages are positions."""

    def _judge_fit(self, data: Rankings, sample: Sample, status: Status) -> None:
        if sample.is_simple or not np.any(self.theta_standard_error_):
            return
        is_estimated = getattr(self, "log_likelihood_standard_error_", 0)
        errors = theta_errors(self, data, sample, status not in CUT_SHORT and not is_estimated)
        self.theta_standard_error_ = errors if np.ndim(self.theta_) else float(errors[0])
        if not np.isfinite(widening(sample.effective_size)):
            explain_too_few(sample)

    def _theta_by_stage(self) -> tuple[list[Any], Floats, Floats]:
        """Each stage's name, theta and standard error."""
        theta = np.atleast_1d(self.theta_)
        errors = np.broadcast_to(getattr(self, "theta_standard_error_", np.nan), theta.shape)
        if (rows := self._stage_rows()) is not None:
            return [self.center_[row] for row in rows[: len(theta)]], theta, errors
        names = [f"Position {stage + 1}" for stage in range(len(theta))]
        return names if np.ndim(self.theta_) else ["Every stage"], theta, errors

    def _columns(self) -> Columns:
        """Add theta to the row of its stage's item or position. A shared theta is in every row."""
        n, (_, theta, errors) = len(self.center_), self._theta_by_stage()
        rows, columns = self._stage_rows() or list(range(n)), super()._columns()
        for name, values in [("theta", theta), ("theta_standard_error", errors)]:
            columns[name] = np.full(n, np.nan if np.ndim(self.theta_) else values[0])
            columns[name][rows[: len(values)]] = values[:n]
        return columns

    def _cells(self) -> dict[str, list[str]]:
        if self._stage_rows() is None:
            return {}
        columns = self._columns()
        return self._theta_cells(columns["theta"], columns["theta_standard_error"])

    def _theta_cells(self, thetas: Floats, errors: Floats) -> dict[str, list[str]]:
        def cells(theta: float, error: float) -> tuple[str, str]:
            if math.isnan(theta):
                return "", ""
            if "theta" in self._held:
                return f"{theta:.6g}", "fixed"
            return (
                ("unbounded", "none") if math.isinf(theta) else (f"{theta:.4f}", error_cell(error))
            )

        rows = list(map(cells, thetas, errors))
        columns = {"Theta": [row[0] for row in rows], "Standard error": [row[1] for row in rows]}
        return columns if hasattr(self, "theta_standard_error_") else {"Theta": columns["Theta"]}

    def _sections(self) -> list[Section]:
        if self._stage_rows() is not None:
            return super()._sections()
        _, theta, errors = self._theta_by_stage()
        positions = {"Position": range(1, len(theta) + 1)} if np.ndim(self.theta_) else {}
        columns: dict[str, Any] = {**positions, **self._theta_cells(theta, errors)}
        rows = ([*row, ""] for row in zip(*columns.values(), strict=True))
        return [*super()._sections(), table([*columns, ""], rows)]

    def _free_parameters(self) -> int:
        return 0 if "theta" in self._held else int(np.size(self.theta_))

    def _check_restored(self) -> None:
        super()._check_restored()
        errors = getattr(self, "theta_standard_error_", self.theta_)
        if np.shape(errors) != np.shape(self.theta_):
            raise InputError("the saved model needs one standard error for each theta")
