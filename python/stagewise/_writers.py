"""Rankings as the text of a file."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from stagewise._errors import InputError, quoted
from stagewise._labels import Items, Unseen
from stagewise._rankings import Rankings


def sample_as_preflib(sample: Rankings, title: str) -> Iterator[str]:
    """The lines of a PrefLib file for unweighted strict ballots of one length, commonest first."""
    names = item_names(sample.items)
    rows = sample._ballots.entries.reshape(len(sample), -1)
    counts = Counter(map(np.ndarray.tobytes, rows))
    header = {
        "TITLE": title,
        "DATA TYPE": "soc" if rows.shape[1] == len(names) else "soi",
        "MODIFICATION TYPE": "synthetic",
        "NUMBER ALTERNATIVES": len(names),
        "NUMBER VOTERS": len(rows),
        "NUMBER UNIQUE ORDERS": len(counts),
    } | {f"ALTERNATIVE NAME {number}": name for number, name in enumerate(names, 1)}
    yield from (f"# {key}: {value}\n" for key, value in header.items())
    numbers = [str(number) for number in range(1, len(names) + 1)]
    for row, count in counts.most_common():
        yield f"{count}: {','.join([numbers[item] for item in memoryview(row).cast('I')])}\n"


def item_names(items: Items) -> list[str]:
    """Distinct names that read back as they are written."""
    real = Counter(str(item) for item in items if not isinstance(item, Unseen))
    for name, count in real.items():
        if count > 1:
            raise InputError(f"several items would be written as {quoted(name)}")
        if not name or name != name.strip() or set(name) & set("\r\n\0"):
            raise InputError(
                f"a PrefLib file cannot hold the name {quoted(name)}, "
                "which is empty or has a line break or outer spaces"
            )
    prefix = "unseen "
    while any(name.startswith(prefix) for name in real):
        prefix = f"_{prefix}"
    return [f"{prefix}{item.number}" if isinstance(item, Unseen) else str(item) for item in items]
