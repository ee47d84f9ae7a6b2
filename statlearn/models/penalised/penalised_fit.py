"""What a path and a cross-validated path share: coefficients and predictions at any lambda."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, NamedTuple, Self, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from statlearn.base.arguments import public
from statlearn.base.arrays import Matrix, Vector, read_only
from statlearn.base.docstrings import documented, parameter_table
from statlearn.base.errors import warn
from statlearn.base.types import DataLike, PerRow, Unseen
from statlearn.formula.blueprint import NewRows
from statlearn.inference.prediction import PredictionType, RowsToPredict, class_calls, prediction_type
from statlearn.models.fit import SeveralModelsError
from statlearn.models.penalised.arguments import NET_PARAMETERS, lambda_values
from statlearn.models.penalised.diagnosis import path_warnings
from statlearn.models.penalised.records import PathRecord
from statlearn.models.penalised.selected import Listing, selected_terms, term_covariances
from statlearn.models.penalised.setup import PathProblem, with_ones
from statlearn.models.penalised.solver.likelihood import glm_family, likelihood_of
from statlearn.models.penalised.solver.problem import Path
from statlearn.models.verbs.classifier_verbs import ClassifierVerbs
from statlearn.partitioned.lazy_prediction import by_partition
from statlearn.solvers.families import Family
from statlearn.storage.records import NOT_SAVED

Chosen: TypeAlias = Literal["lambda.1se", "lambda.min", "lambda_1se", "lambda_min"]
Lambdas: TypeAlias = Chosen | ArrayLike | None

_SAME_LAMBDA = 1e-9  # a relative difference

PATH_PARAMETERS = NET_PARAMETERS | parameter_table("""
s : float, array, "lambda.1se" or "lambda.min", optional
    The lambdas to use. By default all of a `glmnet` path's, and "lambda.1se" after `cv_glmnet`.
gamma : float, optional
    After ``relax=True``, the blend of the penalised fit (1) and the unpenalised fit of the same columns (0). By default
    1, or the one that cross-validation chose.
""")


class Reading(NamedTuple):
    """A path's coefficients at some lambdas."""

    path: Path
    lambdas: Vector
    values: Matrix  # lambdas x classes x the path's columns
    labels: list[str] | None  # none for a single lambda that was given as a number

    def predictor(self, new: NewRows) -> Matrix:
        """Lambdas x classes x rows."""
        return self.path.predictor(with_ones(new.design), new.offset, self.values)


