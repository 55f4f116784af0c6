"""LETOR's SVMlight files, LightGBM's layout of them, and folders of folds."""

import bisect
import io
import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stagewise._io.text import Line, naming, parse_number, read_lines
from stagewise._matching.queries import rows_by_query
from stagewise._runtime.errors import InputError, notify
from stagewise._runtime.phrases import counted, quoted
from stagewise._runtime.typing import Floats

MAX_VALUES = 10**9

# The largest single-precision float, rounded down. Some collections write one for "infinitely far".
_HUGE = 3.4e38

_QID = re.compile(r"(\S+)\s+qid:([^\s#]+)")
_INTEGER = re.compile(r"[+-]?[0-9]{1,18}")

_PARTS = {
    "training": ("train", "trainingset"),
    "validation": ("vali", "valid", "validationset"),
    "test": ("test", "testset"),
}


class Documents(NamedTuple):
    features: Floats
    grades: Floats
    qid: NDArray[Any]
    """Integers, or else texts."""
    first_feature: int
    """The number that the files give the first column."""

    def widened(self, width: int) -> "Documents":
        """Pads the features with zeros, as a sparse file omits trailing zero features."""
        return self._replace(
            features=np.pad(self.features, [(0, 0), (0, max(width - self.features.shape[1], 0))])
        )


def read_documents(
    *files: Path, needs_grades: bool = True, first_feature: int | None = None
) -> Documents:
    """Lines of ``grade qid:7 1:0.5 2:0.1 # comment``, from one file or several.

    The features count from 0 if a file has a feature 0, unless ``first_feature`` is known.
    """
    parts: list[Documents] = []
    for file in files:
        with naming(file):
            lines = [line for line in read_lines(file) if not line[1].startswith("#")]
            if not lines:
                raise InputError("the file has no documents")
            lines, qid = _without_queries(lines, file, sum(len(part.qid) for part in parts))
            parts.append(_parse(lines, qid, needs_grades))
            if first_feature == 1 and parts[-1].first_feature == 0:
                raise InputError("it has a feature 0, but the training files count them from 1")
    first = min(part.first_feature for part in parts) if first_feature is None else first_feature
    width = max(part.features.shape[1] for part in parts)
    features, grades, ids, _ = zip(*(part.widened(width) for part in parts), strict=True)
    qid = np.concatenate(ids)
    if all(map(_INTEGER.fullmatch, set(qid.tolist()))):
        qid = qid.astype(np.int64)
    kept = np.concatenate([part[:, first:] for part in features])
    return Documents(kept, np.concatenate(grades), qid, first)


def _without_queries(lines: list[Line], file: Path, first: int) -> tuple[list[Line], NDArray[Any]]:
    """The lines without their queries, and those. Unnamed queries count from ``first``."""
    found = [_QID.match(text) for _, text in lines]
    if not any(found):
        return lines, _groups(file, len(lines), first)
    if not all(found):
        raise _bad_line(lines[found.index(None)])
    named = [(number, match) for (number, _), match in zip(lines, found, strict=True) if match]
    bare = [(number, match[1] + match.string[match.end() :]) for number, match in named]
    return bare, np.array([match[2] for _, match in named])


def _groups(file: Path, count: int, first: int) -> NDArray[Any]:
    """The queries of LightGBM's layout, in which a second file has the size of each."""
    names = [file.with_name(file.name + suffix) for suffix in (".query", ".group")]
    if not (sizes_file := next(filter(Path.is_file, names), None)):
        raise InputError(f"the lines have no qid:, and there is no {names[0].name} beside the file")
    with naming(sizes_file.name):
        sizes = []
        for number, text in read_lines(sizes_file):
            size = parse_number(text, number, "the size of a query")
            if not (0 <= size <= count and size == int(size)):
                raise InputError(f"line {number}: a query cannot have {text[:30]} documents")
            sizes.append(int(size))
        if sum(sizes) != count:
            raise InputError(
                f"the sizes add up to {sum(sizes):,}, but there are {count:,} documents"
            )
    return np.arange(first, first + len(sizes)).astype(str).repeat(sizes)


def _bad_line(line: Line) -> InputError:
    return InputError(
        f"line {line[0]}: expected 'grade qid:N 1:value 2:value ...', with features numbered "
        f"upwards, not {quoted(line[1])}"
    )


def _parse(lines: list[Line], qid: NDArray[Any], needs_grades: bool) -> Documents:
    """Its features have a column for number 0, whether or not the file uses that."""
    if (loaded := _load(lines)) is None:
        # scikit-learn names no line, so the first bad one is found by bisection.
        first = bisect.bisect(
            range(len(lines)), False, key=lambda last: _load(lines[: last + 1]) is None
        )
        raise _bad_line(lines[first])
    sparse, grades = loaded
    if sparse.shape[0] * sparse.shape[1] > MAX_VALUES:
        raise InputError(
            f"{sparse.shape[0]:,} rows of {sparse.shape[1]:,} features are past the limit of "
            f"{MAX_VALUES:,} values"
        )
    features = sparse.toarray()
    is_null = np.array([":NULL" in text for _, text in lines])
    # The largest float, once rounded to a few digits, reads as infinity.
    is_written_out = np.array([":inf" in text.lower().replace(":-", ":") for _, text in lines])
    is_bad = (np.isnan(features).any(axis=1) & ~is_null) | (
        np.isinf(features).any(axis=1) & is_written_out
    )
    if (is_bad := is_bad | ~(np.isfinite(grades) & (grades >= 0)) & needs_grades).any():
        raise InputError(
            f"line {lines[is_bad.argmax()][0]}: a value is not finite, or the grade is negative"
        )
    if is_null.any():
        notify(
            f"NULL features on {counted(int(is_null.sum()), 'line')} take their query's least value"
        )
    if huge := int(((features >= _HUGE) | (features <= -_HUGE)).any(axis=1).sum()):
        notify(
            f"on {counted(huge, 'line')}, a feature that holds the largest float is clipped to the "
            "range of its query's other values"
        )
    for rows in rows_by_query(qid, len(qid)) if huge or is_null.any() else ():
        usual = np.where(np.abs(features[rows]) < _HUGE, features[rows], np.nan)
        least, most = (np.nan_to_num(end.reduce(usual, axis=0)) for end in (np.fmin, np.fmax))
        features[rows] = np.fmin(np.fmax(features[rows], least), most)
    return Documents(features, grades, qid, int(not (sparse.indices == 0).any()))


def _load(lines: list[Line]) -> tuple[Any, Floats] | None:
    from sklearn.datasets import load_svmlight_file

    text = "\n".join(text for _, text in lines).replace(":NULL", ":nan")
    try:
        features, grades = load_svmlight_file(io.BytesIO(text.encode()), zero_based=True)
    except (ValueError, OverflowError):
        return None
    return (features, grades) if len(grades) == len(lines) else None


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
