"""Analysis of variance."""

from dataclasses import dataclass
from functools import partial

import pandas as pd

from statlearn.base.arguments import public
from statlearn.base.threads import serial_blas
from statlearn.base.types import Contrasts, DataLike, NaAction, PerRow
from statlearn.formula.model_frame import ModelFrame, learn
from statlearn.formula.model_spec import bind
from statlearn.formula.parser import parse_formula
from statlearn.formula.syntax import Call, walk
from statlearn.inference.covariance import Covariance
from statlearn.models.experiments.error_strata import AovList, fit_strata
from statlearn.models.experiments.error_term import ERROR
from statlearn.models.experiments.stratum import Stratum
from statlearn.models.model_call import ModelCall
from statlearn.models.multivariate.fitting import fit_responses, has_several_responses
from statlearn.models.multivariate.mlm import Mlm
from statlearn.models.regression.lm import Lm, fit_linear, solved
from statlearn.models.regression.regression_fit import check_tolerance
from statlearn.models.regression.summaries import LinearSummary, deleted_line
from statlearn.models.training_data import training_frame, training_rows
from statlearn.output.document import Block, Heading, note_blocks
from statlearn.output.table_result import tidied


@dataclass(frozen=True, eq=False, repr=False)
class AovSummary(LinearSummary):
    """The analysis of variance. It also has the fields of lm's summary, such as `coefficients`. R: ``summary.aov``."""

    _stratum: Stratum

    @property
    def table(self) -> pd.DataFrame:
        """Each term's sum of squares and F test, after the terms before it."""
        return self._stratum.table()

    @property
    def coefficients(self) -> pd.DataFrame:
        """The table of coefficients. R: ``coef(summary.lm(fit))``."""
        return super().table

    def tidy(self) -> pd.DataFrame:
        """The analysis of variance under the column names that every result shares. R: ``broom::tidy``.

        Returns
        -------
        DataFrame
            `term`, `df`, `sumsq`, `meansq`, `statistic` and `p_value`.

        Examples
        --------
        >>> import statlearn as sl
        >>> sl.aov("Sepal.Width ~ Species", sl.dataset("iris")).summary().tidy()["df"].tolist()
        [2, 147]
        """
        return tidied(self.table)

    def _blocks(self) -> list[Block]:
        return [*self._stratum.table_blocks(), *note_blocks(self.notes)]


@dataclass(frozen=True, eq=False, repr=False)
class Aov(Lm):
    """A linear model that prints and summarises itself as an analysis of variance. R: class ``aov``."""

    def _summarised(self, notes: tuple[str, ...], found: Covariance) -> LinearSummary:
        if found.is_robust:  # sums of squares cannot use such errors, but the coefficients' tests can
            return super()._summarised(notes, found)
        stratum = self._stratum()
        notes = (*self.training.dropped.notes(), *self.caveats())
        return AovSummary(self.call.text(), notes, self.estimates, found, self._model, self.training, stratum)

    def _blocks(self) -> list[Block]:
        call: list[Block] = [Heading("Call:"), self.call.text(), ""]
        return [*call, *self._stratum().blocks(), *deleted_line(self.training.dropped.rows)]


@public
@serial_blas()
def aov(
    formula: str,
    data: DataLike | None = None,
    *,
    weights: PerRow | None = None,
    offset: PerRow | None = None,
    subset: PerRow | None = None,
    na_action: NaAction = "omit",
    contrasts: Contrasts | None = None,
    tol: float = 1e-7,
) -> Aov | AovList | Mlm:
    """Fit an analysis of variance. R: ``stats::aov``.

    A term such as ``Error(block/plot)`` or ``Error(subject/(a * b))`` names the units of a split-plot or
    repeated-measures design. Each treatment is then tested against the variation among the units that it was given to.

    Parameters
    ----------
    tol : float
        A column is aliased when the earlier ones leave less than this share of its length.

    Returns
    -------
    Aov, AovList or Mlm
        Without Error(), a linear model with every verb of `lm`. With it, a table for each stratum. Several
        responses, as in ``cbind(y1, y2)``, each get their own table; `manova` tests them together.

    Examples
    --------
    >>> import statlearn as sl
    >>> trial = {"y": [3, 5, 4, 7, 2, 6], "dose": list("ababab"), "subject": list("ppqqrr")}
    >>> sl.aov("y ~ dose + Error(subject)", trial).summary().strata["Within"].round(3)
               Df  Sum Sq  Mean Sq  F value  Pr(>F)
    dose        1    13.5     13.5     27.0   0.035
    Residuals   2     1.0      0.5      NaN     NaN
    """
    check_tolerance(tol)
    if not any(isinstance(node, Call) and node.function in ERROR for node in walk(parse_formula(formula).right)):
        frame = training_frame(formula, data, weights, offset, subset, na_action, contrasts)
        if isinstance(frame, ModelFrame) and has_several_responses(frame):
            call = ModelCall.of(aov, frame.spec, data, tol=tol)
            return fit_responses(Mlm, call, frame, aov, partial(solved, Aov, tol))
        return fit_linear(Aov, aov, frame, data, tol)
    if weights is not None:
        raise ValueError(
            "An aov with Error() cannot have weights, as in R. lmer takes them, with (1 | g) for Error(g)."
        )
    spec = bind(formula, data, None, offset, subset, na_action, contrasts, ERROR)
    rows = training_rows(learn(spec), "gaussian")
    return fit_strata(ModelCall.of(aov, spec, data, tol=tol), rows, tol)
