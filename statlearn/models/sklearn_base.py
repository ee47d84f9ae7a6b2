"""What the regressors and classifiers of as_sklearn share. Importing this imports scikit-learn."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from statlearn.base.arguments import public
from statlearn.base.arrays import Matrix, Vector
from statlearn.base.docstrings import documented, parameter_table
from statlearn.base.errors import DataError, count, listing, suggestion
from statlearn.base.types import DataLike
from statlearn.formula.parser import parse_formula
from statlearn.formula.response import NumericResponse
from statlearn.formula.syntax import DOT, Formula, Name, Node, deparse, names_in
from statlearn.inference.prediction import means_of
from statlearn.models.learners.task import keep_task
from statlearn.models.model_call import ModelCall
from statlearn.models.sklearn_inputs import (
    PASS_A_FRAME,
    has_names,
    numbered_frame,
    refuse_arguments_by_column,
)
from statlearn.tables.table import as_table

_RESPONSE = Name("(y)")
ESTIMATOR_PARAMETERS = parameter_table("""
X : DataFrame or array
    The formula's columns. An array serves only for ``y ~ .`` or a sum of numeric columns, and only if both `fit` and
    `predict` get one.
y : array
    The values of the formula's whole left side.
sample_weight : array, optional
    The model's `weights`.
