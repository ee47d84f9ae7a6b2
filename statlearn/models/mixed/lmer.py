"""lmer(), with the tests that lmerTest adds to it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self, get_args

import pandas as pd

from statlearn.base.arguments import public, switch
from statlearn.base.arrays import Matrix
from statlearn.base.docstrings import documented, parameter_table
from statlearn.base.errors import listing, one_of, warn
from statlearn.base.threads import serial_blas
from statlearn.base.types import Contrasts, DataLike, Grouping, NaAction, PerRow
from statlearn.formula.model_spec import bind
from statlearn.inference.anova import AnovaType, anova_type
from statlearn.inference.covariance import Vcov, covariance
from statlearn.inference.hypotheses import f_test
from statlearn.inference.single_terms import terms_to_drop
from statlearn.inference.small_sample import Ddf, SmallSample
from statlearn.inference.term_changes import Scope
from statlearn.inference.term_hypotheses import term_hypotheses
from statlearn.inference.training import TrainingRows
from statlearn.models.mixed.degrees_of_freedom import kenward_roger
from statlearn.models.mixed.fitting import fit_mixed
from statlearn.models.mixed.mixed_fit import MixedFit
from statlearn.models.mixed.solver.estimation import linear_sums, relative_theta
from statlearn.models.mixed.summary import MixedSummary
from statlearn.models.mixed.terms import RANDOM_TERMS
from statlearn.models.model_call import ModelCall
from statlearn.output.table_result import TableResult
from statlearn.solvers.families import find_family

_MOST_ROWS_FOR_KENWARD_ROGER = 3000  # as in R's emmeans
_TESTS = ("F", "Chisq", "LRT", "none")

_PARAMETERS = parameter_table("""
ddf : {"Satterthwaite", "Kenward-Roger"}
    How the degrees of freedom are found. Kenward and Roger's method needs a REML fit, and also widens the errors.
test : {"F", "Chisq", "LRT"}
    "F" is Wald's test on those degrees of freedom. The others are likelihood ratio tests, by maximum likelihood.
