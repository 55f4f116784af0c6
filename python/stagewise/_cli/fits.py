"""How ``stagewise fit`` shows a model."""

import math
from typing import Any

import numpy as np

from stagewise._cli.output import print_json, print_lines, texts
from stagewise._io.reading import Reading
from stagewise._report.wording import appearance_column
from stagewise._runtime.phrases import counted, table

# The attributes that --json gives, for the models that have them.
_LABELS = ("center", "stage_order", "stage_groups", "unbounded_items")
_NUMBERS = (
    "theta",
    "theta_standard_error",
    "log_worth",
    "mean_utility",
    "pair_weights",
    "stage_probabilities",
    "log_likelihood",
    "log_likelihood_bound",
    "log_likelihood_standard_error",
    "leave_one_out",
    "optimal",
    "unique",
    "converged",
    "identified",
    "nodes",
    "n_iter",
)
_RECORDS = ("rivals", "selection")


def print_fit(
    model: Any, reading: Reading, seconds: float, json: bool, interrupted: bool = False
) -> None:
    bic = extended = None
    if model._name != "kde":
        bic = model._bic(model.log_likelihood_, reading.data.total_weight)
        extended = bic + 2 * model._log_choices()
    # A signed item is listed under either sign, by every ballot.
    appearances = [] if model._name == "signed" else reading.appearances(model.center_)
    if json:
        figures = _figures(model) | _numbers({"bic": bic, "extended_bic": extended})
        print_json(figures | {"appearances": appearances or None, "seconds": seconds})
        return
    by_item = dict(zip(model.center_, appearances, strict=False))
    sections = [*_parameters(model, by_item), _summary(model, bic, extended, seconds, interrupted)]
    print_lines([line for section in sections for line in ("", *section)][1:])


def _numbers(values: dict[str, Any]) -> dict[str, Any]:
    from stagewise._estimator.serialization import unbounded_as_null

    return {name: unbounded_as_null(value) for name, value in values.items()}


def _figures(model: Any) -> dict[str, Any]:
    def present(source: Any, names: tuple[str, ...]) -> dict[str, Any]:
        return {name: getattr(source, f"{name}_") for name in names if hasattr(source, f"{name}_")}

    figures = {"model": model._name}
    figures |= {name: texts(labels) for name, labels in present(model, _LABELS).items()}
    figures |= _numbers(present(model, _NUMBERS)) | present(model, _RECORDS)
    if model._name == "mixture":
        figures["model"] = f"{model.model} x{len(model.components_)}"
        figures["n_components"] = len(model.components_)
        figures["components"] = [
            {"weight": weight, "center": texts(each.center_)}
            | _numbers(present(each, ("theta", "log_worth")))
            for each, weight in zip(_uncapped(model), model.weights_.tolist(), strict=True)
        ]
    return figures


def _parameters(model: Any, appearances: dict[Any, float]) -> list[list[str]]:
    """Each section's lines."""
    if model._name == "mixture":
        return _components(model, appearances)
    if model._name == "kde":
        return [[f"{counted(len(model.weights_), 'kernel')} with theta {model.theta_:.4f}"]]
    sections = [_by_item(model, appearances)]
    if _has_stages_apart(model):
        sections.append(_by_position(model))
    if hasattr(model, "pair_weights_"):
        sections.append(_matrix("Weight before rank", model.pair_weights_, model.center_))
    if hasattr(model, "stage_probabilities_"):
        title = "Place among those left"
        sections.append(_matrix(title, model.stage_probabilities_, model.stage_order_))
    if getattr(model, "stage_groups_", None):
        sections.append(_identification(model))
    return sections


def _uncapped(mixture: Any) -> list[Any]:
    """The components, with an unbounded theta where EM's largest stands for one."""
    from stagewise._models.mixture.components import LARGEST_THETA

    return [
        each.from_parameters(
            each.center_, np.where(each.theta_ < LARGEST_THETA, each.theta_, np.inf)
        )
        if hasattr(each, "theta_")
        else each
        for each in mixture.components_
    ]


def _components(mixture: Any, appearances: dict[Any, float]) -> list[list[str]]:
    sections = [_selection(mixture.selection_)] if mixture.selection_ else []
    for at, each in enumerate(_uncapped(mixture)):
        theta = (
            f", theta {_theta_cells(each, each.theta_, 0)[0]}" if mixture.model == "mallows" else ""
        )
        title = f"Component {at + 1}: weight {mixture.weights_[at]:.4f}{theta}"
        sections.append([title, *_by_item(each, appearances)])
    return sections


def _by_position(model: Any) -> list[str]:
    header = ["Theta", "Standard error", ""]
    if model._shares_theta:
        return table(
            header, [[*_theta_cells(model, model.theta_, model.theta_standard_error_), ""]]
        )
    stages = enumerate(zip(model.theta_, model.theta_standard_error_, strict=True), 1)
    rows = ([position, *_theta_cells(model, *stage), ""] for position, stage in stages)
    return table(["Position", *header], rows)


