"""Each ballot's chance of each of a mixture's components, as CSV."""

import itertools
from pathlib import Path

from stagewise._files import drafted
from stagewise._rankings import Rankings
from stagewise._theta import Floats
from stagewise._writers.layouts import Rows, in_words
from stagewise._writers.names import item_names
from stagewise._writers.tables import escaped, write_delimited


def write_memberships(path: Path, data: Rankings, chances: Floats) -> None:
    names = item_names(data.items)
    header = ["ballot", "count", "component", *(f"p{at + 1}" for at in range(chances.shape[1]))]
    rows: Rows = (
        [
            at + 1,
            data.weights[at].item(),
            int(own.argmax()) + 1,
            *own.tolist(),
            escaped(in_words(data._ballots.groups(at), names)),
        ]
        for at, own in enumerate(chances)
    )
    with drafted(path) as draft:
        table: Rows = itertools.chain([[*header, "ordering"]], rows)
        write_delimited(draft, table, ",", all(map(str.isascii, names)))
