"""Ranking models. Their modules import scikit-learn and scipy, so they load only when needed."""

import importlib
from typing import TYPE_CHECKING

from stagewise._options import check_choice

if TYPE_CHECKING:
    from stagewise._models.family import StagewiseModel

MODELS = {
    "mallows": ("finite", "Mallows"),
    "gmm": ("finite", "GeneralizedMallows"),
    "gmm-positions": ("finite", "PositionalMallows"),
    "infinite": ("infinite", "InfiniteMallows"),
    "infinite-gmm": ("infinite", "InfiniteGeneralizedMallows"),
}
"""Each model's module and class, by its name in commands and files."""


def model_class(name: str) -> "type[StagewiseModel]":
    check_choice("the model", name, list(MODELS))
    module, title = MODELS[name]
    found: type[StagewiseModel] = getattr(importlib.import_module(f"{__name__}.{module}"), title)
    return found
