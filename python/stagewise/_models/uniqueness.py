"""Whether another centre fits as well, where no consensus search can say."""

from typing import TYPE_CHECKING

import numpy as np

from stagewise._consensus.tied_winners import explain_tie
from stagewise._data.rankings import Rankings, trusted_rankings
from stagewise._runtime.budget import Budget
from stagewise._runtime.errors import collected_notices

if TYPE_CHECKING:
    from stagewise._models.base import RankingModel

# Most swaps to try. Each takes a pass over the ballots.
_MOST_TRIED = 4


def has_twin_center(model: "RankingModel", data: Rankings, budget: Budget) -> bool:
    """Whether two neighbours in the centre can swap at no loss. Gives a notice of a tied winner."""
    if budget.expired:
        return False
    index = {item: position for position, item in enumerate(data.items)}
    order = np.array([index[item] for item in model.center_])
    wins, above, below = data.pairwise(n_jobs=model.n_jobs), order[:-1], order[1:]
    is_level = np.isclose(wins[above, below], wins[below, above], 1e-12, 0)
    for place in np.flatnonzero(is_level)[:_MOST_TRIED]:
        if budget.expired:
            break
        items, a, b = list(data.items), above[place], below[place]
        items[a], items[b] = items[b], items[a]
        swapped = trusted_rankings(tuple(items), data._ballots, data._weights, data.unranked)
        with collected_notices():
            loss = model.log_likelihood_ - model._log_likelihood(swapped)
        if abs(loss) <= 1e-10 * data.total_weight:
            if place == 0:
                explain_tie(model.center_[0], model.center_[1:2])
            return True
    return False
