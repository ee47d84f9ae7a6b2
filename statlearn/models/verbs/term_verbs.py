"""What a model gets from fits to some of its columns: tests of its terms, `step`, and profile intervals."""

from abc import abstractmethod
from dataclasses import dataclass, field

from statlearn.base.arguments import public
from statlearn.base.docstrings import documented, parameter_table
from statlearn.base.errors import collected_warnings, count, warn
from statlearn.base.threads import serial_blas
from statlearn.base.types import Grouping
from statlearn.inference.anova import AnovaType, Test, anova_of_terms, anova_type
from statlearn.inference.covariance import Vcov, covariance
from statlearn.inference.estimates import Estimates
from statlearn.inference.single_terms import add_each, drop_each, terms_to_add
from statlearn.inference.submodels import Submodels
from statlearn.inference.term_changes import Scope
from statlearn.inference.wald_terms import wald_anova, wald_drop_each
from statlearn.models.fit import Fit, live_call
from statlearn.models.updating import with_terms
from statlearn.output.table_result import TableResult

_PARAMETERS = parameter_table("""
test : {"F", "Chisq", "LRT", "none"}, optional
    The test of each term. By default, none.
k : float
    The AIC's penalty for each coefficient.
""")


@dataclass(frozen=True, eq=False, repr=False)
class TermVerbs(Fit):
    """For a model with a likelihood that can be fitted to some of its columns."""

    estimates: Estimates = field(kw_only=True)

    @abstractmethod
    def submodels(self) -> Submodels:
        """Fits to some of the columns, or with one coefficient held. Users call `anova`, `drop1` and `confint`."""

    @public
    @serial_blas()
    def anova(
        self,
        type: AnovaType | None = None,
        *,
        test: Test | None = None,
        vcov: Vcov | None = None,
        cluster: Grouping | None = None,
    ) -> TableResult:
        """A test of each term. R: ``anova`` for type 1, and ``car::Anova`` for the others.

        With `vcov` or `cluster` the tests are Wald's, and by default of type 2.

        Parameters
        ----------
        type : {1, 2, 3}, optional
            Each term comes after the earlier ones (1), after all that do not contain it (2), or after all others (3).
            Type 3 always tests under sum contrasts, as it must to mean anything. By default 1 for `lm`, `glm` and
            survival models, and else 2.
        test : {"F", "Chisq", "LRT", "none"}, optional
            By default F where the dispersion is estimated, and else chi-squared.

        Returns
        -------
        TableResult
            A row for each term, under R's headings.

        Examples
        --------
        >>> import statlearn as sl
        >>> sl.lm("mpg ~ weight + year", sl.dataset("auto")).anova().table["F value"].round(1).tolist()
        [1404.6, 234.3, nan]
        """
        if vcov is not None or cluster is not None:
            return wald_anova(self, anova_type(2 if type is None else type), test, covariance(self, vcov, cluster))
        if type is None:
            submodels = self.submodels()
            type = 2 if submodels.layout == "likelihood" and not submodels.is_sequential else 1
        kind, fit = anova_type(type), self
        if kind == 3 and self.blueprint.factors:
            contrasts = dict.fromkeys(self.blueprint.factors, "contr.sum")
            with collected_warnings():
                fit = live_call(self).refit(contrasts=contrasts, **live_call(self).changes_for_other_columns())
        return anova_of_terms(fit, kind, test)

    @public
    @documented(_PARAMETERS)
    @serial_blas()
    def drop1(
        self,
        scope: Scope | None = None,
        *,
        test: Test | None = None,
        k: float = 2,
        vcov: Vcov | None = None,
        cluster: Grouping | None = None,
    ) -> TableResult:
        """The fit without each term in turn. R: ``drop1``.

        With `vcov` or `cluster` nothing is refitted, and each term gets Wald's test.

        Parameters
        ----------
        scope : str or list of str, optional
            The terms to drop. By default, each that is no margin of another.

        Returns
        -------
        TableResult
            A row for the model as it is, and one for each term.

        Examples
        --------
        >>> import statlearn as sl
        >>> list(sl.lm("mpg ~ weight * year", sl.dataset("auto")).drop1(test="F").table.index)
        ['<none>', 'weight:year']
        """
        if vcov is not None or cluster is not None:
            return wald_drop_each(self, scope, test, covariance(self, vcov, cluster))
        return drop_each(self, scope, test, k)

    @public
    @documented(_PARAMETERS)
    @serial_blas()
    def add1(self, scope: Scope, *, test: Test | None = None, k: float = 2) -> TableResult:
        """The fit with each further term in turn, all on the rows that all can use. R: ``add1``.

        Parameters
        ----------
        scope : str, list of str or fit
            The terms to try. In a formula, a dot stands for the model's own. A term is tried once its margins are in.

        Returns
        -------
        TableResult
            A row for the model as it is, and one for each term.

        Examples
        --------
        >>> import statlearn as sl
        >>> list(sl.lm("mpg ~ weight", sl.dataset("auto")).add1("~ . + year + cylinders").table.index)
        ['<none>', 'year', 'cylinders']
        """
        rows, added = self.training.in_memory(), terms_to_add(self.blueprint, scope)
        afresh = live_call(self).changes_for_other_columns()
        with collected_warnings():
            widest = self.update(with_terms(added), **afresh)
        frame = widest.training.in_memory().frame
        lost = len(rows) - frame.design.n
        call = live_call(self).restricted(frame)

        def refit(formula: str) -> TermVerbs:
            with collected_warnings():
                return call.refit(formula=formula, **afresh)

        if lost:
            warn(f"The added terms are missing in {count(lost, 'row')}, so every model here is fitted without them.")
        return add_each(refit(self.formula()) if lost else self, widest, added, refit, test, k)