@dataclass(frozen=True, eq=False, repr=False)
class PenalisedFit(ClassifierVerbs):
    """In its methods, `s` picks lambdas. Between two of the path's own, coefficients are interpolated, as in R."""

    _record: PathRecord
    _problem: PathProblem | None = field(default=None, kw_only=True, metadata=NOT_SAVED)

    def __post_init__(self) -> None:
        classes = len(self.response_spec.classes) if self._record.family == "multinomial" else 1
        self._record.path.check_sizes(classes, sum(self.blueprint.widths) + 1)

    @property
    def lambda_(self) -> Vector:
        """The strengths of the penalty, from the largest down. R: ``fit$lambda``."""
        return read_only(self._record.path.lambdas)

    @property
    def alpha(self) -> float:
        """The mix of the lasso (1) and ridge (0): the best one, if several were tried."""
        return self._record.alpha

    def family(self) -> Family | None:
        """The response's distribution and link; None for a multinomial or Cox fit. R: ``family``.

        Returns
        -------
        Family or None

        Examples
        --------
        >>> import statlearn as sl
        >>> sl.glmnet("cylinders ~ weight + year", sl.dataset("auto"), "poisson").family().name
        'poisson'
        """
        return glm_family(self._record.family)

    def means(self, new: NewRows) -> Matrix:
        """At the fit's one lambda, or at "lambda.1se". Users call `predict`."""
        reading = self._at_one(None, None)
        return _by_row(likelihood_of(self._record.family).means(reading.predictor(new))[0])

    @public
    @documented(PATH_PARAMETERS)
    def coef(
        self, s: Lambdas = None, *, gamma: float | None = None, exact: bool = False
    ) -> pd.Series | pd.DataFrame | dict[str, pd.DataFrame]:
        """The coefficients, on the columns' own scale. R: ``coef(fit, s)``.

        Returns
        -------
        Series, DataFrame or dict
            A Series for one lambda, and else a column for each. A multinomial fit gives a column for each class or,
            for several lambdas, a dict of tables by class.

        Examples
        --------
        >>> import statlearn as sl
        >>> sl.glmnet("mpg ~ weight + year", sl.dataset("auto")).coef(s=1).round(4).tolist()
        [-1.2529, -0.0057, 0.5497]
        """
        reading = self._at(s, gamma, exact)
        names, classes, labels = self._coefficient_names, self.response_spec.classes, reading.labels
        full = self._for_every_column(reading).transpose(1, 2, 0)
        if len(full) == 1:
            return pd.Series(full[0, :, 0], names) if labels is None else pd.DataFrame(full[0], names, labels)
        if labels is None:
            return pd.DataFrame(full[..., 0].T, names, list(classes))
        return {name: pd.DataFrame(table, names, labels) for name, table in zip(classes, full, strict=True)}

    @public
    @documented(PATH_PARAMETERS)
    def tidy(self, s: Lambdas = None, *, gamma: float | None = None, return_zeros: bool = False) -> pd.DataFrame:
        """The coefficients as a plain table. R: ``broom::tidy`` of a ``glmnet`` fit.

        Parameters
        ----------
        return_zeros : bool
            Whether to list the coefficients that are zero too.

        Returns
        -------
        DataFrame
            `term`, `estimate` and `lambda`, with a row for each coefficient at each lambda. A multinomial fit also has
            the class, as `y_level`.

        Examples
        --------
        >>> import statlearn as sl
        >>> sl.glmnet("mpg ~ weight + year + acceleration", sl.dataset("auto")).tidy(s=1).round(4)
                  term  estimate  lambda
        0  (Intercept)   -1.2529     1.0
        1       weight   -0.0057     1.0
        2         year    0.5497     1.0
        """
        reading = self._at(s, gamma)
        full = self._for_every_column(reading)
        classes, columns, steps = np.nonzero((full.transpose(1, 2, 0) != 0) | return_zeros)
        table = {"y_level": np.array(self.response_spec.classes)[classes]} if full.shape[1] > 1 else {}
        table |= {"term": np.array(self._coefficient_names)[columns], "estimate": full[steps, classes, columns]}
        return pd.DataFrame(table | {"lambda": reading.lambdas[steps]})

    @public
    @documented(PATH_PARAMETERS)
    @by_partition
    def predict(
        self,
        newdata: DataLike | None = None,
        s: Lambdas = None,
        *,
        type: PredictionType | None = "link",
        gamma: float | None = None,
        exact: bool = False,
        offset: PerRow | None = None,
        unseen: Unseen = "error",
    ) -> pd.Series | pd.DataFrame:
        """Predictions at some lambdas. R: ``predict(fit, newx, s)``.

        Returns
        -------
        Series or DataFrame
            A row for each of `newdata`, and a column for each lambda and class if there are several.

        Examples
        --------
        >>> import statlearn as sl
        >>> fit = sl.glmnet("mpg ~ weight + year", sl.dataset("auto"))
        >>> fit.predict({"weight": [3000], "year": [80]}, s=1).round(1).tolist()
        [25.5]
        """
        if str(type) in ("coefficients", "nonzero"):
            raise ValueError(f"type={type!r} is no prediction. Use coef(s=...) for the coefficients.")
        kind = self._prediction_type(type or "link")
        reading, rows = self._at(s, gamma, exact), RowsToPredict.of(self, newdata, unseen, offset)
        values, labels = reading.predictor(rows.new), reading.labels
        if kind != "link":
            values = likelihood_of(self._record.family).means(values)
        if kind == "class":
            numbers = np.array([class_calls(_by_row(means), self.threshold) for means in values])
            return rows.classes(numbers[0]) if labels is None else rows.classes(numbers.T, labels)
        if kind == "probs" and values.shape[1] == 1:
            values = np.concatenate([1 - values, values], axis=1)
        flat = values.reshape(values.shape[0] * values.shape[1], -1).T
        if values.shape[1] == 1:
            return rows.labelled(flat[:, 0]) if labels is None else rows.labelled(flat, labels)
        classes = list(self.response_spec.classes)
        return rows.labelled(flat, classes if labels is None else pd.MultiIndex.from_product([labels, classes]))

    @public
    @documented(PATH_PARAMETERS)
    def fitted(self, s: Lambdas = None, *, gamma: float | None = None) -> pd.Series | pd.DataFrame:
        """The means of the training rows. R: ``predict(fit, x, s, type = "response")``.

        Returns
        -------
        Series or DataFrame
            On the data's index, with a column for each lambda and class if there are several.

        Examples
        --------
        >>> import statlearn as sl
        >>> sl.glmnet("mpg ~ weight + year", sl.dataset("auto")).fitted(s=[1, 0.1]).shape
        (392, 2)
        """
        return self.predict(None, s, type="response", gamma=gamma)

    @public
    @documented(PATH_PARAMETERS)
    def residuals(self, s: Lambdas = None, *, gamma: float | None = None) -> pd.Series | pd.DataFrame:
        """The training rows' responses less their means. R: ``y - predict(fit, x, s, type = "response")``.

        Returns
        -------
        Series or DataFrame
            In the shape that `fitted` gives.

        Examples
        --------
        >>> import statlearn as sl
        >>> sl.glmnet("mpg ~ weight + year", sl.dataset("auto")).residuals(s=1).head(2).round(1).tolist()
        [0.9, -1.1]
        """
        return self._response_less(self.fitted(s, gamma=gamma))

    @property
    def _coefficient_names(self) -> list[str]:
        return self.blueprint.names

    def _prediction_type(self, type: str) -> str:
        return prediction_type(self.response_spec, type, "link")

    def _resolved(self, s: Lambdas, gamma: float | None) -> tuple[ArrayLike | None, float]:
        """The lambdas, or None for all of the path's, and the gamma."""
        return s, 1 if gamma is None else gamma

    def _at(self, s: Lambdas, gamma: float | None, exact: bool = False) -> Reading:
        path = self._record.path
        s, gamma = self._resolved(s, gamma)
        if isinstance(gamma, str) or np.ndim(gamma) or not 0 <= gamma <= 1 or (gamma != 1 and path.relaxed is None):
            raise ValueError(
                f"gamma={gamma!r} must be one number from 0 (relaxed) to 1 (penalised), and below 1 needs relax=True."
            )
        lambdas = path.lambdas if s is None else lambda_values("s", s)
        if exact and s is not None:
            path = self._solved_at(lambdas, relax=gamma != 1)
        else:
            _warn_if_off_path(path, lambdas)
        is_single = self._record.has_one_lambda if s is None else np.ndim(s) == 0
        labels = None if is_single else [f"s{j}" for j in range(len(lambdas))]
        return Reading(path, lambdas, path.at(lambdas, gamma), labels)

    def _at_one(self, s: Lambdas, gamma: float | None) -> Reading:
        reading = self._at(s, gamma)
        if len(reading.lambdas) > 1:
            raise SeveralModelsError(
                "This needs one lambda, and the fit is a whole path. Let cv_glmnet choose it, or fit with one lambda_."
            )
        return reading

    def _for_every_column(self, reading: Reading) -> Matrix:
        """Lambdas x classes x the design's columns."""
        full = np.zeros((*reading.values.shape[:2], sum(self.blueprint.widths) + 1))
        full[..., reading.path.columns] = reading.values
        return full[..., -len(self._coefficient_names) :]

    @cached_property
    def _listing(self) -> Listing:
        return Listing.of(self.blueprint)

    def _selected(self, reading: Reading, **more: Vector) -> pd.DataFrame:
        return selected_terms(self._listing, reading.path, reading.values[0], self._term_covariances, **more)

    def _live_problem(self) -> PathProblem:
        if self._problem is None:
            self.training.in_memory()  # which says why there is none
        assert self._problem is not None
        return self._problem

    def _solved_at(self, lambdas: Vector, relax: bool) -> Path:
        own = self._live_problem()
        settings = replace(own.settings, lambdas=np.unique(lambdas)[::-1], relax=relax)
        path = PathProblem(own.problem, settings).solve()
        for message in path_warnings(own.problem, settings, path, self.blueprint):
            warn(message)
        return path

    @cached_property
    def _term_covariances(self) -> dict[int, Matrix]:
        if self._record.term_covariances is not None:
            return self._record.term_covariances
        return term_covariances(self._listing, self._record.path, self._live_problem().problem)

    def _without_rows(self) -> Self:
        record = replace(self._record, term_covariances=self._term_covariances)
        return replace(super()._without_rows(), _record=record, _problem=None)


def _by_row(means: Matrix) -> Matrix:
    """From classes x rows."""
    return means.T if len(means) > 1 else means[0]


def _warn_if_off_path(path: Path, lambdas: Vector) -> None:
    first, last = path.lambdas[0], path.lambdas[-1]
    is_off = lambdas < last * (1 - _SAME_LAMBDA)
    if path.values[0, :, 1:].any():  # otherwise every larger lambda has the first one's solution
        is_off |= lambdas > first * (1 + _SAME_LAMBDA)
    if is_off.any():
        warn(
            f"s={lambdas[is_off][0]:g} is off the path, which runs from {first:.4g} to {last:.4g}, so this is the "
            "answer for the nearer end. To solve at s itself, fit with it as lambda_, or give coef or predict "
            "exact=True."
        )
