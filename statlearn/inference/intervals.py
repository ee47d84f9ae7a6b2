"""Confidence intervals for coefficients."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import pandas as pd

from statlearn.base.arrays import Index, Matrix
from statlearn.base.errors import listing, one_of, suggestion
from statlearn.base.types import Names
from statlearn.inference.covariance import Covariance
from statlearn.inference.distributions import interval_labels, wald_ends
from statlearn.inference.profile import profile_ends
from statlearn.inference.protocols import HasEstimates, HasSubmodels
from statlearn.inference.training import NoRowsError

IntervalMethod = Literal["profile", "wald"]


def places_of(wanted: Names | None, labels: Sequence[str], names: Sequence[str] = ()) -> Index:
    """One of the bare `names`, such as x for the label "high:x", stands for that coefficient in every component."""
    if wanted is None:
        return np.arange(len(labels))
    places = []
    for name in np.ravel(np.array(wanted, object)).tolist():
        if name not in labels and name not in names:
            raise ValueError(
                f"There is no coefficient {name!r}.{suggestion(str(name), labels)} There are {listing(labels)}."
            )
        places += [j for j, own in enumerate(labels if name in labels else names) if own == name]
    return np.array(places, np.intp)


def interval_table(ends: Matrix, names: Sequence[str], level: float, method: str) -> pd.DataFrame:
    """The method stands in the table's corner."""
    return pd.DataFrame(ends, list(names), pd.Index(interval_labels(level), name=method))


def coefficient_intervals(
    fit: HasEstimates, places: Index, level: float, method: str | None, default: IntervalMethod, found: Covariance
) -> tuple[Matrix, str]:
    """The ends, and the name of the method that gave them."""
    method = method.lower() if isinstance(method, str) else method
    one_of("method", method, (None, "profile", "wald"))
    estimates = fit.estimates
    if found.is_robust and method == "profile":
        raise ValueError("Robust intervals are Wald's: a profile likelihood has no robust form.")
    if (method or default) == "profile" and not (estimates.is_exact or found.is_robust):
        if not isinstance(fit, HasSubmodels):
            raise ValueError(f'{fit.call.name} has no profile likelihood. Use method="wald", or boot.')
        try:
            return profile_ends(fit.submodels(), places, level), "profile"
        except NoRowsError as error:
            raise NoRowsError(f'{error} Intervals by method="wald" need no rows.') from None
    ends = wald_ends(
        estimates.reported[places], found.errors()[places], level, found.df_of(found.root[places], estimates.wald_df)
    )
    return ends, "robust Wald" if found.is_robust else "t" if estimates.is_exact or found.small_sample else "Wald"
