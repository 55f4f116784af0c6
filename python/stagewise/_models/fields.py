"""How a model's parameters and findings are stored, by their names."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from stagewise._data.theta import as_theta
from stagewise._estimator.serialization import (
    Document,
    field,
    label_from_json,
    label_to_json,
    model_from_json,
    null_as_unbounded,
    options_from_json,
    options_to_json,
    unbounded_as_null,
)
from stagewise._runtime.arguments import check_count
from stagewise._runtime.errors import InputError


def _same(value: Any) -> Any:
    return value


def _standard_errors(stored: Any) -> Any:
    errors = as_theta(null_as_unbounded(stored))
    return errors if errors.ndim else float(errors)


@dataclass(frozen=True)
class _Entry:
    kind: Any
    write: Callable[[Any], Any] = _same
    read: Callable[[Any], Any] = _same

    def in_list(self) -> "_Entry":
        def read(stored: Any) -> Any:
            return [self.read(field({"entry": each}, "entry", self.kind)) for each in stored]

        return _Entry(list, lambda values: [self.write(value) for value in values], read)

    def or_null(self) -> "_Entry":
        def unless_null(convert: Callable[[Any], Any]) -> Callable[[Any], Any]:
            return lambda value: None if value is None else convert(value)

        return _Entry(self.kind | None, unless_null(self.write), unless_null(self.read))


_LABELS = _Entry(object, label_to_json, label_from_json).in_list()
_NUMBERS = _Entry(list, unbounded_as_null, null_as_unbounded)
_NUMBER = _Entry(int | float | None, unbounded_as_null, null_as_unbounded)
_LIKELIHOOD = _Entry(
    _NUMBER.kind, _NUMBER.write, lambda value: -math.inf if value is None else float(value)
)
_RECORDS = _Entry(dict).in_list()
_MODEL = _Entry(dict, lambda model: {"model": model._name} | model._to_document(), model_from_json)

_ENTRIES = {
    "ballot_length": _Entry(int, read=partial(check_count, "the saved ballot length")),
    "ballots": _LABELS.in_list(),
    "center": _LABELS,
    "components": _MODEL.in_list(),
    "converged": _Entry(bool),
    "history": _Entry(int | float, float, float).in_list(),
    "identified": _Entry(bool | None),
    "leave_one_out": _LIKELIHOOD.or_null(),
    "log_likelihood": _LIKELIHOOD,
    "log_likelihood_bound": _NUMBER.or_null(),
    "log_likelihood_standard_error": _NUMBER,
    "log_worth": _NUMBERS,
    "mean_utility": _NUMBERS,
    "n_iter": _Entry(int),
    "nodes": _Entry(int),
    "optimal": _Entry(bool, bool),
    "pair_weights": _NUMBERS,
    "rivals": _RECORDS,
    "selection": _RECORDS,
    "stage_groups": _LABELS.in_list().or_null(),
    "stage_order": _LABELS,
    "stage_probabilities": _Entry(list, _NUMBERS.in_list().write),
    "theta": _Entry(_NUMBER.kind | list, unbounded_as_null, null_as_unbounded),
    "theta_standard_error": _Entry(_NUMBER.kind | list, unbounded_as_null, _standard_errors),
    "unbounded_items": _LABELS,
    "unique": _Entry(bool | None),
    "weights": _NUMBERS,
}


def to_document(model: Any) -> Document:
    def stored(names: tuple[str, ...]) -> Document:
        return {name: _ENTRIES[name].write(getattr(model, f"{name}_")) for name in names}

    return stored(model._parameters) | {
        "held_fixed": list(model._held),
        "options": options_to_json(model, but=model._parameters),
        "fit": stored(model._findings) if hasattr(model, "log_likelihood_") else None,
    }


def from_document(kind: Any, document: Document) -> Any:
    def restored(source: Document, name: str) -> Any:
        return _ENTRIES[name].read(field(source, name, _ENTRIES[name].kind))

    parameters = {name: restored(document, name) for name in kind._parameters}
    model = options_from_json(kind.from_parameters(*parameters.values()), document, parameters)
    held = field(document, "held_fixed", list)
    model.set_params(**{name: value for name, value in parameters.items() if name in held})
    model._note_held()
    if (fit := field(document, "fit", dict | None)) is not None:
        # Not every file of version 1 says whether its centre is unique.
        fit = {"unique": None} | fit
        for name in kind._findings:
            setattr(model, f"{name}_", restored(fit, name))
        # Beside an impossible ballot, a null bound is -inf and not an unknown one.
        if (
            model.log_likelihood_ == -math.inf
            and getattr(model, "log_likelihood_bound_", 0) is None
        ):
            model.log_likelihood_bound_ = -math.inf
    errors = getattr(model, "theta_standard_error_", None)
    if errors is not None and np.shape(errors) != np.shape(model.theta_):
        raise InputError("the saved model needs one standard error for each theta")
    return model
