"""The estimators by name.

They import scikit-learn and scipy, which takes over a second. So each loads only when needed, and a
command reads its file first, to refuse a bad one quickly.
"""

import importlib
from typing import TYPE_CHECKING, Any

from stagewise._runtime.arguments import check_choice

if TYPE_CHECKING:
    from stagewise._models.base import RankingModel

MODELS = {
    "mallows": ("_models.mallows.finite", "Mallows"),
    "gmm": ("_models.mallows.finite", "GeneralizedMallows"),
    "gmm-reverse": ("_models.mallows.finite", "ReverseMallows"),
    "gmm-positions": ("_models.mallows.finite", "PositionalMallows"),
    "gmm-skew-merged": ("_models.stage_order.models", "SkewMergedMallows"),
    "gmm-any-order": ("_models.stage_order.models", "AnyOrderMallows"),
    "full": ("_models.stage_order.models", "FullStagewise"),
    "signed": ("_models.mallows.signed", "SignedMallows"),
    "plackett-luce": ("_models.utility.item_values", "PlackettLuce"),
    "bradley-terry": ("_models.utility.item_values", "BradleyTerry"),
    "mallows-bradley-terry": ("_models.utility.item_values", "MallowsBradleyTerry"),
    "babington-smith": ("_models.utility.babington_smith", "BabingtonSmith"),
    "thurstone": ("_models.utility.item_values", "Thurstone"),
    "kde": ("_models.mixture.kernel_density", "KernelDensity"),
    "infinite": ("_models.mallows.infinite", "InfiniteMallows"),
    "infinite-gmm": ("_models.mallows.infinite", "InfiniteGeneralizedMallows"),
}
"""Each model of ballots' module and class, by its name in commands and files."""

OF_BALLOTS = MODELS | {"mixture": ("_models.mixture.mixture", "Mixture")}

SAVED = OF_BALLOTS | {
    "matcher": ("_matching.matcher", "Matcher"),
    "ranker": ("_matching.ranker", "MatchRanker"),
}
"""The same for every estimator."""

READ_AS: dict[str, dict[str, Any]] = {
    # Rows of signed numbers cannot be ranks or scores.
    "signed": {"layout": "orderings", "unranked": "last"},
    "infinite": {"unranked": "last"},
    "infinite-gmm": {"unranked": "last"},
}
"""How ballots are read, for the models that leave no choice."""


def saved_class(name: str) -> Any:
    module, title = SAVED[name]
    return getattr(importlib.import_module(f"stagewise.{module}"), title)


def split_title(title: str) -> tuple[str, str | None]:
    """``gmm x3`` as the model and its number of components, which may be ``auto``."""
    title = title.strip().lower()
    name, _, count = title.rpartition(" x")
    return (
        (name.strip(), count) if name and (count.isdecimal() or count == "auto") else (title, None)
    )


def check_model(name: str) -> None:
    check_choice("the model", name, list(MODELS))


def model_class(name: str) -> "type[RankingModel]":
    check_model(name)
    found: type[RankingModel] = saved_class(name)
    return found
