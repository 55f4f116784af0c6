"""The Mallows family's entries in a saved model."""

from typing import TYPE_CHECKING, TypeVar

import numpy as np

from stagewise._errors import InputError
from stagewise._models.saving import (
    Document,
    field,
    label_from_json,
    label_to_json,
    null_as_unbounded,
    options_from_json,
    options_to_json,
    unbounded_as_null,
)
from stagewise._options import check_count
from stagewise._theta import as_theta

if TYPE_CHECKING:
    from stagewise._models.family import StagewiseModel

Model = TypeVar("Model", bound="StagewiseModel")

_PARAMETERS = ("center", "theta")
_NUMBER = int | float | None
_FIT = {
    "log_likelihood": _NUMBER,
    "log_likelihood_bound": _NUMBER,
    "optimal": bool,
    "theta_standard_error": _NUMBER | list,
    "nodes": int,
    "ballot_length": int,
}
_IF_ESTIMATED = "log_likelihood_standard_error"


def to_document(model: "StagewiseModel") -> Document:
    fit = {name: unbounded_as_null(getattr(model, f"{name}_", None)) for name in _FIT}
    if model.log_likelihood_standard_error_:
        fit[_IF_ESTIMATED] = unbounded_as_null(model.log_likelihood_standard_error_)
    return {
        "center": [label_to_json(item) for item in model.center_],
        "theta": unbounded_as_null(model.theta_),
        "held_fixed": model._held,
        "options": options_to_json(model, but=_PARAMETERS),
        "fit": fit if hasattr(model, "optimal_") else None,
    }


def from_document(kind: type[Model], document: Document) -> Model:
    center = [label_from_json(item) for item in field(document, "center", list)]
    theta = null_as_unbounded(field(document, "theta", _NUMBER if kind._shares_theta else list))
    model = options_from_json(kind.from_parameters(center, theta), document, but=_PARAMETERS)
    held = field(document, "held_fixed", list)
    model._held = [name for name in _PARAMETERS if name in held]
    model.center = center if "center" in held else None
    model.theta = theta if "theta" in held else None
    if (fit := field(document, "fit", dict | None)) is not None:
        _restore_fit(model, fit)
    return model


def _restore_fit(model: "StagewiseModel", fit: Document) -> None:
    for name, kind in _FIT.items():
        setattr(model, f"{name}_", field(fit, name, kind))
    sampling_error = field({_IF_ESTIMATED: 0.0} | fit, _IF_ESTIMATED, _NUMBER)
    model.log_likelihood_standard_error_ = null_as_unbounded(sampling_error)
    check_count("the saved ballot length", model.ballot_length_)
    error = as_theta(null_as_unbounded(model.theta_standard_error_))
    if error.shape != np.shape(model.theta_):
        raise InputError("the saved model needs one standard error for each theta")
    model.theta_standard_error_ = model._public(error)
    if fit["log_likelihood"] is None:
        model.log_likelihood_ = -np.inf
        if fit["log_likelihood_bound"] is None:
            model.log_likelihood_bound_ = -np.inf
