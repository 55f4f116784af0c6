"""Report the third-party files of manifest.csv that are missing or differ, and download them.

They belong in the folder that the environment variable STAGEWISE_DATA names. The exit status is 1
if any file is still missing or differs. docs/contributing.md describes the manifest's columns.
"""

import argparse
import csv
import hashlib
import os
import sys
from collections.abc import Sequence
from http.client import HTTPException
from pathlib import Path
from typing import NamedTuple
from urllib.request import urlopen

VARIABLE = "STAGEWISE_DATA"
FETCHABLE = ("compared", "listed", "inferred")
"""The statuses of an address that leads to the file itself, rather than to its source's page."""


class Entry(NamedTuple):
    path: str
    cost: str
    proved_by: str
    published_value: str
    largest_component: str
    address_status: str
    address: str
    sha256: str

    @property
    def name(self) -> str:
        """The path without its top folder, such as `IO/be75eec`."""
        return self.path.partition("/")[2]


class MissingData(SystemExit):
    """Ends a script with a message and no traceback. Tests catch it and skip."""


with Path(__file__).with_suffix(".csv").open(encoding="utf-8", newline="") as table:
    ENTRIES = {row["path"]: Entry(**row) for row in csv.DictReader(table)}


def folder() -> Path:
    if not (name := os.environ.get(VARIABLE)):
        raise MissingData(f"set {VARIABLE} to the folder of third-party data: docs/benchmarks.md")
    return Path(name).absolute()


def find(path: str) -> Path:
    """The local copy of a file. One that the manifest does not list is a KeyError."""
    entry = ENTRIES[path]
    if not (file := folder() / path).is_file():
        fetch = f"run `python benches/manifest.py --fetch {path}`"
        advice = fetch if entry.address_status in FETCHABLE else f"its source is {entry.address}"
        raise MissingData(f"{path} is not in {VARIABLE} ({folder()}); {advice}")
    return file


def problems(prefix: str, *proved_by: str) -> list[Entry]:
    """The consensus problems whose path starts so, and optionally only those of some provers."""
    found = [entry for path, entry in ENTRIES.items() if path.startswith(prefix)]
    if proved_by:
        return [entry for prover in proved_by for entry in found if entry.proved_by == prover]
    return [entry for entry in found if entry.proved_by]


def matches(entry: Entry, content: bytes) -> bool:
    return hashlib.sha256(content).hexdigest() == entry.sha256


def download(entry: Entry, file: Path) -> None:
    with urlopen(entry.address, timeout=60) as response:
        content = response.read()
    if not matches(entry, content):
        raise ValueError("the download has another checksum")
    file.parent.mkdir(parents=True, exist_ok=True)
    partial = file.with_name(f"{file.name}.{os.getpid()}.part")
    try:
        partial.write_bytes(content)
        partial.replace(file)
    finally:
        partial.unlink(missing_ok=True)


def fault(entry: Entry, fetch: bool) -> str | None:
    """What is wrong with the local copy, if anything. A file that exists is never replaced."""
    if (file := folder() / entry.path).is_file():
        return None if matches(entry, file.read_bytes()) else "differs from its checksum"
    if entry.address_status not in FETCHABLE:
        return f"missing, and cannot be fetched; its source is {entry.address}"
    if not fetch:
        return "missing"
    try:
        download(entry, file)
    except (OSError, HTTPException, ValueError) as error:
        return f"not fetched from {entry.address}: {error}"
    return None


def main(words: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", nargs="*", help="only paths that start so, such as preflib")
    parser.add_argument("--fetch", action="store_true", help="download the missing files")
    arguments = parser.parse_args(words)
    for prefix in arguments.prefix:
        if not any(path.startswith(prefix) for path in ENTRIES):
            parser.error(f"no path in the manifest starts with {prefix}")
    prefixes = tuple(arguments.prefix) or ""
    chosen = [entry for path, entry in ENTRIES.items() if path.startswith(prefixes)]
    faults = 0
    for entry in chosen:
        if message := fault(entry, arguments.fetch):
            print(f"{entry.path}: {message}", flush=True)
            faults += 1
    print(f"{len(chosen) - faults} of {len(chosen)} files in {folder()} match the manifest")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
