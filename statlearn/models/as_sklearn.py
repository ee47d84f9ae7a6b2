"""A fit as a scikit-learn estimator."""

from typing import Any

from statlearn.models.fit import Fit


def as_sklearn(fit: Any) -> Any:
    """An unfitted estimator that repeats this fit's recipe, for scikit-learn's Pipeline, GridSearchCV and the like.

    Its parameters are `formula` and the fitter's arguments. `X` is a data frame with the formula's columns, and `y`
    takes the place of the formula's whole left side.

    >>> from sklearn.model_selection import GridSearchCV
    >>> from statlearn import dataset, tree
    >>> iris = dataset("iris")
    >>> search = GridSearchCV(as_sklearn(tree("Species ~ .", iris)), {"max_depth": [1, 2]})
    >>> search.fit(iris.drop(columns="Species"), iris["Species"]).best_params_
    {'max_depth': 2}
    """
    from statlearn.models.sklearn_estimator import estimator_like

    fit = getattr(fit, "best", fit)
    if not isinstance(fit, Fit):
        raise TypeError(f"as_sklearn takes a fitted model with a response, not {type(fit).__name__}.")
    return estimator_like(fit)
