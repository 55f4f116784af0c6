"""Plain explanations of a fit that needs one."""

from typing import Any

import numpy as np

from stagewise._data.labels import Items
from stagewise._runtime.budget import Budget
from stagewise._runtime.errors import notify
from stagewise._runtime.phrases import listed, quoted
from stagewise._runtime.status import Status
from stagewise._runtime.typing import Floats

_MOST_NAMED = 6


def explain_theta(theta: Floats, is_shared: bool, stage_items: list[Any] | None) -> None:
    """Explain a theta at either end of its range. Stages concern items, or else positions."""
    if np.isinf(theta).all():
        notify(
            "every ballot agrees with the centre, so theta is unbounded and the log-likelihood is 0"
        )
    elif is_shared and theta == 0:
        notify("theta is 0: the ballots agree no more than random ones, so the centre says nothing")
    elif not is_shared:
        if (certain := np.flatnonzero(np.isinf(theta))).size:
            notify(
                f"theta is unbounded at {_stages(certain, stage_items)}: "
                "no ballot departs from the centre there"
            )
        if (uniform := np.flatnonzero(theta == 0)).size:
            subject = "the centre" if stage_items is None else "its item's place"
            notify(
                f"theta is 0 at {_stages(uniform, stage_items)}: "
                f"such a stage says nothing about {subject}"
            )


def explain_absent(center: Items, items: Items) -> None:
    known = set(items)
    if absent := [item for item in center if item not in known]:
        more = f" and {len(absent) - 1} more" if len(absent) > 1 else ""
        notify(
            f"the centre has {quoted(absent[0])}{more}, which the data lacks; every ballot counts "
            "as leaving such an item last"
        )


def explain_impossible() -> None:
    notify("the likelihood is 0: some ballot departs from the centre where theta is infinite")


def explain_untested(status: Status, budget: Budget) -> None:
    limit = (
        f"time limit of {budget.time_limit:g} s" if status is Status.TIME_LIMIT else "memory limit"
    )
    notify(f"the {limit} was reached before the stage order was tested on held-out ballots")


def explain_stage_groups(groups: list[list[Any]], rivals: list[dict[str, Any]]) -> None:
    """Explain a stage order that is not identified."""
    if not rivals:
        cause = "one ballot leaves none to hold out"
    elif not rivals[0]["beaten"]:
        cause = "it does not beat plain mallows on held-out ballots by two standard errors"
    else:
        open_groups = [group for group in groups if len(group) > 1 + (group is groups[-1])]
        among = "; nor among ".join(listed(group, _MOST_NAMED) for group in open_groups[:3])
        cause = f"held-out ballots do not decide it among {among}"
    notify(f"the stage order is not identified: {cause}")


def _stages(stages: np.ndarray[Any, Any], items: list[Any] | None) -> str:
    names = [
        f"{stage + 1}" if items is None else f"{stage + 1} ({quoted(items[stage])})"
        for stage in stages[:_MOST_NAMED]
    ]
    more = f" and {len(stages) - _MOST_NAMED} more" if len(stages) > _MOST_NAMED else ""
    noun = ("position" if items is None else "stage") + "s" * (len(stages) > 1)
    return f"{noun} {', '.join(names)}{more}"
