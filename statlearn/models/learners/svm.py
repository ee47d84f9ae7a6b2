"""Support vector machines, with e1071's defaults and scaling."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal

import numpy as np
import pandas as pd

from statlearn.base.arguments import finite, positive, public, random_state, switch, whole
from statlearn.base.arrays import Index, Matrix
from statlearn.base.errors import count, one_of
from statlearn.base.types import DataLike, NaAction, PerRow
from statlearn.formula.blueprint import Levels
from statlearn.formula.model_frame import ModelFrame
from statlearn.formula.model_spec import bind
from statlearn.formula.response import Response, ResponseSpec
from statlearn.inference.training import TrainingRows
from statlearn.models.fit import announced
from statlearn.models.learners.features import Scaling, as_dummies
from statlearn.models.learners.learner import Learner
from statlearn.models.learners.task import class_sizes, read_task, refuse_lone_rows, rows_that_count
from statlearn.models.learners.training import standardising, train
from statlearn.models.model_call import ModelCall

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator

KernelName = Literal["linear", "polynomial", "radial", "sigmoid"]

# The settings that each kernel reads
_KERNELS = {
    "linear": (),
    "polynomial": ("gamma", "degree", "coef0"),
    "radial": ("gamma",),
    "sigmoid": ("gamma", "coef0"),
}
_SKLEARN_NAMES = {"polynomial": "poly", "radial": "rbf"}
_CALIBRATION_FOLDS = 5
_LARGEST_KERNEL_VALUE = float(np.finfo(np.float32).max)  # libsvm keeps them in single precision


@dataclass(frozen=True, eq=False, repr=False)
class Svm(Learner):
    """A fitted support vector machine, from `svm`.

    Attributes
    ----------
    kernel : str
        The kernel's name.
    """

    kernel: KernelName
    _kept_rows: Index  # for each row that the machine saw, its place among those of non-zero weight

    @property
    def _machine(self) -> "BaseEstimator":
        """With its settings, whether or not it is fitted."""
        return self._trained.estimator.estimator if self._classifies else self._trained.estimator

    @property
    def index(self) -> pd.Index:
        """The labels of the rows that are support vectors."""
        labels, weights = self._rows.frame.index, self._rows.response.weights
        if len(self._trained.present) == 1:
            return labels[:0]
        estimator = self._trained.estimator
        fitted = estimator.calibrated_classifiers_[0].estimator if self._classifies else estimator
        return (labels if weights is None else labels[weights > 0])[np.unique(self._kept_rows[fitted.support_])]

    def complexity(self) -> tuple[str, float]:
        """A unit, and a value that orders such models from simple to flexible, for the one-SE rule."""
        # Cost orders machines only where all else is the same, so the rest is part of the unit.
        return f"cost ({self._kernel_text()})", self._machine.C

    def _kernel_text(self) -> str:
        settings = (f"{name} {getattr(self._machine, name):.4g}" for name in _KERNELS[self.kernel])
        return ", ".join([f"{self.kernel} kernel", *settings])

    def _estimator_description(self) -> list[str]:
        margin = "" if self._classifies else f", epsilon {self._machine.epsilon:.4g}"
        return [
            f"A support vector machine: {self._kernel_text()}, cost {self._machine.C:.4g}{margin}.",
            f"It has {count(len(self.index), 'support vector')}.",
        ]


def _as_e1071_codes(factor: Levels, is_first: bool) -> Levels:
    """R's coding when there is no intercept: the first factor has a column for each level."""
    return as_dummies(factor) if is_first else factor


def _scalings(frame: ModelFrame, x: Matrix, observed: Response, kernel: str, scale: bool) -> tuple[Scaling, Scaling]:
    """Of the columns and the response."""
    if scale:
        return standardising(frame, x, observed)
    # These two machines do not depend on the origin, but libsvm's inner products lose their digits far from it.
    columns = Scaling(np.median(x, axis=0)) if kernel in ("linear", "radial") else Scaling()
    return columns, Scaling(float(np.median(observed.y)))


@np.errstate(over="ignore")
def _refuse_overflow(x: Matrix, machine: "BaseEstimator", kernel: str) -> None:
    largest = np.square(x).sum(axis=1).max()
    if kernel == "polynomial":
        largest = (machine.gamma * largest + abs(machine.coef0)) ** machine.degree
    if largest > _LARGEST_KERNEL_VALUE:
        remedy = "Lower gamma or degree, or standardise" if kernel == "polynomial" else "Standardise"
        raise ValueError(f"The {kernel} kernel overflows. {remedy} with scale=True.")


def _with_lone_rows_halved(response_spec: ResponseSpec, observed: Response) -> tuple[Index, Response]:
    """Calibration needs two rows of each class, and a refit may have one. Two halves of it make the same machine."""
    is_lone = class_sizes(response_spec, observed)[observed.y.astype(np.intp)] == 1
    rows = np.repeat(np.arange(len(is_lone)), 1 + is_lone)
    if not is_lone.any():
        return rows, observed
    weights = np.ones(len(is_lone)) if observed.weights is None else observed.weights
    return rows, replace(observed, weights=weights / (1 + is_lone)).take(rows)


