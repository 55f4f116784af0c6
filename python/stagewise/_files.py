"""Writing files whole or not at all."""

import errno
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
    if target.is_dir():
        raise OSError(errno.EISDIR, os.strerror(errno.EISDIR), os.fspath(path))
    folder = Path(tempfile.gettempdir()) if is_device else target.parent
    # A file of our own making gets the usual permissions; one from tempfile does not.
    draft = folder / f".stagewise-{os.urandom(8).hex()}{Path(path).suffix[:16]}"
    try:
        # What exists may be private, so its draft is too until it takes over the permissions.
        draft.touch(0o600 if os.path.exists(path) else 0o666, exist_ok=False)
        try:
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
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None


def write_whole(path: str | os.PathLike[str], pieces: Iterable[str]) -> None:
    with drafted(path) as draft:
        write_text(draft, pieces)


def write_text(file: Path, pieces: Iterable[str]) -> None:
    with file.open("w", encoding="utf-8", newline="\n") as stream:
        stream.writelines(pieces)
