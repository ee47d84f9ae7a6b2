"""A fit handed over to statsmodels."""

from typing import Any

import numpy as np
import pandas as pd

from statlearn.inference.regression import Regression
from statlearn.solvers.irls import statsmodels_glm


def statsmodels_result(model: Regression, response: str) -> Any:
    if model.is_firth:
        raise ValueError("statsmodels has no Firth's method, so it cannot hold this fit.")
    problem = model.problem.weighted_rows()
    index = model.frame.index[np.flatnonzero(model.prior_weights)]
    exog = pd.DataFrame(problem.design.dense()[:, model.kept], index, [model.names[j] for j in model.kept])
    if not model.is_linear:
        twin = statsmodels_glm(problem, pd.Series(problem.y, index, name=response), exog)
        # R estimates a quasi family's dispersion, and tests with t wherever the dispersion is estimated.
        options: dict[str, Any] = {} if model.family.fixed_dispersion else {"scale": "X2", "use_t": True}
        return twin.fit(model.solution.beta[model.kept], wls_method="qr", **options)

    from statsmodels.regression.linear_model import OLS, WLS

    endog = pd.Series(problem.y if problem.offset is None else problem.y - problem.offset, index, name=response)
    # R's R-squared is about the mean only when the formula has an intercept.
    intercept = model.frame.blueprint.terms.intercept
    twin = (
        OLS(endog, exog, hasconst=intercept)
        if problem.weights is None
        else WLS(endog, exog, problem.weights, hasconst=intercept)
    )
    return twin.fit(method="qr")