""")


@dataclass(frozen=True, eq=False, repr=False)
class Lmer(MixedFit):
    """A linear mixed model, as `lmer` gives it. R: an object of class ``lmerModLmerTest``."""

    def small_sample(self, method: Ddf | None, for_means: bool = False) -> SmallSample | None:
        """Satterthwaite's degrees of freedom by default; for marginal means of few rows, Kenward and Roger's."""
        if method == "Kenward-Roger" or (method is None and for_means and self._suits_kenward_roger):
            return self._kenward_roger
        return self._record.satterthwaite

    @property
    def _suits_kenward_roger(self) -> bool:
        return self._record.method == "REML" and self.nobs() <= _MOST_ROWS_FOR_KENWARD_ROGER

    @cached_property
    @serial_blas()
    def _kenward_roger(self) -> SmallSample:
        if self._record.method != "REML":
            raise ValueError("Kenward and Roger's method is for REML fits. Fit with reml=True, or use Satterthwaite's.")
        if self._record.kenward_roger is not None:
            return self._record.kenward_roger
        problem, roots = self._problem(), [own.root for own in self._record.effects]
        return kenward_roger(
            linear_sums(problem)[0].at(relative_theta(problem.random, roots, self.estimates.dispersion))
        )

    def _without_rows(self) -> Self:
        fit = super()._without_rows()
        if not (self._suits_kenward_roger and isinstance(self.training, TrainingRows)):
            return fit
        return replace(fit, _record=replace(self._record, kenward_roger=self._kenward_roger))

    @public
    @documented(_PARAMETERS)
    def summary(
        self, *, ddf: Ddf = "Satterthwaite", vcov: Vcov | None = None, cluster: Grouping | None = None
    ) -> MixedSummary:
        """The variances, and the fixed effects with their t tests. R: ``summary`` with lmerTest.

        Returns
        -------
        MixedSummary

        Examples
        --------
        >>> import statlearn as sl
        >>> list(sl.lmer("mpg ~ weight + (1 | year)", sl.dataset("auto")).summary().coefficients)
        ['Estimate', 'Std. Error', 'df', 't value', 'Pr(>|t|)']
        """
        one_of("ddf", ddf, get_args(Ddf))
        if ddf != "Satterthwaite" and vcov is not None:
            raise ValueError("ddf and vcov both choose the standard errors. Give just one of them.")
        return super().summary(vcov=ddf if vcov is None and cluster is None else vcov, cluster=cluster)

    def _f_tests(self, hypotheses: dict[str, Matrix], ddf: Ddf, title: str) -> TableResult:
        one_of("ddf", ddf, get_args(Ddf))
        found, estimates, rows = covariance(self, ddf), self.estimates, []
        for matrix in hypotheses.values():
            statistic, (df, denominator), p_value = f_test(matrix @ estimates.values, matrix, found)
            mean_square = statistic * estimates.dispersion
            rows.append((mean_square * df, mean_square, df, denominator, statistic, p_value))
        table = pd.DataFrame(rows, list(hypotheses), ["Sum Sq", "Mean Sq", "NumDF", "DenDF", "F value", "Pr(>F)"])
        notes = []
        if untested := [label for label, matrix in hypotheses.items() if not len(matrix)]:
            notes.append(
                f"No test for {listing(untested, quote=False)}: aliased with other terms, or a cell is empty. With an "
                "empty cell, anova(type=2) tests the main effects."
            )
            warn(notes[-1])
        return TableResult([f"{title} by the {ddf} method", f"Response: {self.response_spec.label}"], table, notes)

    @public
    @documented(_PARAMETERS)
    @serial_blas()
    def anova(  # type: ignore[override]
        self, type: AnovaType | None = 3, *, ddf: Ddf = "Satterthwaite", test: Literal["F", "Chisq", "LRT"] | None = "F"
    ) -> TableResult:
        """A test of each fixed term. R: ``anova`` with lmerTest.

        Parameters
        ----------
        type : {1, 2, 3}
            Each term comes after the earlier ones (1), after all that do not contain it (2), or after all others (3).

        Returns
        -------
        TableResult
            A row for each term, under R's headings.

        Examples
        --------
        >>> import statlearn as sl
        >>> list(sl.lmer("mpg ~ weight + (1 | year)", sl.dataset("auto")).anova().table)
        ['Sum Sq', 'Mean Sq', 'NumDF', 'DenDF', 'F value', 'Pr(>F)']
        """
        type = 3 if type is None else type
        one_of("test", test, (None, *_TESTS))
        if test not in (None, "F"):
            return super().anova(type, test=test)
        kind = anova_type(type)
        hypotheses = term_hypotheses(self.training.in_memory(), kind)
        return self._f_tests(hypotheses, ddf, f"Type {'I' * kind} Analysis of Variance Table")

    @public
    @documented(_PARAMETERS)
    @serial_blas()
    def drop1(  # type: ignore[override]
        self,
        scope: Scope | None = None,
        *,
        ddf: Ddf = "Satterthwaite",
        test: Literal["F", "Chisq", "LRT"] = "F",
        k: float = 2,
    ) -> TableResult:
        """A test of each fixed term that could be left out. R: ``drop1`` with lmerTest.

        Parameters
        ----------
        scope : str or list of str, optional
            The terms to test. By default, each that is no margin of another.
        k : float
            The AIC's penalty for each coefficient, beside likelihood ratio tests.

        Returns
        -------
        TableResult
            A row for each term.

        Examples
        --------
        >>> import statlearn as sl
        >>> list(sl.lmer("mpg ~ weight * acceleration + (1 | year)", sl.dataset("auto")).drop1().table.index)
        ['weight:acceleration']
        """
        one_of("test", test, (None, *_TESTS))
        if test != "F":
            return super().drop1(scope, test=test, k=k)
        labels, outermost = (terms_to_drop(self.blueprint, own).values() for own in (scope, None))
        if margins := [label for label in labels if label not in outermost]:
            raise ValueError(
                f"{margins[0]} is part of an interaction, so it cannot be dropped alone. To test it, use anova()."
            )
        hypotheses = term_hypotheses(self.training.in_memory(), 2)
        return self._f_tests({label: hypotheses[label] for label in labels}, ddf, "Single term deletions")


@public
def lmer(
    formula: str,
    data: DataLike | None = None,
    *,
    reml: bool = True,
    weights: PerRow | None = None,
    offset: PerRow | None = None,
    subset: PerRow | None = None,
    na_action: NaAction = "omit",
    contrasts: Contrasts | None = None,
) -> Lmer:
    """Fit a linear mixed model, for rows that come in groups. R: ``lmerTest::lmer``.

    Parameters
    ----------
    formula : str
        An R formula with random terms: ``(1 | g)`` for an intercept in each group, ``(x | g)`` for a slope too,
        ``(x || g)`` for both uncorrelated, and ``(1 | a/b)`` for groups within groups.
    reml : bool
        Whether to use restricted maximum likelihood, whose variances are less biased, or else maximum likelihood.

    Returns
    -------
    Lmer
        With `summary`, `anova`, `fixef`, `ranef`, `varcorr`, `confint`, `predict` and `emmeans`.

    Examples
    --------
    >>> import statlearn as sl
    >>> sl.lmer("mpg ~ weight + (1 | year)", sl.dataset("auto")).varcorr().table["sdcor"].round(2).tolist()
    [3.32, 3.16]
    """
    spec = bind(formula, data, weights, offset, subset, na_action, contrasts, RANDOM_TERMS)
    call = ModelCall.of(lmer, spec, data, reml=reml)
    return fit_mixed(Lmer, call, spec, find_family("gaussian"), reml=switch("reml", reml))
