"""What the library raises and warns of."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from stagewise._runtime.messages import Message, template_of

NEEDS_MATPLOTLIB = "plots need matplotlib: pip install 'stagewise[plot]'"


class InputError(ValueError):
    """The data or an option cannot be used. The message names the cause."""

    def __init__(self, message: str = "") -> None:
        super().__init__(Message(message))


class LimitError(InputError):
    """A method cannot finish within its size limit, budget or time. The message says what can."""


class VerificationError(InputError):
    """A certificate does not prove its claim about these ballots. The message says where."""


class Notice(UserWarning):
    """The answer stands, but rests on something that the user should know."""

    def __init__(self, message: str = "") -> None:
        super().__init__(Message(message))


class NotProvedWarning(Notice):
    """An exact search ended without a proof, as at its time limit."""


class Interrupted(KeyboardInterrupt):
    """Ctrl-C stopped some work that had an answer so far.

    Attributes:
        result: The best answer so far, whose status is ``interrupted``.
    """

    def __init__(self, result: Any) -> None:
        super().__init__(result)
        self.result = result

    def __str__(self) -> str:
        return "the best answer so far is this exception's `result`"


class NotSaved(OSError):
    """The work is done, but its file could not be written. ``result`` holds the answer."""

    result: Any


def text_of(error: BaseException) -> str:
    """An error's or a notice's message with its options unspelled, for passing on."""
    return template_of(error.args[0]) if isinstance(error, InputError | Notice) else str(error)


_collected: ContextVar[list[Notice] | None] = ContextVar("notices", default=None)


@contextmanager
def collected_notices() -> Iterator[list[Notice]]:
    """Holds back the block's notices. Unlike a warnings filter, it spares other threads'."""
    notices: list[Notice] = []
    token = _collected.set(notices)
    try:
        yield notices
    finally:
        _collected.reset(token)


def notify(message: str, category: type[Notice] = Notice) -> None:
    """Warn, in the name of the first caller outside this package."""
    if (notices := _collected.get()) is not None:
        notices.append(category(message))
        return
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("stagewise."):
        frame, level = frame.f_back, level + 1
    warnings.warn(category(message), stacklevel=level)
