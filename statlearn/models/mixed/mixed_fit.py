"""What lmer and glmer have in common."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal, Self, get_args

import numpy as np
import pandas as pd

from statlearn.base.arguments import public, switch
from statlearn.base.arrays import Vector
from statlearn.base.errors import DataError, listing, one_of
from statlearn.base.threads import serial_blas
from statlearn.base.types import DataLike, Grouping, Names, PerRow, Unseen
from statlearn.formula.specials import Specials
from statlearn.inference.covariance import Covariance, Vcov
from statlearn.inference.distributions import wald_ends
from statlearn.inference.intervals import IntervalMethod
from statlearn.inference.prediction import PredictionType, RowsToPredict
from statlearn.inference.training import TrainingRows
from statlearn.models.mixed.components import mixed_problem
from statlearn.models.mixed.parameter_intervals import ParameterIntervals
from statlearn.models.mixed.predictor import MixedPredictor, chosen_columns, new_group_rows, with_columns, with_sources
from statlearn.models.mixed.random_tests import random_term_tests
from statlearn.models.mixed.random_verbs import RandomVerbs
from statlearn.models.mixed.refits import MixedRefits
from statlearn.models.mixed.results import estimates_of, record_of
from statlearn.models.mixed.solver.estimation import MixedProblem, solve
from statlearn.models.mixed.submodels import MixedSubmodels
from statlearn.models.mixed.summary import MixedSummary, size_line, title_lines
from statlearn.models.mixed.terms import RANDOM_TERMS
from statlearn.models.mixed.variances import parameter_rows, variance_grid
from statlearn.models.model_call import ModelCall
from statlearn.models.verbs.estimate_verbs import EstimateVerbs
from statlearn.models.verbs.family_verbs import FamilyVerbs
from statlearn.models.verbs.term_verbs import TermVerbs
from statlearn.output.document import Block, Heading
from statlearn.output.table_result import TableResult
from statlearn.partitioned.lazy_prediction import by_partition
from statlearn.solvers.families import Family

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Effects = Literal["fixed", "ran_pars", "ran_vals"]


@dataclass(frozen=True, eq=False, repr=False)
class MixedFit(RandomVerbs, FamilyVerbs, EstimateVerbs[MixedSummary], TermVerbs):
    """A model with fixed and random effects."""

    @classmethod
    def formula_specials(cls) -> Specials:
        """(x | g)."""
        return RANDOM_TERMS

    def linear_predictor(self) -> MixedPredictor:
        """The way from the estimates to the means. Users call ``predict(type="link")``."""
        family = self._record.family
        return MixedPredictor(
            family.link,
            family.mean_name,
            family.is_count,
            components=self._components,
            record=self._record,
            training=self.training.in_memory,
            problem=self._problem,
        )

    def submodels(self) -> MixedSubmodels:
        """Fits by maximum likelihood to some of the fixed columns. Users call `anova`, `drop1` and `confint`."""
        return MixedSubmodels(self.estimates, self._problem(), self.training.in_memory(), self._components)

    def refits(self) -> MixedRefits:
        """The bootstrap draws whole groups."""
        return MixedRefits(self, self._components, self._fitted_to)

    def complexity(self) -> tuple[str, float]:
        """The number of fixed effects and of the random effects' variances and correlations, for the one-SE rule."""
        return "coefficients", self.rank + sum(len(one.names) * (len(one.names) + 1) // 2 for one in self._components)

    def _family(self) -> Family:
        return self._record.family

    def _problem(self, training: TrainingRows | None = None) -> MixedProblem:
        record = self._record
        problem = mixed_problem(training or self.training.in_memory(), self._components, record.family)
        return replace(
            problem, reml=record.method == "REML", nodes=record.nodes, estimates_theta=record.estimates_theta
        )

    def _fitted_to(self, call: ModelCall, training: TrainingRows) -> Self:
        solution = solve(self._problem(training))
        if not solution.converged or solution.separating_direction is not None:
            raise DataError("the resample was separated or did not converge.")
        return type(self)(call, training, record_of(solution), estimates=estimates_of(solution, training))

    def _eta_draws(self) -> Callable[[np.random.Generator], Vector]:
        """As in lme4, each draw has new random effects."""
        new, predictor = self.training.in_memory().as_new(), self.linear_predictor()
        fixed = predictor.eta(self.estimates.values, replace(new, specials=()))[:, 0]

        def draw(rng: np.random.Generator) -> Vector:
            effects = [
                own.root @ rng.normal(size=(own.root.shape[1], own.values.shape[1])) for own in self._record.effects
            ]
            return fixed + predictor.random_part(new, effects)

        return draw

    @property
    def converged(self) -> bool:
        """Whether the likelihood's exact gradient is zero at the estimates."""
        return self._record.converged

    @public
    @by_partition
    def predict(
        self,
        newdata: DataLike | None = None,
        *,
        re_form: str | None = None,
        allow_new_levels: bool = False,
        type: PredictionType | None = None,
        se_fit: bool = False,
        interval: Literal["none", "confidence", "prediction"] | None = None,
        level: float = 0.95,
        weights: PerRow | None = None,
        offset: PerRow | None = None,
        unseen: Unseen = "error",
    ) -> pd.Series | pd.DataFrame:
        """A prediction for each row, in its own groups or for the population. R: ``predict.merMod``.

        Parameters
        ----------
        re_form : str, optional
            The random effects to use: by default all, "~0" for none, or some of them, as in ``"~ (1 | school)"``.
        allow_new_levels : bool
            Whether a group that was not seen in training gets effects of zero. Its errors count how groups vary.
        type : {"link", "response", "probs", "class", "terms"}, optional
            By default "link". "terms" has each fixed term's share of it.
        se_fit : bool
            Whether to add the standard error of each mean, with that of the random effects in it.
        interval : {"confidence", "prediction"}, optional
            An interval for the mean or, in a linear model, for a new response.
        weights : str or array, optional
            The new rows' weights, for prediction intervals.
        offset : str or array, optional
            The new rows' offset, for a model that was fitted with an array as its offset.

        Returns
        -------
        Series or DataFrame
            On the index of `newdata`. With errors or intervals, the columns are `fit`, `lwr`, `upr` and `se_fit`.

        Examples
        --------
        >>> import statlearn as sl
        >>> fit = sl.lmer("mpg ~ weight + (1 | year)", sl.dataset("auto"))
        >>> fit.predict({"weight": [3000]}, re_form="~0").round(1).tolist()
        [23.4]
        """
        components = self._components
        kept = chosen_columns(components, re_form, is_for_responses=interval == "prediction")
        blueprint = self.blueprint if kept is None else with_sources(self.blueprint, components, kept)
        rows = RowsToPredict.of(self, newdata, unseen, offset, blueprint)
        if kept is not None:
            rows = replace(rows, new=with_columns(rows.new, components, kept))
        if not switch("allow_new_levels", allow_new_levels):
            rows = replace(rows, new=rows.new.without(new_group_rows(rows, components, blueprint, unseen)))
        return self._predicted(rows, type, se_fit, interval, level, weights)

    @public
    @serial_blas()
    def confint(  # type: ignore[override]
        self,
        parm: Names | None = None,
        level: float = 0.95,
        method: Literal["profile", "wald", "boot"] = "profile",
        *,
        nsim: int = 500,
        seed: int = 1,
    ) -> pd.DataFrame:
        """Intervals for the random effects' deviations and correlations, and the fixed effects. R: ``confint.merMod``.

        Parameters
        ----------
        parm : str or list of str, optional
            Some of the table's row labels; or "beta_" for the fixed effects, and "theta_" for the others.
        method : {"profile", "wald", "boot"}
            From the profile of the maximum likelihood; from standard errors, which only fixed effects have; or from
            percentiles of fits to simulated responses.
        nsim : int
            The number of those.

        Returns
        -------
        DataFrame
            A lower and an upper end for each, in lme4's order. The table's corner names the method.

        Examples
        --------
        >>> import statlearn as sl
        >>> list(sl.lmer("mpg ~ weight + (1 | year)", sl.dataset("auto")).confint().index)
        ['sd_(Intercept)|year', 'sigma', '(Intercept)', 'weight']
        """
        return self._intervals().table(parm, level, method, nsim, seed)

    def _intervals(self) -> ParameterIntervals:
        return ParameterIntervals(self.estimates, self._record, self._components, self._problem, self._response_draws)

    @public
    @serial_blas()
    def tidy(
        self,
        *,
        effects: Effects | Sequence[Effects] = ("fixed", "ran_pars"),
        conf_int: bool = False,
        conf_level: float = 0.95,
        exponentiate: bool = False,
        method: IntervalMethod | None = None,
        vcov: Vcov | None = None,
        cluster: Grouping | None = None,
    ) -> pd.DataFrame:
        """The estimates as a plain table. R: ``broom.mixed::tidy``.

        Parameters
        ----------
        effects : {"fixed", "ran_pars", "ran_vals"} or list of them
            The fixed effects; the random effects' standard deviations and correlations; each group's own effects.
        method : {"wald", "profile"}, optional
            How intervals are found. Only the profile gives them for standard deviations and correlations.

        Returns
        -------
        DataFrame
            `effect`, `group`, `term`, `estimate` and `std_error`, with the fixed effects' tests.

        Examples
        --------
        >>> import statlearn as sl
        >>> sl.lmer("mpg ~ weight + (1 | year)", sl.dataset("auto")).tidy()["term"].tolist()
        ['(Intercept)', 'weight', 'sd__(Intercept)', 'sd__Observation']
        """
        if not effects:
            raise ValueError(f"effects needs at least one of {listing(get_args(Effects))}.")
        tables = {}
        for kind in [effects] if isinstance(effects, str) else effects:
            one_of("effects", kind, get_args(Effects))
            if kind == "fixed":
                table = self._coefficient_rows(conf_int, conf_level, exponentiate, method, vcov, cluster)
            elif kind == "ran_pars":
                table = parameter_rows(self.varcorr().table)
                if conf_int and method == "profile":
                    table[["conf_low", "conf_high"]] = self._intervals().in_varcorr_order(conf_level)
            else:
                table = self._effect_rows()
                if conf_int:
                    ends = wald_ends(table["estimate"].to_numpy(), table["std_error"].to_numpy(), conf_level, np.inf)
                    table[["conf_low", "conf_high"]] = ends
            tables[kind] = table.assign(effect=kind)
        found = pd.concat(tables.values(), ignore_index=True)
        first = [name for name in ("effect", "group", "level") if name in found]
        return found[[*first, *found.columns.drop(first)]]

    @public
    def plot(self, ax: "Sequence[Axes] | np.ndarray | None" = None) -> "list[Axes]":
        """Four panels of the residuals within groups. `plot_ranef` draws the groups. R: ``plot.merMod``.

        Returns
        -------
        list of Axes

        Examples
        --------
        >>> import statlearn as sl
        >>> len(sl.lmer("mpg ~ weight + (1 | year)", sl.dataset("auto")).plot())
        4
        """
        return self._residual_panels(ax)

    @serial_blas()
    def ranova(self) -> TableResult:
        """A likelihood ratio test of each random term, or of each slope in it. R: ``lmerTest::ranova``.

        Returns
        -------
        TableResult
            A row for the model as it is, and one for each simpler model.

        Examples
        --------
        >>> import statlearn as sl
        >>> list(sl.lmer("mpg ~ weight + (1 | year)", sl.dataset("auto")).ranova().table.index)
        ['<none>', '(1 | year)']
        """
        return random_term_tests(self, self._components, self._problem())

    def _summarised(self, notes: tuple[str, ...], found: Covariance) -> MixedSummary:
        return MixedSummary(self.call.text(), notes, self.estimates, found, self.nobs(), self._record, self._components)

    def _blocks(self) -> list[Block]:
        record = self._record
        return [
            Heading("Call:"),
            self.call.text(),
            "",
            *title_lines(record),
            Heading("Random effects:"),
            variance_grid(self._components, record, self.estimates.dispersion, with_variances=False),
            size_line(self._components, self.nobs()),
            *([Heading("Fixed effects:"), self._coefficient_block()] if self.estimates.names else []),
        ]
