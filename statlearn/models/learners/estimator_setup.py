"""Making the user's scikit-learn estimator ready for `learner`. Importing this imports scikit-learn."""

from collections.abc import Callable, Iterator, Mapping, MutableMapping
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone, is_classifier, is_regressor
from sklearn.dummy import DummyClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.utils.validation import has_fit_parameter

from statlearn.base.arrays import Index
from statlearn.base.errors import DataError, listing, suggestion
from statlearn.formula.response import ResponseSpec
from statlearn.tables.levels import label_of

_NAMING_CLASSES = ("class_weight", "pos_label", "outlier_label", "constant")


def nested_parts(thing: Any, is_closed: Callable[[object], bool] = lambda part: False) -> Iterator[Any]:
    """An estimator and all that it holds at any depth: a pipeline's steps, a search's grid, a splitter.

    Nothing is given of a part that `is_closed`, nor of a frozen estimator, which is still the user's own object.
    """
    if isinstance(thing, type | FrozenEstimator) or is_closed(thing):
        return
    yield thing
    if hasattr(thing, "get_params"):
        thing = thing.get_params(deep=False)
    if isinstance(thing, Mapping):
        thing = list(thing.values())
    if isinstance(thing, list | tuple):
        for part in thing:
            yield from nested_parts(part, is_closed)


def configured(estimator: BaseEstimator, settings: Mapping[str, object], seed: int, is_weighted: bool) -> BaseEstimator:
    """An unfitted copy that is repeatable and can do what it will be asked."""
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
    _fill_seeds(own, seed)
    if is_classifier(own) and not hasattr(own, "predict_proba"):
        raise TypeError(f"{name} gives no probabilities. Wrap it: CalibratedClassifierCV({name}(...), ensemble=False).")
    if is_weighted and not has_fit_parameter(own, "sample_weight"):
        raise TypeError(f"{name} cannot honour weights=, because its fit takes no sample_weight. Leave them out.")
    return own


def _fill_seeds(estimator: BaseEstimator, seed: int) -> None:
    for part in list(nested_parts(estimator)):
        if hasattr(part, "get_params"):
            if part.get_params(deep=False).get("random_state", "absent") is None:
                part.set_params(random_state=seed)
        elif hasattr(part, "get_n_splits") and getattr(part, "random_state", "absent") is None:
            part.random_state = seed  # a splitter has no set_params


def _class_named(parameter: str, key: object, response_spec: ResponseSpec) -> int:
    """The class that a parameter names. As in Python, 1, 1.0 and True are the same key."""
    classes = list(response_spec.classes)
    if label_of(key) in classes:
        return classes.index(label_of(key))
    if isinstance(key, int | float | np.number | np.bool_):
        for same in (float(key), int(key), bool(key)):
            if same == key and label_of(same) in classes:
                return classes.index(label_of(same))
    raise DataError(
        f"{parameter} names {key!r}, which is no class of {response_spec.label}. "
        f"Its classes are {listing(classes)}; use one of those."
    )


def _is_about_classes(part: object, parameter: str) -> bool:
    return parameter != "constant" or isinstance(part, DummyClassifier)


def renumber_classes(estimator: BaseEstimator, response_spec: ResponseSpec, present: Index) -> None:
    """Wherever a parameter names a class, put the number that the estimator will get for it among those `present`."""
    numbers = {int(own): number for number, own in enumerate(present)}

    def renumbered(parameter: str, given: object) -> object:
        if parameter == "class_weight" and isinstance(given, Mapping):
            by_class = {_class_named(parameter, key, response_spec): weight for key, weight in given.items()}
            return {number: by_class.get(own, 1.0) for own, number in numbers.items()}
        if parameter == "class_weight" or given is None or given == "most_frequent":
            return given
        # In a resample that lacks the class, a number that no row has.
        return numbers.get(_class_named(parameter, given, response_spec), len(numbers))

    def has_own_classes(part: object) -> bool:
        # One against the rest, and its like, fit a class 0 and a class 1 of their own making.
        return len(response_spec.classes) > 2 and type(part).__module__ == "sklearn.multiclass"

    for part in list(nested_parts(estimator, has_own_classes)):
        if hasattr(part, "get_params"):
            own = part.get_params(deep=False)
            names = [name for name in _NAMING_CLASSES if name in own and _is_about_classes(part, name)]
            if names:
                part.set_params(**{name: renumbered(name, own[name]) for name in names})
        elif isinstance(part, MutableMapping):  # a search's grid
            for key, choices in part.items():
                if (name := str(key).rpartition("__")[2]) in _NAMING_CLASSES:
                    part[key] = [renumbered(name, choice) for choice in choices]
        elif "pos_label" in (settings := getattr(part, "_kwargs", {})):  # make_scorer's, which it has no way to set
            settings["pos_label"] = renumbered("pos_label", settings["pos_label"])
