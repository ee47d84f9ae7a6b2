"""The covariances of R's sandwich package, under its names and defaults. Aliased coefficients are left out."""

from typing import Any, Literal

import numpy as np
import pandas as pd

from statlearn.base.arguments import public
from statlearn.base.docstrings import documented, parameter_table
from statlearn.base.types import Grouping
from statlearn.inference.covariance import Heteroscedastic
from statlearn.models.verbs.covariance_verbs import SERIES_PARAMETERS
from statlearn.models.verbs.estimate_verbs import EstimateVerbs
from statlearn.r.forwarding import method

_PARAMETERS = parameter_table("""
x : fitted model
    Any that has robust errors.
""")


def _without_aliased(fit: EstimateVerbs[Any], matrix: pd.DataFrame) -> pd.DataFrame:
    kept = fit.estimates.kept
    return matrix.iloc[kept, kept] if len(kept) < len(matrix) else matrix


@public
@documented(_PARAMETERS)
def vcovHC(x: EstimateVerbs[Any], type: Heteroscedastic | Literal["HC", "const"] = "HC3") -> pd.DataFrame:
    """A covariance that is robust to unequal variances. R: ``sandwich::vcovHC``.

    Parameters
    ----------
    type : {"HC3", "HC0", "HC1", "HC2", "HC4", "HC4m", "HC5", "HC", "const"}
        "HC" is "HC0", and "const" is the model's own covariance.

    Returns
    -------
    DataFrame

    Examples
    --------
    >>> import statlearn as sl
    >>> round(float(vcovHC(sl.lm("mpg ~ year", sl.dataset("auto"))).loc["year", "year"]), 5)
    0.00735
    """
    return _without_aliased(x, method("vcov")(x, {"HC": "HC0", "const": None}.get(type, type)))


@public
@documented(_PARAMETERS)
def vcovCL(
    x: EstimateVerbs[Any], cluster: Grouping | None = None, type: Literal["HC0", "HC1"] | None = None
) -> pd.DataFrame:
    """A clustered covariance. Without `cluster`, each row is its own. R: ``sandwich::vcovCL``.

    Parameters
    ----------
    type : {"HC0", "HC1"}, optional
        By default "HC1" for `lm`, and else "HC0".

    Returns
    -------
    DataFrame

    Examples
    --------
    >>> import statlearn as sl
    >>> vcovCL(sl.lm("mpg ~ weight", sl.dataset("auto")), cluster="~ year").shape
    (2, 2)
    """
    if cluster is None and isinstance(x, EstimateVerbs):
        cluster = np.arange(len(x.training.in_memory()))
    return _without_aliased(x, method("vcov")(x, type, cluster=cluster))


@public
@documented(_PARAMETERS | SERIES_PARAMETERS)
def NeweyWest(
    x: EstimateVerbs[Any],
    lag: int | None = None,
    order_by: Grouping | None = None,
    prewhite: int = True,
    adjust: bool = False,
) -> pd.DataFrame:
    """A covariance that is robust to autocorrelation and unequal variances. R: ``sandwich::NeweyWest``.

    Returns
    -------
    DataFrame

    Examples
    --------
    >>> import statlearn as sl
    >>> NeweyWest(sl.lm("mpg ~ weight", sl.dataset("auto")), lag=4, prewhite=False).shape
    (2, 2)
    """
    return _without_aliased(x, method("newey_west")(x, lag, order_by=order_by, prewhite=prewhite, adjust=adjust))
