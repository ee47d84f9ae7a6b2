"""R's tables of information criteria, and its search by them."""

from collections.abc import Sequence

import pandas as pd

from statlearn.base.arguments import public
from statlearn.base.docstrings import documented, parameter_table
from statlearn.base.errors import listing, warn
from statlearn.inference.named_fits import check_fit, named_fits
from statlearn.inference.protocols import HasEstimates
from statlearn.models.fit import Fit
from statlearn.r.forwarding import method
from statlearn.selection.step_scope import StepScope
from statlearn.selection.stepwise import Direction, Searchable, step

_PARAMETERS = parameter_table("""
fit : fitted model
    Any that has a likelihood.
*others : fitted models
    Further fits to the same rows.
k : float
    The penalty for each parameter.
""")


def _table(name: str, fits: Sequence[Fit], **named: float) -> pd.DataFrame:
    values = [method(name.lower())(check_fit(fit, name), **named) for fit in fits]
    if len(sizes := dict.fromkeys(fit.nobs() for fit in fits)) > 1:
        rows = listing([f"{size:,}" for size in sizes], quote=False)
        warn(f"The models are fitted to different numbers of rows ({rows}), so their {name}s cannot be compared.")
    if len(responses := dict.fromkeys(fit.response_spec.label for fit in fits)) > 1:
        warn(f"The models have different responses ({listing(list(responses))}), so their {name}s cannot be compared.")
    parameters = [fit.estimates.parameters for fit in fits if isinstance(fit, HasEstimates)]
    return pd.DataFrame({"df": parameters, name: values}, list(named_fits(fits, name)))


@public
@documented(_PARAMETERS)
def AIC(fit: Fit, *others: Fit, k: float = 2) -> float | pd.DataFrame:
    """Akaike's information criterion of one fit, or a table of several. R: ``AIC``.

    Returns
    -------
    float or DataFrame
        For several fits, `df` and `AIC` in a row for each.

    Examples
    --------
    >>> import statlearn as sl
    >>> small = sl.lm("mpg ~ weight", sl.dataset("auto"))
    >>> AIC(small, small.update("~ . + year"))["df"].tolist()
    [3, 4]
    """
    return _table("AIC", [fit, *others], k=k) if others else method("aic")(fit, k)


@public
@documented(_PARAMETERS)
def BIC(fit: Fit, *others: Fit) -> float | pd.DataFrame:
    """The Bayesian information criterion of one fit, or a table of several. R: ``BIC``.

    Returns
    -------
    float or DataFrame
        For several fits, `df` and `BIC` in a row for each.

    Examples
    --------
    >>> import statlearn as sl
    >>> round(BIC(sl.lm("mpg ~ weight", sl.dataset("auto"))))
    2278
    """
    return _table("BIC", [fit, *others]) if others else method("bic")(fit)


@public
@documented(_PARAMETERS)
def stepAIC(
    fit: Searchable,
    scope: StepScope | None = None,
    *,
    direction: Direction | None = None,
    trace: int = 1,
    steps: int = 1000,
    k: float = 2,
) -> Searchable:
    """`step`, which here prints its path. R: ``MASS::stepAIC``.

    Parameters
    ----------
    fit : fitted model
        Where to start.
    scope : str, fitted model or dict, optional
        The largest model, or a dict of "lower" and "upper".
    direction : {"both", "backward", "forward"}, optional
        By default "backward" without a scope, and else "both".
    trace : int or bool
        Whether to print the path.
    steps : int
        The most steps to take.

    Returns
    -------
    Fit
        The chosen model.

    Examples
    --------
    >>> import statlearn as sl
    >>> stepAIC(sl.lm("mpg ~ weight + year + cylinders", sl.dataset("auto")), trace=0).formula()
    'mpg ~ weight + year'
    """
    chosen = step(fit, scope, direction=direction, k=k, steps=steps)
    if trace:
        print(chosen.steps.to_string(na_rep=""))
    return chosen
