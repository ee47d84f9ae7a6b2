"""broom's table of coefficients."""

import numpy as np
import pandas as pd

from statlearn.base.arrays import Matrix, Vector
from statlearn.inference.estimates import Estimates


@np.errstate(over="ignore")
def coefficient_rows(
    estimates: Estimates,
    tests: Matrix,
    ends: Matrix | None = None,
    exponentiate: bool = False,
    df: Vector | float = np.inf,
) -> pd.DataFrame:
    """As in broom, `exponentiate` changes the estimates and the interval, and not the standard errors."""
    scale = np.exp if exponentiate else np.asarray
    keys = {} if estimates.components is None else {estimates.component_heading: estimates.components}
    values, errors, statistics, p_values = tests.T
    numbers = {"estimate": scale(values), "std_error": errors, "statistic": statistics}
    if isinstance(df, np.ndarray):
        numbers["df"] = df
    numbers["p_value"] = p_values
    if ends is not None:
        numbers |= {"conf_low": scale(ends[:, 0]), "conf_high": scale(ends[:, 1])}
    return pd.DataFrame({**keys, "term": estimates.names, **numbers})
