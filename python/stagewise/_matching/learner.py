"""What the matcher and the ranker share: a score that is linear in mapped features."""

import os
from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np
from scipy.sparse import diags_array
from sklearn.base import BaseEstimator
from sklearn.kernel_approximation import Nystroem
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.utils.validation import check_is_fitted

from stagewise._estimator.serialization import (
    Document,
    field,
    options_from_json,
    options_to_json,
    unbounded_as_null,
    write_model,
)
from stagewise._matching.arrays import as_floats
from stagewise._matching.estimates import METHODS
from stagewise._matching.training import Task, Trainer
from stagewise._runtime.arguments import check_choice, check_count, check_weight
from stagewise._runtime.budget import Budget
from stagewise._runtime.errors import InputError, Interrupted, NotProvedWarning, notify
from stagewise._runtime.phrases import counted
from stagewise._runtime.progress import status_line
from stagewise._runtime.typing import Floats, RandomState

KERNELS = ("linear", "rbf", "laplacian", "poly")

_ROWS_PER_BLOCK = 10_000


class Learner(BaseEstimator):
    _name: ClassVar[str]

    alpha: float
    inference: str
    kernel: str
    gamma: float | None
    n_landmarks: int
    n_samples: int
    max_iter: int
    time_limit: float | None
    n_jobs: int | None
    random_state: RandomState
    progress: bool

    coef_: Floats
    """The weight of each feature; with a kernel, of the kernel's value at each landmark."""
    intercept_: float
    inference_: str
    """Where the gradient came from: ``exact``, ``huber-law``, ``deep-rejection`` or ``bethe``."""
    converged_: bool
    n_iter_: int
    n_features_in_: int
    feature_names_: list[str] | None
    """The names of the columns of the file or frame that trained the model."""
    landmarks_: Floats | None
    """The training rows that a kernel compares with."""
    scale_: Floats | None
    """What each feature is multiplied by before a kernel sees it."""
    _fitted_kernel: tuple[str, float | None]
    """``kernel`` and ``gamma`` as they were at the fit, whatever is set afterwards."""

    def save(self, path: str | os.PathLike[str], *, force: bool = False) -> None:
        """Write JSON for :func:`stagewise.load`. A failure leaves an earlier file whole.

        It replaces only a saved model, unless ``force`` is given.
        """
        check_is_fitted(self, "coef_")
        learned = {name: np.asarray(getattr(self, f"{name}_")).tolist() for name in self._learned()}
        kernel, gamma = self._fitted_kernel
        options = options_to_json(self) | {"kernel": kernel, "gamma": unbounded_as_null(gamma)}
        write_model(path, self._name, {"options": options, **learned}, force)
        if self.landmarks_ is not None:
            rows = counted(len(self.landmarks_), "row")
            notify(f"a saved kernel model holds {rows} of its training data, so share it as such")

    @classmethod
    def _learned(cls) -> dict[str, Any]:
        """The saved attributes, with their types in JSON."""
        return {
            "coef": list,
            "intercept": int | float,
            "inference": str,
            "converged": bool,
            "n_iter": int,
            "n_features_in": int,
            "feature_names": list | None,
            "landmarks": list | None,
            "scale": list | None,
        }

    @classmethod
    def _from_document(cls, document: Document) -> Self:
        model = options_from_json(cls(), document)
        model._budget()
        model._fitted_kernel = model.kernel, model.gamma
        for name, kind in cls._learned().items():
            setattr(model, f"{name}_", field(document, name, kind))
        check_choice("the saved inference", model.inference_, METHODS[1:])
        if not all(isinstance(name, str) for name in model.feature_names_ or []):
            raise InputError("the saved feature names must be text")
        model.coef_ = as_floats(model.coef_, "the saved coefficients", 1, "(features,)", False)
        model.intercept_ = float(
            as_floats([model.intercept_], "the saved intercept", 1, "(1,)", False)[0]
        )
        width = (model.n_features_in_,)
        if model.kernel == "linear":
            fits = model.coef_.shape == width and model.landmarks_ is None
        else:
            model.landmarks_ = as_floats(
                model.landmarks_, "the saved landmarks", 2, "(rows, features)", False
            )
            model.scale_ = as_floats(model.scale_, "the saved scales", 1, "(features,)", False)
            fits = (
                model.landmarks_.shape == model.coef_.shape + width and model.scale_.shape == width
            )
        if not fits:
            raise InputError("the saved model's arrays do not fit each other")
        return model

    def _budget(self) -> Budget:
        """Checks the options, and starts the clock."""
        check_weight("alpha", self.alpha)
        check_weight("gamma", 1 if self.gamma is None else self.gamma)
        check_choice("inference", self.inference, METHODS)
        check_choice("kernel", self.kernel, KERNELS)
        for name in ("n_landmarks", "n_samples", "max_iter"):
            check_count(name, getattr(self, name))
        return Budget.begin(self.time_limit, self.n_jobs, self.random_state)

    def _train(
        self, rows: Floats, scale: Floats, budget: Budget, task_for: Callable[[Floats], Task]
    ) -> Self:
        """Fit to the rows times ``scale``. A task may add one coefficient, the intercept."""
        self._fitted_kernel = self.kernel, self.gamma
        unmap: Any
        if self.kernel == "linear":
            mapped, landmarks, unmap = rows * scale, None, diags_array(scale)
        else:
            # With this scale, gamma = 1 is the inverse of the total variance, outliers aside.
            low, high = np.quantile(rows, [0.001, 0.999], axis=0, method="nearest")
            variance = rows.clip(low, high).var(axis=0) @ scale**2
            scale = scale / (np.sqrt(variance or rows.var(axis=0) @ scale**2) or 1)
            nystroem = Nystroem(
                self.kernel,
                n_components=min(self.n_landmarks, len(rows)),
                random_state=budget.seed % 2**32,
                **self._kernel_options(len(scale)),
            )
            mapped = nystroem.fit_transform(rows * scale)
            landmarks, unmap = rows[nystroem.component_indices_], nystroem.normalization_.T
        interrupted = False
        with status_line(self.progress) as show:
            trainer = Trainer(task_for(mapped), float(self.alpha), self.max_iter, show)
            try:
                trainer.train(self.inference, self.n_samples)
            except KeyboardInterrupt:
                interrupted = True
        coef, intercept = np.split(trainer.coef, [mapped.shape[1]])
        self.coef_, self.intercept_ = unmap @ coef, float(intercept.sum())
        self.landmarks_, self.scale_ = landmarks, None if landmarks is None else scale
        self.inference_, self.converged_ = trainer.inference, trainer.converged and not interrupted
        self.n_iter_, self.n_features_in_ = trainer.iterations, rows.shape[1]
        if interrupted:
            raise Interrupted(self)
        if not self.converged_:
            cause = (
                f"reached its time limit of {budget.time_limit:g} s"
                if budget.expired
                else "did not converge"
            )
            notify(
                f"training {cause} after {self.n_iter_} steps; the model is the best so far",
                NotProvedWarning,
            )
        return self

    def _kernel_options(self, width: int) -> dict[str, Any]:
        kernel, gamma = self._fitted_kernel
        gamma = 0.5 if gamma is None else gamma
        if kernel == "poly":
            return {"gamma": gamma, "degree": 2, "coef0": 1}
        # The L1 distance of rows of unit variance grows with the root of their width.
        return {"gamma": gamma / np.sqrt(width) if kernel == "laplacian" else gamma}

    def _score(self, rows: Floats, where: str) -> Floats:
        if rows.shape[1] != self.n_features_in_:
            raise InputError(
                f"{where}there are {rows.shape[1]} features, but the model has "
                f"{self.n_features_in_}"
            )
        if self.landmarks_ is None or self.scale_ is None or not len(rows):
            return rows @ self.coef_ + self.intercept_ if len(rows) else np.zeros(0)
        landmarks, options = self.landmarks_ * self.scale_, self._kernel_options(rows.shape[1])
        blocks = np.array_split(rows, len(rows) // _ROWS_PER_BLOCK + 1)
        kernel, _ = self._fitted_kernel
        scores = [
            pairwise_kernels(block * self.scale_, landmarks, kernel, **options) @ self.coef_
            for block in blocks
        ]
        joined: Floats = np.concatenate(scores)
        return joined + self.intercept_
