"""How a file says what a missing item means, where its layout would suggest otherwise."""

import re

from stagewise._data.rankings import Unranked

REMARKS: dict[Unranked, str] = {"last": "(unranked last)", "ignore": "(unranked ignored)"}
"""They end the first cell of a table's header."""

_COMMENT = re.compile(r"#\s*unranked\s*:\s*(?:(last)|ignored?)", re.I)


def comment(unranked: Unranked) -> str:
    """The line for a PrefLib file's header, or the top of typed ballots."""
    return f"# UNRANKED: {unranked}\n"


def in_comment(line: str) -> Unranked | None:
    match = _COMMENT.fullmatch(line)
    return match and ("last" if match[1] else "ignore")


def in_header(cells: list[str]) -> Unranked | None:
    endings = (
        meaning
        for cell in cells
        for meaning, remark in REMARKS.items()
        if cell.casefold().endswith(remark)
    )
    return next(endings, None)
