"""Rankings as a PrefLib file."""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from stagewise._data.ballots import Ballots
from stagewise._data.judgements import sorted_ties
from stagewise._data.rankings import Rankings
from stagewise._data.weights import Weights
from stagewise._writers.names import item_names, refuse_signs


def data_type(data: Rankings) -> str:
    """Strict or tied orders, complete or incomplete."""
    ballots = data._ballots
    is_complete = (ballots.lengths == ballots.n_items).all()
    return f"{'t' if ballots.tied.size else 's'}o{'c' if is_complete else 'i'}"


def lines(data: Rankings, fields: dict[str, str]) -> Iterator[str]:
    """Equal ballots are added up, as the format asks, and the commonest come first."""
    names = item_names(data.items)
    refuse_signs(names, "\r\n", "a PrefLib file")
    counts = _counted(sorted_ties(data._ballots), data.weights)
    header = {"DATA TYPE": data_type(data)} | fields
    header |= {
        "NUMBER ALTERNATIVES": str(len(names)),
        "NUMBER VOTERS": str(sum(counts.values())),
        "NUMBER UNIQUE ORDERS": str(len(counts)),
    }
    header |= {f"ALTERNATIVE NAME {number}": name for number, name in enumerate(names, 1)}
    yield from (f"# {key}: {value}\n" for key, value in header.items())
    n = range(1, len(names) + 1)
    words = [f"{before}{item}{after}" for item in n for before, after in _BRACES]
    for ballot, count in counts.most_common():
        yield f"{count}: {','.join([words[code] for code in memoryview(ballot).cast('I')])}\n"


_BRACES = [("", ""), ("{", ""), ("", "}")]


def _counted(ballots: Ballots, weights: Weights) -> Counter[bytes]:
    """Each entry is coded as its item and its place in ``_BRACES``."""
    codes = ballots.entries * np.uint32(len(_BRACES))
    if (tied := ballots.tied).size:
        goes_on = np.append(tied[1:], False)
        codes[goes_on & ~tied] += 1
        codes[tied & ~goes_on] += 2
    counts: Counter[bytes] = Counter()
    # Views, since making lists of many millions takes seconds in which Ctrl-C is not heard.
    view, spans = codes.data, pairwise(ballots.offsets.data)
    for (start, end), weight in zip(spans, weights.data, strict=True):
        counts[view[start:end].tobytes()] += weight
    return counts
