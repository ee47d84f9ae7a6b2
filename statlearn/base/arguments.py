"""Checks on plain arguments, so that an error names the user's own and not some library's."""

from collections.abc import Callable
from functools import wraps
from inspect import Signature, signature, unwrap
from typing import Any, ParamSpec, TypeVar

import numpy as np

from statlearn.base.docstrings import SHARED_PARAMETERS, with_parameters
from statlearn.base.errors import PUBLIC_CODE, DataError, FormulaError, suggestion

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

# What R's packages and scikit-learn call these arguments.
_ALSO_CALLED = {
    "folds": ("nfolds", "nfold", "foldid", "K", "k", "v", "cv", "n_splits"),
    "loss": ("type_measure", "cost", "metric", "scoring"),
    "replicates": ("R", "B", "times", "n_resamples"),
    "seed": ("random_state",),
    "weights": ("sample_weight",),
    "newdata": ("newx", "new_data", "data", "X"),
    "se_fit": ("se",),
    "s": ("lambda_",),
    "ntree": ("n_estimators", "num_trees"),
    "hidden": ("size", "hidden_layer_sizes"),
    "centers": ("k", "n_clusters"),
    "max_depth": ("maxdepth",),
    "alpha": ("l1_ratio",),
    "cost": ("C",),
}


def public(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """For every function and method that users call. It goes above any other decorator.

    It completes the docstring with the shared parameters, and answers an unknown keyword with the name that was
    probably meant. An error in the user's formula or data gets a traceback that ends at the user's own line, and a
    formula's other variables are looked for there.
    """
    parameters = signature(function).parameters
    known = [name for name in parameters if name != "self"]
    takes_any_name = any(parameter.kind == parameter.VAR_KEYWORD for parameter in parameters.values())

    @wraps(function)
    def checked(*given: Arguments.args, **named: Arguments.kwargs) -> Result:
        for name in named:
            if name not in known and not takes_any_name:
                meant = next((own for own in known if name in _ALSO_CALLED.get(own, ())), name)
                advice = suggestion(meant, known) or f" It takes {', '.join(known) or 'none'}."
                raise TypeError(f"{function.__name__}() has no argument {name!r}.{advice}")
        try:
            return function(*given, **named)
        except (DataError, FormulaError) as error:
            raise error.with_traceback(None) from error.__cause__

    checked.__doc__ = with_parameters(function.__doc__, known, SHARED_PARAMETERS)
    # help() would spell out every alias, which fills a screen. The docstring has the types.
    plain = [parameter.replace(annotation=parameter.empty) for parameter in parameters.values()]
    checked.__signature__ = Signature(plain)  # type: ignore[attr-defined]
    PUBLIC_CODE.add(unwrap(function).__code__)
    return checked


def whole(name: str, value: Any, least: int = 1) -> int:
    """
    >>> whole("ntree", 0)
    Traceback (most recent call last):
    ValueError: ntree=0 is not a whole number from 1 up.
    """
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or value < least:
        raise ValueError(f"{name}={value!r} is not a whole number from {least} up.")
    return int(value)


def _is_finite(value: Any) -> bool:
    is_number = isinstance(value, int | float | np.integer | np.floating) and not isinstance(value, bool)
    return is_number and -np.inf < value < np.inf


def finite(name: str, value: Any) -> float:
    if not _is_finite(value):
        raise ValueError(f"{name}={value!r} is not a finite number.")
    return float(value)


def positive(name: str, value: Any, or_zero: bool = False) -> float:
    if not (_is_finite(value) and (value > 0 or (or_zero and value == 0))):
        raise ValueError(f"{name}={value!r} is not a number {'from 0 up' if or_zero else 'above 0'}.")
    return float(value)


def switch(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name}={value!r} is not True or False.")
    return bool(value)


def random_state(seed: Any) -> int:
    """Any seed that R takes, as an unsigned 32-bit word."""
    if not isinstance(seed, int | np.integer) or not abs(int(seed)) < 2**31:
        raise ValueError(f"seed={seed!r} is not a whole number smaller than 2^31.")
    return int(seed) % 2**32
