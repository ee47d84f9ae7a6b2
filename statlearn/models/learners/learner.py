"""Any scikit-learn estimator behind a formula."""

import copy
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from statlearn.base.arguments import public, random_state, switch
from statlearn.base.arrays import Matrix
from statlearn.base.types import DataLike, NaAction, PerRow
from statlearn.formula.blueprint import NewRows
from statlearn.formula.model_spec import bind
from statlearn.inference.training import TrainingRows
from statlearn.models.fit import announced
from statlearn.models.learners.features import Scaling, even_handed, feature_names, training_matrix
from statlearn.models.learners.single_precision import precision_warnings
from statlearn.models.learners.supervised import Supervised
from statlearn.models.learners.task import read_task
from statlearn.models.learners.training import Trained, present_classes, standardising, train
from statlearn.models.model_call import ModelCall

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator


@dataclass(frozen=True, eq=False, repr=False)
class Learner(Supervised):
    """A fitted scikit-learn estimator behind a formula, from `learner`."""

    _trained: Trained

    @property
    def estimator(self) -> "BaseEstimator":
        """A copy of the fitted estimator. It saw the columns `features`, after any scaling, and classes from 0."""
        return copy.deepcopy(self._trained.estimator)

    @property
    def features(self) -> list[str]:
        """The names of the columns that the estimator was given."""
        return feature_names(self.blueprint)

    def means(self, new: NewRows) -> Matrix:
        """The mean of each row of the design in `new` or, for classes, a row of probabilities. Users call `predict`."""
        return self._trained.means(new.design, len(self.response_spec.classes))

    def _description(self) -> list[str]:
        if len(self._trained.present) == 1:
            only = self.response_spec.classes[self._trained.present[0]]
            return [f"Every row is of class {only!r}, so that is the prediction."]
        return self._estimator_description()

    def _estimator_description(self) -> list[str]:
        return [f"Estimator: {' '.join(repr(self._trained.estimator).split())}"]


@public
def learner(
    estimator: "BaseEstimator",
    formula: str,
    data: DataLike | None = None,
    *,
    scale: bool = False,
    seed: int = 1,
    weights: PerRow | None = None,
    subset: PerRow | None = None,
    na_action: NaAction = "omit",
    **settings: Any,
) -> Learner:
    """Fit a copy of a scikit-learn classifier or regressor to a formula's columns, with a column for each level.

    The keys of any `class_weight` are the response's own values. R: ``caret::train`` with a formula.

    Parameters
    ----------
    estimator : scikit-learn estimator
        A regressor, or a classifier with `predict_proba`. It may be a pipeline or a search, and is left unchanged.
    scale : bool
        Whether to standardise the numeric columns, by the training rows.
    seed : int
        Fills every `random_state` that is None, in the estimator and in the steps and splitters that it holds.
    **settings
        The estimator's own parameters, so that ``tune(partial(learner, estimator), ...)`` can search them.

    Returns
    -------
    Learner

    Examples
    --------
    >>> from sklearn.neighbors import KNeighborsClassifier
    >>> from statlearn import dataset
    >>> fit = learner(KNeighborsClassifier(), "Species ~ .", dataset("iris"), scale=True, n_neighbors=9)
    >>> round(fit.score(loss="zero_one"), 2)
    0.04
    """
    from sklearn.base import clone, is_classifier

    from statlearn.models.learners.estimator_setup import configured, nested_parts, renumber_classes

    own = configured(estimator, settings, random_state(seed), weights is not None)
    spec = bind(formula, data, weights, subset=subset, na_action=na_action)
    frame, response_spec, observed = read_task(spec, type(own).__name__, even_handed, is_classifier(own))
    if response_spec.classes:
        renumber_classes(own, response_spec, present_classes(response_spec, observed))
    x = training_matrix(frame)
    columns = standardising(frame, x, observed)[0] if switch("scale", scale) else Scaling()
    trained = train(own, x, response_spec, observed, columns, Scaling())
    warnings = trained.warnings + precision_warnings(nested_parts(own), x, columns, feature_names(frame.blueprint))
    call = ModelCall.of(learner, spec, data, estimator=clone(estimator), scale=scale, seed=seed)
    arguments = {**call.arguments, **clone(settings, safe=False)}
    call = replace(call, fitter=_formula_first, arguments=arguments)
    return announced(Learner(call, TrainingRows(frame, response_spec, observed), trained, warnings=warnings))


def _formula_first(formula: str, data: DataLike, *, estimator: "BaseEstimator", **arguments: Any) -> Learner:
    """learner with its arguments in the order in which a refit gives them."""
    return learner(estimator, formula, data, **arguments)


_formula_first.__name__ = "learner"
