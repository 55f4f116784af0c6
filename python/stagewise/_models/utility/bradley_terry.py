"""The Bradley-Terry model of paired comparisons."""

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit, log_expit

from stagewise._data.rankings import (
    Rankings,
    trusted_rankings,
    unweighted_rankings,
)
from stagewise._models.utility.comparison_graph import wins_of
from stagewise._models.utility.concave_fit import Likelihood
from stagewise._models.utility.item_values import WorthModel, listed_shares
from stagewise._runtime.budget import Budget
from stagewise._runtime.errors import InputError, notify
from stagewise._runtime.typing import Floats


class BradleyTerry(WorthModel):
    """The Bradley-Terry model: each pair is an independent match, won in proportion to worth.

    Its likelihood is over pairs, so it cannot be compared with the other models'. It takes any
    ballots, and tied pairs are left out. A sample is matches between random pairs.

    Args:
        alpha: The weight of a Gaussian prior on the parameters, against the mean log-likelihood per
            ballot. A prior variance of v is ``1 / (v N)`` for N voters.
        max_iter: The most iterations of the optimiser.
        time_limit: Seconds, or ``None`` for no limit. At the limit, the result is the best so far.
        n_jobs: Threads; every core by default. A finished result does not depend on it.
        progress: Whether to show long work's progress on a terminal.

    Attributes:
        center_: The items, best first.
        log_worth_: One for each item of the centre, so falling. A fit's finite ones have mean 0.
        log_likelihood_: Of the ballots fitted, as a weighted sum.
        status_: Why the fit stopped, as a :class:`Status`.
        unique_: ``False`` if another centre is known to fit as well, ``True`` if none is, else
            ``None``.
        total_weight_: Of the ballots fitted.
        appearances_: The weight of the ballots that list each item of the centre.
        converged_: Whether the optimiser reached a finite maximum, to within 1e-4 in the
            parameters.
        n_iter_: The optimiser's iterations.
        unbounded_items_: The items that keep the likelihood from having a finite maximum; usually
            none.

    References:
        Bradley and Terry (1952).

    Example:
        >>> import stagewise as sw
        >>> games = sw.Rankings.from_pairs([("a", "b"), ("b", "a")], weights=[3, 1])
        >>> sw.BradleyTerry().fit(games).pair_probabilities().round(2).tolist()
        [[0.0, 0.75], [0.25, 0.0]]
    """

    _name = "bradley-terry"
    _incomparable = "its likelihood is over independent pairs, not over ballots"

    def pair_probabilities(self) -> Floats:
        """Give the exact probability of each pair's order.

        Returns:
            ``[a, b]`` is the probability that ``center_[a]`` beats ``center_[b]``.
        """
        return self._pairs(expit)

    def _likelihood(self, data: Rankings, alpha: float, budget: Budget) -> Likelihood:
        if data._ballots.tied.size:
            notify("bradley-terry has no draws, so tied pairs are left out")
        wins, n = csr_array(wins_of(data, budget.threads) / data.total_weight), len(data.items)
        (winners, losers), shares = (edges := wins.tocoo()).coords, edges.data

        def objective(values: Floats) -> tuple[float, Floats]:
            leads = values[winners] - values[losers]
            pull = shares * expit(-leads)
            gradient = np.bincount(winners, pull, n) - np.bincount(losers, pull, n)
            return float(shares @ log_expit(leads)), gradient.astype(np.float64, copy=False)

        matches = np.bincount(winners, shares, n) + np.bincount(losers, shares, n)
        curvature = np.maximum(matches, listed_shares(data)) / 4
        return self._with_graph(objective, data, wins, curvature, alpha, budget)

    def _usual_length(self) -> int:
        return 2

    def _drawn_length(self, length: int) -> int:
        return 2

    def _draw(self, size: int, length: int, seed: int, threads: int) -> Rankings:
        if length != 2 or (n := len(self.center_)) < 2:
            raise InputError("bradley-terry draws pairs, since independent pairs form no ordering")
        rng = np.random.Generator(np.random.PCG64(seed))
        first = rng.integers(n, size=size)
        pairs = np.column_stack([first, (first + rng.integers(1, n, size)) % n])
        is_upset = rng.random(size) >= expit(self.log_worth_[pairs] @ [1, -1])
        pairs[is_upset] = pairs[is_upset, ::-1]
        drawn = unweighted_rankings(tuple(self.center_), pairs)
        return trusted_rankings(drawn.items, drawn._ballots, drawn._weights, "ignore")
