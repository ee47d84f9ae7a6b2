"""Any statsmodels model class behind an R formula."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass, replace
from inspect import signature
from typing import Any

import numpy as np
import pandas as pd
from scipy.linalg import block_diag

from statlearn.base.arguments import public
from statlearn.base.arrays import Matrix, Vector
from statlearn.base.errors import DataError, listing
from statlearn.base.library_warnings import captured_warnings
from statlearn.base.threads import serial_blas
from statlearn.base.types import Contrasts, DataLike, NaAction, PerRow
from statlearn.formula.groupings import complete_codes, read_one_grouping
from statlearn.formula.model_frame import learn
from statlearn.formula.model_spec import bind
from statlearn.formula.response import response_of
from statlearn.inference.estimates import Estimates
from statlearn.inference.linear_predictor import LinearPredictor
from statlearn.inference.training import TrainingRows
from statlearn.models.fit import announced
from statlearn.models.model_call import ModelCall
from statlearn.models.training_data import training_rows
from statlearn.models.verbs.estimate_verbs import EstimateVerbs
from statlearn.models.verbs.predictor_verbs import PredictorVerbs
from statlearn.models.wrapped.basis import Basis, column_of, covariance_root, weighted_rows
from statlearn.solvers.links import LINKS, Link
from statlearn.tables.table import Table
from statlearn.tables.values import Factor, Logical

NOT_CONVERGED = "The fit did not converge, so its estimates and their errors cannot be trusted."
UNBOUNDED = 100  # a standard error of a predictor, on a log or logit scale, that leaves it anywhere
_UNITLESS_LINKS = ("log", "logit", "probit", "cauchit", "cloglog", "loglog")
_WEIGHTS = ("weights", "var_weights", "freq_weights")
_SETTLED = 0.01  # the most that one more Newton step may move the estimates, in standard errors
_SAME_MEANS = 1e-8
_NUDGE = 1.01


@dataclass(frozen=True, eq=False, repr=False)
class Wrapped(PredictorVerbs, EstimateVerbs):
    """A statsmodels model behind a formula, as `from_statsmodels` returns it.

    Attributes
    ----------
    link : Link
        Between the linear predictor and the mean.
    """

    link: Link

    def linear_predictor(self) -> LinearPredictor:
        """The way from the estimates to the means. Users call ``predict(type="link")``."""
        return LinearPredictor(self.link, is_count=self.response_spec.kind != "numeric")


@contextmanager
def in_statsmodels() -> Iterator[list[str]]:
    """Keep its warnings from the user, in a list that is filled at the end. Its numerical failures are DataErrors."""
    messages: list[str] = []
    with captured_warnings() as caught, np.errstate(all="ignore"), serial_blas():
        try:
            yield messages
        except np.linalg.LinAlgError as error:
            raise DataError(
                f"statsmodels could not fit the model ({error}). Look for separation, or leave terms out."
            ) from None
    from statsmodels.tools.sm_exceptions import ModelWarning

    messages += dict.fromkeys(str(one.message).strip() for one in caught if issubclass(one.category, ModelWarning))


def _weights_name(model: type, columns: Mapping[str, object]) -> str | None:
    """Which of the class's arguments holds the weights, if any are given."""
    given = [name for name in _WEIGHTS if name in columns]
    if len(given) > 1:
        raise ValueError(f"columns has {listing(given)}. Give one set of weights.")
    known = [name for name in _WEIGHTS if name in signature(model).parameters]
    if given and given[0] not in known:
        advice = f"Use {listing(known)}." if known else "Use a class that does, such as WLS or GLM."
        raise ValueError(f"statsmodels' {model.__name__} takes no {given[0]}. {advice}")
    return given[0] if given else None


def _refuse_per_row(arguments: Mapping[str, Any], table: Table) -> None:
    for name, value in arguments.items():
        if np.shape(value)[:1] == (len(table),) or (isinstance(value, str) and value in table):
            raise ValueError(f"{name} has a value for each row. Pass it as columns={{{name!r}: ...}}.")


def _row_arguments(model: type, rows: TrainingRows, columns: Mapping[str, object]) -> dict[str, Vector]:
    found = {}
    for name in columns:
        values = column_of(rows, f"({name})")
        found[name] = values if isinstance(values, np.ndarray) else complete_codes(name, values, np.arange(len(rows)))
    if rows.frame.offset is not None:
        if "offset" not in signature(model).parameters:
            raise ValueError(f"statsmodels' {model.__name__} takes no offset. Leave it out.")
        found["offset"] = rows.frame.offset
    return found


