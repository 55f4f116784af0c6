"""What every ranking model does."""

import math
import os
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any, ClassVar, Self

from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from stagewise._models.saving import Document, write_model
from stagewise._rankings import Rankings, Unranked, as_rankings
from stagewise._theta import Floats

Data = Rankings | Iterable[Iterable[Any]]


class RankingModel(BaseEstimator, ABC):
    """A distribution over ballots. Data is ``Rankings``, or a list of orderings."""

    _name: ClassVar[str]
    """The model's name in commands, messages and files."""
    _unranked: ClassVar[Unranked | None] = None
    """What an unranked item means, if the model leaves no choice."""

    @abstractmethod
    def fit(self, data: Data, y: None = None) -> Self:
        """Find the parameters of greatest likelihood."""

    @abstractmethod
    def score_samples(self, data: Data) -> Floats:
        """Each ballot's log-probability, whatever its weight."""

    def score(self, data: Data, y: None = None) -> float:
        """The weighted mean log-likelihood a ballot."""
        data = as_rankings(data, self._unranked)
        return self._log_likelihood(data) / data.total_weight

    def bic(self, data: Data) -> float:
        """``k ln N - 2 ln L``, for k free continuous parameters and total weight N."""
        data = as_rankings(data, self._unranked)
        return self._bic(self._log_likelihood(data), data.total_weight)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write JSON for :func:`stagewise.load`. A failure leaves an earlier file whole."""
        check_is_fitted(self)
        write_model(path, self._name, self._to_document())

    def _log_likelihood(self, data: Rankings) -> float:
        counts = data.weights > 0
        return float(self.score_samples(data)[counts] @ data.weights[counts])

    def _bic(self, log_likelihood: float, total_weight: float) -> float:
        return self._free_parameters() * math.log(total_weight) - 2 * log_likelihood

    @abstractmethod
    def _free_parameters(self) -> int: ...

    @abstractmethod
    def _to_document(self) -> Document: ...

    @classmethod
    @abstractmethod
    def _from_document(cls, document: Document) -> Self: ...
