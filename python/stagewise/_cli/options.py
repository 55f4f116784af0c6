"""The arguments that commands share, so that each is spelled one way."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from stagewise import _rankings, _readers
from stagewise._errors import InputError


@contextmanager
def blaming(file: Path) -> Iterator[None]:
    """Name the file in an error about the data that came from it."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{file}: {error}") from None


File = Annotated[
    Path,
    typer.Argument(
        metavar="FILE",
        help="A PrefLib file (soc, soi, toc, toi) or a LOLIB matrix.",
        readable=False,
    ),
]
Layout = Annotated[
    _readers.Layout | None,
    typer.Option(
        help="How the file is laid out, where it does not make that plain.", case_sensitive=False
    ),
]
Unranked = Annotated[
    _rankings.Unranked | None,
    typer.Option(
        help="An item missing from a ballot is worse than those on it (last, the default), "
        "or was not compared (ignore).",
        case_sensitive=False,
    ),
]
TimeLimit = Annotated[
    float,
    typer.Option(metavar="SECONDS", help="Then give the best answer so far; inf for no limit."),
]
Jobs = Annotated[int | None, typer.Option(metavar="K", help="Threads; every core by default.")]
Seed = Annotated[int, typer.Option(metavar="N", help="Seeds every random choice.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object instead of a table.")]
