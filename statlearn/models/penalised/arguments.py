"""glmnet's arguments, checked and turned into the solver's settings."""

from collections.abc import Mapping
from inspect import signature
from typing import Literal, TypeAlias, cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from statlearn.base.arguments import switch
from statlearn.base.arrays import Index, Mask, Vector
from statlearn.base.docstrings import parameter_table
from statlearn.base.errors import FormulaError, listing, one_of, suggestion
from statlearn.formula.blueprint import Blueprint
from statlearn.models.penalised.solver.likelihood import FAMILY_NAMES
from statlearn.models.penalised.solver.problem import NetSettings
from statlearn.solvers.families import FAMILIES, Family, find_family
from statlearn.solvers.families import FamilyName as GlmFamilyName
from statlearn.solvers.links import LinkName
from statlearn.solvers.shaped_families import with_theta_known

FamilyName: TypeAlias = Literal["gaussian", "binomial", "poisson", "multinomial", "cox"]
NetFamily: TypeAlias = FamilyName | GlmFamilyName | Family
ByColumn: TypeAlias = ArrayLike | Mapping[str, float]  # one number, one for each column, or some by name

_MOST_LAMBDAS = 10_000
_LEAST_THRESH = 1e-16  # any less, and the solver would chase rounding errors

NET_PARAMETERS = parameter_table("""
x : matrix or table, optional
    With `y`, in place of a formula and data; the two may also come first, as in R. It may be sparse. A matrix's
    columns are named V1, V2 and so on, and `predict` then takes a matrix.
y : vector or matrix, optional
    The response for `x`. For "binomial" it may be two columns of counts, the second being the event's. For "cox" it
    has the columns time and status, or start, stop and status.
family : str or Family
    The response's distribution: any that `glm` takes, "multinomial" or "cox". "cox" takes a ``Surv()`` response and
    any ``strata()``, and treats tied times by Efron's method.
link : str, optional
    Such as "log" or "probit". By default, the family's usual one.
lambda_ : float or array, optional
    Your own strengths of the penalty, in place of glmnet's sequence. One number gives a single model.
nlambda : int
    The length of glmnet's sequence, which stops early once the deviance stops falling.
lambda_min_ratio : float, optional
    The sequence's last lambda over its first. By default 0.0001, or 0.01 with more columns than rows.
standardize : bool
    Whether the penalty applies to columns scaled to unit standard deviation. Coefficients come back on their own scale.
intercept : bool
    False removes the intercept, as ``- 1`` in the formula does.
thresh : float
    The convergence tolerance, as a share of the null deviance.
penalty_factor : float, array or dict, optional
    Multiplies each column's penalty: 0 leaves it unpenalised, and infinity leaves it out. One number, one for each
    column, or a dict by term or column name.
lower_limits : float, array or dict, optional
    The least value of each coefficient, zero or below, given as `penalty_factor` is.
upper_limits : float, array or dict, optional
    The greatest value of each coefficient, zero or above, given as `penalty_factor` is.
relax : bool
    Whether to refit each selection of columns without a penalty as well.
group : bool
    Whether each term's columns enter and leave together, as in the group lasso.
exact : bool
    Whether to solve at `s` itself. Otherwise coefficients are interpolated between the path's lambdas.
type : {"link", "response", "class"}
    The linear predictor, the mean (for classes, probabilities; for "cox", the relative risk), or the most likely class.
""")


def solver_family(family: NetFamily, link: LinkName | None) -> FamilyName | Family:
    """The name of a family for which the solver has a loss of its own, and else the family."""
    if not isinstance(family, Family):
        one_of("For glmnet, family", family, dict.fromkeys([*FAMILY_NAMES, *FAMILIES]))
    if family == "multinomial" or family == "cox":
        if link is not None:
            raise ValueError(f'family="{family}" has no choice of link. Leave link= out.')
        return family
    chosen = with_theta_known(find_family(family, link))
    is_usual = chosen.name in FAMILY_NAMES and chosen == FAMILIES.get(chosen.name)
    return cast(FamilyName, chosen.name) if is_usual else chosen


def leading_arguments(family: NetFamily, link: LinkName | None) -> dict[str, object]:
    """As the call keeps them. The family goes by name where it has one. The formula has taken in the others."""
    chosen = solver_family(family, link)
    if isinstance(chosen, str):
        family, link = chosen, None
    return {"family": family, "link": link, "x": None, "y": None, "intercept": True}


