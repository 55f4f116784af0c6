"""What an output may replace: an earlier output of its own kind, and nothing else."""

import os
import re
from dataclasses import dataclass

from stagewise._io.files import check_writable, holds_data
from stagewise._runtime.errors import InputError
from stagewise._runtime.messages import option

# A PDF names its creator near its end, and every other kind near its start.
_BYTES_AT_EACH_END = 16_384

CREATOR = "stagewise"
"""The creator's name in a plot's metadata."""


@dataclass(frozen=True)
class Kind:
    """A kind of output, and the pattern that only such a file holds."""

    name: str
    mark: bytes

    def is_in(self, path: str | os.PathLike[str]) -> bool:
        with open(path, "rb") as file:
            ends = file.read(_BYTES_AT_EACH_END)
            file.seek(max(file.seek(0, os.SEEK_END) - _BYTES_AT_EACH_END, len(ends)))
            return re.search(self.mark, ends + file.read()) is not None


_BY_BALLOT = rb'\A(\xef\xbb\xbf)?"?ballot"?,"?count"?,'

CERTIFICATE = Kind("a certificate", rb'\A\s*\{\s*"format":\s*"stagewise-certificate"')
CHECKPOINT = Kind("a checkpoint", rb'\A\{"format": "stagewise-checkpoint"')
MODEL = Kind("a saved model", rb'\A\s*\{\s*"format":\s*"stagewise-model"')
DISTANCES = Kind("a table of distances", _BY_BALLOT + rb'"?distance"?,"?pairs"?,"?ordering"?[,\n]')
MEMBERSHIPS = Kind("a table of memberships", _BY_BALLOT + rb'"?component"?,"?p1"?,')
PAIR_PROBABILITIES = Kind(
    "a table of pairs' probabilities",
    rb'\A[^\n]+[,\t][^\n]+[,\t]"?probability"?[,\t]"?predicted"?\n',
)
PACKED_MARK = b"written by stagewise: "
"""A compressed file has this and its kind's name where the format leaves room for a comment."""

_RANKED = rb'\A(\xef\xbb\xbf)?"?rank"?[,\t]"?item"?[,\t].*\b"?in_some_optimum"?\n'
ORDERING = Kind("an ordering", _RANKED + b"|" + PACKED_MARK + rb"an ordering\Z")
RUN = Kind(
    "a fused run",
    rb"\A\S+ Q0 \S+ 1 [0-9]+ stagewise-[a-z]+\n|\A\x1f\x8b(?s:.{8})" + PACKED_MARK + b"a fused run",
)
REPORT = Kind(
    "a report",
    rb"\A<!DOCTYPE html>\n(.*\n){2}<meta http-equiv.*\n(.*\n){2}<title>Consensus of ",
)
PLOT = Kind(
    "a plot",
    rb"tEXtSoftware\0%(by)s|/Creator \(%(by)s\)|<cc:Agent>\s*<dc:title>%(by)s<"
    % {b"by": CREATOR.encode()},
)
SAMPLE = Kind("a sample", rb"\A#.*\n# TITLE: Sample of \S+\n")
PREFLIB = Kind("ballots", rb"\A#.*\n#.*\n# DESCRIPTION: Written by stagewise\n")


def check_output(path: str | os.PathLike[str], kind: Kind | None, force: bool) -> None:
    """Refuses, before the work, a file that cannot be written or must be kept.

    Without a ``kind``, the writer itself decides what it may replace.
    """
    check_writable(path)
    if kind and not force and holds_data(path) and not kind.is_in(path):
        cause = f"this file exists, and is not {kind.name} that stagewise wrote"
        raise InputError(f"{os.fspath(path)}: {kept(cause)}")


def kept(cause: str) -> str:
    return f"{cause}; name another file, or replace it with {option('force', True)}"
