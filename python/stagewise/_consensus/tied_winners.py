"""Whether the winner of a consensus is tied."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from stagewise import _core
from stagewise._consensus.integer_problem import IntegerProblem
from stagewise._consensus.integer_weights import TOLERANCE
from stagewise._consensus.solver import Consensus
from stagewise._data.rankings import Rankings
from stagewise._data.weights import Weights
from stagewise._runtime.budget import Budget
from stagewise._runtime.errors import notify
from stagewise._runtime.phrases import listed, quoted
from stagewise._runtime.progress import Show
from stagewise._runtime.status import Status, search_status

# The user did not ask for this second search, so it gets three times as long as the first, or this
# many seconds if that is more.
_LEAST_SECONDS = 2.0

# Enough for a small problem whose own search needed no time, as when it comes from a checkpoint.
_GRACE_SECONDS = 0.2

# A larger matrix is taken as a linear ordering problem, not a league table with a winner. It gets
# only the instant tests.
_MOST_TEAMS = 30


def with_tied_winners(
    best: Consensus, data: Rankings, wins: Weights, budget: Budget, show: Show
) -> Consensus:
    """The consensus of these wins, with its ``tied_winners``."""
    if best.status is not Status.OPTIMAL or best.tied_winners is not None:
        return best
    winner = best.order[0]
    # An item that beats every other comes first in every optimum.
    is_beaten = wins[winner] * (1 - TOLERANCE) > wins[:, winner]
    if best.unique or np.count_nonzero(is_beaten) == len(wins) - 1:
        return replace(best, tied_winners=[])
    # An item in no comparison fits anywhere, and has a notice of its own.
    is_compared = np.asarray(wins.any(axis=0) | wins.any(axis=1))
    order = [item for item in best.order if is_compared[item]] or best.order
    if wins.dtype.kind == "f":
        if not (problem := IntegerProblem(data, budget)).keeps_ties(best.cost):
            return best
        wins = problem.wins
    left = math.inf if budget.seconds_left is None else budget.seconds_left + _GRACE_SECONDS
    seconds = 0.0 if _is_plain_matrix(data) else min(max(3 * best.seconds, _LEAST_SECONDS), left)
    places, stopped = _core.other_winners(
        cast("NDArray[np.int64]", wins[np.ix_(order, order)]),
        budget.with_limit(seconds),
        partial(show, "testing whether the winner is tied"),
    )
    tied = places and [order[place] for place in places]
    unique = False if tied else best.unique
    status = search_status(True, stopped, best.status)
    return replace(best, tied_winners=tied, unique=unique, seconds=budget.elapsed, status=status)


def _is_plain_matrix(data: Rankings) -> bool:
    return data._is_matrix and len(data.items) > _MOST_TEAMS


def explain_winner(best: Consensus, data: Rankings) -> None:
    """Give a notice if the winner is tied or may be. ``best`` must hold labels, not indices."""
    if best.tied_winners:
        explain_tie(best.order[0], best.tied_winners)
    elif best.optimal and best.tied_winners is None and not _is_plain_matrix(data):
        notify("it is not known whether the winner is tied; the margin of the top 1 would tell")


def explain_tie(winner: object, rivals: Sequence[Any]) -> None:
    names = f"{listed(rivals)}, at least,"
    notify(f"the winner is tied: {names} could come first as well as {quoted(winner)}")