def _link_of(result: Any, exog: pd.DataFrame, places: list[int]) -> Link:
    """The link that gives the model's own means. At the estimates, as at odds of one, two links might agree."""
    params = np.array(result.params)
    params[places] = _NUDGE * params[places] + (_NUDGE - 1) * np.abs(params[places]).max(initial=_NUDGE - 1)
    x = exog.to_numpy()
    try:
        means = np.asarray(result.model.predict(params, x))
    except NotImplementedError:
        means = np.empty(0)
    eta = x @ params[places]
    if means.shape == eta.shape:
        for link in LINKS.values():
            if np.allclose(link.inverse(eta), means, _SAME_MEANS, _SAME_MEANS * np.nanmean(np.abs(means)), True):
                return link
    raise _not_one_predictor(type(result.model))


def _not_one_predictor(model: type) -> TypeError:
    return TypeError(
        f"The means of {model.__name__} do not come from one linear predictor through one of the links "
        f"{listing(LINKS, len(LINKS))}. For models with several, see multinom, polr, zeroinfl, hurdle and coxph."
    )


def _has_converged(result: Any, covariance: Matrix) -> bool:
    """An optimiser may report success far from the maximum, so its score is checked too."""
    report = getattr(result, "mle_retvals", None)
    if not getattr(result, "converged", True) or (report and not report.get("converged", True)):
        return False
    if not report:
        return True
    score = result.model.score(np.asarray(result.params))
    return bool(score @ covariance @ score < _SETTLED**2)


def _loglik(result: Any) -> float:
    try:
        return float(result.llf)
    except (AttributeError, NotImplementedError):
        return np.nan


def _estimates(result: Any, basis: Basis, places: list[int], covariance: Matrix) -> Estimates:
    """The design's coefficients come first, and then any others, such as a dispersion."""
    others = [j for j in range(len(result.params)) if j not in places]
    order, back = places + others, block_diag(basis.to_design, np.eye(len(others)))
    df = float(getattr(result, "df_resid_inference", result.df_resid)) if result.use_t else np.inf  # fewer for clusters
    return Estimates(
        [*basis.names, *map(str, result.params.index[others])],
        back @ result.params.to_numpy()[order],
        back @ covariance_root(covariance[np.ix_(order, order)]),
        columns=np.append(np.arange(len(places)), np.full(len(others), -1)),
        loglik=_loglik(result),
        df_residual=float(result.df_resid),
        df=df,
        contrast_df=df,
        is_exact=bool(result.use_t),
    )


