"""Where the worked examples find their third-party data."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path

FOLDER_HELP = "holds the data; by default, this example's subfolder of $STAGEWISE_DATA"


def data_files(folder: Path | None, subfolder: str, names: Iterable[str]) -> list[Path]:
    """The named files, in the given folder or else in a subfolder of STAGEWISE_DATA."""
    if folder is None:
        if not (root := os.environ.get("STAGEWISE_DATA")):
            sys.exit(f"give the data's folder, or set STAGEWISE_DATA to one that has {subfolder}/")
        folder = Path(root, subfolder)
    files = [folder / name for name in names]
    for file in files:
        if not file.is_file():
            sys.exit(f"{file} is missing; benches/manifest.csv gives its source")
    return files