def _by_column(argument: str, given: ByColumn | None, default: float, blueprint: Blueprint) -> Vector:
    """One number for all, one for each column, or a dict by column or term name."""
    skip = int(blueprint.terms.intercept)
    values = np.full(len(blueprint.assign) - skip, default, float)
    if isinstance(given, Mapping) or (isinstance(given, pd.Series) and not isinstance(given.index, pd.RangeIndex)):
        columns = {name: j for j, name in enumerate(blueprint.names[skip:])}
        terms = {label: number for number, label in enumerate(blueprint.terms.labels, 1)}
        # A column's own entry overrides its term's.
        for key, value in sorted(given.items(), key=lambda item: item[0] in columns):
            name = key if key in columns or key in terms else f"`{key}`"
            if name not in columns and name not in terms:
                raise ValueError(
                    f"{argument} names {key!r}, which is neither a term nor a column."
                    f"{suggestion(str(key), [*terms, *columns])} The terms are {listing(terms)}."
                )
            values[columns[name] if name in columns else blueprint.assign[skip:] == terms[name]] = value
    elif given is not None:
        given = np.asarray(given)
        if given.ndim and len(given) != len(values):
            raise ValueError(
                f"{argument} has {len(given)} values for the {len(values)} columns "
                f"{listing(blueprint.names[skip:])}. A dict may name just some."
            )
        values[:] = given
    if np.isnan(values).any():
        raise ValueError(f"{argument} is missing for {blueprint.names[skip + int(np.isnan(values).argmax())]!r}.")
    return values


def check_alpha(alpha: float) -> float:
    if np.ndim(alpha) or isinstance(alpha, str) or not 0 <= alpha <= 1:
        raise ValueError(
            f"alpha={alpha!r} is not a number from 0 (ridge) to 1 (lasso). The penalty's strength is lambda_, "
            "and cv_glmnet searches a list of alphas."
        )
    return float(alpha)


def lambda_values(argument: str, given: ArrayLike) -> Vector:
    try:
        values = np.array(given, float, ndmin=1)
    except ValueError:
        raise ValueError(
            f'{argument}={given!r} is not a number. "lambda.min" and "lambda.1se" belong to cv_glmnet.'
        ) from None
    if values.ndim > 1 or not len(values) or not (np.isfinite(values) & (values >= 0)).all():
        raise ValueError(f"{argument}={given!r} must be one or more finite numbers, none of them negative.")
    return values


def _check_share(name: str, value: float) -> None:
    if not 0 < value < 1:
        raise ValueError(f"{name}={value!r} is not between 0 and 1.")


def _penalty_factors(given: ByColumn | None, blueprint: Blueprint) -> Vector:
    """As in glmnet, they are scaled to average one."""
    factors = _by_column("penalty_factor", given, 1, blueprint)
    if (factors < 0).any() or not ((factors > 0) & (factors < np.inf)).any():
        raise ValueError("penalty_factor must be zero or more for every column, and above zero for at least one.")
    return factors * (len(factors) / np.where(np.isfinite(factors), factors, 1).sum())


def _group_starts(blueprint: Blueprint, factors: Vector, is_limited: Mask) -> Index:
    """Where the intercept and each term start, and where the last ends."""
    terms = blueprint.assign[int(blueprint.terms.intercept) :]
    follows = terms[1:] == terms[:-1]  # whether a column is in one group with the one before
    rules = {
        "share one penalty_factor": factors[1:] != factors[:-1],
        "have no limits": is_limited[1:] | is_limited[:-1],
    }
    for rule, is_broken in rules.items():
        if (is_broken & follows).any():
            label = blueprint.terms.labels[terms[(is_broken & follows).argmax()] - 1]
            raise ValueError(f"With group=True, the columns of {label} must {rule}.")
    return np.flatnonzero(np.concatenate([[True, True], ~follows, [True]]))


def net_settings(
    blueprint: Blueprint,
    alpha: float,
    *,
    lambda_: ArrayLike | None,
    nlambda: int,
    lambda_min_ratio: float | None,
    standardize: bool,
    thresh: float,
    penalty_factor: ByColumn | None,
    lower_limits: ByColumn | None,
    upper_limits: ByColumn | None,
    relax: bool,
    group: bool,
) -> NetSettings:
    if not blueprint.terms.terms:
        raise FormulaError("A penalised model needs at least one term to penalise.")
    if not isinstance(nlambda, int | np.integer) or not 1 <= nlambda <= _MOST_LAMBDAS:
        raise ValueError(f"nlambda={nlambda!r} is not a whole number from 1 to {_MOST_LAMBDAS:,}.")
    _check_share("thresh", thresh)
    if lambda_min_ratio is not None:
        _check_share("lambda_min_ratio", lambda_min_ratio)
    factors = _penalty_factors(penalty_factor, blueprint)
    lower = _by_column("lower_limits", lower_limits, -np.inf, blueprint)
    upper = _by_column("upper_limits", upper_limits, np.inf, blueprint)
    if (lower > 0).any() or (upper < 0).any():
        raise ValueError(
            f"The limits must allow zero, and reach from {lower.max():g} up and from {upper.min():g} down."
        )
    starts = np.arange(len(factors) + 2)
    if switch("group", group):
        starts = _group_starts(blueprint, factors, np.isfinite(lower) | np.isfinite(upper))
    return NetSettings(
        alpha=alpha,
        penalty_factor=np.append(0.0, factors),
        lower=np.append(-np.inf, lower),
        upper=np.append(np.inf, upper),
        starts=starts,
        lambdas=None if lambda_ is None else np.unique(lambda_values("lambda_", lambda_))[::-1],
        nlambda=nlambda,
        min_ratio=lambda_min_ratio,
        standardize=switch("standardize", standardize),
        thresh=max(thresh, _LEAST_THRESH),
        relax=switch("relax", relax),
    )


NET_OPTIONS = tuple(signature(net_settings).parameters)[2:]