""")


@dataclass(frozen=True, eq=False)
class Template:
    """What an estimator keeps of the fit that it repeats."""

    call: ModelCall  # without its rows
    plain_columns: int | None  # how many the formula has, if it treats them all alike
    has_intercept: bool
    is_open: bool  # the fitter checks further arguments itself
    stakes: dict[str, float]  # each class's cost of being missed, where a cost chose the model


def _refuse_one_class(response: Vector | pd.Categorical, weights: Vector) -> None:
    if isinstance(response, pd.Categorical) and weights.shape == response.shape:
        classes = response[weights != 0].unique()
        if len(classes) == 1:
            raise DataError(f"sample_weight leaves one class, {classes[0]!r}. A classifier needs at least two.")


class FormulaEstimator(BaseEstimator):
    """A statlearn model as a scikit-learn estimator, from `as_sklearn`.

    Attributes
    ----------
    fit_ : fitted model
        The statlearn model, after `fit`. It calls an array's columns x0, x1 and so on.
    n_features_in_ : int
        The number of columns that `fit` was given.
    feature_names_in_ : ndarray
        Their names, if they had any.
    """

    _template: Template

    def __init__(self, **params: Any) -> None:
        self._params = params

    @classmethod
    def of(cls, template: Template, params: Mapping[str, Any]) -> Self:
        """For `as_sklearn`. scikit-learn expects a constructor to take parameters and nothing else."""
        estimator = cls(**params)
        estimator._template = template
        return estimator

    @public
    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The formula and the fitter's arguments.

        Parameters
        ----------
        deep : bool
            Plays no part. Set the parameters of a `learner`'s estimator by their own names.

        Returns
        -------
        dict

        Examples
        --------
        >>> from statlearn import as_sklearn, dataset, tree
        >>> as_sklearn(tree("mpg ~ weight", dataset("auto"))).get_params()["minsplit"]
        20
        """
        return dict(self._params)

    @public
    def set_params(self, **params: Any) -> Self:
        """Change the formula or the fitter's arguments, as R's ``update`` does.

        Parameters
        ----------
        **params
            New values, by the names that `get_params` gives.

        Returns
        -------
        The estimator itself.

        Examples
        --------
        >>> from statlearn import as_sklearn, dataset, lm
        >>> as_sklearn(lm("mpg ~ weight", dataset("auto"))).set_params(formula="mpg ~ log(weight)")
        as_sklearn(lm('mpg ~ log(weight)'))
        """
        for name in params:
            if name not in self._params and not self._template.is_open:
                fitter = self._template.call.fitter.__name__
                raise ValueError(f"{name!r} is no argument of {fitter}.{suggestion(name, self._params)}")
        self._params = self._params | params
        return self

    def __sklearn_clone__(self) -> Self:
        return self.of(self._template, clone(self._params, safe=False))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        return f"as_sklearn({self._template.call.fitter.__name__}({self._params['formula']!r}))"

    def _right_side_for_array(self, columns: int) -> Node:
        """An array has no names, so it serves only where the formula treats all its columns alike."""
        formula, template = self._params["formula"], self._template
        if parse_formula(formula).right == DOT:
            return DOT
        if formula != template.call.formula or columns != template.plain_columns:
            raise DataError(
                f"The formula {formula} names its columns, and X is an array of {count(columns, 'column')} without "
                f"names. {PASS_A_FRAME}"
            )
        refuse_arguments_by_column(self._params, columns)
        return DOT if template.has_intercept else parse_formula("~ . - 1").right

    def _without_response(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The response may still be among the columns, where a dot would take it for a predictor."""
        tree = parse_formula(self._params["formula"])
        if tree.left is None or DOT.id not in names_in(tree.right):
            return frame
        return frame.drop(columns=list(set(names_in(tree.left)) - set(names_in(tree.right))), errors="ignore")

    def _fit(self, X: DataLike | ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None) -> Self:
        if has_names(X):
            given = as_table(X).frame
            frame, right = self._without_response(given), parse_formula(self._params["formula"]).right
        else:
            frame = given = numbered_frame(X, fewest_rows=2)
            right = self._right_side_for_array(frame.shape[1])
        response = self._response(y)
        if len(response) != len(frame):
            raise DataError(f"y has {count(len(response), 'value')}, and X has {count(len(frame), 'row')}.")
        arguments = {name: value for name, value in self._params.items() if name != "formula"}
        if sample_weight is not None:
            if arguments.get("weights") is not None:
                raise ValueError("The model already has weights=, so it cannot take sample_weight too.")
            arguments["weights"] = np.asarray(sample_weight)
            _refuse_one_class(response, arguments["weights"])
        call = self._template.call
        table = call.moved_to(frame.assign(**{_RESPONSE.id: response}))
        table.closed = True
        if isinstance(self, RegressorMixin):  # even in a fold whose y is all 0 and 1
            keep_task(table, NumericResponse(deparse(_RESPONSE)))
        self.fit_ = call.fitter(str(Formula(_RESPONSE, right)), table, **arguments)
        self.n_features_in_ = given.shape[1]
        if has_names(X):
            self.feature_names_in_ = np.array(given.columns, object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_
        return self

    def _response(self, y: ArrayLike) -> Vector | pd.Categorical:
        raise NotImplementedError

    def _new_columns(self, X: DataLike | ArrayLike) -> pd.DataFrame:
        """Columns are matched by name or by place, as they were in fitting, and never by a guess between the two."""
        if hasattr(self, "feature_names_in_"):
            if not has_names(X):
                raise DataError("The estimator was fitted to named columns, and X has no names. Pass a data frame.")
            return as_table(X).frame
        if has_names(X):
            raise DataError(
                "The estimator was fitted to an array, so it cannot tell which of its columns X's names stand for. "
                "Fit it to a data frame, or pass X.to_numpy() with the columns in the order of fitting."
            )
        frame = numbered_frame(X)
        if frame.shape[1] != self.n_features_in_:
            raise DataError(
                f"X has {frame.shape[1]} features, but {type(self).__name__} is expecting {self.n_features_in_} "
                "features as input."
            )
        return frame

    def _means(self, X: DataLike | ArrayLike) -> Matrix:
        check_is_fitted(self, "fit_")
        frame = self._new_columns(X)
        means = means_of(self.fit_, as_table(frame), "error")
        if (gaps := np.isnan(means if means.ndim == 1 else means[:, 0])).any():
            raise DataError(
                f"{count(int(gaps.sum()), 'row')} of X cannot be predicted, for want of a value or of an estimable "
                f"coefficient ({listing(frame.index[gaps], 5, quote=False)}). "
                "Drop such rows, or put an imputer before the model."
            )
        return means

    @public
    @documented(ESTIMATOR_PARAMETERS)
    def fit(self, X: DataLike | ArrayLike, y: ArrayLike) -> Self:
        """Fit the model to these rows, as R's ``update(fit, data = )`` does.

        Returns
        -------
        The estimator itself, with the statlearn model in `fit_`.

        Examples
        --------
        >>> from statlearn import as_sklearn, dataset, random_forest
        >>> cars = dataset("auto")
        >>> as_sklearn(random_forest("mpg ~ weight", cars, ntree=5)).fit(cars[:100], cars.mpg[:100]).fit_.nobs()
        100
        """
        return self._fit(X, y, None)


class TakesWeights(FormulaEstimator):
    """scikit-learn reads the signature of `fit` to learn whether it may pass weights."""

    @public
    @documented(ESTIMATOR_PARAMETERS)
    def fit(self, X: DataLike | ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the model to these rows, as R's ``update(fit, data = , weights = )`` does.

        Returns
        -------
        The estimator itself, with the statlearn model in `fit_`.

        Examples
        --------
        >>> from statlearn import as_sklearn, dataset, lm
        >>> cars = dataset("auto")
        >>> as_sklearn(lm("mpg ~ weight", cars)).fit(cars, cars.mpg, sample_weight=1.0 * (cars.year > 80)).fit_.nobs()
        58
        """
        return self._fit(X, y, sample_weight)