def _matrix(title: str, rows: Any, items: list[Any]) -> list[str]:
    """A row for each item, which may be shorter than the first."""
    cells = (
        ["", *(f"{value:z.3f}" for value in row), *[""] * (len(items) - len(row)), item]
        for row, item in zip(rows, items, strict=False)
    )
    return table([title, *map(str, range(1, len(items) + 1)), "Item"], cells)


def _has_stages_apart(model: Any) -> bool:
    """Whether theta goes with positions or with the whole model, and not with items."""
    return getattr(model, "_code", None) == "position"


def _theta_cells(model: Any, theta: float, error: float) -> list[str]:
    if math.isnan(theta):
        return ["", ""]
    if "theta" in model._held:
        return [f"{theta:.6g}", "fixed"]
    return ["unbounded", "none"] if math.isinf(theta) else [f"{theta:.4f}", f"{error:.4f}"]


def _by_item(model: Any, appearances: dict[Any, float]) -> list[str]:
    columns = model._columns()
    shown = {"Rank": columns["rank"]}
    if "stage" in columns:
        shown["Stage"] = columns["stage"]
    if "theta" in columns and not _has_stages_apart(model):
        stages = zip(columns["theta"], columns["theta_standard_error"], strict=True)
        shown["Theta"], errors = zip(*(_theta_cells(model, *at) for at in stages), strict=True)
        if hasattr(model, "theta_standard_error_"):
            shown["Standard error"] = errors
    for name, title in [("log_worth", "Log worth"), ("mean_utility", "Mean utility")]:
        if name in columns:
            shown[title] = [f"{value:z.4f}" for value in columns[name]]
    shown |= appearance_column([appearances.get(item, 0) for item in columns["item"]])
    return table([*shown, "Item"], zip(*shown.values(), columns["item"], strict=True))


def _selection(records: list[dict[str, Any]]) -> list[str]:
    titles = {
        "n_components": ("Components", "d"),
        "log_likelihood": ("Log-likelihood", ".3f"),
        "extended_bic": ("Extended BIC", ".3f"),
        "held_out": ("Held out", ".4f"),
        "held_out_standard_error": ("Standard error", ".4f"),
    }
    keys = [key for key in titles if key in records[0]]
    rows = ([*(format(record[key], titles[key][1]) for key in keys), ""] for record in records)
    return table([*(titles[key][0] for key in keys), ""], rows)


def _identification(model: Any) -> list[str]:
    groups = [", ".join(map(str, group)) for group in model.stage_groups_]
    order = " > ".join(
        f"{{{text}}}" if len(group) > 1 else text
        for text, group in zip(groups, model.stage_groups_, strict=True)
    )
    verdict = "identified, up to its last two items" if model.identified_ else "not identified"
    lines = [f"The stage order is {verdict}: {order}"]
    if model.rivals_:
        lead, error = model.rivals_[0]["lead"], model.rivals_[0]["standard_error"]
        lines.append(
            f"Held-out lead over mallows: {lead:z.4f} a ballot (standard error {error:.4f})"
        )
    return lines


def _summary(
    model: Any, bic: float | None, extended: float | None, seconds: float, interrupted: bool
) -> list[str]:
    work = [counted(model.nodes_, "node")] if hasattr(model, "nodes_") else []
    work += [counted(model.n_iter_, "iteration")] if hasattr(model, "n_iter_") else []
    figure = f"{model.log_likelihood_:.3f}"
    if error := getattr(model, "log_likelihood_standard_error_", 0):
        figure += f", estimated with standard error {error:.2g}"
    work.append(f"{seconds:.2f} s")
    lines = [f"Log-likelihood {figure}: {_verdict(model, interrupted)} ({', '.join(work)})"]
    if model.unique_ is False:
        lines.append("This is one of several centres that fit equally well")
    if bic is not None:
        free = f"; choose by the extended BIC, {extended:.3f}, which also charges for centres"
        return [*lines, f"BIC {bic:.3f}{free * (extended != bic)}"]
    if model.leave_one_out_ is not None:
        lines.append(f"Leaving each voter out: {model.leave_one_out_:.4f} a ballot")
    return lines


def _verdict(model: Any, interrupted: bool) -> str:
    if model._name == "kde":
        return "flattered, since each ballot has a kernel of its own"
    if getattr(model, "unbounded_items_", None):
        return "there is no finite maximum"
    if not hasattr(model, "optimal_"):
        return "converged" if model.converged_ else "not converged"
    if model.optimal_:
        names = {"center": "centre", "theta": "theta", "stage_order": "stage order"}
        held = [text for name, text in names.items() if name in model._held]
        return "proved optimal" + (f" for the given {' and '.join(held)}" if held else "")
    if getattr(model, "log_likelihood_bound_", None) is not None:
        return f"not proved; no fit is above {model.log_likelihood_bound_:.3f}"
    if not getattr(model, "converged_", True):
        return "not converged; the best fit found"
    return f"not proved; the best {'fit' if interrupted else 'local optimum'} found"
