"""A fit as a scikit-learn estimator."""

from typing import TYPE_CHECKING, Protocol

from statlearn.base.arguments import public
from statlearn.models.fit import Fit

if TYPE_CHECKING:
    from statlearn.models.sklearn_estimator import FormulaClassifier, FormulaRegressor


class HasBest(Protocol):
    """What `tune` and `compare` return."""

    @property
    def best(self) -> Fit: ...


@public
def as_sklearn(fit: Fit | HasBest) -> "FormulaRegressor | FormulaClassifier":
    """An unfitted estimator that repeats this fit's call, for scikit-learn's Pipeline, GridSearchCV and the like.

    Its `X` is a data frame with the formula's columns, and its `y` takes the place of the formula's whole left side.
    Its `fit` takes `sample_weight` if the model takes weights and has none yet. R has no counterpart.

    Parameters
    ----------
    fit : fitted model
        Any model with a response, or the result of `tune` or `compare`, whose best model is taken.

    Returns
    -------
    FormulaRegressor or FormulaClassifier
        Its parameters are `formula` and the fitter's arguments. After its `fit`, the statlearn model is in `fit_`.

    Examples
    --------
    >>> from sklearn.model_selection import GridSearchCV
    >>> from statlearn import dataset, tree
    >>> iris = dataset("iris")
    >>> search = GridSearchCV(as_sklearn(tree("Species ~ .", iris)), {"max_depth": [1, 2]})
    >>> search.fit(iris.drop(columns="Species"), iris["Species"]).best_params_
    {'max_depth': 2}
    """
    from statlearn.models.sklearn_estimator import estimator_like

    model = getattr(fit, "best", fit)
    if not isinstance(model, Fit):
        raise TypeError(f"as_sklearn takes a fitted model with a response, not {type(model).__name__}.")
    return estimator_like(model)
