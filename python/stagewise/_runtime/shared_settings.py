"""Changing a setting of the whole process, from calls that may overlap in several threads."""

import os
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack


class SharedSetting:
    """A context that the first thread in enters, and the last one out leaves.

    If each thread saved and restored the setting itself, a later one would save the changed value
    and leave that behind.
    """

    def __init__(self, change: Callable[[], AbstractContextManager[object]]) -> None:
        self._change, self._undo = change, ExitStack()
        self._lock, self._users = threading.Lock(), 0
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._forget_other_threads)

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._undo.enter_context(self._change())
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users = max(self._users - 1, 0)
            if not self._users:
                self._undo.close()

    def _forget_other_threads(self) -> None:
        self._lock, self._users = threading.Lock(), 0
        self._undo.close()
