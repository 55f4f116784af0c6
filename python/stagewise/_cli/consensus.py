"""``stagewise consensus``."""

from dataclasses import asdict
from typing import Annotated

import typer

from stagewise._cli import options
from stagewise._cli.output import finite_or_null, fixed, print_json, print_lines, table
from stagewise._cli.reading import read_aloud, with_input_flags
from stagewise._consensus import consensus
from stagewise._errors import Interrupted, counted, shown
from stagewise._options import Request
from stagewise._readers.choices import Choices
from stagewise._readers.reading import Reading
from stagewise._readers.text import naming
from stagewise._solver import Consensus, Method


@with_input_flags
def command(
    file: options.File,
    choices: Choices,
    method: Annotated[
        Method,
        typer.Option(help="exact gives a proof; the others are heuristics.", case_sensitive=False),
    ] = "exact",
    time_limit: options.TimeLimit = 60,
    jobs: options.Jobs = None,
    seed: options.Seed = 0,
    json: options.Json = False,
) -> None:
    """Find the ordering that disagrees least with the ballots, and prove it.

    Example: stagewise consensus votes.soc --time-limit 10 --json
    """
    # A mistyped option is reported before a long file is read, and not blamed on the file.
    Request(time_limit, jobs, seed)
    reading = read_aloud(file, choices)
    try:
        with naming(file):
            best = consensus(
                reading.data, method, time_limit=time_limit, n_jobs=jobs, random_state=seed
            )
    except Interrupted as interruption:
        _print(interruption.result, reading, json)
        raise typer.Exit(130) from None
    _print(best, reading, json)


def _print(best: Consensus, reading: Reading, json: bool) -> None:
    by_item = dict(zip(reading.data.items, reading.data.mean_ranks().tolist(), strict=True))
    means = [by_item[item] for item in best.order]
    # A place among two says little.
    has_means = reading.layout not in ("pairs", "matrix")
    if json:
        result = asdict(best) | {"order": [str(item) for item in best.order]}
        print_json(result | {"mean_rank": list(map(finite_or_null, means)) if has_means else None})
        return
    verdict = (
        "proved optimal"
        if best.optimal
        else f"not proved; no ordering costs less than {shown(best.lower_bound)}"
    )
    work = f"{counted(best.nodes, 'node')}, {best.seconds:.2f} s"
    rows = zip(range(1, len(means) + 1), map(fixed, means), best.order, strict=True)
    if has_means:
        ranks = table(["Rank", "Mean rank", "Item"], rows)
    else:
        ranks = table(["Rank", "Item"], enumerate(best.order, 1))
    print_lines([*ranks, "", f"Cost {shown(best.cost)}: {verdict} ({work})"])
