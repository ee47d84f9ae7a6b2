"""Linear and quadratic discriminant analysis (Venables and Ripley 2002, chapter 12)."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self, cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import softmax

from statlearn.base.arguments import positive, public
from statlearn.base.arrays import Index, Matrix, Vector
from statlearn.base.errors import DataError, count, listing
from statlearn.base.types import DataLike, NaAction, PerRow, Unseen
from statlearn.formula.blueprint import NewRows
from statlearn.formula.model_spec import ModelSpec, bind
from statlearn.inference.prediction import RowsToPredict
from statlearn.inference.training import TrainingRows
from statlearn.models.fit import announced
from statlearn.models.learners.features import feature_matrix, feature_names
from statlearn.models.learners.supervised import Supervised, as_means, for_all_classes
from statlearn.models.learners.task import read_task, rows_that_count
from statlearn.models.model_call import ModelCall
from statlearn.output.document import Block, Heading, NamedValues
from statlearn.output.grids import frame_grid
from statlearn.output.numbers import format_together
from statlearn.output.table_result import TableResult

Prior = ArrayLike | Mapping[str, float]

_PRIOR_SLACK = 1e-5  # of the sum of the prior probabilities, as in R
_ROUNDING = 1e-13  # a spread of this share of a column's mean is rounding error
_ALIASED = 1e-7  # a singular value of columns of unit length


class ClassMeans(pd.DataFrame):
    """R's ``fit$means``. Every model's `means` is also called with new rows, so this table takes that call."""

    _metadata = ["of_rows"]  # noqa: RUF012  pandas' list of the attributes that are not columns
    of_rows: Callable[[NewRows], Matrix]

    def __call__(self, new: NewRows) -> Matrix:
        return self.of_rows(new)


@dataclass(frozen=True, eq=False, repr=False)
class Discriminant(Supervised):
    """A classifier that takes each class to be multivariate normal."""

    _present: Index  # the classes that had rows, which in a resample may not be all
    _prior: Vector
    _centres: Matrix  # classes x columns

    def __post_init__(self) -> None:
        shape = (*self._prior.shape, len(feature_names(self.blueprint)))
        are_classes = self._present.dtype.kind == "i" and np.isin(self._present, range(len(self.response_spec.classes)))
        if not (np.all(are_classes) and self._present.shape == self._prior.shape and self._centres.shape == shape):
            raise ValueError("the classes' priors and means do not agree in size")

    @property
    def _labels(self) -> list[str]:
        return [self.response_spec.classes[k] for k in self._present]

    @property
    def prior(self) -> pd.Series:
        """Each class's probability before the predictors are seen."""
        return pd.Series(self._prior, self._labels, copy=True)

    @property
    def means(self) -> ClassMeans:
        """Each column's mean in each class. R: ``fit$means``."""
        table = ClassMeans(self._centres, self._labels, feature_names(self.blueprint), copy=True)
        table.of_rows = self._probabilities
        return table

    def _log_densities(self, x: Matrix) -> Matrix:
        """Rows x classes, up to a constant for each row."""
        raise NotImplementedError

    def _probabilities(self, new: NewRows) -> Matrix:
        with np.errstate(divide="ignore"):
            evidence = self._log_densities(feature_matrix(new.design)) + np.log(self._prior)
        return as_means(for_all_classes(softmax(evidence, axis=1), self._present, len(self.response_spec.classes)))

    def _without_rows(self) -> Self:  # type: ignore[override]
        return super(Supervised, self)._without_rows()  # unlike the other learners, it is plain data

    def summary(self) -> TableResult:
        """What was fitted, with each class's prior and means. R: ``print``.

        Returns
        -------
        TableResult
            Its `table` has a row for each class.

        Examples
        --------
        >>> from statlearn import dataset
        >>> list(lda("Species ~ Petal.Width", dataset("iris")).summary().table)
        ['(Prior)', 'Petal.Width']
        """
        table = pd.concat([self.prior.rename("(Prior)"), self.means], axis=1)
        return self._summary("Prior probabilities and means of groups:", table)

    def _details(self) -> list[Block]:
        prior = NamedValues(self._labels, format_together(self._prior, 7))
        means = frame_grid(self.means)
        return ["", Heading("Prior probabilities of groups:"), prior, "", Heading("Group means:"), means]


