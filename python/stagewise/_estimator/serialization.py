"""The saved-model format, which docs/formats-and-limits.md describes."""

import json
import math
import numbers
import os
from collections.abc import Collection, Hashable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from stagewise._data.labels import Unseen, plain
from stagewise._io.files import write_whole
from stagewise._io.outputs import MODEL, check_output
from stagewise._io.text import parse_json, read_text
from stagewise._runtime.errors import InputError, text_of
from stagewise._runtime.phrases import quoted

FORMAT = "stagewise-model"
VERSION = 2

Document = dict[str, Any]
Estimator = TypeVar("Estimator")


def write_model(
    path: str | os.PathLike[str], name: str, document: Document, version: int, force: bool
) -> None:
    check_output(path, MODEL, force)
    whole = {"format": FORMAT, "version": version, "model": name, **document}
    write_whole(path, [json.dumps(whole, indent=1, allow_nan=False), "\n"])


@contextmanager
def opened_model(path: str | os.PathLike[str]) -> Iterator[Document]:
    """The file's document. Any fault that the block finds in it is given the file's name."""
    try:
        try:
            document = parse_json(read_text(Path(path)), "a saved model")
            _check_format(document)
            yield document
        except json.JSONDecodeError as error:
            raise InputError(
                f"line {error.lineno}: this is not a whole saved model: {error.msg}"
            ) from None
        except (RecursionError, OverflowError):
            raise InputError("this is not a saved model") from None
    except ValueError as error:
        raise InputError(f"{os.fspath(path)}: {text_of(error)}") from None


def _check_format(document: object) -> None:
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise InputError("this is not a saved stagewise model")
    if not 1 <= (version := entry(document, "version", int)) <= VERSION:
        origin = "a newer release of stagewise" if version > VERSION else "no release"
        raise InputError(
            f"format version {version} is from {origin}; this one reads up to version {VERSION}"
        )


def entry(document: Document, key: str, kind: Any) -> Any:
    """A required entry of a given type."""
    if key not in document:
        raise InputError(f"the saved model has no {key!r}")
    if not isinstance(document[key], kind):
        raise InputError(f"the saved model's {key!r} cannot be {quoted(document[key])}")
    return document[key]


def options_to_json(model: Any, but: Collection[str] = ()) -> Document:
    """An estimator's arguments. A generator has no stored form, and becomes a fresh seed."""
    options = {name: value for name, value in model.get_params().items() if name not in but}
    if not isinstance(options.get("random_state", 0), numbers.Integral):
        options["random_state"] = None
    return {
        name: value if isinstance(value, str) else unbounded_as_null(value)
        for name, value in options.items()
    }


def options_from_json(model: Estimator, document: Document, but: Collection[str] = ()) -> Estimator:
    options = entry(document, "options", dict)
    for name in (vars(model).keys() & options.keys()).difference(but):
        if not name.endswith("_"):
            setattr(model, name, entry(options, name, str | int | float | None))
    return model


def unbounded_as_null(value: Any) -> Any:
    """A number or an array for strict JSON, which has no infinity."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, list):
        return [unbounded_as_null(each) for each in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def null_as_unbounded(value: Any) -> Any:
    if isinstance(value, list):
        return [null_as_unbounded(each) for each in value]
    return math.inf if value is None else value


def label_to_json(label: Hashable) -> Any:
    label = plain(label)
    if isinstance(label, Unseen):
        return {"unseen": label.number}
    if isinstance(label, tuple):
        return [label_to_json(part) for part in label]
    if (
        label is None
        or isinstance(label, str | int)
        or (isinstance(label, float) and math.isfinite(label))
    ):
        return label
    raise InputError(
        f"the item {quoted(label)} cannot be saved: "
        "only strings, finite numbers and tuples of them can"
    )


def label_from_json(stored: Any) -> Any:
    if isinstance(stored, dict):
        return Unseen(entry(stored, "unseen", int))
    return tuple(map(label_from_json, stored)) if isinstance(stored, list) else stored
