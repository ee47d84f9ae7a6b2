"""Multivariate analysis of variance."""

from dataclasses import dataclass
from functools import partial

import pandas as pd

from statlearn.base.arguments import public
from statlearn.base.errors import FormulaError
from statlearn.base.threads import serial_blas
from statlearn.base.types import Contrasts, DataLike, NaAction, PerRow
from statlearn.formula.model_frame import learn
from statlearn.formula.model_spec import bind
from statlearn.formula.response import response_of
from statlearn.models.experiments.aov import Aov, aov
from statlearn.models.model_call import ModelCall
from statlearn.models.multivariate.fitting import fit_responses, has_several_responses
from statlearn.models.multivariate.joint_tests import MultivariateTest
from statlearn.models.multivariate.mlm import SeveralResponses
from statlearn.models.multivariate.results import ManovaTable
from statlearn.models.regression.lm import solved
from statlearn.models.regression.regression_fit import check_tolerance
from statlearn.output.document import Block, Heading
from statlearn.output.grids import frame_grid


@dataclass(frozen=True, eq=False, repr=False)
class Manova(SeveralResponses):
    """A multivariate analysis of variance, as `manova` returns it. R: class ``manova``."""

    @public
    def summary(self, test: MultivariateTest = "Pillai", *, intercept: bool = False) -> ManovaTable:
        """Test each term on all the responses at once, after the terms before it. R: ``summary.manova``.

        Parameters
        ----------
        test : {"Pillai", "Wilks", "Hotelling-Lawley", "Roy"}
            The statistic. They agree for a term with one degree of freedom.
        intercept : bool
            Whether to test the intercept too.

        Returns
        -------
        ManovaTable

        Examples
        --------
        >>> import statlearn as sl
        >>> fit = sl.manova("cbind(Sepal.Length, Sepal.Width) ~ Species", sl.dataset("iris"))
        >>> round(float(fit.summary("Wilks").table.loc["Species", "Wilks"]), 4)
        0.1665
        """
        return self._tests(test, intercept)

    @public
    def tidy(self, test: MultivariateTest = "Pillai") -> pd.DataFrame:
        """The tests under the column names that every result shares. R: ``broom::tidy``.

        Parameters
        ----------
        test : {"Pillai", "Wilks", "Hotelling-Lawley", "Roy"}
            The statistic.

        Returns
        -------
        DataFrame

        Examples
        --------
        >>> import statlearn as sl
        >>> list(sl.manova("cbind(Sepal.Length, Sepal.Width) ~ Species", sl.dataset("iris")).tidy())
        ['term', 'df', 'pillai', 'statistic', 'num_df', 'den_df', 'p_value']
        """
        return self.summary(test).tidy()

    def _blocks(self) -> list[Block]:
        sums = self._sums
        terms = {term: effects for term, effects in sums.effects.items() if term != "(Intercept)"}
        columns = {term: [*(effects**2).sum(axis=0), len(effects)] for term, effects in terms.items()}
        columns["Residuals"] = [*sums.residual.diagonal(), sums.df_residual]
        table = pd.DataFrame(columns, [*self.responses, "Deg. of Freedom"])
        errors = " ".join(f"{sigma:.7g}" for sigma in self.sigma())
        call: list[Block] = [Heading("Call:"), self.call.text(), ""]
        return [*call, Heading("Terms:"), frame_grid(table, 7), "", f"Residual standard errors: {errors}"]


@public
@serial_blas()
def manova(
    formula: str,
    data: DataLike | None = None,
    *,
    weights: PerRow | None = None,
    offset: PerRow | None = None,
    subset: PerRow | None = None,
    na_action: NaAction = "omit",
    contrasts: Contrasts | None = None,
    tol: float = 1e-7,
) -> Manova:
    """Fit an analysis of variance to several responses, as in ``cbind(y1, y2) ~ g``. R: ``stats::manova``.

    Parameters
    ----------
    tol : float
        A column is aliased when the earlier ones leave less than this share of its length.

    Returns
    -------
    Manova
        Its `summary` has the multivariate tests, and ``fit["y1"]`` is the `aov` of one response.

    Examples
    --------
    >>> import statlearn as sl
    >>> fit = sl.manova("cbind(Sepal.Length, Sepal.Width) ~ Species", sl.dataset("iris"))
    >>> round(float(fit.summary().table.loc["Species", "Pillai"]), 4)
    0.9453
    """
    check_tolerance(tol)
    frame = learn(bind(formula, data, weights, offset, subset, na_action, contrasts))
    if not has_several_responses(frame):
        label = response_of(frame)[0]
        raise FormulaError(
            f"manova needs several responses, as in cbind(y1, y2), and {label} is one. For one, use aov."
        )
    return fit_responses(Manova, ModelCall.of(manova, frame.spec, data, tol=tol), frame, aov, partial(solved, Aov, tol))
