"""What coxph and clogit return."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Literal, Self, get_args

import numpy as np
import pandas as pd

from statlearn.base.arguments import public
from statlearn.base.arrays import Index, Matrix, Vector
from statlearn.base.errors import DataError, check_level, one_of
from statlearn.base.types import DataLike, PerRow, Unseen
from statlearn.formula.blueprint import NewRows
from statlearn.formula.specials import Specials
from statlearn.formula.strata import STRATA, strata_in
from statlearn.inference.covariance import Covariance
from statlearn.inference.prediction import RowsToPredict
from statlearn.inference.prediction_errors import estimable_eta
from statlearn.inference.scoring import observed_in
from statlearn.inference.training import TrainingRows
from statlearn.models.model_call import ModelCall
from statlearn.models.survival.baseline import stratum_numbers
from statlearn.models.survival.cox_curves import curves_for, reference_curves
from statlearn.models.survival.cox_diagnostics import CoxDiagnostics
from statlearn.models.survival.cox_predictor import CoxPredictor
from statlearn.models.survival.cox_record import CoxCurves
from statlearn.models.survival.cox_refits import CoxRefits, CoxSubmodels
from statlearn.models.survival.cox_results import cox_results
from statlearn.models.survival.cox_rows import CoxRows
from statlearn.models.survival.cox_summary import CoxSummary, line_of_test
from statlearn.models.survival.curve import ConfType
from statlearn.models.survival.curves import SurvivalCurves
from statlearn.models.verbs.estimate_verbs import EstimateVerbs
from statlearn.models.verbs.term_verbs import TermVerbs
from statlearn.output.document import Block, Heading
from statlearn.partitioned.lazy_prediction import by_partition
from statlearn.solvers.links import LINKS
from statlearn.tables.levels import ranks
from statlearn.tables.table import Table
from statlearn.tables.values import take

if TYPE_CHECKING:
    from matplotlib.axes import Axes

CoxType = Literal["lp", "risk", "expected", "survival", "terms", "link", "response"]
Reference = Literal["strata", "sample", "zero"]
CLUSTER = "(cluster)"  # the table's column for that argument


def clusters_of(training: TrainingRows) -> Index | None:
    frame = training.frame
    return ranks(take(frame.spec.table.column(CLUSTER), frame.positions)) if CLUSTER in frame.spec.companions else None


@dataclass(frozen=True, eq=False, repr=False)
class Coxph(CoxDiagnostics, EstimateVerbs[CoxSummary], TermVerbs):
    """A proportional hazards model, as `coxph` and `clogit` give it. R: an object of class ``coxph``."""

    _saved_curves: CoxCurves | None = None  # kept only by a saved model, which cannot work them out

    has_proportional_hazards = True

    @classmethod
    def formula_specials(cls) -> Specials:
        """strata()."""
        return STRATA

    @cached_property
    def _curves(self) -> CoxCurves:
        return self._saved_curves or CoxCurves.of(self._rows(), self.estimates.values, self._record.centre)

    def linear_predictor(self) -> CoxPredictor:
        """The way from the estimates to the relative risks. Users call ``predict(type="lp")``."""
        return CoxPredictor(LINKS["log"], "risk", True, centres=self._record.centre[None])

    def _relative_to(self, reference: Reference) -> CoxPredictor:
        found = replace(self.linear_predictor(), offset=self._record.mean_offset)
        if reference == "zero":
            return replace(found, centres=0 * found.centres)
        if reference == "sample" or not self.blueprint.terms.specials:
            return found
        return replace(found, centres=self._curves.stratum_means, strata=self._curves.baseline.strata)

    def submodels(self) -> CoxSubmodels:
        """Fits to some of the columns, or with one coefficient held. Users call `anova`, `drop1` and `confint`."""
        if self._record.plain_root is not None:
            raise ValueError(
                "Likelihood ratio tests take the rows as independent cases, and this fit has robust errors. Use "
                "linear_hypothesis, or update(cluster=None, robust=False)."
            )
        return CoxSubmodels(self.estimates, self._rows())

    def refits(self) -> CoxRefits:
        """Clusters and matched sets stay together."""
        training = self.training.in_memory()
        together, strata = clusters_of(training), strata_in(training.frame.specials)
        if not self._record.is_matched:
            return CoxRefits(self, together, None)
        return CoxRefits(self, ranks(strata) if together is None and strata is not None else together, self._of_matched)

    def _of_matched(self, call: ModelCall, training: TrainingRows) -> "Coxph":
        estimates, record, warnings = cox_results(CoxRows.of(training, self._record.ties), False, None, True)
        if warnings != self.warnings:
            raise DataError(warnings[0] if warnings else "the resample has other coefficients.")
        return Coxph(call, training, record, estimates=estimates)

    def risk_scores(self, new: NewRows) -> Vector:
        """The linear predictor of the rows of a design. Users call `predict`."""
        return estimable_eta(self, new)[:, 0]

    def survival(self, new: NewRows, times: Vector) -> Matrix:
        """Rows of a design x times. Users call `survfit`."""
        return self._curves.baseline.survival(self.risk_scores(new), new, times)

    @property
    def converged(self) -> bool:
        """Whether the partial likelihood reached a maximum."""
        return self._record.converged

    def nobs(self) -> int:
        """The number of events, which as in R is the sample size of a partial likelihood. R: ``nobs``.

        Returns
        -------
        int

        Examples
        --------
        >>> import statlearn as sl
        >>> sl.coxph("Surv(time, event) ~ sex", sl.dataset("cats")).nobs()
        1434
        """
        return self._record.events

    def fitted(self) -> pd.Series:
        """The training rows' linear predictor, for columns that are centred on their means. R: ``fitted``.

        Returns
        -------
        Series

        Examples
        --------
        >>> import statlearn as sl
        >>> sl.coxph("Surv(time, event) ~ sex", sl.dataset("cats")).fitted().head(2).round(2).tolist()
        [0.05, 0.05]
        """
        return self.predict(reference="sample") + self._record.mean_offset

    def _expected(self, rows: RowsToPredict) -> Vector:
        """Each row's expected events while it is observed."""
        if not isinstance(rows.source, Table):
            return self.training.in_memory().response.y[:, -1] - self._martingales(self._rows())
        response, known = observed_in(self, rows.source)
        times = np.full((rows.new.size, response.y.shape[1] - 1), np.nan)
        times[known] = response.y[:, :-1]
        times, baseline = times if rows.new.rows is None else times[rows.new.rows], self._curves.baseline
        reached = np.where(np.isnan(times), np.nan, baseline.at(times, stratum_numbers(baseline.strata, rows.new)))
        return np.diff(reached, prepend=0)[:, -1] * np.exp(self.risk_scores(rows.new))

    @public
    @by_partition
    def predict(  # type: ignore[override]
        self,
        newdata: DataLike | None = None,
        *,
        type: CoxType = "lp",
        reference: Reference = "strata",
        se_fit: bool = False,
        interval: Literal["none", "confidence"] | None = None,
        level: float = 0.95,
        offset: PerRow | None = None,
        unseen: Unseen = "error",
    ) -> pd.Series | pd.DataFrame:
        """A prediction for each row. For whole curves, use `survfit`. R: ``predict.coxph``.

        Parameters
        ----------
        type : {"lp", "risk", "expected", "survival", "terms"}
            The log of the hazard ratio; the ratio; the expected events in the row's own time, or the chance of none,
            which need the response's columns; or each term's share of the log. The first two are also "link" and
            "response".
        reference : {"strata", "sample", "zero"}
            What the ratio is to: a row at the means of its own stratum, at those of all rows, or at zero.
        se_fit : bool
            Whether to add the standard error of "lp" or "risk".
        interval : {"confidence"}, optional
            An interval for either.
        offset : str or array, optional
            The new rows' offset, for a model that was fitted with an array as its offset.

        Returns
        -------
        Series or DataFrame
            On the index of `newdata`. With errors or intervals, the columns are `fit`, `lwr`, `upr` and `se_fit`.

        Examples
        --------
        >>> import statlearn as sl
        >>> fit = sl.coxph("Surv(time, event) ~ sex", sl.dataset("cats"))
        >>> fit.predict({"sex": ["female", "male"]}, type="risk").round(2).tolist()
        [1.0, 1.05]
        """
        one_of("type", type, get_args(CoxType))
        one_of("reference", reference, get_args(Reference))
        one_of("interval", interval, (None, "none", "confidence"))
        rows = RowsToPredict.of(self, newdata, unseen, offset)
        if type not in ("expected", "survival", "terms"):
            predictor, is_log = self._relative_to(reference), type in ("lp", "link")
            if predictor.strata and unseen == "missing":
                rows = replace(rows, new=rows.new.without(stratum_numbers(predictor.strata, rows.new, False) < 0))
            if se_fit or interval == "confidence":
                return self._predicted(rows, "link" if is_log else "response", se_fit, interval, level, None, predictor)
            eta = estimable_eta(self, rows.new, predictor)[:, 0]
            return rows.labelled(eta if is_log else np.exp(eta))
        if se_fit or interval == "confidence":
            raise ValueError(f"type={type!r} has no standard errors here. survfit gives those of the curves.")
        if type != "terms":
            return rows.labelled(self._expected(rows) if type == "expected" else np.exp(-self._expected(rows)))
        is_in_term = self.blueprint.assign[1:, None] == np.arange(1, len(self.blueprint.widths) + 1)
        by_term = is_in_term * self.estimates.values[:, None]
        shares = rows.new.design.dot(np.vstack([-self._record.centre @ by_term, by_term]))
        return rows.labelled(shares, self.blueprint.terms.labels)

    @public
    def survfit(
        self, newdata: DataLike | None = None, *, conf_type: ConfType = "log", conf_int: float = 0.95
    ) -> SurvivalCurves:
        """The survival curve of each new row. R: ``survfit.coxph``.

        Parameters
        ----------
        newdata : DataFrame or dict, optional
            Rows with the model's predictors and strata. By default, a row at the means, with 0 for each dummy.
        conf_type : {"log", "log-log", "plain", "logit", "arcsin", "none"}
            The scale on which intervals are symmetric.
        conf_int : float
            Their coverage.

        Returns
        -------
        SurvivalCurves
            With `summary`, `plot` and `quantile`. Without strata, fields such as `surv` have a column for each row.

        Examples
        --------
        >>> import statlearn as sl
        >>> fit = sl.coxph("Surv(time, event) ~ sex", sl.dataset("cats"))
        >>> fit.survfit({"sex": ["female", "male"]}).summary(times=30).surv.round(2).tolist()
        [[0.65, 0.64]]
        """
        one_of("conf_type", conf_type, get_args(ConfType))
        check_level(conf_int)
        if self._record.is_matched:
            raise ValueError("A conditional logistic model has no times, and so no curves. Use predict.")
        call, curves, root = f"survfit({self.call.text()})", self._curves, self.estimates.root
        if newdata is None:
            found = reference_curves(curves, root, self._record.mean_offset, conf_type, conf_int)
            note = "This is for a row at the columns' means, with 0 for each dummy."
            return SurvivalCurves(call, [note], found, _is_predicted=True)
        rows = RowsToPredict.of(self, newdata, "error")
        found = curves_for(curves, root, rows, self.risk_scores(rows.new), self._record.centre, conf_type, conf_int)
        return SurvivalCurves(call, [], found, len(found) > 1 and not curves.baseline.strata, _is_predicted=True)

    @public
    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """A forest plot of the hazard ratios, with 95% intervals. R: ``survminer::ggforest``.

        Returns
        -------
        Axes

        Examples
        --------
        >>> import statlearn as sl
        >>> sl.coxph("Surv(time, event) ~ sex + intake_type", sl.dataset("cats")).plot().get_xlabel()
        'hazard ratio, with 95% interval'
        """
        if not self.rank:
            raise ValueError("The model has no coefficients to draw. For its curve, use survfit().plot().")
        ax = self.plot_coef(ax, exponentiate=True)
        ax.set_xlabel(f"{'odds' if self._record.is_matched else 'hazard'} ratio, with 95% interval")
        return ax

    def table_rows(self) -> dict[str, float]:
        """What `model_table` shows beneath the coefficients."""
        return {"Events": self._record.events, "Concordance": self._record.concordance[0]}

    def table_notes(self) -> list[str]:
        """What `model_table` must say of the model that its coefficients do not show."""
        strata = [special.label for special in self.blueprint.terms.specials if special.name == "strata"]
        notes = [f"Stratified by {', '.join(strata)}."] if strata else []
        return notes if self._record.plain_root is None else [*notes, "The model's own standard errors are robust."]

    def _without_rows(self) -> Self:
        """Matched sets are so small that their means would give their rows away."""
        return replace(super()._without_rows(), _saved_curves=None if self._record.is_matched else self._curves)

    def _notes(self) -> tuple[str, ...]:
        if self._record.plain_root is None:
            return super()._notes()
        robust = (
            "Standard errors and Wald's test are robust. The likelihood ratio and plain score tests take the rows as "
            "independent cases."
        )
        return (*super()._notes(), robust)

    def _summarised(self, notes: tuple[str, ...], found: Covariance) -> CoxSummary:
        return CoxSummary(self.call.text(), notes, self.estimates, found, self.training.nobs, self._record)

    def _measures(self) -> dict[str, float]:
        record = self._record
        own = {
            "nevent": record.events,
            "concordance": record.concordance[0],
            "std_error_concordance": record.concordance[1],
        }
        return own | super()._measures() | {"nobs": self.training.nobs}

    def _blocks(self) -> list[Block]:
        summary = self.summary()
        tested: list[Block] = ["Null model"]
        if self.rank:
            tested = [*summary.coefficient_blocks(), "", line_of_test("Likelihood ratio test", summary.logtest)]
        size = f"n = {summary.n}, number of events = {summary.nevent}"
        return [Heading("Call:"), self.call.text(), "", *tested, size]
