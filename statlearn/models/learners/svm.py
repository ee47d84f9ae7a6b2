"""Support vector machines, with e1071's defaults and scaling."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from statlearn.base.arguments import finite, positive, public, random_state, switch, whole
from statlearn.base.errors import DataError, count, one_of
from statlearn.formula.blueprint import Levels
from statlearn.formula.model_spec import bind
from statlearn.formula.response import Response, ResponseSpec
from statlearn.models.learners.features import Scaling, as_dummies
from statlearn.models.learners.learner import Learner, overflow_explained, standardising, train
from statlearn.models.learners.supervised import read_task, rows_that_count
from statlearn.models.model_call import ModelCall

# R's name: scikit-learn's, and the settings that the kernel reads
_KERNELS = {
    "linear": ("linear", ()),
    "polynomial": ("poly", ("gamma", "degree", "coef0")),
    "radial": ("rbf", ("gamma",)),
    "sigmoid": ("sigmoid", ("gamma", "coef0")),
}
_CALIBRATION_FOLDS = 5


@dataclass(frozen=True, eq=False, repr=False)
class Svm(Learner):
    """A fitted support vector machine."""

    kernel: str

    @property
    def _machine(self) -> Any:
        estimator = self._trained.estimator
        return estimator.calibrated_classifiers_[0].estimator if self._classifies else estimator

    @property
    def index(self) -> pd.Index:
        """The labels of the rows that are support vectors."""
        labels, weights = self._frame.index, self._observed.weights
        return (labels if weights is None else labels[weights > 0])[np.sort(self._machine.support_)]

    def _complexity(self) -> tuple[str, float]:
        # Cost orders machines only where all else is the same, so the rest is part of the unit.
        return f"cost ({self._kernel_text()})", self._machine.C

    def _kernel_text(self) -> str:
        settings = (f"{name} {getattr(self._machine, name):.4g}" for name in _KERNELS[self.kernel][1])
        return ", ".join([f"{self.kernel} kernel", *settings])

    def _description(self) -> list[str]:
        margin = "" if self._classifies else f", epsilon {self._machine.epsilon:.4g}"
        return [
            f"A support vector machine: {self._kernel_text()}, cost {self._machine.C:.4g}{margin}.",
            f"It has {count(len(self._machine.support_), 'support vector')}.",
        ]


def _as_e1071_codes(factor: Levels, is_first: bool) -> Levels:
    """R's coding when there is no intercept: the first factor has a column for each level."""
    return as_dummies(factor) if is_first else factor


def _calibrated(machine: Any, response_spec: ResponseSpec, observed: Response, seed: int) -> Any:
    from sklearn.calibration import CalibratedClassifierCV
    from sklearn.model_selection import StratifiedKFold

    sizes = np.bincount(observed.y.astype(np.intp))
    if sizes.min() < 2:
        raise DataError(
            f"The response {response_spec.label} has one row of class {response_spec.classes[sizes.argmin()]!r}, "
            "and calibrating the probabilities needs two. Merge that class with another, or leave it out."
        )
    folds = StratifiedKFold(min(_CALIBRATION_FOLDS, sizes.min()), shuffle=True, random_state=seed)
    # Platt's intercept would move the boundary, and the likeliest class would not be the machine's own.
    return CalibratedClassifierCV(machine, method="temperature", cv=folds, ensemble=False)


@public
def svm(
    formula: str,
    data: Any = None,
    *,
    kernel: str = "radial",
    cost: float = 1,
    gamma: float | None = None,
    degree: int = 3,
    coef0: float = 0,
    epsilon: float = 0.1,
    scale: bool = True,
    tolerance: float = 0.001,
    seed: int = 1,
    weights: Any = None,
    subset: Any = None,
    na_action: str = "omit",
) -> Svm:
    """Fit a support vector machine. `kernel` is linear, polynomial, radial or sigmoid.

    `cost` prices a row on the wrong side of the margin, and `gamma` is by default 1 over the number of columns.
    Regression ignores errors under `epsilon`. `scale` standardises numeric columns and a numeric response.
    `weights` multiply each row's cost. Probabilities are calibrated on five folds, which `seed` draws.

    >>> from statlearn import dataset
    >>> fit = svm("Species ~ .", dataset("iris"))
    >>> len(fit.index), round(fit.score(loss="zero_one"), 3)
    (51, 0.027)
    """
    from sklearn.svm import SVR

    from statlearn.models.learners.margins import MarginSVC

    one_of("kernel", kernel, _KERNELS)
    for name, is_given in {"gamma": gamma is not None, "degree": degree != 3, "coef0": coef0 != 0}.items():
        if is_given and name not in _KERNELS[kernel][1]:
            raise ValueError(f"The {kernel} kernel has no {name}. Leave it out, or choose another kernel.")
    spec = bind(formula, data, weights, subset=subset, na_action=na_action)
    frame, response_spec, observed = read_task(spec, "svm", _as_e1071_codes)
    x, counted = rows_that_count(frame, response_spec, observed)
    settings = {
        "kernel": _KERNELS[kernel][0],
        "C": positive("cost", cost),
        "gamma": 1 / x.shape[1] if gamma is None else positive("gamma", gamma),
        "degree": whole("degree", degree),
        "coef0": finite("coef0", coef0),
        "tol": positive("tolerance", tolerance),
    }
    if response_spec.kind == "numeric":
        estimator = SVR(epsilon=positive("epsilon", epsilon, or_zero=True), **settings)
    elif epsilon != 0.1:
        raise ValueError(
            f"epsilon is for regression, and the response {response_spec.label} holds classes. Leave it out."
        )
    else:
        estimator = _calibrated(
            MarginSVC(decision_function_shape="ovo", **settings), response_spec, counted, random_state(seed)
        )
    scalings = standardising(frame, x, counted) if switch("scale", scale) else (Scaling(), Scaling())
    with overflow_explained(f"The {kernel} kernel overflowed. Lower gamma or degree, or standardise with scale=True."):
        trained = train(estimator, x, response_spec, counted, *scalings)
    recipe = ModelCall.of(
        svm,
        spec,
        data,
        kernel=kernel,
        cost=cost,
        gamma=gamma,
        degree=degree,
        coef0=coef0,
        epsilon=epsilon,
        scale=scale,
        tolerance=tolerance,
        seed=seed,
    )
    return Svm(recipe, frame, response_spec, observed, trained.warnings, trained, kernel)._announced()
