"""LETOR's SVMlight files, and its folders of folds."""

import bisect
import io
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stagewise._io.text import Line, naming, read_lines
from stagewise._matching.queries import rows_by_query
from stagewise._runtime.errors import InputError, notify
from stagewise._runtime.phrases import counted, quoted
from stagewise._runtime.typing import Floats

MAX_VALUES = 10**9

# scikit-learn copies all the query ids so far at each line, so it gets the lines in batches.
_BATCH = 2000

_PARTS = {
    "training": ("train", "trainingset"),
    "validation": ("vali", "valid", "validationset"),
    "test": ("test", "testset"),
}


class Documents(NamedTuple):
    features: Floats
    grades: Floats
    qid: NDArray[np.int64]

    def widened(self, width: int) -> "Documents":
        """Pads the features with zeros, as a sparse file omits trailing zero features."""
        return self._replace(
            features=np.pad(self.features, [(0, 0), (0, max(width - self.features.shape[1], 0))])
        )


def read_documents(*files: Path, needs_grades: bool = True) -> Documents:
    """Lines of ``grade qid:7 1:0.5 2:0.1 # comment``, from one file or several."""
    parts = []
    for file in files:
        with naming(file):
            lines = [line for line in read_lines(file) if not line[1].startswith("#")]
            parts.append(_parse(lines, needs_grades))
    width = max(part.features.shape[1] for part in parts)
    return Documents(
        *map(np.concatenate, zip(*(part.widened(width) for part in parts), strict=True))
    )


def _parse(lines: list[Line], needs_grades: bool) -> Documents:
    if not lines:
        raise InputError("the file has no documents")
    if (documents := _load(lines)) is None:
        # scikit-learn names no line, so the first bad one is found by bisection.
        first = bisect.bisect(
            range(len(lines)), False, key=lambda last: _load(lines[: last + 1]) is None
        )
        number, text = lines[first]
        raise InputError(
            f"line {number}: expected 'grade qid:N 1:value 2:value ...', with features numbered "
            f"upwards from 1, not {quoted(text)}"
        )
    features, grades, qid = documents
    is_null = np.array([":NULL" in text for _, text in lines])
    is_bad = ~(np.isfinite(features) | (np.isnan(features) & is_null[:, np.newaxis])).all(axis=1)
    if (is_bad := is_bad | ~(np.isfinite(grades) & (grades >= 0)) & needs_grades).any():
        raise InputError(
            f"line {lines[is_bad.argmax()][0]}: a value is not finite, or the grade is negative"
        )
    if is_null.any():
        notify(
            f"NULL features on {counted(int(is_null.sum()), 'line')} take their query's least value"
        )
        for rows in rows_by_query(qid, len(qid)):
            least = np.nan_to_num(np.fmin.reduce(features[rows], axis=0))
            features[rows] = np.where(np.isnan(features[rows]), least, features[rows])
    return documents


def _load(lines: list[Line]) -> Documents | None:
    from scipy.sparse import vstack
    from sklearn.datasets import load_svmlight_files

    batches = (lines[start : start + _BATCH] for start in range(0, len(lines), _BATCH))
    texts = ("\n".join(text for _, text in batch).replace(":NULL", ":nan") for batch in batches)
    try:
        loaded = load_svmlight_files(
            [io.BytesIO(text.encode()) for text in texts], zero_based=False, query_id=True
        )
    except (ValueError, OverflowError):
        return None
    features = vstack(loaded[0::3])
    grades, qid = np.concatenate(loaded[1::3]), np.concatenate(loaded[2::3])
    if features.shape[0] * features.shape[1] > MAX_VALUES:
        raise InputError(
            f"{features.shape[0]:,} rows of {features.shape[1]:,} features are past the limit of "
            f"{MAX_VALUES:,} values"
        )
    return Documents(features.toarray(), grades, qid) if len(qid) == len(grades) else None


def find_folds(folder: Path) -> dict[str, list[list[Path]]]:
    """Each fold's training, validation and test files: from Fold1, Fold2, ..., or from S1 to S5."""
    with naming(folder):
        if not folder.is_dir():
            raise InputError("this is not a folder")
        entries = {entry.name.lower(): entry for entry in folder.iterdir()}
        folds = [
            name
            for name, entry in entries.items()
            if re.fullmatch(r"fold[0-9]+", name) and entry.is_dir()
        ]
        if folds:
            return {
                entries[name].name: _parts(entries[name])
                for name in sorted(folds, key=lambda name: int(name[4:]))
            }
        if (
            len(
                sets := [
                    entries[name] for name in map("s{}.txt".format, range(1, 6)) if name in entries
                ]
            )
            == 5
        ):
            turns = [sets[first:] + sets[:first] for first in range(5)]
            return {
                f"Fold{number}": [turn[:3], turn[3:4], turn[4:]]
                for number, turn in enumerate(turns, 1)
            }
        if any(Path(name).stem in _PARTS["training"] for name in entries):
            return {folder.name: _parts(folder)}
        raise InputError("the folder has neither Fold1, Fold2, ... nor S1.txt to S5.txt")


def _parts(fold: Path) -> list[list[Path]]:
    files = {file.name.lower(): file for file in fold.iterdir()}
    found = []
    for part, stems in _PARTS.items():
        names = [f"{stem}.txt" for stem in stems]
        if not (present := [files[name] for name in names if name in files]):
            raise InputError(f"{fold.name} has no {part} file: {' or '.join(names)}")
        found.append(present[:1])
    return found
