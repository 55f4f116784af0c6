"""The status line of long work."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar

Show = Callable[[str], None]

# Work that ends sooner shows nothing, and never pays for importing rich.
_QUIET_SECONDS = 0.4


_listener: ContextVar[Show | None] = ContextVar("listener", default=None)


@contextmanager
def listening(listener: Show) -> Iterator[None]:
    """Sends every status line of the block to ``listener``, from which a test can press Ctrl-C."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


@contextmanager
def status_line(enabled: bool = True) -> Iterator[Show]:
    """A function that shows one line on standard error, if that is a terminal, until the end."""
    if enabled and (listener := _listener.get()):
        yield listener
        return
    if not (enabled and sys.stderr and sys.stderr.isatty()):
        yield lambda _: None
        return
    start = time.monotonic()
    live = None
    with ExitStack() as stack:

        def show(text: str) -> None:
            nonlocal live
            seconds = time.monotonic() - start
            if seconds < _QUIET_SECONDS:
                return
            from rich.console import Console
            from rich.live import Live
            from rich.text import Text

            live = live or stack.enter_context(
                Live(
                    console=Console(stderr=True),
                    auto_refresh=False,
                    transient=True,
                    redirect_stdout=False,
                    redirect_stderr=False,
                )
            )
            live.update(Text(f"{seconds:.0f} s: {text}"), refresh=True)

        yield show
