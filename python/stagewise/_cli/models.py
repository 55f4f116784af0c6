"""``stagewise fit`` and ``stagewise sample``."""

import csv
import math
import sys
import time
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from stagewise._cli import options
from stagewise._cli.output import print_json, print_lines, table
from stagewise._cli.reading import read_aloud, with_input_flags
from stagewise._errors import InputError, Interrupted, counted, quoted
from stagewise._models import MODELS, model_class
from stagewise._options import Request
from stagewise._readers.choices import Choices
from stagewise._readers.text import naming

if TYPE_CHECKING:
    from stagewise._models.family import StagewiseModel

_NAMES = ", ".join(MODELS)

Center = Annotated[
    str | None,
    typer.Option(
        metavar="A,B,...", help="The centre, best first. Put a name with a comma in double quotes."
    ),
]
Theta = Annotated[
    str | None, typer.Option(metavar="X,Y,...", help="Theta: one value, or one for each stage.")
]


@with_input_flags
def fit(
    model: Annotated[str, typer.Argument(metavar="MODEL", help=f"One of {_NAMES}.")],
    file: options.File,
    choices: Choices,
    center: Center = None,
    theta: Theta = None,
    save: Annotated[
        Path | None, typer.Option(metavar="OUT", help="Write the fitted model here.")
    ] = None,
    time_limit: options.TimeLimit = 60,
    jobs: options.Jobs = None,
    seed: options.Seed = 0,
    json: options.Json = False,
) -> None:
    """Fit a ranking model by maximum likelihood. --center and --theta hold those fixed.

    Example: stagewise fit gmm votes.soc --save model.json
    """
    Request(time_limit, jobs, seed)
    estimator = model_class(model.lower())(
        _names(center), _numbers(theta), time_limit=time_limit, n_jobs=jobs, random_state=seed
    )
    options.refuse_overwriting(file, save)
    data = read_aloud(file, replace(choices, unranked=choices.unranked or estimator._unranked)).data
    start = time.perf_counter()
    try:
        with naming(file):
            estimator.fit(data)
    except Interrupted:
        _print(estimator, data.total_weight, time.perf_counter() - start, json)
        raise typer.Exit(130) from None
    # The result is printed even if the save fails, and saved even if the pipe is closed.
    try:
        _print(estimator, data.total_weight, time.perf_counter() - start, json)
    finally:
        if save:
            estimator.save(save)


def sample(
    model: Annotated[
        str,
        typer.Argument(
            metavar="MODEL", help=f"A saved model, or with --center and --theta one of {_NAMES}."
        ),
    ],
    size: Annotated[int, typer.Option(metavar="N", help="The number of ballots.")] = 100,
    length: Annotated[
        int | None,
        typer.Option(
            metavar="T", help="Items on each ballot; by default as many as theta describes."
        ),
    ] = None,
    center: Center = None,
    theta: Theta = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="OUT", help="Write here, not to standard output."),
    ] = None,
    jobs: options.Jobs = None,
    seed: options.Seed = 0,
) -> None:
    """Draw ballots from a model, and write them as a PrefLib file.

    Example: stagewise sample mallows --center a,b,c --theta 0.5 --size 1000 -o votes.soc
    """
    from stagewise._files import write_whole
    from stagewise._writers import preflib

    names, numbers = _names(center), _numbers(theta)
    if names is not None and numbers is not None:
        source = model_class(model.lower()).from_parameters(names, numbers)
    elif (
        center is None and theta is None and (model.lower() not in MODELS or Path(model).is_file())
    ):
        options.refuse_overwriting(Path(model), output)
        source = options.loaded(Path(model), MODELS, "a model of ballots")
    else:
        raise InputError(
            "give a saved model alone, or a model's name with both --center and --theta"
        )
    source.n_jobs = jobs
    fields = {"TITLE": f"Sample of {source._name}", "MODIFICATION TYPE": "synthetic"}
    lines = preflib.lines(source.sample(size, seed, length=length), fields)
    if output:
        write_whole(output, lines)
    else:
        sys.stdout.buffer.writelines(line.encode() for line in lines)
        sys.stdout.buffer.flush()


def _names(text: str | None) -> list[str] | None:
    if text is None:
        return None
    rows = csv.reader(text.splitlines(), skipinitialspace=True)
    return [name.strip() for row in rows for name in row if name.strip()]


def _numbers(text: str | None) -> float | list[float] | None:
    if text is None:
        return None
    try:
        values = [float(value) for value in text.split(",")]
    except ValueError:
        raise InputError(f"--theta takes numbers separated by commas, not {quoted(text)}") from None
    return values[0] if len(values) == 1 else values


def _print(model: "StagewiseModel", total_weight: float, seconds: float, json: bool) -> None:
    from stagewise._models.saving import unbounded_as_null

    bic = model._bic(model.log_likelihood_, total_weight)
    if not json:
        print_lines([*_parameters(model), "", *_summary(model, bic, seconds)])
        return
    figures = {
        "theta": model.theta_,
        "theta_standard_error": model.theta_standard_error_,
        "log_likelihood": model.log_likelihood_,
        "log_likelihood_bound": model.log_likelihood_bound_,
        "bic": bic,
        "optimal": model.optimal_,
        "nodes": model.nodes_,
        "seconds": seconds,
    }
    named: dict[str, Any] = {"model": model._name, "center": [str(item) for item in model.center_]}
    print_json(named | {key: unbounded_as_null(value) for key, value in figures.items()})


def _parameters(model: "StagewiseModel") -> list[str]:
    def cells(theta: float, error: float) -> list[str]:
        if "theta" in model._held:
            return [f"{theta:.6g}", "fixed"]
        return ["unbounded", "none"] if math.isinf(theta) else [f"{theta:.4f}", f"{error:.4f}"]

    center = table(["Rank", "Item"], enumerate(model.center_, 1))
    if model._shares_theta:
        return [
            *center,
            "",
            *table(
                ["Theta", "Standard error", ""],
                [[*cells(model.theta_, model.theta_standard_error_), ""]],
            ),
        ]
    stages = list(map(cells, model.theta_, model.theta_standard_error_))
    if model._code == "v":
        rows = zip_longest(stages, model.center_, fillvalue=["", ""])
        return table(
            ["Rank", "Theta", "Standard error", "Item"],
            ([rank, *stage, item] for rank, (stage, item) in enumerate(rows, 1)),
        )
    numbered = ([position, *stage, ""] for position, stage in enumerate(stages, 1))
    return [*center, "", *table(["Position", "Theta", "Standard error", ""], numbered)]


def _summary(model: "StagewiseModel", bic: float, seconds: float) -> list[str]:
    if model.optimal_:
        held = [name.replace("center", "centre") for name in model._held]
        verdict = "proved optimal" + (f" for the given {' and '.join(held)}" if held else "")
    elif model.log_likelihood_bound_ is None:
        verdict = "not proved; the best local optimum found"
    else:
        verdict = f"not proved; no fit is above {model.log_likelihood_bound_:.3f}"
    work = f"{counted(model.nodes_, 'node')}, {seconds:.2f} s"
    return [f"Log-likelihood {model.log_likelihood_:.3f}: {verdict} ({work})", f"BIC {bic:.3f}"]
