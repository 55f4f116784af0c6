"""``stagewise fit`` and ``stagewise sample``."""

import inspect
import sys
import time
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from stagewise._cli import options
from stagewise._cli.fits import print_fit
from stagewise._cli.plotting import check_plot, save_plot
from stagewise._cli.reading import announce, with_input_flags
from stagewise._data.rankings import Rankings
from stagewise._io.outputs import MEMBERSHIPS, MODEL, PLOT, SAMPLE
from stagewise._io.read import read_file
from stagewise._io.read_options import ReadOptions
from stagewise._io.text import naming
from stagewise._registry import MODELS, OF_BALLOTS, READ_AS, check_model, model_class, split_title
from stagewise._runtime.arguments import check_count
from stagewise._runtime.budget import Budget
from stagewise._runtime.errors import InputError, Interrupted, notify
from stagewise._runtime.phrases import escaper, quoted

_NAMES = ", ".join(MODELS)

Center = Annotated[
    str | None,
    typer.Option(
        metavar="A,B,...", help="The centre, best first. Put a name with a comma in double quotes."
    ),
]
StageOrder = Annotated[
    str | None, typer.Option(metavar="A,B,...", help="The items in the order that they are placed.")
]
Theta = Annotated[
    str | None, typer.Option(metavar="X,Y,...", help="Theta: one value, or one for each stage.")
]


@with_input_flags
def fit(
    model: Annotated[
        str, typer.Argument(metavar="MODEL", help=f"One of {_NAMES}; or such as 'gmm x2'.")
    ],
    file: options.File,
    read_options: ReadOptions,
    center: Center = None,
    theta: Theta = None,
    stage_order: StageOrder = None,
    components: Annotated[
        str | None,
        typer.Option(
            metavar="K|auto", help="Fit a mixture of K mallows, gmm or plackett-luce models."
        ),
    ] = None,
    criterion: Annotated[
        Literal["bic", "held-out"] | None,
        typer.Option(help="What --components auto chooses by; bic by default."),
    ] = None,
    max_components: Annotated[
        int | None, typer.Option(metavar="K", help="The most that it tries; 6 by default.")
    ] = None,
    starts: Annotated[
        int | None, typer.Option(metavar="N", help="Of a search that finds local optima.")
    ] = None,
    folds: Annotated[
        int | None,
        typer.Option(
            metavar="K",
            help="For held-out likelihoods; 5 by default. 0 leaves a stage order untested.",
        ),
    ] = None,
    alpha: Annotated[
        float | None,
        typer.Option(
            metavar="X", help="The weight of a prior on worths, utilities or pair weights."
        ),
    ] = None,
    save: Annotated[
        Path | None, typer.Option(metavar="OUT", help="Write the fitted model here.")
    ] = None,
    memberships: Annotated[
        Path | None,
        typer.Option(metavar="OUT", help="Write each ballot's chance of each component, as CSV."),
    ] = None,
    plot: options.Plot = None,
    cluster: options.Cluster = None,
    time_limit: options.TimeLimit = 60,
    jobs: options.Jobs = None,
    seed: options.Seed = 0,
    force: options.Force = False,
    json: options.Json = False,
) -> None:
    """Fit a ranking model by maximum likelihood.

    A centre, theta or stage order that is given is held fixed.

    Example: stagewise fit gmm votes.soc --save model.json
    """
    Budget.begin(time_limit, jobs, seed)
    check_count("--starts", 1 if starts is None else starts)
    name, count = _name_and_count(model, components)
    if (memberships or cluster is not None) and count == "1":
        flag = "--memberships" if memberships else "--cluster"
        raise InputError(f"{flag} needs --components, of 2 or more")
    given = {
        "center": _names(center),
        "theta": _numbers(theta),
        "stage_order": _names(stage_order),
        "criterion": criterion,
        "max_components": max_components,
        "n_init": starts,
        "folds": folds,
        "alpha": alpha,
    }
    shared = {"time_limit": time_limit, "n_jobs": jobs, "random_state": seed}
    options.check_outputs([file], force, (save, MODEL), (memberships, MEMBERSHIPS), (plot, PLOT))
    check_plot(plot)
    implied = {key: getattr(read_options, key) or at for key, at in READ_AS.get(name, {}).items()}
    try:
        with options.connecting(cluster) as workers:
            reading = read_file(file, replace(read_options, **implied))
            estimator = _estimator(name, count, given, shared)
            if plot and estimator._plot is None:
                raise InputError(f"{estimator._name} has no plot")
            announce(reading)
            data, start = reading.data, time.perf_counter()
            with naming(file):
                estimator.fit(data, **({"cluster": workers} if workers else {}))
    except Interrupted:
        print_fit(estimator, reading, time.perf_counter() - start, json, interrupted=True)
        if save or memberships or plot:
            notify("the fit was not finished, so no file was written")
        raise typer.Exit(130) from None
    # The result is printed even if a file cannot be written, and saved even if the pipe is closed.
    with ExitStack() as afterwards:
        afterwards.callback(save_plot, plot, estimator._plot, estimator)
        if memberships:
            afterwards.callback(_write_memberships, memberships, estimator, data)
        if save:
            afterwards.callback(estimator.save, save, force=force)
        print_fit(estimator, reading, time.perf_counter() - start, json)


