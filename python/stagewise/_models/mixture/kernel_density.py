"""Density estimation with a Mallows kernel at every ballot (Lebanon and Mao)."""

import math
import os
from collections.abc import Hashable, Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.validation import check_is_fitted

from stagewise import _core
from stagewise._data import merging
from stagewise._data.rankings import Data, Rankings, as_rankings
from stagewise._data.theta import single_theta
from stagewise._models import geometric, validation
from stagewise._models.base import RankingModel
from stagewise._runtime.budget import Budget, thread_count
from stagewise._runtime.errors import InputError, Interrupted, LimitError, notify
from stagewise._runtime.phrases import counted
from stagewise._runtime.progress import Show, status_line
from stagewise._runtime.typing import Floats, RandomState

MAX_ITEMS = 1000
MAX_PAIR_BITS = 8 * 10**9
"""Different ballots times pairs of items: a gigabyte."""

# One batch of ballots meets this many words of kernels: about a tenth of a second.
_WORDS_A_BATCH = 2 * 10**8

# Neighbouring thetas of the grid differ by about 3%, over which the likelihood is all but flat.
_GRID_POINTS, _LEAST_SPREAD, _LARGEST_THETA = 256, 0.05, 20.0


class KernelDensity(RankingModel):
    """A mixture of Mallows models with one theta, one centred on each complete ballot.

    It assumes nothing about the number of camps. By default theta, the inverse of the kernel's
    width, is the one that best predicts each voter from all the others.

    Args:
        theta: A value to hold theta at.
        time_limit: Seconds for the choice of theta, which then rests on the ballots tried so far.
        n_jobs: Threads; every core by default.
        random_state: The seed of the order in which ballots are tried.
        progress: Whether to show a long fit's progress on a terminal.
    """

    _name = "kde"
    _incomparable = "it holds the ballots themselves, so only its held-out figure means anything"
    _parameters = ("ballots", "weights", "theta")
    _findings = ("log_likelihood", "leave_one_out")

    theta_: float
    weights_: Floats
    """Each kernel's share."""
    leave_one_out_: float | None
    """The mean log-likelihood of a voter, given all the others; ``None`` if there are none."""

    def __init__(
        self,
        theta: float | None = None,
        *,
        time_limit: float | None = 60,
        n_jobs: int | None = None,
        random_state: RandomState = 0,
        progress: bool = True,
    ) -> None:
        self.theta = theta
        self.time_limit = time_limit
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.progress = progress

    @classmethod
    def from_parameters(
        cls, ballots: Iterable[Iterable[Hashable]], weights: ArrayLike | None, theta: float
    ) -> Self:
        """A model ready to score and sample, with a kernel at each of these ballots."""
        model = cls()
        model._set_kernels(model._usable(Rankings.from_orderings(ballots, weights, "last")))
        model.theta_ = float(single_theta(theta, cls._name))
        return model

    @property
    def ballots_(self) -> list[list[Any]]:
        """The kernels' centres."""
        return [[self.center_[at] for at in row] for row in self._rows.tolist()]

    def fit(self, data: Data, y: None = None) -> Self:
        """Keep the ballots, and choose theta by leaving out one voter at a time."""
        budget = Budget.begin(self.time_limit, self.n_jobs, self.random_state)
        held = None if self.theta is None else float(single_theta(self.theta, self._name))
        validation.require_a_preference(data := self._usable(as_rankings(data)))
        is_whole = data.weights.dtype.kind != "f"
        data = merging.for_holding_out(data)
        own = np.ones(len(data)) if is_whole else data.weights.astype(np.float64)
        has_others = len(data) > 1 or own[0] < data.total_weight
        if held is None and not has_others:
            raise InputError("kde needs two voters or more to choose theta; give it one to hold")
        self._set_kernels(data)
        grid = np.geomspace(_LEAST_SPREAD / len(data.items), _LARGEST_THETA, _GRID_POINTS)
        thetas = np.concatenate([[0, np.inf], grid]) if held is None else np.array([held])
        with status_line(self.progress) as show:
            left_out, inside, share, interrupted = self._try(data, own, thetas, budget, show)
        best = int(np.round(left_out, 9).argmax())
        self.theta_ = float(thetas[best])
        self._note_held()
        self.leave_one_out_ = float(left_out[best]) if has_others else None
        self.log_likelihood_ = float(inside[best]) * data.total_weight
        if interrupted:
            raise Interrupted(self)
        if share < 1:
            notify(
                f"{budget.time_is_up()}, so theta and the "
                f"likelihoods are estimated from a random {share:.1%} of the different ballots"
            )
        return self

    def score_samples(self, data: Data) -> Floats:
        """Each ballot's log-probability, whatever its weight."""
        check_is_fitted(self, "center_")
        data = validation.over_items(as_rankings(data), self.center_, self._name)
        rows = validation.rows_of(validation.completed(data, self._name))
        thetas = np.array([self.theta_])
        return self._sums(rows, np.zeros(len(rows)), self.weights_, thetas)[:, 0]

    def save(self, path: str | os.PathLike[str], *, force: bool = False) -> None:
        """Write JSON for :func:`stagewise.load`. It holds the ballots, and a notice says so."""
        super().save(path, force=force)
        ballots = counted(len(self._rows), "different ballot")
        notify(f"a saved kde holds its training data, {ballots}, so share it as such")

    def _usable(self, data: Rankings) -> Rankings:
        n = len(data.items)
        if n > MAX_ITEMS or len(data) * n * (n - 1) // 2 > MAX_PAIR_BITS:
            raise LimitError(
                f"kde takes up to {MAX_ITEMS:,} items, and {MAX_PAIR_BITS:,} pairs over all the "
                "ballots; a mixture of mallows takes more"
            )
        return validation.completed(data, self._name)

    def _set_kernels(self, data: Rankings) -> None:
        """The centre is the order by mean rank, and among equals the first ballot's."""
        first = validation.rows_of(data)[0]
        order = first[np.argsort(data.mean_ranks()[first].round(9), kind="stable")]
        self.center_ = [data.items[at] for at in order]
        self._rows = validation.inverted(order)[validation.rows_of(data)]
        is_shared_out = abs(data.total_weight - 1) < 1e-12
        self.weights_ = data.weights / (1.0 if is_shared_out else data.total_weight)

    def _try(
        self, data: Rankings, own: Floats, thetas: Floats, budget: Budget, show: Show
    ) -> tuple[Floats, Floats, float, bool]:
        """Each theta's mean score without and with the voter, and the share of ballots tried."""
        weights, total = data.weights.astype(np.float64), data.total_weight
        rest, heaviest = total - own, own.argmax()
        # One ballot can outweigh the others by more than a subtraction resolves.
        rest[heaviest] = np.delete(weights, heaviest).sum() + (weights - own)[heaviest]
        ln_rest = np.log(np.maximum(rest, 1e-300))
        order = np.random.Generator(np.random.PCG64(budget.seed)).permutation(len(data))
        words = len(data) * math.ceil(len(data.items) ** 2 / 128)
        batch, ln_z = min(max(_WORDS_A_BATCH // words, 2), 4096), self._ln_z(thetas)
        sums, tried, interrupted = np.zeros((2, len(thetas))), 0, False
        try:
            while tried < len(data) and not (tried and budget.expired):
                show(f"{tried:,} of {len(data):,} different ballots")
                at = order[tried : tried + batch]
                others = self._sums(self._rows[at], own[at], weights, thetas)
                left_out = others - ln_rest[at, None]
                inside = np.logaddexp(others, np.log(own[at])[:, None] - ln_z) - math.log(total)
                sums, tried = sums + weights[at] @ np.array([left_out, inside]), tried + len(at)
        except KeyboardInterrupt:
            if not tried:
                raise
            interrupted = True
        means = sums / weights[order[:tried]].sum()
        return means[0], means[1], tried / len(data), interrupted

    def _sums(
        self, rows: NDArray[np.uint32], left_out: Floats, weights: Floats, thetas: Floats
    ) -> Floats:
        """``[row, theta]``: the logarithm of the kernels' weighted probabilities."""
        threads = thread_count(self.n_jobs)
        sums = _core.kernel_sums(rows, left_out, self._rows, weights, thetas.tolist(), threads)
        return sums.reshape(len(rows), -1) - self._ln_z(thetas)

    def _ln_z(self, thetas: Floats) -> Floats:
        choices = np.arange(1.0, len(self.center_) + 1)[:, None]
        ln_z: Floats = geometric.ln_z(choices, thetas).sum(axis=0)
        return ln_z

    def _draw_places(self, size: int, length: int, seed: int, threads: int) -> NDArray[np.integer]:
        n, rng = len(self.center_), np.random.Generator(np.random.PCG64(seed))
        noise = _core.sample("position", n, np.full(length, self.theta_), size, seed, threads)
        kernels = rng.choice(len(self._rows), (size, 1), p=self.weights_)
        return self._rows[kernels, noise.reshape(size, length)]

    def _free_parameters(self) -> int:
        raise InputError("kde has no BIC, since it holds the ballots themselves")
