"""The learned matcher."""

from collections import Counter
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment
from sklearn.utils.validation import check_is_fitted

from stagewise._data.weights import sample_weights
from stagewise._estimator.fields import FLAG, Field
from stagewise._matching.batch import Batch, Integers
from stagewise._matching.estimates import PILOT_STEPS, estimate_edges
from stagewise._matching.examples import Example, as_list, checked_examples
from stagewise._matching.learner import Learner
from stagewise._matching.training import Task, remove_means, second_moments
from stagewise._runtime.budget import Budget
from stagewise._runtime.errors import InputError, notify
from stagewise._runtime.phrases import counted, quoted
from stagewise._runtime.progress import status_line
from stagewise._runtime.typing import Floats, RandomState

_PREDICTION_SAMPLES = 2000


class Matcher(Learner):
    """Learns which edge features make a matching right, from examples of right matchings.

    An example is an ``(n, m, d)`` array of features for each pair of a row and a column, and its
    match gives each row's column, or -1. Examples may differ in size.

    Args:
        alpha: The weight of the Gaussian prior against the mean log-likelihood per example.
        inference: The gradient's source: ``"exact"`` marginals, samples by ``"huber-law"`` or
            ``"deep-rejection"``, or ``"bethe"``. ``"auto"`` chooses by size and a pilot run.
        unmatched: Whether any node may stay single, in which case an intercept is learned too.
            Otherwise the smaller side is wholly matched. ``"auto"`` follows the training matches.
        kernel: ``"linear"``, ``"rbf"``, ``"laplacian"`` or ``"poly"`` (quadratic). Features are
            mapped first, by Nystroem's method, so training stays convex.
        gamma: The kernel's sharpness, relative to the features' total variance; 0.5 by default.
        n_landmarks: The number of landmarks of a kernel.
        n_samples: Samples of each example at each draw.
        max_iter: The most L-BFGS iterations on one objective.
        time_limit: Seconds, or ``None``. Training then ends with its best so far, and warns.
        n_jobs: Threads; every core by default. A finished result does not depend on it.
        random_state: The seed of the samples and the landmarks.
        progress: Whether to show long work's progress on a terminal.

    Attributes:
        coef_: The weight of each feature; with a kernel, of the kernel's value at each landmark.
        intercept_: Added to every score.
        inference_: Where the gradient came from: ``exact``, ``huber-law``, ``deep-rejection`` or
            ``bethe``.
        status_: Why the fit stopped, as a :class:`Status`.
        n_iter_: The optimiser's iterations.
        n_features_in_: The number of features.
        feature_names_: The names of the columns of the file or frame that trained the model, or
            ``None``.
        landmarks_: The training rows that a kernel compares with, or ``None``.
        scale_: What each feature is multiplied by before a kernel sees it, or ``None``.
        converged_: Whether training met its test of convergence.
        unmatched_: Whether nodes may stay single.

    References:
        Petterson, Caetano, McAuley and Yu (2009).

    Example:
        >>> import stagewise as sw
        >>> import numpy as np
        >>> points = np.array([[0.0, 1, 2], [2.1, 0.1, 0.9]])
        >>> distance = np.abs(points[0, :, None, None] - points[1, None, :, None])
        >>> sw.Matcher().fit([distance], [[1, 2, 0]]).predict([distance])[0].tolist()
        [1, 2, 0]
    """

    _name = "matcher"
    _parameters = (*Learner._parameters, Field("unmatched", FLAG))

    unmatched_: bool

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        inference: str = "auto",
        unmatched: bool | Literal["auto"] = "auto",
        kernel: str = "linear",
        gamma: float | None = None,
        n_landmarks: int = 200,
        n_samples: int = 1000,
        max_iter: int = 500,
        time_limit: float | None = 600,
        n_jobs: int | None = None,
        random_state: RandomState = 0,
        progress: bool = True,
    ) -> None:
        self.alpha = alpha
        self.inference = inference
        self.unmatched = unmatched
        self.kernel = kernel
        self.gamma = gamma
        self.n_landmarks = n_landmarks
        self.n_samples = n_samples
        self.max_iter = max_iter
        self.time_limit = time_limit
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.progress = progress

    def fit(self, features: Any, matches: Any, allowed: Any = None) -> Self:
        """Learn the weights of greatest posterior probability.

        Args:
            features: For each example, an ``(n, m, d)`` array of features for each pair of a row
                and a column. A feature of ``-inf`` forbids the edge.
            matches: For each example, each row's true column, or -1 for none.
            allowed: For each example, an ``(n, m)`` mask of the edges that may be used.

        Returns:
            This model. If it stopped short of its goal, ``status_`` and a warning say why.

        Raises:
            Interrupted: On Ctrl-C. Its ``result`` is this model, with the best fit so far.
        """
        budget, examples = self._budget(), checked_examples(features, allowed)
        targets = _checked_matches(examples, matches)
        self.unmatched_ = self._allows_unmatched(examples, targets)
        self.feature_names_ = None
        pairs = [pair for pair in zip(examples, targets, strict=True) if pair[0].allowed.any()]
        if not pairs:
            raise InputError("no example has an allowed edge to learn from")
        batch = self._batch([example for example, _ in pairs], budget)
        is_allowed, truth = np.zeros(batch.offsets[-1], bool), np.zeros(batch.offsets[-1])
        parts = []
        for index, (example, target) in enumerate(pairs):
            batch.matrix(is_allowed, index)[:] = example.allowed
            batch.matrix(truth, index)[np.flatnonzero(target >= 0), target[target >= 0]] = 1
            axes = (1, 0) if batch.is_tall(index) else (0, 1)
            parts.append(example.features.transpose(*axes, 2)[example.allowed.transpose(axes)])
        rows = np.concatenate(parts)
        del parts

        def task_for(mapped: Floats) -> Task:
            if self.unmatched_:
                mapped = np.column_stack([mapped, np.ones(len(mapped))])
            else:
                _remove_node_means(mapped, batch, is_allowed)

            def scores(coef: Floats) -> Floats:
                flat = np.full(len(is_allowed), -np.inf)
                flat[is_allowed] = mapped @ coef
                return flat

            curvature = second_moments(mapped) * batch.shapes[:, 0].mean()
            return Task(
                batch, scores, lambda weights: weights[is_allowed] @ mapped, truth, curvature
            )

        return self._train(rows, np.ones(rows.shape[1]), budget, task_for)

    def decision_function(self, features: Any, allowed: Any = None) -> list[Floats]:
        """Score every edge.

        Args:
            features: For each example, an ``(n, m, d)`` array of features for each pair of a row
                and a column. A feature of ``-inf`` forbids the edge.
            allowed: For each example, an ``(n, m)`` mask of the edges that may be used.

        Returns:
            Each example's ``(n, m)`` log weights, as :mod:`stagewise.matching` takes them.
        """
        return [self._log_weights(example) for example in checked_examples(features, allowed)]

    def predict(self, features: Any, allowed: Any = None) -> list[Integers]:
        """Find each example's most probable matching.

        Args:
            features: For each example, an ``(n, m, d)`` array of features for each pair of a row
                and a column. A feature of ``-inf`` forbids the edge.
            allowed: For each example, an ``(n, m)`` mask of the edges that may be used.

        Returns:
            For each example, every row's column, or -1.
        """
        return [self._best_matching(example) for example in checked_examples(features, allowed)]

    def predict_proba(self, features: Any, allowed: Any = None) -> list[Floats]:
        """Give every edge's probability.

        They are exact where the size and ``time_limit``, which each example has anew, allow. A
        notice says how any others were estimated.

        Args:
            features: For each example, an ``(n, m, d)`` array of features for each pair of a row
                and a column. A feature of ``-inf`` forbids the edge.
            allowed: For each example, an ``(n, m)`` mask of the edges that may be used.

        Returns:
            An ``(n, m)`` array for each example.
        """
        examples = checked_examples(features, allowed)
        chances: list[Floats] = []
        used = Counter[str]()
        with status_line(self.progress) as show:
            for example in examples:
                show(status := f"example {len(chances) + 1} of {len(examples)}")
                scores, batch = self._log_weights(example), self._batch([example], self._budget())
                batch.tick = lambda status=status: show(status)  # type: ignore[misc]
                flat = (scores.T if batch.is_tall(0) else scores).flatten()
                steps = PILOT_STEPS / 8 if self.inference != "bethe" else 0
                edges, method = estimate_edges(batch, flat, "auto", _PREDICTION_SAMPLES, steps)
                chances.append(batch.matrix(edges, 0))
                used[method] += 1
        ways = {
            "deep-rejection": f"{_PREDICTION_SAMPLES:,} exact samples",
            "bethe": "the Bethe approximation",
        }
        for method in sorted(used.keys() & ways):
            notify(
                f"the probabilities of {counted(used[method], 'example')} are estimated by "
                f"{ways[method]}"
            )
        return chances

    def score(
        self, features: Any, matches: Any, allowed: Any = None, *, sample_weight: Any = None
    ) -> float:
        """Compare the most probable matchings with the true ones.

        Args:
            features: For each example, an ``(n, m, d)`` array of features for each pair of a row
                and a column. A feature of ``-inf`` forbids the edge.
            matches: For each example, each row's true column, or -1 for none.
            allowed: For each example, an ``(n, m)`` mask of the edges that may be used.
            sample_weight: A number for each example, which each of its rows then weighs.

        Returns:
            The share of all rows that get their true column, or rightly none.
        """
        examples = checked_examples(features, allowed)
        pairs = zip(examples, _checked_matches(examples, matches), strict=True)
        is_right = [self._best_matching(example) == target for example, target in pairs]
        if not sum(map(len, is_right)):
            raise InputError("there are no rows to score")
        if sample_weight is None:
            return float(np.concatenate(is_right).mean())
        weights = sample_weights(sample_weight, len(examples), "example")
        if not (by_row := weights.repeat([len(rows) for rows in is_right])).any():
            raise InputError("there are no rows to score")
        return float(np.average(np.concatenate(is_right), weights=by_row))

    def _allows_unmatched(self, examples: list[Example], targets: list[Integers]) -> bool:
        if self.unmatched not in (True, False, "auto"):
            raise InputError(
                f"unmatched must be True, False or 'auto', not {quoted(self.unmatched)}"
            )
        pairs = zip(examples, targets, strict=True)
        partial = [each for each, target in pairs if (target >= 0).sum() < min(each.allowed.shape)]
        if partial and not self.unmatched:
            raise InputError(
                f"{partial[0].where}the match leaves nodes single on both sides, but unmatched is "
                "False"
            )
        return bool(partial if self.unmatched == "auto" else self.unmatched)

    def _batch(self, examples: list[Example], budget: Budget) -> Batch:
        shapes = np.array([example.allowed.shape for example in examples], np.int64)
        return Batch(shapes, self.unmatched_, budget, lambda index: examples[index].names)

    def _log_weights(self, example: Example) -> Floats:
        check_is_fitted(self, "coef_")
        scores = np.full(example.allowed.shape, -np.inf)
        scores[example.allowed] = self._score(example.features[example.allowed], example.where)
        return scores

    def _best_matching(self, example: Example) -> Integers:
        scores = self._log_weights(example)
        try:
            # Where nodes may stay single, a pair that scores below 0 stands for two single nodes.
            rows, columns = linear_sum_assignment(
                np.maximum(scores, 0) if self.unmatched_ else scores, True
            )
        except ValueError:
            # The core names the nodes that cannot all be matched.
            batch = self._batch([example], self._budget())
            batch.marginals((scores.T if batch.is_tall(0) else scores).flatten(), bethe_rounds=1)
            raise
        match = np.full(len(scores), -1)
        match[rows] = np.where(self.unmatched_ & (scores[rows, columns] <= 0), -1, columns)
        return match


def _remove_node_means(rows: Floats, batch: Batch, is_allowed: NDArray[np.bool_]) -> None:
    """Centre the edge features in place, per node that always has exactly one edge.

    Those are the nodes of the smaller side, and in a square problem all nodes.
    """
    first = 0
    for mask, (few, many) in zip(
        np.split(is_allowed, batch.offsets[1:-1]), batch.shapes, strict=True
    ):
        smaller, larger = np.nonzero(mask.reshape(few, many))
        block = rows[first : first + len(smaller)]
        remove_means(block, smaller)
        if few == many:
            remove_means(block, larger)
        first += len(block)


def _checked_matches(examples: list[Example], matches: Any) -> list[Integers]:
    given = as_list(matches, "matches", len(examples))
    return [example.checked_match(match) for example, match in zip(examples, given, strict=True)]
