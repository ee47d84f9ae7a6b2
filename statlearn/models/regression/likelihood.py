"""Inference on lm and glm fits. Each method only hands the work to `inference`.

Wherever they appear, `vcov` is "HC0" to "HC3" or a matrix, and `cluster` is one or two columns, or their values.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from statlearn.base.arrays import Matrix
from statlearn.base.errors import collected_warnings, count, listing, one_of, suggestion, warn
from statlearn.base.threads import serial_blas
from statlearn.inference import anova, assumptions, influence, intervals, tidy
from statlearn.inference.assumptions import TestResult
from statlearn.inference.covariance import Covariance, covariance
from statlearn.inference.distributions import wald_tests
from statlearn.inference.hypotheses import linear_hypothesis
from statlearn.inference.marginal_means import MarginalMeans, marginal_means
from statlearn.inference.response_scale import gives_ratios
from statlearn.inference.single_terms import single_term_table
from statlearn.inference.slopes import average_slopes
from statlearn.inference.submodels import Submodels
from statlearn.inference.summary import GeneralisedSummary, LinearSummary, Summary
from statlearn.inference.term_changes import addable, columns_by_term, droppable, scope_terms, term_sets
from statlearn.models.regression.fitted_regression import RegressionFit
from statlearn.output.diagnostic_plots import diagnostic_panels, estimates_plot
from statlearn.output.table_result import TableResult
from statlearn.tables.table import as_table


class LikelihoodFit(RegressionFit):
    def _covariance(self, vcov: Any, cluster: Any) -> Covariance:
        return covariance(self._model, vcov, cluster)

    def vcov(self, vcov: Any = None, *, cluster: Any = None) -> pd.DataFrame:
        model = self._model
        return pd.DataFrame(model.padded(self._covariance(vcov, cluster).matrix), model.names, model.names)

    def summary(self, *, vcov: Any = None, cluster: Any = None) -> Summary:
        model, found = self._model, self._covariance(vcov, cluster)
        notes = [found.note] * found.is_robust + ["Estimates are by Firth's penalised likelihood."] * model.is_firth
        return (LinearSummary if model.is_linear else GeneralisedSummary)(
            self._recipe.call(), (*self._notes(), *notes), model, found
        )

    def _intervals(
        self, columns: Sequence[int], level: float, method: str | None, found: Covariance
    ) -> tuple[Matrix, str]:
        one_of("method", method := method.lower() if isinstance(method, str) else method, (None, "profile", "wald"))
        model = self._model
        if found.is_robust and method == "profile":
            raise ValueError("Robust intervals are Wald's: a profile likelihood has no robust form.")
        if not (model.is_linear or found.is_robust or method == "wald"):
            return intervals.profile_ends(model, columns, level), "profile"
        df = model.df_residual if model.is_linear else np.inf
        ends = intervals.wald_ends(model.coefficients[columns], found.errors()[columns], level, df)
        return ends, "robust Wald" if found.is_robust else "t" if model.is_linear else "Wald"

    @serial_blas()
    def confint(
        self, parm: Any = None, level: float = 0.95, method: str | None = None, *, vcov: Any = None, cluster: Any = None
    ) -> pd.DataFrame:
        """Exact for lm; for a GLM from the profile likelihood, or `method="wald"`. The table's corner says which."""
        columns = intervals.places_of(parm, self._model.names)
        ends, name = self._intervals(columns, level, method, self._covariance(vcov, cluster))
        return intervals.interval_table(ends, [self._model.names[j] for j in columns], level, name)

    @serial_blas()
    def anova(self, type: Any = 1, *, test: str | None = None) -> TableResult:
        """Each term after the earlier ones (type 1), after all that do not contain it (2), or after all others (3).

        Type 3 always tests under sum contrasts, as it must to mean anything. `test` is "F", "Chisq" or "none".
        """
        kind = anova.anova_type(type)
        return anova.anova_of_terms(
            (self._with_sum_contrasts() if kind == 3 else self)._model, self.response_spec.label, kind, test
        )

    def _against(self, fits: Sequence[Any], heading: list[str], test: str | None) -> TableResult:
        if any(fit._model.is_firth for fit in fits):
            raise ValueError(
                "Fits by Firth's method have different penalties. Use drop1 or anova(type=2) on the larger one."
            )
        return anova.anova_of_models([fit._model for fit in fits], heading, test)

    @serial_blas()
    def drop1(self, scope: Any = None, *, test: str | None = None, k: float = 2) -> TableResult:
        """The fit without each term that is no margin of another, or without each term in `scope`."""
        blueprint, model = self.blueprint, self._model
        columns = columns_by_term(blueprint)
        labels = dict(zip(columns, blueprint.terms.labels, strict=True))
        asked = None if scope is None else scope_terms(blueprint.terms, scope).terms
        for term in asked or ():
            if frozenset(term) not in columns:
                raise ValueError(
                    f"{':'.join(term)} is not among the terms "
                    f"{listing(labels.values())}.{suggestion(':'.join(term), labels.values())}"
                )
        terms = droppable(list(columns)) if asked is None else term_sets(asked)
        outcomes = Submodels(model).without_each(
            np.arange(len(model.names)), model.solution, [columns[term] for term in terms]
        )
        return single_term_table(model, [labels[term] for term in terms], outcomes, False, test, k)

    @serial_blas()
    def add1(self, scope: Any, *, test: str | None = None, k: float = 2) -> TableResult:
        """The fit with each term of `scope` whose margins it has. All are fitted to the rows that all can use."""
        own, wanted = term_sets(self.blueprint.terms.terms), scope_terms(self.blueprint.terms, scope)
        terms = addable(own, term_sets(wanted.terms))
        if not terms:
            raise ValueError(f"{scope!r} has no term that can be added to this model.")
        labels = [label for term, label in zip(term_sets(wanted.terms), wanted.labels, strict=True) if term in terms]
        with collected_warnings():
            widest = self._widened(wanted.only(term for term in wanted.terms if frozenset(term) in terms))
            lost = self._frame.design.n - widest._frame.design.n
            base = self._recipe.restricted(widest._frame).refit(formula=self.formula()) if lost else self
        if lost:
            warn(f"The added terms are missing in {count(lost, 'row')}, so every model here is fitted without them.")
        columns, submodels = columns_by_term(widest.blueprint), Submodels(widest._model.under_family_of(base._model))
        present = np.concatenate([np.arange(int(self.blueprint.terms.intercept)), *(columns[term] for term in own)])
        outcomes = submodels.with_each(present, submodels.solve(present), [columns[term] for term in terms])
        return single_term_table(
            base._model,
            labels,
            outcomes,
            True,
            test,
            k,
            submodels.outcome(present)[0] if base._model.is_firth else None,
        )

    def linear_hypothesis(
        self, hypothesis: Any, rhs: Any = 0, *, test: str | None = None, vcov: Any = None, cluster: Any = None
    ) -> TestResult:
        """A Wald test of a matrix and `rhs`, or of equations in the coefficients, as in ["a = b", "2 * c = 1"]."""
        return linear_hypothesis(self._model, hypothesis, rhs, test, self._covariance(vcov, cluster))

    def _by_weighted_row(self, values: Matrix, columns: Any = None) -> Any:
        """As in R, a row of zero weight has no influence measures."""
        labelled = self._frame.by_row(values, columns)
        return labelled if self.nobs() == len(values) else labelled[(self.weights() != 0).to_numpy()]

    def hatvalues(self) -> pd.Series:
        return self._by_weighted_row(self._model.leverage)

    def rstandard(self, type: str = "deviance") -> pd.Series:
        one_of("type", type, ("deviance", "pearson"))
        return self._by_weighted_row(influence.standardised(self._model, type))

    def rstudent(self) -> pd.Series:
        return self._by_weighted_row(influence.studentised(self._model))

    def cooks_distance(self) -> pd.Series:
        return self._by_weighted_row(influence.cooks_distance(self._model))

    def dfbetas(self) -> pd.DataFrame:
        return self._by_weighted_row(influence.dfbetas(self._model), [self._model.names[j] for j in self._model.kept])

    def vif(self) -> Any:
        return assumptions.variance_inflation(self._model)

    def bptest(self, studentize: bool = True) -> TestResult:
        return assumptions.breusch_pagan(self._model, studentize)

    @serial_blas()
    def dwtest(self, alternative: str = "greater") -> TestResult:
        return assumptions.durbin_watson(self._model, alternative)

    def overdispersion(self) -> TestResult:
        """Pearson's test of a count or binomial fit. Its `estimate` is the dispersion."""
        return assumptions.overdispersion(self._model)

    def emmeans(
        self,
        specs: Any = None,
        by: Any = None,
        *,
        at: Mapping[str, Any] | None = None,
        nesting: str | None = "auto",
        type: str = "link",
        level: float = 0.95,
        vcov: Any = None,
        cluster: Any = None,
    ) -> MarginalMeans:
        """Means for each level of `specs`: other factors are averaged over, and numbers held at means or `at`.

        A nested factor is averaged within the factors that hold it, unless `nesting=None`.
        """
        return marginal_means(self._model, self._covariance(vcov, cluster), specs, by, at, nesting, type, level)

    @serial_blas()
    def avg_slopes(
        self,
        variables: Any = None,
        by: Any = None,
        *,
        type: str = "response",
        level: float = 0.95,
        vcov: Any = None,
        cluster: Any = None,
    ) -> TableResult:
        """Each column's slope through all its terms, or its levels' differences, averaged over the rows."""
        return average_slopes(self._model, self._covariance(vcov, cluster), variables, by, type, level)

    @serial_blas()
    def tidy(
        self,
        *,
        conf_int: bool = False,
        conf_level: float = 0.95,
        exponentiate: bool = False,
        method: str | None = None,
        vcov: Any = None,
        cluster: Any = None,
    ) -> pd.DataFrame:
        model, found = self._model, self._covariance(vcov, cluster)
        if exponentiate and not gives_ratios(model):
            warn(
                f"The coefficients for {self.response_spec.label} are on no natural log or logit scale, so their "
                "exponentials are not ratios. Leave out exponentiate=True."
            )
        ends = self._intervals(list(range(len(model.names))), conf_level, method, found)[0] if conf_int else None
        return tidy.tidy_table(
            {"term": model.names},
            wald_tests(model.coefficients, model.padded(found.errors()), found.df),
            ends,
            exponentiate,
        )

    def glance(self) -> pd.DataFrame:
        return tidy.glance(self._model, self.summary())

    def augment(self, newdata: Any = None, **options: Any) -> pd.DataFrame:
        """The data with `.fitted` and, for the training rows, residuals and influence.

        `options` are those of `predict`.
        """
        predicted = self.predict(newdata, **options)
        names = {"fit": ".fitted", "lwr": ".lower", "upr": ".upper", "se_fit": ".se.fit"}
        added = predicted.to_frame(".fitted") if predicted.ndim == 1 else predicted.rename(columns=names)
        if newdata is not None:
            return as_table(newdata).frame.assign(**{name: column.array for name, column in added.items()})
        measures = {name: self._frame.by_row(values).array for name, values in tidy.row_measures(self._model).items()}
        data = self._recipe.table.frame
        rows = self._frame.reported_rows
        return (data if rows is None else data.take(rows)).assign(
            **{name: column.array for name, column in added.items()}, **measures
        )

    def plot(self, ax: Any = None, *, which: int | Sequence[int] = (1, 2, 3, 5)) -> Any:
        """R's diagnostic panels, with an axes for each in `ax`.

        `which` has R's numbers: 1 residuals, 2 Q-Q, 3 scale-location, 4 Cook's distance, 5 leverage.
        """
        numbers = np.ravel(which).tolist()
        for number in numbers or [which]:
            one_of("which", number, range(1, 6))
        model, used = self._model, np.flatnonzero(self._model.prior_weights)
        with collected_warnings():
            values = (
                model.eta,
                model.residuals("pearson"),
                influence.standardised(model),
                influence.standardised(model, "pearson"),
                model.leverage,
                influence.cooks_distance(model),
            )
        shown = np.array(values)[:, used]
        axes = diagnostic_panels(ax, numbers, shown, model.rank, self._frame.index[used], model.is_linear)
        return axes if np.ndim(which) else axes[0]

    def _diagnostic_plots(self, figure: Any) -> bool:
        return bool(self.plot(figure.subplots(2, 2)))

    def plot_coef(self, ax: Any = None, *, intercept: bool = False, exponentiate: bool = False, **options: Any) -> Any:
        """Estimates with their intervals. `options` are those of `tidy`."""
        table = self.tidy(conf_int=True, exponentiate=exponentiate, **options)
        table = table.iloc[int(self.blueprint.terms.intercept and not intercept) :].dropna(subset="estimate")
        label = (
            f"{'exp(estimate)' if exponentiate else 'estimate'}, with {options.get('conf_level', 0.95):.0%} interval"
        )
        return estimates_plot(
            ax,
            list(table["term"]),
            table["estimate"].to_numpy(),
            table[["conf_low", "conf_high"]].to_numpy(),
            label,
            exponentiate,
        )
