"""``stagewise verify``."""

from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Annotated

import typer

from stagewise._cli import options
from stagewise._cli.output import as_flag, complain, print_json, print_lines
from stagewise._cli.reading import read_aloud, with_input_flags
from stagewise._data.rankings import is_partial
from stagewise._io.read_options import ReadOptions
from stagewise._report.wording import tiers_text
from stagewise._runtime.arguments import check_count
from stagewise._runtime.errors import VerificationError, text_of
from stagewise._runtime.messages import spelled
from stagewise._runtime.phrases import shown, table

_MEANINGS = {"last": "count as last", "ignore": "are not compared"}


@with_input_flags
def command(
    file: options.File,
    certificate: Annotated[
        Path, typer.Argument(metavar="CERTIFICATE", help="From consensus.", readable=False)
    ],
    read_options: ReadOptions,
    top: Annotated[int | None, typer.Option(metavar="K", help="Print only the first K.")] = None,
    json: options.Json = False,
) -> None:
    """Recount the ballots and check a proof.

    The exit status is 0 if the ordering is proved optimal, 3 if only a bound is proved, and 1 if
    the proof does not hold. Give the input flags that the proof was made with.

    Example: stagewise verify votes.soc proof.jsonl
    """
    from stagewise._consensus.proof.certificates import verify_reading

    check_count("--top", 1 if top is None else top)
    read = cache(lambda: read_aloud(file, read_options).data)
    try:
        proof = verify_reading(read, certificate, True)
    except VerificationError as error:
        complain("failed", reason := spelled(text_of(error), as_flag))
        if json:
            unknown = {"cost": None, "lower_bound": None, "optimal": False}
            print_json({"verified": False, **unknown, "reason": reason})
        raise typer.Exit(1) from None
    data, proof = read(), replace(proof, order=proof.order[:top])
    if json:
        print_json({"verified": True, **vars(proof), "unranked": data.unranked})
    else:
        kind = "ranking with ties" if proof.tiers else "ordering"
        bound = f"no {kind} costs less than {shown(proof.lower_bound)}"
        verdict = "optimal" if proof.optimal else f"not proved optimal, but {bound}"
        if not data._is_matrix and is_partial(data).any():
            verdict += f", if items missing from a ballot {_MEANINGS[data.unranked]}"
        ranks = table(["Rank", "Item"], enumerate(proof.order, 1))
        ranks = [tiers_text(proof.tiers[:top])] if proof.tiers else ranks
        print_lines([*ranks, "", f"Verified: cost {shown(proof.cost)}, {verdict}"])
    if not proof.optimal:
        raise typer.Exit(3)
