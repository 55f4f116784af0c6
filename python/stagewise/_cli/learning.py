"""What ``stagewise match`` and ``stagewise rank`` share."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from stagewise._cli.output import print_json, print_lines
from stagewise._runtime.errors import InputError
from stagewise._runtime.phrases import counted, table

if TYPE_CHECKING:
    from stagewise._matching.learner import Learner

Save = Annotated[Path, typer.Option(metavar="OUT", help="Write the trained model here.")]
Saved = Annotated[
    Path, typer.Argument(metavar="MODEL", help="A file that train saved.", readable=False)
]
Kernel = Annotated[
    Literal["linear", "rbf", "laplacian", "poly"],
    typer.Option(help="All but linear give a non-linear model.", case_sensitive=False),
]
Inference = Annotated[
    Literal["auto", "exact", "huber-law", "deep-rejection", "mcmc", "bethe"],
    typer.Option(help="Where the gradient comes from.", case_sensitive=False),
]


_MEASURES = {"ndcg@10": "NDCG@10", "log_loss": "Log-loss"}


def check_alphas(alphas: list[float] | None, validation: Path | None) -> None:
    if validation is None and len(alphas or []) > 1:
        raise InputError("choosing among several values of alpha needs --validation")


def print_model(
    model: "Learner", names: Sequence[str], json: bool, tried: Mapping[Any, float], measure: str
) -> None:
    """Print a trained model. ``tried`` has each alpha's ``measure`` on any validation data."""
    weights = (
        dict(zip(names, model.coef_.tolist(), strict=True)) if model.kernel == "linear" else None
    )
    if json:
        state = {
            "inference": model.inference_,
            "converged": model.converged_,
            "status": model.status_,
            "n_iter": model.n_iter_,
        }
        choice = [{"alpha": alpha, measure: score} for alpha, score in tried.items()]
        print_json(
            {
                "alpha": model.alpha,
                "kernel": model.kernel,
                **state,
                "coef": weights,
                "intercept": model.intercept_,
                **({"validation": choice} if tried else {}),
            }
        )
        return
    lines = []
    if weights:
        rows = [[f"{weight:.4g}", name] for name, weight in weights.items()]
        rows += [[f"{model.intercept_:.4g}", "(any pair)"]] if model.intercept_ else []
        lines = [*table(["Weight", "Feature"], rows), ""]
    if tried:
        rows = [
            ["default" if alpha is None else f"{alpha:g}", f"{score:.4f}"]
            for alpha, score in tried.items()
        ]
        lines += [*table(["Alpha", f"{_MEASURES[measure]} on the validation data"], rows), ""]
    ending = "converged" if model.converged_ else "not converged"
    prior = "the default prior" if model.alpha is None else f"alpha {model.alpha:g}"
    print_lines(
        [
            *lines,
            f"Trained with {prior}, inference {model.inference_}: {ending} in "
            f"{counted(model.n_iter_, 'step')}",
        ]
    )


def print_figures(figures: Mapping[str, float], json: bool) -> None:
    if json:
        print_json(figures)
    else:
        print_lines(
            table(["Value", "Measure"], ([f"{value:.4f}", name] for name, value in figures.items()))
        )
