"""Any scikit-learn estimator behind a formula."""

import copy
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from statlearn.base.arguments import random_state, switch
from statlearn.base.arrays import Matrix
from statlearn.base.errors import suggestion
from statlearn.design import Design
from statlearn.formula.blueprint import NewRows
from statlearn.formula.model_frame import ModelFrame
from statlearn.formula.model_spec import bind
from statlearn.formula.response import Response, ResponseSpec
from statlearn.models.learners.features import Scaling, even_handed, feature_matrix, feature_names, from_factors
from statlearn.models.learners.supervised import Supervised, as_means, read_task
from statlearn.models.model_call import ModelCall


@contextmanager
def complaints() -> Iterator[list[str]]:
    """What scikit-learn warns of, as text, so that it stays with the result and is told once for all folds."""
    messages: list[str] = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        yield messages
    for found in caught:
        if not issubclass(found.category, UserWarning | RuntimeWarning):
            warnings.warn_explicit(found.message, found.category, found.filename, found.lineno)
        elif "interrupted by user" in str(found.message):  # its networks swallow Ctrl-C
            raise KeyboardInterrupt
        elif (text := " ".join(str(found.message).split())) not in messages:
            messages.append(text)


@contextmanager
def overflow_explained(message: str) -> Iterator[None]:
    """scikit-learn blames an overflow on unscaled data, where the cause is an argument."""
    try:
        yield
    except ValueError as error:
        if "may contain large values" not in str(error):
            raise
        raise ValueError(message) from None


@dataclass(frozen=True, eq=False)
class Trained:
    """A fitted estimator, with the scalings of the columns and the response that it was given."""

    estimator: Any
    columns: Scaling
    response: Scaling
    warnings: tuple[str, ...]

    def inputs(self, design: Design) -> Matrix:
        return self.columns.apply(feature_matrix(design))


def standardising(frame: ModelFrame, x: Matrix, observed: Response) -> tuple[Scaling, Scaling]:
    """For the numeric columns, and for the response."""
    weights = observed.weights
    return Scaling.standard(x, from_factors(frame.blueprint), weights), Scaling.standard(observed.y, weights=weights)


def train(
    estimator: Any, x: Matrix, response_spec: ResponseSpec, observed: Response, columns: Scaling, response: Scaling
) -> Trained:
    """`response` applies only to a numeric one."""
    if response_spec.kind == "numeric":
        y = response.apply(observed.y)
    else:
        y, response = observed.y.astype(np.intp), Scaling()
    with complaints() as messages:
        estimator.fit(columns.apply(x), y, **({} if observed.weights is None else {"sample_weight": observed.weights}))
    return Trained(estimator, columns, response, tuple(messages))


@dataclass(frozen=True, eq=False, repr=False)
class Learner(Supervised):
    """A fitted scikit-learn estimator behind a formula."""

    _trained: Trained

    @property
    def estimator(self) -> Any:
        """A copy of the fitted estimator. It saw the columns `features`, after any scaling, and classes from 0."""
        return copy.deepcopy(self._trained.estimator)

    @property
    def features(self) -> list[str]:
        return feature_names(self.blueprint)

    def _means(self, new: NewRows) -> Matrix:
        trained = self._trained
        if not new.design.n:
            return np.empty((0, len(self.response_spec.classes)) if self.response_spec.kind == "classes" else 0)
        x = trained.inputs(new.design)
        if self._classifies:
            return as_means(np.asarray(trained.estimator.predict_proba(x), float))
        return trained.response.undo(np.asarray(trained.estimator.predict(x), float).reshape(len(x)))

    def _description(self) -> list[str]:
        return [f"Estimator: {' '.join(repr(self._trained.estimator).split())}"]


def _configured(estimator: Any, settings: dict[str, Any], seed: int, weighted: bool) -> Any:
    """An unfitted copy that is repeatable and can do what it will be asked."""
    from sklearn.base import clone, is_classifier, is_regressor
    from sklearn.utils.validation import has_fit_parameter

    if isinstance(estimator, type):
        raise TypeError(f"learner takes an estimator, and not its class. Write {estimator.__name__}().")
    name = type(estimator).__name__
    if not hasattr(estimator, "__sklearn_tags__") or not (is_classifier(estimator) or is_regressor(estimator)):
        raise TypeError(
            f"learner takes a scikit-learn classifier or regressor first, then the formula and the data. It got {name}."
        )
    own = clone(estimator)
    for key in settings:
        if key not in (known := own.get_params()):
            raise TypeError(f"{key!r} is no argument of learner or of {name}.{suggestion(key, known)}")
    own.set_params(**{key: clone(value, safe=False) for key, value in settings.items()})
    unseeded = [key for key, value in own.get_params().items() if key.endswith("random_state") and value is None]
    own.set_params(**dict.fromkeys(unseeded, random_state(seed)))
    if is_classifier(own) and not hasattr(own, "predict_proba"):
        raise TypeError(f"{name} gives no probabilities. Wrap it: CalibratedClassifierCV({name}(...), ensemble=False).")
    if weighted and not has_fit_parameter(own, "sample_weight"):
        raise TypeError(f"{name} cannot honour weights=, because its fit takes no sample_weight. Leave them out.")
    return own


def learner(
    estimator: Any,
    formula: str,
    data: Any = None,
    *,
    scale: bool = False,
    seed: int = 1,
    weights: Any = None,
    subset: Any = None,
    na_action: str = "omit",
    **settings: Any,
) -> Learner:
    """Fit a copy of a scikit-learn classifier or regressor to a formula's columns, with a column for each level.

    `scale=True` standardises the numeric columns on the training rows. `seed` fills any `random_state` that is None.
    `settings` are the estimator's own parameters, so `tune(partial(learner, estimator), ...)` can search them.

    >>> from sklearn.neighbors import KNeighborsClassifier
    >>> from statlearn import dataset
    >>> fit = learner(KNeighborsClassifier(), "Species ~ .", dataset("iris"), scale=True, n_neighbors=9)
    >>> round(fit.score(loss="zero_one"), 2)
    0.04
    """
    own = _configured(estimator, settings, seed, weights is not None)
    from sklearn.base import clone, is_classifier

    spec = bind(formula, data, weights, subset=subset, na_action=na_action)
    frame, response_spec, observed = read_task(spec, type(own).__name__, even_handed, is_classifier(own))
    x = feature_matrix(frame.design)
    columns = standardising(frame, x, observed)[0] if switch("scale", scale) else Scaling()
    trained = train(own, x, response_spec, observed, columns, Scaling())
    recipe = ModelCall.of(learner, spec, data, scale=scale, seed=seed)
    arguments = {"estimator": clone(estimator), **settings, **recipe.arguments}
    recipe = replace(recipe, fitter=_formula_first, arguments=arguments)
    return Learner(recipe, frame, response_spec, observed, trained.warnings, trained)._announced()


def _formula_first(formula: str, data: Any, *, estimator: Any, **arguments: Any) -> Learner:
    """learner with its arguments in the order in which a recipe gives them."""
    return learner(estimator, formula, data, **arguments)


_formula_first.__name__ = "learner"
