"""The checkpoint file. docs/formats-and-limits.md describes it."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stagewise._io.files import check_writable, drafted, locked
from stagewise._io.outputs import kept
from stagewise._runtime.errors import InputError

FORMAT = "stagewise-checkpoint"
VERSION = 1

_OPENING = json.dumps({"format": FORMAT})[:-1].encode()
_DIGEST_BYTES = hashlib.sha256().digest_size
_DAMAGED = kept("the checkpoint is damaged or cut short")


def fingerprint(wins: NDArray[Any], tolerance: float = 0.0) -> str:
    """Hash of the problem, identical on every machine."""
    digest = hashlib.sha256(f"{wins.dtype.kind} {tolerance!r} ".encode())
    digest.update(np.ascontiguousarray(wins, wins.dtype.newbyteorder("<")).data)
    return digest.hexdigest()


@contextmanager
def opened(path: str | os.PathLike[str], wins: NDArray[Any], force: bool) -> Iterator["Checkpoint"]:
    """Open the checkpoint, and lock it against other runs until the block ends."""
    if not os.path.exists(path):
        check_writable(path)
    with locked(file := Path(path)) as is_ours:
        if not is_ours:
            raise InputError(
                f"{file}: another run is using this checkpoint; wait for it, or name another file"
            )
        yield Checkpoint(file, wins, force)


class Checkpoint:
    """The stored searches of one matrix of wins, by the fingerprints of their own matrices.

    Real weights and constraints can each need a second search.
    """

    def __init__(self, path: Path, wins: NDArray[Any], force: bool) -> None:
        self.path, self._data = path, fingerprint(wins)
        self.searches: dict[str, bytes] = {}
        try:
            if self.path.exists():
                self._read()
        except OSError as error:
            raise self.refusal(f"cannot read the checkpoint: {error.strerror}") from error
        except InputError:
            if not (force and self.path.is_file()):
                raise
            self.searches = {}

    def refusal(self, cause: str) -> InputError:
        return InputError(f"{self.path}: {cause}")

    def save(self, key: str, search: bytes) -> None:
        self.searches[key] = search
        lengths = {key: len(search) for key, search in self.searches.items()}
        header = {"format": FORMAT, "version": VERSION, "data": self._data, "searches": lengths}
        digest = hashlib.sha256()
        with drafted(self.path) as draft, draft.open("wb") as file:
            for piece in [f"{json.dumps(header)}\n".encode(), *self.searches.values()]:
                digest.update(piece)
                file.write(piece)
            file.write(digest.digest())

    def _read(self) -> None:
        if not self.path.is_file():
            raise self.refusal("a checkpoint must be an ordinary file")
        with self.path.open("rb") as file:
            # An empty file, as from mktemp, holds nothing to lose.
            if not (opening := file.read(len(_OPENING))):
                return
            if opening != _OPENING:
                raise self.refusal(kept("this is not a stagewise checkpoint"))
            line = opening + file.readline()
            rest = memoryview(file.read())
        body, digest = rest[:-_DIGEST_BYTES], hashlib.sha256(line)
        digest.update(body)
        try:
            header, start = json.loads(line), 0
            is_newer = header["version"] > VERSION
            if not is_newer:
                is_whole = digest.digest() == rest[-_DIGEST_BYTES:]
                is_of_this_data = header["data"] == self._data
                for key, length in header["searches"].items():
                    self.searches[key] = bytes(body[start : (start := start + length)])
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise self.refusal(_DAMAGED) from None
        if is_newer:
            raise self.refusal(
                f"format version {header['version']} is from a newer release of stagewise; "
                f"this one reads version {VERSION}"
            )
        if not is_whole:
            raise self.refusal(_DAMAGED)
        if not is_of_this_data:
            raise self.refusal(
                kept("the checkpoint is of other data, or of these read another way")
            )
