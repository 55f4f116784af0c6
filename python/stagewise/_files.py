"""Writing files whole or not at all."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def drafted(path: str | os.PathLike[str]) -> Iterator[Path]:
    """A file to write, which takes the place of ``path`` only if the block ends without error."""
    # A device or a pipe has no earlier content, and must not be replaced.
    is_device = os.path.exists(path) and not os.path.isfile(path)
    target = Path(os.path.realpath(path))
    parent = None if is_device else target.parent
    try:
        # A file made in a temporary folder gets the usual permissions; a temporary file does not.
        with tempfile.TemporaryDirectory(dir=parent, prefix=".stagewise-") as folder:
            draft = Path(folder, "draft").with_suffix(Path(path).suffix)
            yield draft
            with draft.open("r+b") as file:
                if is_device:
                    with open(path, "wb") as device:
                        shutil.copyfileobj(file, device)
                    return
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None


def write_whole(path: str | os.PathLike[str], pieces: Iterable[str]) -> None:
    with drafted(path) as draft:
        write_text(draft, pieces)


def write_text(file: Path, pieces: Iterable[str]) -> None:
    with file.open("w", encoding="utf-8", newline="\n") as stream:
        stream.writelines(pieces)
