"""Exact probabilities of ranks and pairs, with items numbered by their place in the centre.

``stages[j]`` is the distribution of stage j's code over the values 0 to n - 1. Each takes O(n³).
"""

import numpy as np

from stagewise._runtime.errors import InputError
from stagewise._runtime.typing import Floats

MAX_ITEMS = 2000


def check_size(n: int) -> None:
    if n > MAX_ITEMS:
        raise InputError(
            f"exact probabilities take up to {MAX_ITEMS:,} items, not {n:,}; "
            "estimate them from sample()"
        )


def ranks_by_position(stages: Floats) -> Floats:
    """``[i, j]``: the chance that the position code lists item i at position j."""
    n = len(stages)
    ranks = np.empty((n, n))
    # [i, p]: the chance that item i is still unlisted, with p unlisted items before it.
    unlisted = np.eye(n)
    for position, stage in enumerate(stages):
        ranks[:, position] = unlisted @ stage
        at_most = np.minimum(np.cumsum(stage), 1)
        moved_up = unlisted[:, 1:] * at_most[:-1]
        unlisted *= 1 - at_most
        unlisted[:, :-1] += moved_up
    return ranks


def pairs_by_item(stages: Floats) -> Floats:
    """``[a, b]``: the chance that the V code puts a before b."""
    n = len(stages)
    ahead = np.zeros((n, n))
    # Items are inserted from the last. [i, p]: the chance that p inserted items come before i.
    places = np.zeros((n, n))
    for item in reversed(range(n)):
        width = n - item
        later = places[item + 1 :, :width]
        passed = later * np.minimum(np.cumsum(stages[item, :width]), 1)
        ahead[item, item + 1 :] = passed.sum(axis=1)
        later -= passed
        later[:, 1:] += passed[:, :-1]
        places[item] = stages[item]
    return _both_ways(ahead)


def pairs_by_position(stages: Floats, afterwards: Floats) -> Floats:
    """``[a, b]``: the chance that the position code puts a before b.

    ``afterwards`` is the same matrix for the items that are left once all the stages are over.
    """
    ahead = np.triu(afterwards, 1)
    for stage in stages[::-1]:
        # The stage lists one of the two, or an item before, between or after them.
        at_most = np.minimum(np.cumsum(stage), 1)
        below = at_most - stage
        earlier = stage[:, np.newaxis] + ahead * (1 - at_most)
        earlier[1:, 1:] += ahead[:-1, :-1] * below[1:, np.newaxis]
        earlier[:, 1:] += ahead[:, :-1] * (below[1:] - at_most[:, np.newaxis])
        ahead = np.triu(earlier, 1)
    return _both_ways(ahead)


def _both_ways(ahead: Floats) -> Floats:
    ahead = np.clip(ahead, 0, 1)
    return ahead + np.tril(1 - ahead.T, -1)
