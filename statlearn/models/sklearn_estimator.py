"""The estimators that as_sklearn makes. Importing this imports scikit-learn."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d

from statlearn.base.arrays import Matrix
from statlearn.base.errors import DataError, count, listing, suggestion
from statlearn.formula.parser import parse_formula
from statlearn.formula.syntax import DOT, Formula, Name, names_in
from statlearn.models.fit import Fit
from statlearn.models.learners.supervised import as_probabilities
from statlearn.models.model_call import ModelCall
from statlearn.tables.levels import label_of
from statlearn.tables.table import Table, as_table

_RESPONSE = "(y)"


@dataclass(frozen=True, eq=False)
class Template:
    """A recipe without its rows. `plain` names the predictors, where their order cannot matter."""

    recipe: ModelCall
    plain: list[str] | None
    is_open: bool  # the fitter checks further arguments itself
    stakes: dict[str, float]  # each class's cost of being missed, where a cost chose the model


class FormulaEstimator(BaseEstimator):
    def __init__(self, template: Template, **params: Any) -> None:
        self._template, self._params = template, params

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return dict(self._params)

    def set_params(self, **params: Any) -> Self:
        for name in params:
            if name not in self._params and not self._template.is_open:
                fitter = self._template.recipe.fitter.__name__
                raise ValueError(f"{name!r} is no argument of {fitter}.{suggestion(name, self._params)}")
        self._params = self._params | params
        return self

    def __sklearn_clone__(self) -> Self:
        return type(self)(self._template, **{name: clone(value, safe=False) for name, value in self._params.items()})

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        return f"as_sklearn({self._template.recipe.fitter.__name__}({self._params['formula']!r}))"

    def _named(self, X: Any) -> pd.DataFrame:
        """An array has no names, so it serves only where the formula treats all its columns alike."""
        if hasattr(X, "columns"):
            return as_table(X).frame
        X = np.asarray(X.toarray() if hasattr(X, "toarray") else X)
        if X.ndim != 2:
            raise DataError(f"X must be a table of rows and columns, and it has the shape {X.shape}.")
        if hasattr(self, "feature_names_in_"):
            raise DataError("The estimator was fitted to named columns, and X has no names. Pass a data frame.")
        if hasattr(self, "n_features_in_") and X.shape[1] != self.n_features_in_:
            raise DataError(f"X has {count(X.shape[1], 'column')}, and had {self.n_features_in_} in fitting.")
        plain, formula = self._template.plain, self._params["formula"]
        if parse_formula(formula).right == DOT:
            return pd.DataFrame(X).add_prefix("x")
        if plain is not None and formula == self._template.recipe.formula and len(plain) == X.shape[1]:
            return pd.DataFrame(X, columns=plain)
        raise DataError(
            f"The formula {formula} names its columns, and X is an array of {count(X.shape[1], 'column')} without "
            'names. Pass a data frame; in a Pipeline, call .set_output(transform="pandas") on the earlier steps.'
        )

    def _fit(self, X: Any, y: Any, sample_weight: Any) -> Self:
        for name in ("feature_names_in_", "n_features_in_"):
            if hasattr(self, name):
                delattr(self, name)
        frame, arguments = self._named(X), dict(self._params)
        if len(y) != len(frame):
            raise DataError(f"y has {count(len(y), 'value')}, and X has {count(len(frame), 'row')}.")
        tree = parse_formula(arguments.pop("formula"))
        # The response may still be among the columns, where a dot would take it for a predictor.
        leaks = set(() if tree.left is None else names_in(tree.left)) - set(names_in(tree.right))
        leaks = leaks if DOT.id in names_in(tree.right) else set()
        recipe = self._template.recipe
        table = recipe.moved_to(frame.drop(columns=list(leaks), errors="ignore").assign(**{_RESPONSE: y}))
        if sample_weight is not None:
            if arguments.get("weights") is not None:
                raise ValueError("The model already has weights=, so it cannot take sample_weight too.")
            arguments["weights"] = np.asarray(sample_weight)
        table.closed = True
        self.fit_ = recipe.fitter(str(Formula(Name(_RESPONSE), tree.right)), table, **arguments)
        self.n_features_in_ = frame.shape[1]
        if hasattr(X, "columns"):
            self.feature_names_in_ = np.array(frame.columns, object)
        return self

    def _means(self, X: Any) -> Matrix:
        check_is_fitted(self, "fit_")
        frame = self._named(X)
        means = self.fit_._predict_means(as_table(frame), "error")
        if (gaps := np.isnan(means if means.ndim == 1 else means[:, 0])).any():
            raise DataError(
                f"{count(int(gaps.sum()), 'row')} of X cannot be predicted for want of a value "
                f"({listing(frame.index[gaps], 5, quote=False)}). Drop such rows, or put an imputer before the model."
            )
        return means


class FormulaRegressor(RegressorMixin, FormulaEstimator):
    """After `fit`, the statlearn model is in `fit_`."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        return self._fit(X, column_or_1d(y, dtype=float), sample_weight)

    def predict(self, X: Any) -> Matrix:
        """Means, on the scale of y."""
        return self._means(X)


class FormulaClassifier(ClassifierMixin, FormulaEstimator):
    """After `fit`, the statlearn model is in `fit_`."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        y = column_or_1d(y)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        return self._fit(X, pd.Categorical.from_codes(codes, list(map(str, self.classes_))), sample_weight)

    def predict_proba(self, X: Any) -> Matrix:
        own = as_probabilities(self._means(X))
        # A class whose rows were all incomplete is unknown to the fit.
        table = pd.DataFrame(own, columns=list(self.fit_.response_spec.classes))
        return table.reindex(columns=list(map(str, self.classes_)), fill_value=0.0).to_numpy(copy=True)

    def predict(self, X: Any) -> Matrix:
        """The likeliest class or, if the model was chosen by a cost, the one that costs least."""
        shares, stakes = self.predict_proba(X), self._template.stakes
        if stakes:  # labels that the model did not have, such as 0 and 1, are taken in their order
            names = list(map(label_of, self.classes_))
            shares *= [stakes[name] for name in (names if set(names) == set(stakes) else stakes)]
        return self.classes_[shares.argmax(axis=1)]


def estimator_like(fit: Fit) -> FormulaEstimator:
    recipe, blueprint = fit._recipe, fit.blueprint
    parameters = list(inspect.signature(recipe.fitter).parameters.values())[2:]
    defaults = {own.name: own.default for own in parameters if own.default is not own.empty}
    arguments = recipe.arguments_for_new_data(())
    nodes = [blueprint.terms.variables[term[0]] if len(term) == 1 else None for term in blueprint.terms.terms]
    plain = [node.id for node in nodes if isinstance(node, Name)]
    is_alike = len(plain) == len(nodes) and not blueprint.factors and not blueprint.offsets
    is_alike &= not any(isinstance(value, Mapping) for value in arguments.values())
    constants = Table(pd.DataFrame(), captured=recipe.table.captured, functions=recipe.table.functions)
    cut = fit._threshold
    template = Template(
        replace(recipe, table=constants),
        plain if is_alike else None,
        any(own.kind == own.VAR_KEYWORD for own in parameters),
        {} if cut == 0.5 else dict(zip(fit.response_spec.classes, (cut, 1 - cut), strict=True)),
    )
    kind = FormulaRegressor if fit.response_spec.kind == "numeric" else FormulaClassifier
    return kind(template, formula=recipe.formula, **(defaults | arguments))
