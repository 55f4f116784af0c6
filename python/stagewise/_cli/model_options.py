"""The flags that give a model's parameters."""

from typing import Annotated

import typer

from stagewise._cli import options
from stagewise._runtime.errors import InputError
from stagewise._runtime.phrases import quoted

Center = Annotated[
    str | None,
    typer.Option(
        metavar="A,B,...", help="The centre, best first. Put a name with a comma in double quotes."
    ),
]
StageOrder = Annotated[
    str | None, typer.Option(metavar="A,B,...", help="The items in the order that they are placed.")
]
Theta = Annotated[
    str | None, typer.Option(metavar="X,Y,...", help="Theta: one value, or one for each stage.")
]


def names_of(text: str | None) -> list[str] | None:
    return None if text is None else options.names(text)


def numbers_of(text: str | None) -> float | list[float] | None:
    if text is None:
        return None
    try:
        values = [float(value) for value in text.split(",")]
    except ValueError:
        raise InputError(f"--theta takes numbers separated by commas, not {quoted(text)}") from None
    return values[0] if len(values) == 1 else values