def _name_and_count(title: str, components: str | None) -> tuple[str, str]:
    name, in_title = split_title(title)
    if in_title and components is not None:
        raise InputError(f"{quoted(title)} has its number of components; leave out --components")
    check_model(name)
    count = (in_title or "1") if components is None else components.strip().lower()
    if count != "auto" and not count.isdecimal():
        raise InputError(f"--components takes a number or auto, not {quoted(components)}")
    return name, count


def _estimator(name: str, count: str, given: dict[str, Any], shared: dict[str, Any]) -> Any:
    """It must take each option that is given. It takes those of the shared ones that it has."""
    from stagewise._models.mixture.mixture import mixture_of

    estimator: Any = model_class(name)() if count == "1" else mixture_of(name, count)
    known = estimator.get_params()
    for key, value in given.items():
        if value is not None and key not in known:
            raise InputError(f"{name if count == '1' else 'a mixture'} takes no {_flag(key)}")
        if value is not None:
            setattr(estimator, key, value)
    if count != "1":
        _refuse_unused(estimator, given)
    elif given["folds"] == 0:
        estimator.folds = None
    return estimator.set_params(**{key: value for key, value in shared.items() if key in known})


def _refuse_unused(mixture: Any, given: dict[str, Any]) -> None:
    for name in ("criterion", "max_components", "folds"):
        if given[name] is not None and mixture.n_components != "auto":
            raise InputError(f"{_flag(name)} needs --components auto")
    if given["folds"] is not None and mixture.criterion != "held-out":
        raise InputError("--folds needs --criterion held-out")


def _flag(parameter: str) -> str:
    return "--starts" if parameter == "n_init" else f"--{parameter.replace('_', '-')}"


def _write_memberships(path: Path, mixture: Any, data: Rankings) -> None:
    from stagewise._io.write_by_ballot import write_by_ballot

    chances = mixture.predict_proba(data)
    columns = {f"p{at}": column for at, column in enumerate(chances.T, 1)}
    write_by_ballot(path, data, {"component": chances.argmax(axis=1) + 1} | columns)


def sample(
    model: Annotated[
        str,
        typer.Argument(
            metavar="MODEL", help="A saved model, or with --center and --theta a model's name."
        ),
    ],
    size: Annotated[int, typer.Option(metavar="N", help="The number of ballots.")] = 100,
    length: Annotated[
        int | None,
        typer.Option(
            metavar="T", help="Items on each ballot; by default as many as the model describes."
        ),
    ] = None,
    center: Center = None,
    theta: Theta = None,
    stage_order: StageOrder = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", metavar="OUT", help="Write here, in the format of its extension."
        ),
    ] = None,
    jobs: options.Jobs = None,
    seed: options.Seed = 0,
    force: options.Force = False,
) -> None:
    """Draw ballots from a model, and write them, by default as a PrefLib file.

    Example: stagewise sample mallows --center a,b,c --theta 0.5 --size 1000 -o votes.soc
    """
    from stagewise._io.files import write_whole
    from stagewise._io.formats import preflib_writer
    from stagewise._io.write import TABLES, write_ballots

    is_table = output is not None and output.suffix[1:].lower() in TABLES
    options.check_outputs([Path(model)], force, (output, None if is_table else SAMPLE))
    names, numbers = _names(center), _numbers(theta)
    if names is not None and numbers is not None:
        source = _from_flags(model.lower(), names, numbers, _names(stage_order))
    elif {center, theta, stage_order} == {None} and (
        model.lower() not in MODELS or Path(model).is_file()
    ):
        source = options.loaded(Path(model), OF_BALLOTS, "a model of ballots")
    else:
        raise InputError(
            "give a saved model alone, or a model's name with both --center and --theta"
        )
    source.n_jobs = jobs
    drawn = source.sample(size, seed, length=length)
    lines = preflib_writer.lines(drawn, output, sample_of=source._name)
    if output and is_table:
        write_ballots(drawn, output, None, force)
    elif output:
        write_whole(output, lines)
    else:
        printable = escaper()
        if any(printable(name) != name for name in map(str, drawn.items)):
            notify("control characters in names are spelled out here; --output keeps them")
        sys.stdout.buffer.writelines(f"{printable(line[:-1])}\n".encode() for line in lines)
        sys.stdout.buffer.flush()


def _from_flags(name: str, center: list[str], theta: Any, stage_order: list[str] | None) -> Any:
    kind: Any = model_class(name)
    wanted = inspect.signature(kind.from_parameters).parameters
    if "center" not in wanted:
        raise InputError(f"{name} is not given by a centre and theta; sample from a saved fit")
    if ("stage_order" in wanted) != (stage_order is not None):
        raise InputError(f"{name} {'takes no' if stage_order else 'needs'} --stage-order")
    return kind.from_parameters(center, theta, *([] if stage_order is None else [stage_order]))


def _names(text: str | None) -> list[str] | None:
    return None if text is None else options.names(text)


def _numbers(text: str | None) -> float | list[float] | None:
    if text is None:
        return None
    try:
        values = [float(value) for value in text.split(",")]
    except ValueError:
        raise InputError(f"--theta takes numbers separated by commas, not {quoted(text)}") from None
    return values[0] if len(values) == 1 else values
