"""What the matcher and the ranker share: a score that is linear in mapped features."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from stagewise._estimator.base import Estimator, Outcome
from stagewise._estimator.fields import CONVERGED, INTEGER, N_ITER, STATUS, Codec, Field
from stagewise._estimator.serialization import (
    Document,
    options_to_json,
    unbounded_as_null,
)
from stagewise._matching.arrays import as_floats
from stagewise._matching.effort import METHODS
from stagewise._runtime.arguments import check_choice, check_count, check_weight
from stagewise._runtime.budget import Budget
from stagewise._runtime.errors import InputError
from stagewise._runtime.phrases import counted
from stagewise._runtime.progress import Show
from stagewise._runtime.status import Status
from stagewise._runtime.typing import Floats

if TYPE_CHECKING:
    from stagewise._matching.task import Task

KERNELS = ("linear", "rbf", "laplacian", "poly")

_ROWS_PER_BLOCK = 10_000


_STORED = Codec(list, lambda values: np.asarray(values).tolist())


class Learner(Estimator):
    _goal = Status.CONVERGED
    _has_default_prior: ClassVar[bool] = False
    _parameters: ClassVar[tuple[Field, ...]] = (
        Field("coef", _STORED),
        Field("intercept", Codec(int | float)),
        Field("inference", Codec(str)),
        CONVERGED,
        STATUS,
        N_ITER,
        Field("n_features_in", INTEGER),
        Field("feature_names", Codec(str).in_list().or_null()),
        Field("landmarks", _STORED.or_null()),
        Field("scale", _STORED.or_null()),
    )

    alpha: float | None
    inference: str
    kernel: str
    gamma: float | None
    n_landmarks: int
    n_samples: int
    max_iter: int

    coef_: Floats
    intercept_: float
    inference_: str
    converged_: bool
    n_iter_: int
    n_features_in_: int
    feature_names_: list[str] | None
    landmarks_: Floats | None
    scale_: Floats | None
    _fitted_kernel: tuple[str, float | None]
    """``kernel`` and ``gamma`` as they were at the fit, whatever is set afterwards."""

    def _training_data_held(self) -> str | None:
        if self.landmarks_ is None:
            return None
        rows = counted(len(self.landmarks_), "row")
        return f"a saved kernel model holds {rows} of its training data"

    def _stored_options(self) -> Document:
        kernel, gamma = self._fitted_kernel
        return options_to_json(self) | {"kernel": kernel, "gamma": unbounded_as_null(gamma)}

    def _check_restored(self) -> None:
        self._budget()
        self._fitted_kernel = self.kernel, self.gamma
        check_choice("the saved inference", self.inference_, METHODS[1:])
        self.coef_ = as_floats(self.coef_, "the saved coefficients", 1, "(features,)", False)
        self.intercept_ = float(
            as_floats([self.intercept_], "the saved intercept", 1, "(1,)", False)[0]
        )
        width = (self.n_features_in_,)
        if self.kernel == "linear":
            fits = self.coef_.shape == width and self.landmarks_ is None
        else:
            self.landmarks_ = as_floats(
                self.landmarks_, "the saved landmarks", 2, "(rows, features)", False
            )
            self.scale_ = as_floats(self.scale_, "the saved scales", 1, "(features,)", False)
            fits = self.landmarks_.shape == self.coef_.shape + width and self.scale_.shape == width
        if not fits:
            raise InputError("the saved model's arrays do not fit each other")

    def _budget(self) -> Budget:
        check_weight("alpha", 1 if self.alpha is None and self._has_default_prior else self.alpha)
        check_weight("gamma", 1 if self.gamma is None else self.gamma)
        check_choice("inference", self.inference, METHODS)
        check_choice("kernel", self.kernel, KERNELS)
        for name in ("n_landmarks", "n_samples", "max_iter"):
            check_count(name, getattr(self, name))
        return super()._budget()

    def _train(
        self, rows: Floats, scale: Floats, budget: Budget, task_for: "Callable[[Floats], Task]"
    ) -> Self:
        """Fit to the rows times ``scale``. A task may add one coefficient, the intercept."""
        # SciPy is slow to import, and predicting does not need it.
        from scipy.sparse import diags_array

        from stagewise._matching.training import Trainer

        self._fitted_kernel = self.kernel, self.gamma
        unmap: Any
        if self.kernel == "linear":
            mapped, landmarks, unmap = rows * scale, None, diags_array(scale)
        else:
            from sklearn.kernel_approximation import Nystroem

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
            mapped = nystroem.fit_transform((rows - self._origin(rows)) * scale)
            landmarks, unmap = rows[nystroem.component_indices_], nystroem.normalization_.T

        def fit(show: Show) -> Outcome:
            trainer = Trainer(task := task_for(mapped), self.max_iter, show)
            status = trainer.train(self.inference, self.n_samples)
            self.coef_ = unmap @ trainer.coef[: mapped.shape[1]]
            self.intercept_ = task.intercept(trainer.coef)
            self.landmarks_, self.scale_ = landmarks, None if landmarks is None else scale
            self.inference_, self.n_iter_ = trainer.inference, trainer.iterations
            self.n_features_in_ = rows.shape[1]
            ending = f"training did not converge in {counted(self.n_iter_, 'step')}"
            warning = f"{ending}: {{cause}}; the model is the best so far"
            return Outcome(status, cause=trainer.cause, warning=warning)

        return self._run(fit, budget)

    def _origin(self, rows: Floats) -> Floats | float:
        """Distances are the same from any origin, but lose their digits far from it."""
        return 0.0 if self._fitted_kernel[0] == "poly" else np.asarray(np.median(rows, axis=0))

    def _kernel_options(self, width: int) -> dict[str, Any]:
        kernel, gamma = self._fitted_kernel
        gamma = 0.5 if gamma is None else gamma
        if kernel == "poly":
            return {"gamma": gamma, "degree": 2, "coef0": 1}
        # The L1 distance between unit-variance rows grows with the square root of their width.
        return {"gamma": gamma / np.sqrt(width) if kernel == "laplacian" else gamma}

    def _score(self, rows: Floats, where: str) -> Floats:
        if rows.shape[1] != self.n_features_in_:
            raise InputError(
                f"{where}there are {rows.shape[1]} features, but the model has "
                f"{self.n_features_in_}"
            )
        if self.landmarks_ is None or self.scale_ is None or not len(rows):
            return rows @ self.coef_ + self.intercept_ if len(rows) else np.zeros(0)
        from sklearn.metrics.pairwise import pairwise_kernels

        origin, options = self._origin(self.landmarks_), self._kernel_options(rows.shape[1])
        landmarks = (self.landmarks_ - origin) * self.scale_
        blocks = np.array_split(rows, len(rows) // _ROWS_PER_BLOCK + 1)
        kernel, _ = self._fitted_kernel
        scores = [
            pairwise_kernels((block - origin) * self.scale_, landmarks, kernel, **options)
            @ self.coef_
            for block in blocks
        ]
        joined: Floats = np.concatenate(scores)
        return joined + self.intercept_
