"""What a report finds out about one model: its held-out predictions beside a baseline's, and what they come to."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from statlearn.base.arrays import Matrix, Vector
from statlearn.base.errors import DataError, collected_warnings, warn
from statlearn.formula.survival import SurvivalResponse
from statlearn.formula.syntax import Call, Name, names_in
from statlearn.inference.effect_plots import class_names, counts_trials
from statlearn.models.fit import Fit
from statlearn.output.numbers import format_general
from statlearn.selection.baseline import baseline_predictions, baseline_words, target_quantile
from statlearn.selection.candidates import Candidate
from statlearn.selection.comparison import Comparison, CvRun, common_loss
from statlearn.selection.comparison_table import paired_differences
from statlearn.selection.cv_result import CrossValidation, result_of_run
from statlearn.selection.fold_log import FoldLog

CLEAR_GAP = 2  # standard errors
_SLIGHT_GAIN = 0.02
_MOST_DECIMALS = 8
_LOG_BASES = {"log": np.e, "log2": 2.0, "log10": 10.0}


def decimals_for(scale: float, digits: int = 3) -> int:
    """How many decimals show a number of this size to some significant digits."""
    return max(digits - 1 - int(np.floor(np.log10(abs(scale)))), 0) if np.isfinite(scale) and scale else digits - 1


def fixed(value: float, decimals: int) -> str:
    """
    >>> fixed(1234.5, 2), fixed(-1e-9, 1), fixed(np.nan, 2)
    ('1,234.50', '0.0', '')
    """
    if np.isnan(value):
        return ""
    return f"{value:.2e}" if decimals > _MOST_DECIMALS else f"{value:z,.{decimals}f}"


@dataclass(frozen=True, eq=False)
class Findings:
    """About the candidate at `place` in a run."""

    comparison: Comparison
    run: CvRun
    place: int

    @property
    def candidate(self) -> Candidate:
        return self.comparison.candidates[self.place]

    @property
    def fit(self) -> Fit:
        return self.candidate.fit

    @property
    def alone(self) -> Comparison:
        return replace(self.comparison, candidates=[self.candidate], shortcut=None)

    @property
    def response(self) -> str:
        """Its label, on the scale on which it was scored."""
        label = self.fit.response_spec.label
        if self.candidate.back_transform is None:
            return label
        plain = (one.source.response_spec.label for one in self.comparison.candidates if one.back_transform is None)
        return next(plain, None) or self._restored_column() or f"{label}, transformed back"

    @property
    def counts_trials(self) -> bool:
        return counts_trials(self.fit.response_spec, self.comparison.truth)

    @property
    def classes(self) -> tuple[str, ...]:
        return class_names(self.fit.response_spec, self.comparison.truth)

    @property
    def case(self) -> str:
        """The word for what is of one class or another."""
        return "trial" if self.counts_trials else "row"

    def _restored_column(self) -> str | None:
        """The data's column that the back-transform gives again, if it does."""
        node, table = self.fit.blueprint.terms.response, self.candidate.call.table
        assert node is not None
        for name in names_in(node):
            values = table.column(name) if name in table else None
            if isinstance(values, np.ndarray) and np.allclose(
                values[self.candidate.positions], self.comparison.truth.y, atol=0
            ):
                return name
        return None

    @property
    def quantile(self) -> float | None:
        """The quantile that is predicted, unless it is the median, which is a guess at the row itself."""
        tau = target_quantile(self.comparison)
        return None if tau == 0.5 else tau

    def _judged(self, *predictions: Matrix) -> CvRun:
        """On the rows that the run itself scored."""
        predicted = np.array(predictions)
        predicted[:, ~self.run.scored] = np.nan
        return self.alone.judge(self.alone.all_rows, self.run.plan, predicted, FoldLog(self.run.plan, ["", ""]))

    @cached_property
    def held_out(self) -> CrossValidation:
        with collected_warnings():  # the run has told of them
            return result_of_run("", self.alone, self._judged(self.run.predicted[self.place]), [])

    @cached_property
    def beside_baseline(self) -> CvRun | None:
        """The model, and then the baseline."""
        try:
            baseline = baseline_predictions(self.comparison, self.place, self.run.plan)
        except DataError as problem:
            warn(f"There is no baseline, since a model without predictors could not be fitted. {problem}")
            return None
        return self._judged(self.run.predicted[self.place], baseline)

    @property
    def baseline(self) -> str:
        return baseline_words(self.comparison, self.place)

    @cached_property
    def baseline_gap(self) -> tuple[float, float]:
        """How far the baseline is behind, and the standard error of that."""
        if self.beside_baseline is None:
            return np.nan, np.nan
        gaps, errors = paired_differences(self.beside_baseline, self.comparison.truth.weights, 0)
        return float(-gaps[1] if self.comparison.loss.higher_is_better else gaps[1]), float(errors[1])

    @cached_property
    def ranking(self) -> CvRun | None:
        """For times to an event, the run under the concordance. Its predictions hold each row's risk."""
        spec, alone = self.fit.response_spec, self.alone
        if not isinstance(spec, SurvivalResponse) or spec.censoring in ("left", "interval"):
            return None
        if self.run.plan.spread_by_rows and self.run.plan.folds > 1:  # such folds have too few pairs
            return None
        loss = common_loss(alone.candidates, "concordance", alone.truth, choosing=False)
        return replace(alone, loss=loss).run(alone.all_rows)

    def _average(self, values: Matrix) -> float:
        weights = (self.run.scored * self.comparison.truth.row_weights)[self.run.scored]
        return float(np.average(values[self.run.scored], weights=weights))

    def _mean_miss(self, means: Vector) -> float:
        return self._average(np.abs(means - self.comparison.truth.y))

    def _as_factors(self, own: float, plain: float) -> str:
        """A mean miss in logs is the log of a geometric mean of ratios."""
        if self.candidate.back_transform is not None:
            return ""
        match self.fit.blueprint.terms.response:
            case Call(function, ((None, Name(column)),)) if function in _LOG_BASES:
                decimals = max(decimals_for(own, 2), 2)
                ours, theirs = (fixed(_LOG_BASES[function] ** miss, decimals) for miss in (own, plain))
                return f" So it typically misses {column} by a factor of {ours}, against {theirs}."
        return ""

    def _quantile_gain(self, both: CvRun, tau: float) -> str:
        """A quantile is meant to miss most rows on one side, so its mean miss says nothing of how good it is."""
        beneath = self._average(self.comparison.truth.y <= both.means[0])
        own, plain = map(format_general, both.summary[0])
        return (
            f"It aims at the value that {100 * tau:g}% of rows are at or below. Of the rows that it had not seen, "
            f"{beneath:.1%} were. Its error (the pinball loss) is {own}, against {plain} for always guessing "
            f"{self.baseline}."
        )

    def _numeric_gain(self, both: CvRun) -> str:
        own, plain = map(self._mean_miss, both.means)
        decimals = decimals_for(own)
        change = ""
        if plain > 0:
            change = f": the model's error is {abs(1 - own / plain):.0%} {'smaller' if own <= plain else 'larger'}"
        return (
            f"On rows that it had not seen, it misses {self.response} by {fixed(own, decimals)} on average. "
            f"Always guessing {self.baseline} misses by {fixed(plain, decimals)}{change}."
            f"{self._as_factors(own, plain)}"
        )

    def _class_gain(self) -> str:
        own = self.held_out.confusion()
        totals = own.table.sum(axis=1).set_axis(self.classes)
        commonest = totals.max() / totals.sum()
        text = (
            f"On rows that it had not seen, it names the right class {own.accuracy:.1%} of the time. "
            f"Always guessing the commonest, “{totals.idxmax()}”, is right {commonest:.1%} of the time."
        )
        if self.fit.response_spec.kind == "binary":
            text += (
                f" It finds {own.sensitivity:.0%} of the {self.case}s that are “{self.classes[1]}”, "
                f"and wrongly flags {1 - own.specificity:.0%} of the others."
            )
            if own.accuracy < commonest + _SLIGHT_GAIN:  # as with a rare event
                text += (
                    f" Given one {self.case} of each class, it tells which is which {self.held_out.roc().auc:.0%} "
                    "of the time, against 50% for a coin."
                )
        return text

    def gain(self) -> str:
        """How much better than the baseline it is, in the response's own terms."""
        both, kind = self.beside_baseline, self.fit.response_spec.kind
        if self.ranking is not None:
            return (
                f"Given two rows that it had not seen, it tells which has the event first "
                f"{self.ranking.summary[0][0]:.0%} of the time. Tossing a coin is right 50% of the time."
            )
        if kind in ("binary", "classes"):
            return self._class_gain()
        if both is not None and kind == "numeric":
            return self._numeric_gain(both) if self.quantile is None else self._quantile_gain(both, self.quantile)
        own = format_general(self.run.summary[0][self.place])
        against = "" if both is None else f", against {format_general(both.summary[0][1])} for {self.baseline}"
        return f"On rows that it had not seen, its {self.comparison.loss.name} is {own}{against}."

    def doubt(self) -> str | None:
        gap, error = self.baseline_gap
        if gap <= 0:
            return "It does no better than a baseline that knows nothing, so do not rely on it."
        if gap <= CLEAR_GAP * error:
            return "Its lead over a baseline that knows nothing is small enough to be chance."
        return None
