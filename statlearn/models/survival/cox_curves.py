"""A Cox model's survival curves for given rows (Tsiatis 1981)."""

import numpy as np

from statlearn.base import limits
from statlearn.base.arrays import Matrix, Vector
from statlearn.base.errors import DataError, count
from statlearn.inference.prediction import RowsToPredict
from statlearn.models.survival.baseline import stratum_numbers
from statlearn.models.survival.cox_record import CoxCurves
from statlearn.models.survival.curve import ConfType, Curve

_BYTES_PER_STEP = 80


@np.errstate(over="ignore", invalid="ignore")
def _curve(
    parts: CoxCurves,
    root: Matrix,
    label: str,
    stratum: int,
    eta: float,
    apart: Vector,
    conf_type: ConfType,
    level: float,
) -> Curve:
    """For a row whose columns lie so far `apart` from the centre."""
    baseline, risk = parts.baseline, np.exp(eta)
    slots = slice(baseline.openings[stratum] + 1, baseline.openings[stratum + 1])
    cumulative = baseline.cumulative[slots]
    moves = (cumulative[:, None] * apart - parts.mean_hazards[slots]) @ root
    errors = risk * np.sqrt(parts.variances[slots] + np.vecdot(moves, moves))
    at_risk, events, censored = parts.counts[slots].T
    return Curve(
        label=label,
        records=int(parts.stratum_sizes[stratum]),
        time=baseline.times[slots],
        n_risk=at_risk,
        n_event=events,
        n_censor=censored,
        surv=np.exp(-risk * cumulative),
        cumhaz=risk * cumulative,
        std_err=errors,
        conf_type=conf_type,
        level=level,
    )


def reference_curves(parts: CoxCurves, root: Matrix, offset: float, conf_type: ConfType, level: float) -> list[Curve]:
    labels, at_centre = parts.baseline.strata or [""], np.zeros(len(root))
    return [
        _curve(parts, root, label, number, offset, at_centre, conf_type, level) for number, label in enumerate(labels)
    ]


def curves_for(
    parts: CoxCurves, root: Matrix, rows: RowsToPredict, eta: Vector, centre: Vector, conf_type: ConfType, level: float
) -> list[Curve]:
    new, index = rows.new, rows.source.index
    if lacking := new.size - np.count_nonzero(np.isfinite(eta)):
        raise DataError(
            f"newdata has {count(int(lacking), 'row')} with no prediction, so no curve. fit.check(newdata) says why."
        )
    if not new.size:
        raise DataError("newdata has no rows.")
    strata = stratum_numbers(parts.baseline.strata, new)
    if (needed := _BYTES_PER_STEP * np.diff(parts.baseline.openings)[strata].sum()) > limits.memory():
        raise DataError(
            f"Curves for {new.size:,} rows would need about {limits.memory_text(needed)}. Ask for fewer at once, or "
            'use predict(type="survival") for one time in each row.'
        )
    apart = new.design.dense()[:, 1:] - centre
    return [
        _curve(parts, root, str(index[row]), strata[row], eta[row], apart[row], conf_type, level)
        for row in range(new.size)
    ]
