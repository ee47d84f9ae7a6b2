"""survdiff(): the log-rank test, and Harrington and Fleming's (1982) family around it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from statlearn.base import limits
from statlearn.base.arguments import finite, public
from statlearn.base.arrays import Matrix, Vector
from statlearn.base.errors import DataError
from statlearn.base.types import DataLike, NaAction, PerRow
from statlearn.formula.model_spec import bind
from statlearn.formula.strata import STRATA
from statlearn.inference.distributions import chi_square_tail
from statlearn.models.model_call import ModelCall
from statlearn.models.survival.cox_summary import line_of_test
from statlearn.models.survival.grouped_times import grouped_times
from statlearn.output.document import Block
from statlearn.output.table_result import TableResult
from statlearn.solvers.risk_sets import RiskSets

_MOST_GROUPS = 1000


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LogRank(TableResult):
    """A test that some groups share one survival curve. `table` has a row for each. R: class ``survdiff``.

    Attributes
    ----------
    chisq, pvalue : float
        The statistic and its p-value.
    df : int
        Its degrees of freedom.
    obs, exp : array
        Each group's weighted events, and those expected under one curve. With strata, a column for each.
    var : array
        The covariance of their differences.
    """

    chisq: float
    df: int
    pvalue: float
    obs: Matrix
    exp: Matrix
    var: Matrix

    def glance(self) -> pd.DataFrame:
        """The test as one row. R: ``broom::glance``.

        Returns
        -------
        DataFrame
            `statistic`, `df` and `p_value`.

        Examples
        --------
        >>> import statlearn as sl
        >>> list(sl.survdiff("Surv(time, event) ~ sex", sl.dataset("cats")).glance())
        ['statistic', 'df', 'p_value']
        """
        return pd.DataFrame([{"statistic": self.chisq, "df": self.df, "p_value": self.pvalue}])

    def _body(self) -> list[Block]:
        return [*super()._body(), "", line_of_test("Chisq", (self.chisq, self.df, self.pvalue))]


def _time_weights(sets: RiskSets, at_risk: Vector, events: Vector, rho: float) -> Vector:
    """A power of each stratum's curve just before the time."""
    falls = np.log1p(-np.where(events < at_risk, events / np.maximum(at_risk, 1), 0))
    return np.exp(rho * (sets.running(falls) - falls))


@public
def survdiff(
    formula: str,
    data: DataLike | None = None,
    *,
    rho: float = 0,
    subset: PerRow | None = None,
    na_action: NaAction = "omit",
) -> LogRank:
    """Test whether some groups have the same survival curve. R: ``survival::survdiff``.

    Parameters
    ----------
    formula : str
        ``"Surv(time, status) ~ group"``. With ``+ strata(site)``, groups are compared within each site.
    rho : float
        0 for the log-rank test. 1 gives Peto and Peto's, in which early events count more.

    Returns
    -------
    LogRank
        With `chisq`, `pvalue`, and each group's observed and expected events.

    Examples
    --------
    >>> import statlearn as sl
    >>> round(sl.survdiff("Surv(time, event) ~ black", sl.dataset("cats")).pvalue, 3)
    0.345
    """
    spec = bind(formula, data, None, None, subset, na_action, None, STRATA)
    call = ModelCall.of(survdiff, spec, data, rho=finite("rho", rho))
    rows = grouped_times(spec, "survdiff", True, "right")
    sets, size = RiskSets.of(rows.y, rows.strata), len(rows.labels)
    at_risk, events, groups = sets.at_risk(None), sets.events(), rows.groups[sets.order]
    slots = np.flatnonzero(events)
    if not 1 < size <= min(_MOST_GROUPS, limits.memory() / (24 * max(len(slots), 1))):
        way_out = "Name a column of groups on the right of ~." if size < 2 else "For a number, use coxph or cut()."
        raise DataError(
            f"survdiff compares from 2 to {_MOST_GROUPS:,} groups, as memory allows, and there are {size:,}. {way_out}"
        )
    weights, n, d = _time_weights(sets, at_risk, events, rho), at_risk[slots], events[slots]
    shares = np.array([sets.at_risk(1.0 * (groups == group))[slots] / n for group in range(size)])
    strata, stratum_count = np.searchsorted(sets.openings, np.arange(len(events)), "right") - 1, len(sets.openings) - 1
    expected = np.array([np.bincount(strata[slots], own * weights[slots] * d, stratum_count) for own in shares])
    cells = groups * stratum_count + strata[sets.last]
    observed = np.bincount(cells, sets.is_event * weights[sets.last], expected.size).reshape(expected.shape)
    spreads = weights[slots] ** 2 * d * (n - d) / np.maximum(n - 1, 1)
    variance = -(shares * spreads) @ shares.T
    np.fill_diagonal(variance, (shares * (1 - shares)) @ spreads)  # exactly zero for a group that meets no other
    apart = (observed - expected).sum(axis=1)
    solved, _, df, _ = np.linalg.lstsq(variance, apart, 1e-11)
    if not df:
        raise DataError("No event has rows of two groups at risk, so the groups cannot be compared.")
    with np.errstate(invalid="ignore", divide="ignore"):
        columns = {"N": np.bincount(groups), "Observed": observed.sum(axis=1), "Expected": expected.sum(axis=1)}
        columns |= {"(O-E)^2/E": apart**2 / columns["Expected"], "(O-E)^2/V": apart**2 / variance.diagonal()}
    chisq, shape = float(apart @ solved), size if rows.strata is None else expected.shape
    return LogRank(
        ["Call:", call.text()],
        pd.DataFrame(columns, rows.labels),
        rows.notes,
        chisq=chisq,
        df=int(df),
        pvalue=float(chi_square_tail(chisq, df)),
        obs=observed.reshape(shape),
        exp=expected.reshape(shape),
        var=variance,
    )
