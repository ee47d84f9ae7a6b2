"""The four tests of a term on several responses at once, with their F approximations.

Each is a function of the eigenvalues of E^-1 H, where H and E are the term's and the residuals' sums of products.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from statlearn.base.arrays import Matrix, Vector
from statlearn.base.errors import DataError, count, listing, one_of
from statlearn.inference.distributions import f_tail

MultivariateTest = Literal["Pillai", "Wilks", "Hotelling-Lawley", "Roy"]
_DEPENDENT = 1e-10  # the least eigenvalue of the residuals' correlations that leaves a test six digits


class _Result(NamedTuple):
    statistic: float
    f: float
    numerator_df: float
    denominator_df: float


def _pillai(roots: Vector, p: int, q: int, df: int) -> _Result:
    s = min(p, q)
    numerator, denominator = s * max(p, q), s * (df - p + s)
    trace = (roots / (1 + roots)).sum()
    return _Result(trace, denominator / numerator * trace / (1 / (1 + roots)).sum(), numerator, denominator)


def _wilks(roots: Vector, p: int, q: int, df: int) -> _Result:
    """With Rao's approximation."""
    power = np.sqrt((p**2 * q**2 - 4) / (p**2 + q**2 - 5)) if p**2 + q**2 > 5 else 1
    denominator = (df - (p - q + 1) / 2) * power - (p * q - 2) / 2
    logged = np.log1p(roots).sum()
    return _Result(np.exp(-logged), np.expm1(logged / power) * denominator / (p * q), p * q, denominator)


def _hotelling_lawley(roots: Vector, p: int, q: int, df: int) -> _Result:
    s = min(p, q)
    numerator, denominator = s * max(p, q), s * (df - p - 1) + 2
    return _Result(roots.sum(), roots.sum() / s * denominator / numerator, numerator, denominator)


def _roy(roots: Vector, p: int, q: int, df: int) -> _Result:
    numerator = max(p, q)
    denominator = df - numerator + q
    return _Result(roots.max(), roots.max() * denominator / numerator, numerator, denominator)


# Each takes the eigenvalues, the number of responses, and the term's and the residuals' degrees of freedom.
_TESTS: dict[str, Callable[[Vector, int, int, int], _Result]] = {
    "Pillai": _pillai,
    "Wilks": _wilks,
    "Hotelling-Lawley": _hotelling_lawley,
    "Roy": _roy,
}


@dataclass(frozen=True, eq=False)
class SumsOfProducts:
    """`effects` has a row for each of a term's degrees of freedom, after the terms before it."""

    responses: Sequence[str]
    effects: dict[str, Matrix]
    residual: Matrix
    df_residual: int

    def _whitener(self) -> Matrix:
        """W, for which W' E W is the identity."""
        if self.df_residual < len(self.responses):
            raise DataError(
                f"A test of {count(len(self.responses), 'response')} needs at least as many residual degrees of "
                f"freedom, and there are {self.df_residual}. Use fewer responses or fewer terms."
            )
        lengths = np.sqrt(self.residual.diagonal())
        lengths = np.where(lengths > 0, lengths, 1)
        variances, axes = np.linalg.eigh(self.residual / np.outer(lengths, lengths))
        if variances[0] < _DEPENDENT:
            involved = [name for name, share in zip(self.responses, axes[:, 0] ** 2, strict=True) if share > _DEPENDENT]
            raise DataError(
                f"The residuals of {listing(involved, quote=False)} are zero or linearly dependent, so the responses "
                "cannot be tested together. Leave one of these out."
            )
        return axes / np.sqrt(variances) / lengths[:, None]

    def table(self, test: MultivariateTest, intercept: bool) -> pd.DataFrame:
        one_of("test", test, _TESTS)
        whitener = self._whitener()
        terms = [term for term in self.effects if intercept or term != "(Intercept)"]
        results = np.full((len(terms) + 1, len(_Result._fields)), np.nan)
        dfs = [len(self.effects[term]) for term in terms]
        for row, term in enumerate(terms):
            roots = np.linalg.svd(self.effects[term] @ whitener, compute_uv=False) ** 2
            results[row] = _TESTS[test](roots, len(self.responses), dfs[row], self.df_residual)
        statistic, f, numerator, denominator = results.T
        columns = {
            "Df": [*dfs, self.df_residual],
            test: statistic,
            "approx F": f,
            "num Df": numerator,
            "den Df": denominator,
            "Pr(>F)": f_tail(f, numerator, denominator),
        }
        return pd.DataFrame(columns, [*terms, "Residuals"])
