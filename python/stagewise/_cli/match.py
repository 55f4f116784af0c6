"""``stagewise match``."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from stagewise._cli import learning, options
from stagewise._cli.output import print_json, print_lines
from stagewise._cli.plotting import check_plot, save_plot
from stagewise._io.outputs import MODEL, PLOT
from stagewise._io.text import naming
from stagewise._runtime.errors import InputError
from stagewise._runtime.phrases import listed, quoted, table

app = typer.Typer(
    no_args_is_help=True,
    rich_markup_mode=None,
    help="Learn to match, from examples of right matchings.\n\n"
    "Example: stagewise match train pairs.csv --save matcher.json",
)

File = Annotated[
    Path,
    typer.Argument(
        metavar="FILE",
        help="A CSV file with one allowed edge a line: example, row, column, match (1 or 0), then "
        "features.",
        readable=False,
    ),
]


@options.listed_whole(app)
def train(
    file: File,
    save: learning.Save,
    alpha: Annotated[float, typer.Option(metavar="X", help="The weight of the prior.")] = 1.0,
    unmatched: Annotated[
        bool | None,
        typer.Option(
            "--unmatched/--no-unmatched",
            help="Whether nodes may stay single; by default as in FILE.",
        ),
    ] = None,
    kernel: learning.Kernel = "linear",
    inference: learning.Inference = "auto",
    time_limit: options.TimeLimit = 600,
    jobs: options.Jobs = None,
    seed: options.Seed = 0,
    force: options.Force = False,
    json: options.Json = False,
) -> None:
    """Learn which features make a matching right.

    Example: stagewise match train pairs.csv --save matcher.json
    """
    from stagewise._matching.edge_files import read_edges

    options.check_outputs([file], force, (save, MODEL))
    edges = read_edges(file, needs_matches=True)
    from stagewise._matching.matcher import Matcher

    model = Matcher(
        alpha,
        inference=inference,
        unmatched="auto" if unmatched is None else unmatched,
        kernel=kernel,
        time_limit=time_limit,
        n_jobs=jobs,
        random_state=seed,
    )
    model._budget()
    with naming(file):
        model.fit(edges.features, edges.matches)
    model.feature_names_ = edges.feature_names
    with ExitStack() as afterwards:
        afterwards.callback(model.save, save, force=force)
        learning.print_model(model, edges.feature_names, json)


@options.listed_whole(app)
def predict(
    saved: learning.Saved,
    file: File,
    plot: options.Plot = None,
    example: Annotated[
        str | None, typer.Option(metavar="NAME", help="The one to plot; the first by default.")
    ] = None,
    jobs: options.Jobs = None,
    force: options.Force = False,
    json: options.Json = False,
) -> None:
    """Give each example's best matching, and each pair's probability.

    Example: stagewise match predict matcher.json new-pairs.csv
    """
    check_plot(plot)
    options.check_outputs([file, saved], force, (plot, PLOT))
    if example is not None and not plot:
        raise InputError("--example needs --plot")
    model, edges = _model_and_edges(saved, file, needs_matches=False)
    labels = list(map(str, edges.features.labels))
    if example is not None and example not in labels:
        raise InputError(f"{file}: {quoted(example)} is not an example; they are {listed(labels)}")
    model.n_jobs = jobs
    with naming(file):
        matches, chances = model.predict(edges.features), model.predict_proba(edges.features)
    pairs = [
        {
            "example": label,
            "row": names.rows[row],
            "column": names.columns[column] if column >= 0 else None,
            "probability": float(
                chance[row, column] if column >= 0 else max(1 - chance[row].sum(), 0)
            ),
        }
        for label, names, match, chance in zip(
            edges.features.labels, edges.features.names, matches, chances, strict=True
        )
        for row, column in enumerate(match)
    ]
    if json:
        print_json({"matches": pairs})
    else:
        rows = (
            [pair["example"], pair["row"], f"{pair['probability']:.3f}", pair["column"] or "(none)"]
            for pair in pairs
        )
        print_lines(table(["Example", "Row", "Probability", "Column"], rows))
    index = 0 if example is None else labels.index(example)
    names = edges.features.names[index]
    save_plot(
        plot, "matching", chances[index], matches[index], rows=names.rows, columns=names.columns
    )


@options.listed_whole(app)
def evaluate(saved: learning.Saved, file: File, json: options.Json = False) -> None:
    """Compare the best matchings with the file's own.

    Example: stagewise match evaluate matcher.json test-pairs.csv
    """
    model, edges = _model_and_edges(saved, file, needs_matches=True)
    with naming(file):
        predicted = model.predict(edges.features)
    found, truth = np.concatenate(predicted), np.concatenate(edges.matches)
    hits = int(((found == truth) & (truth >= 0)).sum())
    figures = {
        "accuracy": float((found == truth).mean()),
        "precision": hits / max(int((found >= 0).sum()), 1),
        "recall": hits / max(int((truth >= 0).sum()), 1),
        "whole_examples": float(np.mean(list(map(np.array_equal, predicted, edges.matches)))),
    }
    learning.print_figures(figures, json)


def _model_and_edges(saved: Path, file: Path, needs_matches: bool) -> tuple[Any, Any]:
    from stagewise._matching.edge_files import read_edges

    model = options.loaded(saved, ["matcher"], "a matcher")
    return model, read_edges(file, needs_matches, model.feature_names_)
