"""What every ranking model does."""

import math
import os
from abc import ABC, abstractmethod
from collections.abc import Hashable
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from stagewise._data.frames import Library, to_frame
from stagewise._data.merging import reweighted
from stagewise._data.rankings import (
    MAX_ENTRIES,
    Data,
    Rankings,
    Unranked,
    as_rankings,
    unweighted_rankings,
)
from stagewise._data.weights import sample_weights
from stagewise._estimator.serialization import Document, write_model
from stagewise._models import fields
from stagewise._registry import READ_AS
from stagewise._runtime.arguments import check_count
from stagewise._runtime.budget import seed_from, thread_count
from stagewise._runtime.errors import InputError
from stagewise._runtime.typing import Floats, RandomState

Columns = dict[Hashable, Any]

SEARCH_FINDINGS = ("log_likelihood", "log_likelihood_bound", "optimal", "unique", "nodes")
"""What a fit by an exact search sets."""


class RankingModel(BaseEstimator, ABC):
    """A distribution over ballots. Data is ``Rankings``, or a list of orderings."""

    _name: ClassVar[str]
    """The model's name in commands, messages and files."""
    _plot: ClassVar[str | None] = None
    """The function of :mod:`stagewise.plots` that draws it."""
    _incomparable: ClassVar[str | None] = None
    """Why its likelihood cannot be set beside the other models', if it cannot."""
    _parameters: ClassVar[tuple[str, ...]] = ()
    """The arguments of ``from_parameters``, each also an attribute with a final underscore."""
    _findings: ClassVar[tuple[str, ...]] = ()
    """The other attributes that a fit sets."""
    _held: tuple[str, ...] = ()
    """Which parameters the fit held fixed, whatever arguments are set afterwards."""

    time_limit: float | None
    n_jobs: int | None
    progress: bool
    center_: list[Any]
    """The items, best first."""
    log_likelihood_: float
    unique_: bool | None = None
    """``False`` if another centre is known to fit as well, ``True`` if none is, else ``None``."""

    @abstractmethod
    def fit(self, data: Data, y: None = None) -> Self:
        """Find the parameters of greatest likelihood."""

    @abstractmethod
    def score_samples(self, data: Data) -> Floats:
        """Each ballot's log-probability, whatever its weight."""

    def score(self, data: Data, y: None = None, *, sample_weight: ArrayLike | None = None) -> float:
        """The weighted mean log-likelihood a ballot. ``sample_weight`` multiplies the weights."""
        data = as_rankings(data, self._unranked)
        if sample_weight is not None:
            weights = sample_weights(sample_weight, len(data), "ballot") * data.weights
            if not weights.any():
                raise InputError("every ballot has weight 0")
            data = reweighted(data, weights)
        return self._log_likelihood(data) / data.total_weight

    def bic(self, data: Data) -> float:
        """``k ln N - 2 ln L``, for k free continuous parameters and total weight N.

        It charges nothing for a centre, so choose between models by :meth:`extended_bic`.
        """
        data = as_rankings(data, self._unranked)
        return self._bic(self._log_likelihood(data), data.total_weight)

    def extended_bic(self, data: Data) -> float:
        """:meth:`bic` plus ``2 ln M``, if the fit chose among M centres and stage orders."""
        return self.bic(data) + 2 * self._log_choices()

    def sample(
        self, size: int = 1, random_state: RandomState = None, *, length: int | None = None
    ) -> Rankings:
        """Independent, exact draws. A seed gives the same ballots on any number of threads.

        Args:
            size: The number of ballots.
            random_state: The seed; a fresh one by default.
            length: The number of items on each. By default it is as many as the model describes.
        """
        check_is_fitted(self, "center_")
        size = check_count("the size", size)
        length = self._usual_length() if length is None else check_count("the length", length)
        if size * (drawn := self._drawn_length(length)) > MAX_ENTRIES:
            raise InputError(
                f"{size:,} ballots of {drawn:,} items are more than the limit of "
                f"{MAX_ENTRIES:,} entries; draw them in batches"
            )
        return self._draw(size, length, seed_from(random_state), thread_count(self.n_jobs))

    def to_frame(self, library: Library | None = None) -> Any:
        """The centre's ``rank`` and ``item``, and the parameters that go with each row.

        The frame is pandas's, or else polars's.
        """
        check_is_fitted(self, "center_")
        return to_frame(list(self._columns().items()), library)

    def save(self, path: str | os.PathLike[str], *, force: bool = False) -> None:
        """Write JSON for :func:`stagewise.load`. A failure leaves an earlier file whole.

        It replaces only a saved model, unless ``force`` is given.
        """
        check_is_fitted(self)
        write_model(path, self._name, self._to_document(), force)

    @property
    def _title(self) -> str:
        """The name that ``compare`` shows, and ``fit`` takes."""
        return self._name

    @property
    def _unranked(self) -> Unranked | None:
        """What an unranked item means, if the model leaves no choice."""
        return READ_AS.get(self._name, {}).get("unranked")

    def _note_held(self) -> None:
        self._held = tuple(at for at in self._parameters if getattr(self, at, None) is not None)

    def _log_likelihood(self, data: Rankings) -> float:
        counts = data.weights > 0
        return float(self.score_samples(data)[counts] @ data.weights[counts])

    def _bic(self, log_likelihood: float, total_weight: float) -> float:
        return self._free_parameters() * math.log(total_weight) - 2 * log_likelihood

    @abstractmethod
    def _free_parameters(self) -> int: ...

    def _log_choices(self) -> float:
        """The logarithm of the number of values that the discrete parameters were chosen from."""
        return 0.0

    def _usual_length(self) -> int:
        return len(self.center_)

    def _drawn_length(self, length: int) -> int:
        """How many items it takes to draw a ballot of this length."""
        return len(self.center_)

    def _draw(self, size: int, length: int, seed: int, threads: int) -> Rankings:
        if length > (n := len(self.center_)):
            raise InputError(f"a ballot cannot list {length} of {n} items")
        rows = self._draw_places(size, length, seed, threads)
        return unweighted_rankings(tuple(self.center_), rows[:, :length])

    def _draw_places(self, size: int, length: int, seed: int, threads: int) -> NDArray[np.integer]:
        """Ballots as places in the centre, one a row, of at least this length."""
        raise NotImplementedError(f"{self._name} draws its ballots another way")

    def _columns(self) -> Columns:
        return {"rank": np.arange(1, len(self.center_) + 1), "item": self.center_}

    def _to_document(self) -> Document:
        return fields.to_document(self)

    @classmethod
    def _from_document(cls, document: Document) -> Self:
        model: Self = fields.from_document(cls, document)
        return model


def padded(values: Any, n: int) -> Floats:
    """One value for each of n rows: a number in all of them, or an array's and then NaN."""
    return np.append(values, np.full(n, np.nan))[:n] if np.ndim(values) else np.full(n, values)