@dataclass(frozen=True, eq=False, repr=False)
class Lda(Discriminant):
    """A fitted linear discriminant analysis, from `lda`. R: class ``lda``."""

    _scaling: Matrix
    _svd: Vector

    def __post_init__(self) -> None:
        super().__post_init__()
        if self._scaling.shape != (self._centres.shape[1], *self._svd.shape):
            raise ValueError("the discriminants do not agree in size")

    @property
    def _axes(self) -> list[str]:
        return [f"LD{k + 1}" for k in range(len(self._svd))]

    @property
    def scaling(self) -> pd.DataFrame:
        """The coefficients of the discriminants, which have unit variance within a class. Signs are arbitrary."""
        return pd.DataFrame(self._scaling, feature_names(self.blueprint), self._axes, copy=True)

    @property
    def svd(self) -> pd.Series:
        """Each discriminant's standard deviation between the classes over that within them."""
        return pd.Series(self._svd, self._axes, copy=True)

    def _scores(self, x: Matrix) -> Matrix:
        return (x - self._prior @ self._centres) @ self._scaling

    @public
    def scores(self, newdata: DataLike | None = None, *, unseen: Unseen = "error") -> pd.DataFrame:
        """Each row's place on the discriminants. R: ``predict(fit)$x``.

        Returns
        -------
        DataFrame

        Examples
        --------
        >>> from statlearn import dataset
        >>> lda("Species ~ .", dataset("iris")).scores().iloc[0].abs().round(2).tolist()
        [8.06, 0.3]
        """
        rows = RowsToPredict.of(self, newdata, unseen, None)
        return cast(pd.DataFrame, rows.labelled(self._scores(feature_matrix(rows.new.design)), self._axes))

    def _log_densities(self, x: Matrix) -> Matrix:
        centres = self._scores(self._centres)
        return self._scores(x) @ centres.T - np.square(centres).sum(axis=1) / 2

    def complexity(self) -> tuple[str, float]:
        """A unit, and a value that orders such models from simple to flexible, for the one-SE rule."""
        columns = self._centres.shape[1]
        return "estimates", self._centres.size + columns * (columns + 1) / 2

    def _description(self) -> list[str]:
        return ["Linear discriminant analysis: the classes are normal, with one covariance."]

    def _details(self) -> list[Block]:
        blocks = [*super()._details(), "", Heading("Coefficients of linear discriminants:"), frame_grid(self.scaling)]
        if len(self._svd) > 1:
            shares = format_together((self._svd**2 / (self._svd @ self._svd)).round(4), 4)
            blocks += ["", Heading("Proportion of trace:"), NamedValues(self._axes, shares)]
        return blocks


@dataclass(frozen=True, eq=False, repr=False)
class Qda(Discriminant):
    """A fitted quadratic discriminant analysis, from `qda`. R: class ``qda``."""

    _whiteners: tuple[Matrix, ...]  # each takes a class's deviations to unit covariance

    def _log_densities(self, x: Matrix) -> Matrix:
        return np.column_stack(
            [
                np.linalg.slogdet(whitener)[1] - np.square((x - centre) @ whitener).sum(axis=1) / 2
                for centre, whitener in zip(self._centres, self._whiteners, strict=True)
            ]
        )

    def complexity(self) -> tuple[str, float]:
        """A unit, and a value that orders such models from simple to flexible, for the one-SE rule."""
        return "estimates", self._centres.size * (self._centres.shape[1] + 3) / 2

    def _description(self) -> list[str]:
        return ["Quadratic discriminant analysis: the classes are normal, each with its own covariance."]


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
    centres, r_factors = np.empty((len(present), x.shape[1])), []
    for centre, k in zip(centres, present, strict=True):
        rows, weights = x[counted.y == k], counted.row_weights[counted.y == k]
        centre[:] = rows[0] + weights @ (rows - rows[0]) / sizes[k]  # exact for a constant column
        r_factors.append(np.linalg.qr((rows - centre) * np.sqrt(weights)[:, None], mode="r"))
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
