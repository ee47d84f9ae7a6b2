"""summary() of a Cox model, laid out as R's."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from statlearn.inference.distributions import chi_square_tail, wald_ends
from statlearn.inference.hypotheses import wald_statistic
from statlearn.inference.summary import Summary
from statlearn.models.survival.cox_record import CoxRecord
from statlearn.output.document import Block, Grid
from statlearn.output.grids import with_stars
from statlearn.output.numbers import format_general, format_p_values, format_together

Test = tuple[float, int, float]


def _grid(headers: list[str], labels: list[str], values: np.ndarray) -> Grid:
    return Grid(headers, [format_together(column.tolist(), 4) for column in values.T], labels)


def line_of_test(name: str, test: Test) -> str:
    p_value = format_p_values([test[2]], 2)[0]
    return f"{name} = {format_general(test[0], 4)} on {test[1]} df, p {p_value if '<' in p_value else f'= {p_value}'}"


@dataclass(frozen=True, eq=False, repr=False)
class CoxSummary(Summary):
    """The summary of a Cox model. R: ``summary.coxph``.

    Attributes
    ----------
    n : int
        The number of rows.
    """

    n: int
    _record: CoxRecord

    @property
    def nevent(self) -> int:
        """The number of events."""
        return self._record.events

    def _columns(self) -> dict[str, np.ndarray]:
        values, errors, statistics, p_values = self._tests.T
        plain = self._record.plain_root
        if plain is None and self._covariance.is_robust:
            plain = self._estimates.root
        with np.errstate(over="ignore"):
            columns = {"coef": values, "exp(coef)": np.exp(values), "se(coef)": errors}
        if plain is not None:
            columns |= {"se(coef)": self._estimates.blanked(np.linalg.norm(plain, axis=1)), "robust se": errors}
        return columns | {"z": statistics, "Pr(>|z|)": p_values}

    @property
    def coefficients(self) -> pd.DataFrame:
        """The coefficients and the hazard ratios, with their tests."""
        return pd.DataFrame(self._columns(), self._estimates.names)

    @np.errstate(over="ignore")
    def _ratios(self) -> np.ndarray:
        values, errors = self._tests.T[:2]
        return np.exp(np.column_stack([values, -values, wald_ends(values, errors, 0.95, np.inf)]))

    @property
    def conf_int(self) -> pd.DataFrame:
        """The hazard ratios, with their inverses and their 95% intervals."""
        return pd.DataFrame(
            self._ratios(), self._estimates.names, ["exp(coef)", "exp(-coef)", "lower .95", "upper .95"]
        )

    @property
    def concordance(self) -> tuple[float, float]:
        """The share of pairs of rows that the model puts in the right order, and its standard error."""
        return self._record.concordance

    def _test(self, statistic: float) -> Test:
        return statistic, self._estimates.rank, float(chi_square_tail(statistic, self._estimates.rank))

    @property
    def logtest(self) -> Test:
        """The likelihood ratio test that every coefficient is zero: its statistic, degrees of freedom and p-value."""
        return self._test(2 * (self._estimates.loglik - self._record.null_loglik))

    @property
    def waldtest(self) -> Test:
        """Wald's test of the same."""
        kept, values = self._estimates.kept, self._estimates.values
        return self._test(
            wald_statistic(values[kept], np.eye(len(values))[kept], self._covariance) if len(kept) else 0.0
        )

    @property
    def sctest(self) -> Test:
        """The score test of the same, which for groups is the log-rank test."""
        return self._test(self._record.score_test)

    def coefficient_blocks(self) -> list[Block]:
        """The table of coefficients, which the fit prints too."""
        columns, names = self._columns(), self._estimates.names
        p_values = columns.pop("Pr(>|z|)")
        grid = _grid(list(columns), names, np.column_stack(list(columns.values())))
        texts = [
            *grid.columns[:-1],
            format_together(np.round(columns["z"], 3).tolist(), 7),
            format_p_values(p_values, 3),
        ]
        return with_stars(Grid([*columns, "Pr(>|z|)"], texts, names), p_values.tolist())

    def _body(self) -> list[Block]:
        record, size = self._record, f"n = {self.n}, number of events = {self.nevent}"
        if not self._estimates.rank:
            return [size, "", f"Null model, with log likelihood {self._estimates.loglik:.7g}"]
        tests = {"Likelihood ratio test": self.logtest, "Wald test": self.waldtest, "Score (logrank) test": self.sctest}
        if record.plain_root is not None:
            tests["Robust score test"] = self._test(record.robust_score_test)
        return [
            size,
            "",
            *self.coefficient_blocks(),
            "",
            _grid(["exp(coef)", "exp(-coef)", "lower .95", "upper .95"], self._estimates.names, self._ratios()),
            "",
            f"Concordance = {record.concordance[0]:.3f} (se = {record.concordance[1]:.3f})",
            *(line_of_test(name.ljust(21), test) for name, test in tests.items()),
        ]
