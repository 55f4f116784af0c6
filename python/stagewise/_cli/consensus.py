"""``stagewise consensus``."""

from dataclasses import asdict
from typing import Annotated

import typer

from stagewise._cli import options
from stagewise._cli.output import print_json, print_lines, table
from stagewise._consensus import consensus
from stagewise._errors import Interrupted, counted, shown
from stagewise._options import Request
from stagewise._readers import read
from stagewise._readers.text import naming
from stagewise._solver import Consensus, Method


def command(
    file: options.File,
    method: Annotated[
        Method,
        typer.Option(help="exact gives a proof; the others are heuristics.", case_sensitive=False),
    ] = "exact",
    time_limit: options.TimeLimit = 60,
    jobs: options.Jobs = None,
    seed: options.Seed = 0,
    layout: options.Layout = None,
    unranked: options.Unranked = None,
    json: options.Json = False,
) -> None:
    """Find the ordering that disagrees least with the ballots, and prove it.

    Example: stagewise consensus votes.soc --time-limit 10 --json
    """
    # A mistyped option is reported before a long file is read, and not blamed on the file.
    Request(time_limit, jobs, seed)
    data = read(file, layout=layout, unranked=unranked)
    try:
        with naming(file):
            best = consensus(data, method, time_limit=time_limit, n_jobs=jobs, random_state=seed)
    except Interrupted as interruption:
        _print(interruption.result, json)
        raise typer.Exit(130) from None
    _print(best, json)


def _print(best: Consensus, json: bool) -> None:
    if json:
        print_json(asdict(best) | {"order": [str(item) for item in best.order]})
        return
    verdict = (
        "proved optimal"
        if best.optimal
        else f"not proved; no ordering costs less than {shown(best.lower_bound)}"
    )
    work = f"{counted(best.nodes, 'node')}, {best.seconds:.2f} s"
    ranks = table(["Rank", "Item"], enumerate(best.order, 1))
    print_lines([*ranks, "", f"Cost {shown(best.cost)}: {verdict} ({work})"])
