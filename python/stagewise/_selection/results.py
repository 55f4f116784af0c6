"""The result of a comparison."""

import math
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any

from stagewise._data.frames import Library, to_frame
from stagewise._models.base import RankingModel
from stagewise._models.folds import Mean
from stagewise._runtime.phrases import listed, table

BASELINE = "uniform"


@dataclass(frozen=True)
class Standing:
    """One model's row in a comparison."""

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
    extended_bic: float = math.nan
    """``bic`` with a charge for centres and stage orders, as the table shows it."""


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

    def __repr__(self) -> str:
        return "\n".join(self._lines())

    def _lines(self) -> list[str]:
        cells = (
            [
                f"{row.log_likelihood:.3f}",
                row.parameters,
                f"{row.extended_bic:.3f}",
                f"{row.held_out:.4f} +/- {row.held_out_standard_error:.4f}",
                f"{row.behind:.4f} +/- {row.behind_standard_error:.4f}" if place else "",
                row.model + " (not proved)" * (row.optimal is False),
            ]
            for place, row in enumerate(self.models)
        )
        header = ["Log-likelihood", "Parameters", "Extended BIC", "Held out", "Behind", "Model"]
        lines = table(header, cells)
        lines += ["", self.verdict]
        reasons = [
            (
                each.model,
                each.reason + ("" if each.held_out is None else f" (held out {each.held_out:.4f})"),
            )
            for each in self.skipped
        ]
        notes = [(row.model, note) for row in self.models for note in row.notes]
        for title, remarks in [("Not compared:", reasons), ("Notes:", notes)]:
            lines += ["", title, *_grouped(remarks)] if remarks else []
        return lines


def _grouped(remarks: list[tuple[str, str]]) -> list[str]:
    """One line for the models of which the same is said."""
    models: dict[str, list[str]] = {}
    for model, remark in remarks:
        models.setdefault(remark.removeprefix(f"{model} "), []).append(model)
    return [f"  {', '.join(names)}: {remark}" for remark, names in models.items()]


def verdict(rows: list[Standing], leads: dict[str, Mean]) -> str:
    """From the rows, best first, and the best one's lead over each model that was scored."""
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