@public
def from_statsmodels(
    model: type,
    formula: str,
    data: DataLike | None = None,
    *,
    columns: Mapping[str, PerRow] | None = None,
    fit_options: Mapping[str, Any] | None = None,
    offset: PerRow | None = None,
    subset: PerRow | None = None,
    na_action: NaAction = "omit",
    contrasts: Contrasts | None = None,
    **settings: Any,
) -> Wrapped:
    """Fit a statsmodels model class to a formula's columns, and give it statlearn's verbs. R has nothing like it.

    The estimates, their covariance and the log likelihood are statsmodels' own. It is given orthogonal columns, so
    starting values and penalties on single coefficients do not apply.

    Parameters
    ----------
    model : class
        Such as ``statsmodels.api.Probit``. Its means must come from one linear predictor.
    columns : dict, optional
        The class's arguments that have a value for each row, as in ``{"groups": "id"}`` or ``{"weights": "1 / v"}``.
        They follow the rows into subsets and folds. Rows of zero weight are left out.
    fit_options : dict, optional
        The arguments of the class's `fit`, as in ``{"maxiter": 200}``. With ``{"cov_type": "cluster"}``, the clusters
        are the `groups` in `columns`.
    **settings
        The class's other arguments, such as `family`.

    Returns
    -------
    Wrapped
        With `summary`, `tidy`, `predict`, `emmeans`, `avg_slopes`, `save` and more.

    Examples
    --------
    >>> import statlearn as sl
    >>> from statsmodels.discrete.discrete_model import Probit
    >>> sl.from_statsmodels(Probit, "mpg > 25 ~ poly(weight, 2)", sl.dataset("auto")).link.name
    'probit'
    """
    if not isinstance(model, type) or not hasattr(model, "from_formula"):
        raise TypeError(f"model must be a statsmodels class, such as statsmodels.api.Probit, and not {model!r}.")
    if model.__name__ == "QuantReg":
        raise ValueError("QuantReg only approximates the quantile, and badly in small units. rq is exact.")
    columns, options = dict(columns or {}), dict(fit_options or {})
    if "exposure" in columns or "exposure" in settings or "offset" in columns:
        raise ValueError("Predictions need the offset too. Write it in the formula, as in offset(log(exposure)).")
    if "start_params" in options:
        raise ValueError("start_params would not suit the orthogonal columns that statsmodels gets. Leave it out.")
    weights_name = _weights_name(model, columns)
    weights = columns.pop(weights_name) if weights_name else None
    spec = bind(formula, data, weights, offset, subset, na_action, contrasts)
    _refuse_per_row({**settings, **options.get("cov_kwds", {})}, spec.table)
    for name, given in columns.items():
        spec.table.extras[f"({name})"] = read_one_grouping(spec.table, name, given)
    frame = learn(replace(spec, companions=tuple(f"({name})" for name in columns)))
    is_event = isinstance(response_of(frame)[1], Factor | Logical)
    training = training_rows(frame, "binomial" if is_event else "gaussian")
    rows = weighted_rows(training)
    basis = Basis.of(rows.frame.design, frame.blueprint.names)
    exog = pd.DataFrame(basis.columns, columns=[f"({j})" for j in range(frame.design.p)], copy=False)

    per_row = _row_arguments(model, rows, columns)
    if weights_name:
        per_row[weights_name] = rows.response.row_weights
    if options.get("cov_type") == "cluster":
        if "groups" not in per_row:
            raise ValueError('cov_type="cluster" needs the clusters, as in columns={"groups": "id"}.')
        clusters = np.unique(per_row.pop("groups"), return_inverse=True)[1]
        options["cov_kwds"] = {**options.get("cov_kwds", {}), "groups": clusters}

    with in_statsmodels() as complaints:
        own = model(pd.Series(rows.response.y), exog, **per_row, **deepcopy(settings))
        quiet = {"disp": False} if "disp" in signature(own.fit).parameters else {}
        result = own.fit(**quiet | options)
        if not isinstance(result.params, pd.Series) or not set(exog) <= set(result.params.index):
            raise _not_one_predictor(model)
        places, covariance = [result.params.index.get_loc(name) for name in exog], _covariance(result)
        link, has_converged = _link_of(result, exog, places), _has_converged(result, covariance)
        estimates = _estimates(result, basis, places, covariance)
    warnings = [f"statsmodels says: {message}" for message in complaints]
    if not has_converged:
        warnings.insert(0, f"{NOT_CONVERGED} Try another method or more iterations in fit_options.")
    elif link.name in _UNITLESS_LINKS and covariance.diagonal()[places].max() > UNBOUNDED**2:
        warnings.append(
            "The data put no bound on some estimates, as under separation. Those with huge errors mean nothing. "
            "Merge levels, or try a simpler model."
        )

    named = {name: given if isinstance(given, str) else f"({name})" for name, given in columns.items()}
    if weights_name:
        named[weights_name] = spec.arguments()["weights"]
    spec = replace(spec, weights=None)  # a refit gets them among the columns
    call = ModelCall.of(from_statsmodels, spec, data, model=model, columns=named or None, fit_options=fit_options)
    call = replace(call, fitter=_formula_first, arguments={**call.arguments, **deepcopy(settings)})
    return announced(Wrapped(call, training, link, estimates=estimates, warnings=tuple(warnings)))


def _covariance(result: Any) -> Matrix:
    try:
        covariance = np.asarray(result.cov_params(), float)
    except ValueError:  # it could not invert the Hessian
        covariance = np.full((1, 1), np.nan)
    if not (np.isfinite(covariance).all() and (covariance.diagonal() >= 0).all()):
        raise DataError(
            f"statsmodels' {type(result.model).__name__} ended where the estimates have no covariance. "
            "Try another method in fit_options, or leave terms out."
        )
    return covariance


def _formula_first(formula: str, data: DataLike, *, model: type, **arguments: Any) -> Wrapped:
    """from_statsmodels with its arguments in the order in which a refit gives them."""
    return from_statsmodels(model, formula, data, **arguments)


_formula_first.__name__ = "from_statsmodels"
