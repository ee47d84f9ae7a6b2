"""The estimators that as_sklearn makes. Importing this imports scikit-learn."""

import inspect
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, column_or_1d, has_fit_parameter

from statlearn.base.arguments import public
from statlearn.base.arrays import Matrix, Vector
from statlearn.base.docstrings import documented
from statlearn.base.errors import DataError
from statlearn.base.types import DataLike
from statlearn.inference.prediction import as_probabilities
from statlearn.models.fit import Fit, live_call
from statlearn.models.model_call import ModelCall
from statlearn.models.sklearn_base import ESTIMATOR_PARAMETERS, FormulaEstimator, TakesWeights, Template
from statlearn.models.sklearn_inputs import (
    plain_column_count,
)
from statlearn.tables.levels import label_of
from statlearn.tables.table import Table


class FormulaRegressor(RegressorMixin, FormulaEstimator):
    """A statlearn model of numbers as a scikit-learn regressor. After `fit`, the model is in `fit_`."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = self._params.get("family", "gaussian") != "gaussian"
        return tags

    def _response(self, y: ArrayLike) -> Vector:
        return column_or_1d(y, dtype=float, warn=True)

    @public
    @documented(ESTIMATOR_PARAMETERS)
    def predict(self, X: DataLike | ArrayLike) -> Vector:
        """The means, on the scale of y.

        R: ``predict(type = "response")``.

        Returns
        -------
        ndarray

        Examples
        --------
        >>> from statlearn import as_sklearn, dataset, lm
        >>> cars = dataset("auto")
        >>> as_sklearn(lm("mpg ~ weight", cars)).fit(cars, cars.mpg).predict(cars[:2]).round(1)
        array([19.4, 18. ])
        """
        return self._means(X)


class FormulaClassifier(ClassifierMixin, FormulaEstimator):
    """A statlearn model of classes as a scikit-learn classifier. After `fit`, the model is in `fit_`.

    Attributes
    ----------
    classes_ : ndarray
        The distinct values of y, sorted.
    """

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = self._params.get("family", "multinomial") == "multinomial"
        return tags

    def _response(self, y: ArrayLike) -> pd.Categorical:
        values = check_array(column_or_1d(y, warn=True), dtype=None, ensure_2d=False, input_name="y")
        check_classification_targets(values)
        self.classes_, codes = np.unique(values, return_inverse=True)
        if len(self.classes_) > 2 and not self.__sklearn_tags__().classifier_tags.multi_class:
            raise DataError(
                f"Only binary classification is supported by this family, and y has {len(self.classes_)} classes. "
                "Use multinom."
            )
        return pd.Categorical.from_codes(codes, self._labels)

    @property
    def _labels(self) -> list[str]:
        return list(map(label_of, self.classes_))

    @public
    @documented(ESTIMATOR_PARAMETERS)
    def predict_proba(self, X: DataLike | ArrayLike) -> Matrix:
        """The probability of each class.

        R: ``predict(type = "probs")``.

        Returns
        -------
        ndarray
            Rows by `classes_`.

        Examples
        --------
        >>> from statlearn import as_sklearn, dataset, tree
        >>> iris = dataset("iris")
        >>> as_sklearn(tree("Species ~ .", iris)).fit(iris, iris.Species).predict_proba(iris[:1])
        array([[1., 0., 0.]])
        """
        known = pd.DataFrame(as_probabilities(self._means(X)), columns=list(self.fit_.response_spec.classes))
        # A class whose rows were all incomplete is unknown to the fit.
        return known.reindex(columns=self._labels, fill_value=0.0).to_numpy(copy=True)

    @public
    @documented(ESTIMATOR_PARAMETERS)
    def predict(self, X: DataLike | ArrayLike) -> Vector:
        """The likeliest class or, if the model was chosen by a cost, the one that costs least.

        R: ``predict(type = "class")``.

        Returns
        -------
        ndarray
            One of `classes_` for each row.

        Examples
        --------
        >>> from statlearn import as_sklearn, dataset, tree
        >>> iris = dataset("iris")
        >>> as_sklearn(tree("Species ~ .", iris)).fit(iris, iris.Species).predict(iris[:1]).tolist()
        ['setosa']
        """
        shares, stakes = self.predict_proba(X), self._template.stakes
        if stakes:
            # Labels that the model did not have, such as 0 and 1, are taken in their order.
            labels = self._labels if set(self._labels) == set(stakes) else list(stakes)
            shares *= [stakes[label] for label in labels]
        return self.classes_[shares.argmax(axis=1)]


class WeightedFormulaRegressor(TakesWeights, FormulaRegressor):
    """A FormulaRegressor whose `fit` takes `sample_weight`."""


class WeightedFormulaClassifier(TakesWeights, FormulaClassifier):
    """A FormulaClassifier whose `fit` takes `sample_weight`."""


def _takes_weights(call: ModelCall, params: Mapping[str, Any]) -> bool:
    if params.get("weights") is not None:
        return False
    if "estimator" in params:
        return has_fit_parameter(params["estimator"], "sample_weight")
    return "weights" in inspect.signature(call.fitter).parameters


def estimator_like(fit: Fit) -> FormulaRegressor | FormulaClassifier:
    """An unfitted estimator with the fit's formula and arguments."""
    call, threshold = live_call(fit), fit.threshold
    parameters = list(inspect.signature(call.fitter).parameters.values())[2:]
    defaults = {own.name: own.default for own in parameters if own.default is not own.empty}
    params = {"formula": call.formula, **defaults, **call.arguments_for_new_data(())}
    constants = Table(pd.DataFrame(), captured=call.table.captured, functions=call.table.functions)
    classes = fit.response_spec.classes
    template = Template(
        call=replace(call, table=constants),
        plain_columns=plain_column_count(fit.blueprint),
        has_intercept=fit.blueprint.terms.intercept,
        is_open=any(own.kind == own.VAR_KEYWORD for own in parameters),
        stakes={} if threshold == 0.5 else dict(zip(classes, (threshold, 1 - threshold), strict=True)),
    )
    if _takes_weights(call, params):
        return (WeightedFormulaClassifier if classes else WeightedFormulaRegressor).of(template, params)
    return (FormulaClassifier if classes else FormulaRegressor).of(template, params)
