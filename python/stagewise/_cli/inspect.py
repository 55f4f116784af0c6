"""``stagewise inspect``."""

from typing import Annotated

import numpy as np
import typer

from stagewise._cli import options
from stagewise._cli.output import finite_or_null, fixed, print_json, print_lines
from stagewise._cli.reading import with_input_flags
from stagewise._data.judgements import tie_spans
from stagewise._data.rankings import is_partial
from stagewise._io.read import read_file
from stagewise._io.read_options import ReadOptions
from stagewise._runtime.phrases import counted, shown, table

_MEANINGS = {
    "last": "last: an item missing from a ballot is worse than those on it",
    "ignore": "ignore: an item missing from a ballot was not compared",
}


@with_input_flags
def command(
    file: options.File,
    read_options: ReadOptions,
    limit: Annotated[int, typer.Option(metavar="K", min=0, help="The ballots to show.")] = 10,
    json: options.Json = False,
) -> None:
    """Show how a file is read: its layout, its items and its first ballots.

    Example: stagewise inspect survey.csv --columns "Rank the flavours"
    """
    from stagewise._io.layouts.to_rows import in_words

    reading = read_file(file, read_options)
    data, ballots = reading.data, reading.data._ballots
    names, weights = list(map(str, data.items)), data.weights
    first_places, last_places = tie_spans(ballots)
    has_ties = np.logical_or.reduceat(first_places != last_places, ballots.offsets[:-1])
    partial = weights[is_partial(data)].sum().item()
    tied = weights[has_ties].sum().item()
    listings = np.zeros(len(names), weights.dtype)
    np.add.at(listings, ballots.entries, weights.repeat(ballots.lengths))
    items = list(zip(listings.tolist(), data.mean_ranks().tolist(), names, strict=True))
    firsts = [(weights[row].item(), ballots.groups(row)) for row in range(min(limit, len(data)))]
    if json:
        print_json(
            {
                "layout": reading.layout,
                "how": reading.how,
                "left_out": reading.left_out,
                "unranked": data.unranked,
                "ballots": data.total_weight,
                "partial_ballots": partial,
                "tied_ballots": tied,
                "items": names,
                "listed_on": listings.tolist(),
                "mean_rank": [finite_or_null(mean) for _, mean, _ in items],
                "first_ballots": [
                    {
                        "count": count,
                        "groups": [[names[item] for item in group] for group in groups],
                    }
                    for count, groups in firsts
                ],
            }
        )
        return
    facts = [
        ("Layout", "; ".join([reading.layout, *reading.how])),
        (
            "Ballots",
            f"{shown(data.total_weight)}: {shown(partial)} partial, {shown(tied)} with ties",
        ),
        ("Items", shown(len(names))),
        *([("Unranked", _MEANINGS[data.unranked])] if partial else []),
        *(("Left out", part) for part in reading.left_out or ["nothing"]),
    ]
    rows = ([shown(count), fixed(mean), name] for count, mean, name in items)
    examples = ([shown(count), in_words(groups, names)] for count, groups in firsts)
    rest = len(data) - len(firsts)
    print_lines(
        [
            *(f"{name:9} {value}" for name, value in facts),
            "",
            *table(["Ballots", "Mean rank", "Item"], rows),
            "",
            *table(["Count", "Ballot, best first"], examples),
            *([f"and {counted(rest, 'more row')}; see --limit"] if rest else []),
        ]
    )
