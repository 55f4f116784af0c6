"""``stagewise compare``."""

from contextlib import ExitStack
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from stagewise._cli import options
from stagewise._cli.output import finite_or_null, print_json, print_lines
from stagewise._cli.plotting import check_plot, save_plot
from stagewise._cli.reading import announce, with_input_flags
from stagewise._io.outputs import PLOT
from stagewise._io.read import read_file
from stagewise._io.read_options import ReadOptions
from stagewise._io.text import naming
from stagewise._runtime.budget import Budget
from stagewise._runtime.errors import Interrupted

if TYPE_CHECKING:
    from stagewise._selection.results import Comparison


@with_input_flags
def command(
    file: options.File,
    read_options: ReadOptions,
    models: Annotated[
        str | None,
        typer.Option(
            metavar="A,B,...",
            help="Names as for fit, or such as 'gmm x3' for a mixture of three. "
            "By default, every model and each mixture of two.",
        ),
    ] = None,
    folds: Annotated[int, typer.Option(metavar="K", help="Split the voters this many ways.")] = 5,
    plot: options.Plot = None,
    time_limit: options.TimeLimit = 60,
    jobs: options.Jobs = None,
    seed: options.Seed = 0,
    force: options.Force = False,
    json: options.Json = False,
) -> None:
    """Find which model predicts held-out ballots best.

    Example: stagewise compare votes.soc
    """
    from stagewise._models.folds import check_folds

    Budget.begin(time_limit, jobs, seed)
    check_folds(folds)
    check_plot(plot)
    options.check_outputs([file], force, (plot, PLOT))
    reading = read_file(file, read_options)
    from stagewise._selection.compare import check_models, compare

    check_models(names := None if models is None else options.names(models), seed)
    announce(reading)
    try:
        with naming(file):
            result = compare(
                reading.data,
                names,
                folds=folds,
                time_limit=time_limit,
                n_jobs=jobs,
                random_state=seed,
            )
    except Interrupted as stopped:
        _print(stopped.result, json)
        raise typer.Exit(130) from None
    with ExitStack() as afterwards:
        afterwards.callback(save_plot, plot, "comparison", result)
        _print(result, json)


def _print(result: "Comparison", json: bool) -> None:
    if json:
        rows = [
            {key: finite_or_null(at) if isinstance(at, float) else at for key, at in row.items()}
            for row in map(asdict, result.models)
        ]
        skipped = list(map(asdict, result.skipped))
        print_json(
            {"models": rows, "skipped": skipped, "verdict": result.verdict, "folds": result.folds}
        )
    else:
        print_lines(result._lines())
