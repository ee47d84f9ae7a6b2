"""Two-stage least squares, and the tests of its instruments."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from statlearn.base.arrays import Index, Matrix, Vector
from statlearn.base.errors import DataError, count, listing
from statlearn.design import Design
from statlearn.inference.distributions import chi_square_tail, f_tail
from statlearn.solvers.least_squares import least_squares

WEAK = 10  # a first-stage F (Staiger and Stock 1997)


@dataclass(frozen=True, eq=False)
class InstrumentTests:
    """They take the rows as independent, with equal variances."""

    names: list[str]
    rows: Matrix  # of statistic, its two degrees of freedom, and p-value
    least_f: float  # Cragg and Donald's, which for one instrumented column is its first stage's F


def _f_row(gain: float, df: int, rss: float, df_residual: int) -> list[float]:
    statistic = gain / df / (rss / df_residual)
    return [statistic, df, df_residual, float(f_tail(statistic, df, df_residual))]


class FirstStage:
    """Of the `instrumented` columns of `x`, on its others and the `instruments`."""

    def __init__(self, x: Matrix, instrumented: Index, instruments: Matrix, weights: Vector, has_intercept: bool):
        self.x, self.instrumented, self.weights, self.has_intercept = x, instrumented, weights, has_intercept
        others = np.delete(x, instrumented, axis=1)
        self.design = Design.of(np.column_stack([others, instruments]), has_intercept)
        self.full = [least_squares(self.design, x[:, j], weights) for j in instrumented]
        self.short = [least_squares(Design.of(others, has_intercept), x[:, j], weights) for j in instrumented]
        self.residuals = np.column_stack([fit.residuals for fit in self.full])
        self.excluded = self.full[0].r_factor.rank - self.short[0].r_factor.rank

    def fitted(self, names: list[str]) -> Matrix:
        if self.excluded < len(names):
            raise DataError(
                f"{listing(names, quote=False)} needs {count(len(names), 'instrument')}, and has {self.excluded} that "
                "the other terms and the fixed effects do not explain. Add an instrument."
            )
        found = self.x.copy(order="F")
        found[:, self.instrumented] -= self.residuals
        return found

    @np.errstate(all="ignore")
    def tests(self, names: list[str], y: Vector, errors: Vector, absorbed: int) -> InstrumentTests:
        """`absorbed` counts the fixed effects beyond the intercept."""
        weights, size = self.weights, len(names)
        df = len(y) - absorbed - self.full[0].r_factor.rank
        tests = {
            f"F (1st stage), {name}": _f_row(short.rss - full.rss, self.excluded, full.rss, df)
            for name, short, full in zip(names, self.short, self.full, strict=True)
        }
        plain, controlled = (
            least_squares(Design.of(columns, self.has_intercept), y, weights)
            for columns in (self.x, np.column_stack([self.x, self.residuals]))
        )
        left = len(y) - absorbed - controlled.r_factor.rank
        tests["Wu-Hausman"] = _f_row(plain.rss - controlled.rss, size, controlled.rss, left)
        if spare := self.excluded - size:
            sargan = len(y) * (1 - least_squares(self.design, errors, weights).rss / (weights @ errors**2))
            tests["Sargan"] = [sargan, spare, np.nan, float(chi_square_tail(sargan, spare))]
        before = np.column_stack([fit.residuals for fit in self.short])
        unexplained, total = ((columns.T * weights) @ columns for columns in (self.residuals, before))
        most = linalg.eigvals(unexplained, total).real.max()
        return InstrumentTests(list(tests), np.array(list(tests.values())), float((1 / most - 1) * df / self.excluded))
