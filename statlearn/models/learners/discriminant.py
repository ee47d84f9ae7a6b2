"""Linear and quadratic discriminant analysis (Venables and Ripley 2002, chapter 12)."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from statlearn.base.arguments import positive, public
from statlearn.base.arrays import Index, Matrix, Vector
from statlearn.base.errors import DataError, count, listing
from statlearn.base.types import DataLike, NaAction, PerRow
from statlearn.formula.model_spec import ModelSpec, bind
from statlearn.inference.training import TrainingRows
from statlearn.models.fit import announced
from statlearn.models.learners.discriminant_fit import Lda, Qda
from statlearn.models.learners.features import feature_names
from statlearn.models.learners.task import read_task, rows_that_count
from statlearn.models.model_call import ModelCall

Prior = ArrayLike | Mapping[str, float]

_PRIOR_SLACK = 1e-5  # of the sum of the prior probabilities, as in R
_ROUNDING = 1e-13  # a spread of this share of a column's mean is rounding error
_ALIASED = 1e-7  # a singular value of columns of unit length


class _Classes(NamedTuple):
    training: TrainingRows
    present: Index
    sizes: Vector  # or total weights
    prior: Vector
    centres: Matrix
    r_factors: list[Matrix]  # of each class's rows less their centre


def _checked_prior(prior: Prior, classes: Sequence[str]) -> Vector:
    if isinstance(prior, Mapping | pd.Series):
        by_name = {str(name): value for name, value in prior.items()}
        prior = [by_name[name] for name in classes] if set(by_name) == set(classes) else []
    values = np.asarray(prior)
    is_valid = values.shape == (len(classes),) and values.dtype.kind in "iuf" and values.min() >= 0
    if not (is_valid and abs(values.sum() - 1) <= _PRIOR_SLACK):
        raise ValueError(f"prior must have a probability for each of {listing(classes)}, and they must sum to 1.")
    return values.astype(float)


def _read_classes(spec: ModelSpec, who: str, prior: Prior | None) -> _Classes:
    frame, response_spec, observed = read_task(spec, who, lambda factor, _: factor, True, keeps_contrasts=True)
    x, counted = rows_that_count(frame, response_spec, observed)
    sizes = np.bincount(counted.y.astype(np.intp), counted.weights, len(response_spec.classes))
    present = np.flatnonzero(sizes)
    shares = (sizes if prior is None else _checked_prior(prior, response_spec.classes))[present]
    if not shares.any():
        raise DataError(f"No class of {response_spec.label} with a prior above zero has any rows.")
    centres = np.empty((len(present), x.shape[1]))
    r_factors: list[Matrix] = []
    for centre, k in zip(centres, present, strict=True):
        rows, weights = x[counted.y == k], counted.row_weights[counted.y == k]
        centre[:] = rows[0] + weights @ (rows - rows[0]) / sizes[k]  # exact for a constant column
        r_factors.append(np.asarray(np.linalg.qr((rows - centre) * np.sqrt(weights)[:, None], mode="r")))
    training = TrainingRows(frame, response_spec, observed)
    return _Classes(training, present, sizes[present], shares / shares.sum(), centres, r_factors)


def _whitener(r_factor: Matrix, df: float, centres: Matrix, names: list[str], where: str, tol: float) -> Matrix:
    """Columns x rank: it takes the deviations to unit covariance, and leaves out what is collinear."""
    lengths = np.linalg.norm(r_factor, axis=0)
    is_constant = lengths <= _ROUNDING * np.sqrt(df) * np.abs(centres).max(axis=0)
    if is_constant.any():
        constant = listing([names[j] for j in np.flatnonzero(is_constant)], quote=False)
        raise DataError(f"There is no spread in {constant} within {where}. Leave that out, or use multinom or a tree.")
    _, values, axes = np.linalg.svd(r_factor / lengths, full_matrices=False)
    kept = values > tol
    return axes[kept].T / values[kept] / lengths[:, None] * np.sqrt(df)


@public
def lda(
    formula: str,
    data: DataLike | None = None,
    *,
    prior: Prior | None = None,
    tol: float = 1e-4,
    weights: PerRow | None = None,
    subset: PerRow | None = None,
    na_action: NaAction = "omit",
) -> Lda:
    """Classify by Bayes' rule, taking the classes to be normal with one covariance. R: ``MASS::lda``.

    Parameters
    ----------
    prior : array or dict, optional
        Each class's probability, in order or by name. By default its share of the rows.
    tol : float
        A combination of standardised columns is left out if its standard deviation within the classes is below this.
    weights : str or array, optional
        How many times each row counts: a column, an R expression in the columns, or one value per row.

    Returns
    -------
    Lda
        With `prior`, `means`, `scaling`, `svd` and `scores`.

    Examples
    --------
    >>> from statlearn import dataset
    >>> lda("Species ~ .", dataset("iris")).svd.round(2).tolist()
    [48.64, 4.58]
    """
    if positive("tol", tol) >= 1:
        raise ValueError(f"tol must be below 1, and is {tol}.")
    spec = bind(formula, data, weights, subset=subset, na_action=na_action)
    training, present, sizes, shares, centres, r_factors = _read_classes(spec, "lda", prior)
    names, rows = feature_names(training.blueprint), sizes.sum()
    if rows <= len(present):
        raise DataError(f"lda needs more rows than classes, and the rows count for {rows:g}. Weights count as rows.")
    whitener = _whitener(np.vstack(r_factors), rows - len(present), centres, names, "the classes", tol)
    between = (centres - shares @ centres) @ whitener
    _, values, axes = np.linalg.svd(np.sqrt(rows * shares / max(len(present) - 1, 1))[:, None] * between, False)
    kept = values > tol * values[0]
    scaling = whitener @ axes[kept].T
    scaling *= np.where(between[-1] @ axes[kept].T < 0, -1, 1)  # the last class scores above zero
    warnings: tuple[str, ...] = ()
    if (rank := whitener.shape[1]) < len(names):
        warnings = (
            f"The {len(names)} columns are collinear within the classes, so lda uses only {count(rank, 'dimension')}.",
        )
    call = ModelCall.of(lda, spec, data, prior=prior, tol=tol)
    return announced(Lda(call, training, present, shares, centres, scaling, values[kept], warnings=warnings))


@public
def qda(
    formula: str,
    data: DataLike | None = None,
    *,
    prior: Prior | None = None,
    weights: PerRow | None = None,
    subset: PerRow | None = None,
    na_action: NaAction = "omit",
) -> Qda:
    """Classify by Bayes' rule, taking each class to be normal with its own covariance. R: ``MASS::qda``.

    Parameters
    ----------
    prior : array or dict, optional
        Each class's probability, in order or by name. By default its share of the rows.
    weights : str or array, optional
        How many times each row counts: a column, an R expression in the columns, or one value per row.

    Returns
    -------
    Qda
        With `prior` and `means`.

    Examples
    --------
    >>> from statlearn import dataset
    >>> qda("Species ~ .", dataset("iris")).score(loss="zero_one")
    0.02
    """
    spec = bind(formula, data, weights, subset=subset, na_action=na_action)
    training, present, sizes, shares, centres, r_factors = _read_classes(spec, "qda", prior)
    names, whiteners = feature_names(training.blueprint), []
    for k, size, centre, own in zip(present, sizes, centres, r_factors, strict=True):
        where = f"class {training.response_spec.classes[k]!r}"
        if size <= len(names):
            raise DataError(
                f"qda needs more rows than columns in each class, and {where} has {size:g} for "
                f"{count(len(names), 'column')}. Use fewer terms, or lda."
            )
        whiteners.append(_whitener(own, size - 1, centre[None], names, where, _ALIASED))
        if whiteners[-1].shape[1] < len(names):
            raise DataError(f"The columns are collinear within {where}. Leave out a term, or use lda.")
    return Qda(ModelCall.of(qda, spec, data, prior=prior), training, present, shares, centres, tuple(whiteners))
