"""The status line of long work."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

Show = Callable[[str], None]

# Work that ends sooner shows nothing, and never pays for importing rich.
_QUIET_SECONDS = 0.4


@contextmanager
def status_line(enabled: bool = True) -> Iterator[Show]:
    """A function that shows one line on standard error, if that is a terminal, until the end."""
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
