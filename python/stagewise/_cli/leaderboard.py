"""``stagewise leaderboard``."""

from contextlib import ExitStack
from typing import TYPE_CHECKING, Annotated, Any

import typer

from stagewise._cli import options
from stagewise._cli.groups import print_groups
from stagewise._cli.output import complain, print_document, print_json, print_lines, texts
from stagewise._cli.plotting import check_plot, save_plot
from stagewise._cli.reading import keeping, read_aloud, with_input_flags
from stagewise._data.rankings import Rankings
from stagewise._io.formats.text_tables import Format, formatted
from stagewise._io.outputs import PLOT
from stagewise._io.read_options import ReadOptions
from stagewise._io.text import naming
from stagewise._runtime.arguments import check_count
from stagewise._runtime.budget import Budget
from stagewise._runtime.errors import InputError
from stagewise._runtime.phrases import quoted

if TYPE_CHECKING:
    from stagewise._selection.groups import Groups
    from stagewise._selection.leaderboard import Leaderboard


@with_input_flags
def command(
    file: options.File,
    read_options: ReadOptions,
    format: Annotated[
        Format, typer.Option(help="Of the table that is printed.", case_sensitive=False)
    ] = "table",
    level: Annotated[float, typer.Option(metavar="P", help="Of the intervals.")] = 0.95,
    resamples: options.Resamples = 1000,
    by: options.By = None,
    plot: options.Plot = None,
    time_limit: options.TimeLimit = 60,
    jobs: options.Jobs = None,
    seed: options.Seed = 0,
    force: options.Force = False,
    json: options.Json = False,
) -> None:
    """Rank with intervals and tiers: a table of scores by consensus, and matches by ratings.

    Example: stagewise leaderboard scores.csv --best high --format latex
    """
    from stagewise._consensus.uncertainty import check_level
    from stagewise._selection.leaderboard import leaderboard

    Budget.begin(time_limit, jobs, seed)
    check_level(level)
    check_count("--resamples", resamples)
    if json and format != "table":
        raise InputError("give either --json or --format")
    options.refuse_with_groups(by, plot=plot)
    check_plot(plot)
    options.check_outputs([file], force, (plot, PLOT))
    data = read_aloud(file, keeping(read_options, by)).data

    def work(part: Rankings, seconds: float | None) -> "Leaderboard":
        shared: dict[str, Any] = {"time_limit": seconds, "n_jobs": jobs, "random_state": seed}
        return leaderboard(part, level=level, resamples=resamples, **shared)

    with naming(file):
        if by is not None:
            from stagewise._selection.groups import for_groups

            _print_groups(
                for_groups(data, by, work, Budget.begin(time_limit, jobs, seed)), format, json
            )
            return
        result = work(data, time_limit)
    with ExitStack() as afterwards:
        afterwards.callback(save_plot, plot, "leaderboard", result)
        if json:
            print_json(_figures(result))
        else:
            _print(result.to_text(format), result._sentences(), format)


def _print(table: str, sentences: list[str], format: Format) -> None:
    """Any format but the plain one is for another program, and holds the table alone."""
    if format == "table":
        print_lines([*table.split("\n"), "", *sentences])
        return
    print_document(table.split("\n"))
    for sentence in sentences:
        complain("result", sentence)


def _print_groups(groups: "Groups[Leaderboard]", format: Format, json: bool) -> None:
    def order(result: "Leaderboard") -> list[Any]:
        return [row.item for row in result.rows]

    if format == "table":
        print_groups(groups, json, _figures, order, lambda result: repr(result).split("\n"))
    else:
        ties = [
            f"{groups.column} {quoted(label)}: {sentence}"
            for label, result in groups.results.items()
            for sentence in result._tie_sentences()
        ]
        _print(formatted(groups._ranks(order), "Item", format), [groups._verdict, *ties], format)


def _figures(result: "Leaderboard") -> dict[str, object]:
    names = ("method", "level", "status", "respondents", "effective_sample_size", "unique")
    tasks = result.decisive_tasks
    return {
        "rows": [record | {"item": str(record["item"])} for record in result._records()],
        **{name: getattr(result, name) for name in names},
        "decisive_tasks": tasks and {str(task): str(item) for task, item in tasks.items()},
        "tied_winners": texts(result.tied_winners),
    }
