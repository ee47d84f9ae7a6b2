"""survfit(): the curves of Kaplan and Meier, and of Nelson and Aalen."""

from typing import Literal, get_args

import numpy as np

from statlearn.base.arguments import public
from statlearn.base.arrays import Index, Matrix, Vector
from statlearn.base.errors import check_level, one_of
from statlearn.base.types import DataLike, NaAction, PerRow
from statlearn.formula.model_spec import bind
from statlearn.formula.strata import STRATA
from statlearn.models.model_call import ModelCall
from statlearn.models.survival.cox_fit import Coxph
from statlearn.models.survival.curve import ConfType, Curve
from statlearn.models.survival.curves import SurvivalCurves
from statlearn.models.survival.grouped_times import GroupedTimes, grouped_times
from statlearn.solvers.risk_sets import RiskSets
from statlearn.tables.values import take


def _jackknife_variances(sets: RiskSets, weights: Vector, hazards: Vector, inverses: Vector) -> Vector:
    """Of a sum of hazards, in which each row is one case whatever its weight. An event moves it by its `inverses`."""
    squares, exposure = weights**2, sets.running(hazards * inverses)
    at_entry = exposure.take(sets.first)
    final = sets.is_event * inverses.take(sets.last) - sets.exposure(exposure)

    def staying(values: Vector) -> Vector:
        return sets.at_risk(values) - sets.leaving(values)

    unfinished = exposure**2 * staying(squares) - 2 * exposure * staying(squares * at_entry)
    unfinished += staying(squares * at_entry**2)
    return (sets.running(sets.leaving(squares * final**2)) + unfinished).clip(0)


def _entries(rows: GroupedTimes, members: Index) -> Matrix:
    weights = np.ones(len(members)) if rows.weights is None else rows.weights[members]
    return np.column_stack([rows.y[members, 0], weights])


@public
@np.errstate(all="ignore")
def survfit(
    formula: str | Coxph,
    data: DataLike | None = None,
    *,
    stype: Literal[1, 2] = 1,
    conf_type: ConfType = "log",
    conf_int: float = 0.95,
    weights: PerRow | None = None,
    subset: PerRow | None = None,
    na_action: NaAction = "omit",
) -> SurvivalCurves:
    """Estimate the chance of no event by each time, in each group. R: ``survival::survfit``.

    Parameters
    ----------
    formula : str or Coxph
        ``"Surv(time, status) ~ group"``, with ``~ 1`` for one curve, or ``Surv(start, stop, status)`` for late entry.
        A Cox model in its place gives its own curves for the rows of `data`.
    stype : {1, 2}
        1 for Kaplan and Meier's curve, and 2 for the one from Nelson and Aalen's cumulative hazard. A Cox model's
        curves are always of the second kind.
    conf_type : {"log", "log-log", "plain", "logit", "arcsin", "none"}
        The scale on which intervals are symmetric.
    conf_int : float
        Their coverage.
    weights : str or array, optional
        Whole numbers count cases. As in R, any others are sampling weights, and get robust errors.

    Returns
    -------
    SurvivalCurves
        With `summary`, `plot`, `table`, `quantile`, `rmean`, and R's fields, such as `time` and `surv`.

    Examples
    --------
    >>> import statlearn as sl
    >>> sl.survfit("Surv(time, event) ~ sex", sl.dataset("cats")).table["median"].to_dict()
    {'sex=female': 46.0, 'sex=male': 45.0, 'sex=unknown': nan}
    """
    if isinstance(formula, Coxph):
        if weights is not None or subset is not None or na_action != "omit":
            raise ValueError(
                "A Cox model's curves take only data, conf_type and conf_int. For other rows or weights, use update."
            )
        return formula.survfit(data, conf_type=conf_type, conf_int=conf_int)
    one_of("stype", stype, (1, 2))
    one_of("conf_type", conf_type, get_args(ConfType))
    check_level(conf_int)
    spec = bind(formula, data, weights, None, subset, na_action, None, STRATA)
    call = ModelCall.of(survfit, spec, data, stype=stype, conf_type=conf_type, conf_int=conf_int)
    rows = grouped_times(spec, "survfit", False, "right", "counting")
    sets = RiskSets.of(rows.y, rows.groups if len(rows.labels) > 1 else None)
    own = take(rows.weights, sets.order)
    at_risk, events = sets.at_risk(own), sets.events(own)
    # Sums of fractions may differ by rounding where everyone has the event.
    survivors = at_risk - events if own is None else np.where(sets.at_risk(None) == sets.events(), 0, at_risk - events)
    hazards = np.where(events > 0, events / at_risk, 0)
    inverses = np.where(events > 0, 1 / (survivors if stype == 1 else at_risk), 0)
    is_sampled = own is not None and bool((own % 1).any())
    variances = _jackknife_variances(sets, own, hazards, inverses) if is_sampled else sets.running(hazards * inverses)
    cumulative, errors = sets.running(hazards), np.sqrt(variances)
    censored = sets.leaving(own) - events
    curves = []
    for label, slots in zip(rows.labels, sets.strata, strict=True):
        members = sets.order[slice(*np.searchsorted(sets.last, [slots.start, slots.stop]))]
        curve = Curve(
            label=label,
            records=len(members),
            time=sets.times[slots],
            n_risk=at_risk[slots],
            n_event=events[slots],
            n_censor=censored[slots],
            surv=np.cumprod(survivors[slots] / at_risk[slots]) if stype == 1 else np.exp(-cumulative[slots]),
            cumhaz=cumulative[slots],
            std_err=errors[slots],
            conf_type=conf_type,
            level=conf_int,
            entries=_entries(rows, members) if sets.has_late_entry else None,
        )
        curves.append(curve)
    return SurvivalCurves(call.text(), rows.notes, curves)
