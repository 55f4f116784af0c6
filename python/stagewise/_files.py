"""Writing files whole or not at all."""

import os
import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path


def write_whole(path: str | os.PathLike[str], pieces: Iterable[str]) -> None:
    """Write UTF-8 text. If that fails or is interrupted, an earlier file stays as it was."""
    try:
        if os.path.exists(path) and not os.path.isfile(path):
            # A device or a pipe has no earlier content, and must not be replaced.
            with open(path, "w", encoding="utf-8", newline="\n") as device:
                device.writelines(pieces)
        else:
            _replace(Path(os.path.realpath(path)), pieces)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None


def _replace(target: Path, pieces: Iterable[str]) -> None:
    # A file made in a temporary folder gets the usual permissions, which a temporary file does not.
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".stagewise-") as folder:
        draft = Path(folder, "draft")
        with draft.open("w", encoding="utf-8", newline="\n") as file:
            file.writelines(pieces)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