def _calibrated(machine: "BaseEstimator", sizes: Index, seed: int) -> "BaseEstimator":
    from sklearn.calibration import CalibratedClassifierCV
    from sklearn.model_selection import StratifiedKFold

    folds = StratifiedKFold(min(_CALIBRATION_FOLDS, sizes[sizes > 0].min()), shuffle=True, random_state=seed)
    # Platt's intercept would move the boundary, and the likeliest class would not be the machine's own.
    return CalibratedClassifierCV(machine, method="temperature", cv=folds, ensemble=False)


@public
def svm(
    formula: str,
    data: DataLike | None = None,
    *,
    kernel: KernelName = "radial",
    cost: float = 1,
    gamma: float | None = None,
    degree: int = 3,
    coef0: float = 0,
    epsilon: float = 0.1,
    scale: bool = True,
    tolerance: float = 0.001,
    seed: int = 1,
    weights: PerRow | None = None,
    subset: PerRow | None = None,
    na_action: NaAction = "omit",
) -> Svm:
    """Fit a support vector machine, for classes or for a regression.

    A response of labels, of true or false, or of 0 and 1 gives a classifier, whose probabilities are calibrated on five
    folds. R: ``e1071::svm``.

    Parameters
    ----------
    kernel : {"radial", "linear", "polynomial", "sigmoid"}
        For rows u and v: ``exp(-gamma * |u - v|^2)``, ``u'v``, ``(gamma * u'v + coef0)^degree`` or
        ``tanh(gamma * u'v + coef0)``.
    cost : float
        The price of a row on the wrong side of the margin. A higher cost fits the training rows more closely.
    gamma : float, optional
        For every kernel but the linear. By default, 1 over the number of columns.
    degree : int
        For the polynomial kernel.
    coef0 : float
        For the polynomial and sigmoid kernels.
    epsilon : float
        A regression ignores errors under this size, on the scale of the response after any scaling.
    scale : bool
        Whether to standardise the numeric columns and a numeric response.
    tolerance : float
        Of the solver's rule for stopping.
    seed : int
        Draws the folds that calibrate the probabilities.
    weights : str or array, optional
        Multiplies each row's cost: a column, an R expression in the columns, or one value per row.

    Returns
    -------
    Svm

    Examples
    --------
    >>> from statlearn import dataset
    >>> fit = svm("Species ~ .", dataset("iris"))
    >>> len(fit.index), round(fit.score(loss="zero_one"), 3)
    (51, 0.027)
    """
    from sklearn.svm import SVR

    from statlearn.models.learners.margins import MarginSVC

    one_of("kernel", kernel, _KERNELS)
    for name, is_given in {"gamma": gamma is not None, "degree": degree != 3, "coef0": coef0 != 0}.items():
        if is_given and name not in _KERNELS[kernel]:
            raise ValueError(f"The {kernel} kernel has no {name}. Leave it out, or choose another kernel.")
    spec = bind(formula, data, weights, subset=subset, na_action=na_action)
    frame, response_spec, observed = read_task(spec, "svm", _as_e1071_codes, keeps_contrasts=True)
    x, counted = rows_that_count(frame, response_spec, observed)
    columns, response = _scalings(frame, x, counted, kernel, switch("scale", scale))
    settings = {
        "kernel": _SKLEARN_NAMES.get(kernel, kernel),
        "C": positive("cost", cost),
        "gamma": 1 / x.shape[1] if gamma is None else positive("gamma", gamma),
        "degree": whole("degree", degree),
        "coef0": finite("coef0", coef0),
        "tol": positive("tolerance", tolerance),
    }
    if not response_spec.classes:
        rows = np.arange(len(x))
        estimator = machine = SVR(epsilon=positive("epsilon", epsilon, or_zero=True), **settings)
    elif epsilon != 0.1:
        raise ValueError(
            f"epsilon is for regression, and the response {response_spec.label} holds classes. Leave it out."
        )
    else:
        refuse_lone_rows(frame, response_spec, counted, "and calibrating the probabilities needs two")
        rows, counted = _with_lone_rows_halved(response_spec, counted)
        machine = MarginSVC(decision_function_shape="ovo", **settings)
        estimator = _calibrated(machine, class_sizes(response_spec, counted), random_state(seed))
    if kernel in ("linear", "polynomial"):
        _refuse_overflow(columns.apply(x), machine, kernel)
    trained = train(estimator, x[rows], response_spec, counted, columns, response)
    call = ModelCall.of(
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
    return announced(
        Svm(call, TrainingRows(frame, response_spec, observed), trained, kernel, rows, warnings=trained.warnings)
    )
