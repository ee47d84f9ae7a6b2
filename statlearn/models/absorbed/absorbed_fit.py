"""What feols, fepois and feglm return."""

from dataclasses import dataclass, field, replace
from typing import Literal, Self

import numpy as np
import pandas as pd

from statlearn.base.arguments import public
from statlearn.base.arrays import Matrix, Vector
from statlearn.base.errors import count, listing, one_of, warn
from statlearn.base.types import DataLike, Grouping, PerRow, Unseen
from statlearn.formula.blueprint import NewRows
from statlearn.formula.specials import Specials
from statlearn.formula.syntax import deparse
from statlearn.formula.terms import updated
from statlearn.formula.transform_state import State
from statlearn.inference.covariance import Covariance
from statlearn.inference.estimates import Estimates
from statlearn.inference.linear_predictor import LinearPredictor
from statlearn.inference.table_rows import Row
from statlearn.models.absorbed.coefficient_rows import fixest_rows
from statlearn.models.absorbed.effects import EFFECTS, Effects, level_edges, level_labels
from statlearn.models.absorbed.notation import instrument_sides
from statlearn.models.absorbed.summary import AbsorbedSummary, Record
from statlearn.models.fit import live_call
from statlearn.models.verbs.classifier_verbs import ClassifierVerbs
from statlearn.models.verbs.estimate_verbs import EstimateVerbs
from statlearn.models.verbs.family_verbs import FamilyVerbs, ResidualType
from statlearn.solvers.families import Family
from statlearn.solvers.shaped_families import restored_family


@dataclass(frozen=True)
class AbsorbedPredictor(LinearPredictor):
    """The estimates may lack the intercept. Rows that come without their groups get the average effect."""

    effects: Effects = field(kw_only=True)

    def eta(self, values: Vector, new: NewRows) -> Matrix:
        eta = super().eta(values if len(values) == new.design.p else np.append(self.effects.average, values), new)
        if new.specials:
            own = self.effects.of_rows(new.specials[0])
            if lost := int(np.isnan(own).sum()):
                warn(
                    f"The prediction is NaN in {count(lost, 'row')}, whose fixed effects the fit does not determine: "
                    "a level's rows were removed, or no training rows link the levels."
                )
            eta += own[:, None]
        return eta

    def variances(self, estimates: Estimates, new: NewRows) -> Vector:
        if len(estimates.values) < new.design.p:
            raise ValueError("Absorbed effects have no standard errors, so predictions have none. emmeans gives some.")
        return super().variances(estimates, new)


@dataclass(frozen=True, eq=False, repr=False)
class Fixest(FamilyVerbs, EstimateVerbs[AbsorbedSummary], ClassifierVerbs):
    """A regression with absorbed fixed effects, as `feols`, `fepois` and `feglm` give it. R: class ``fixest``."""

    _record: Record
    _effects: Effects | None
    _with_average: Estimates  # the same estimates after an intercept, which is the average effect
    _unexplained: Vector | None = None  # by the instruments, of each training row's prediction

    def __post_init__(self) -> None:
        if self._effects is not None and not np.array_equal(self._effects.edges, level_edges(self._groupings)):
            raise ValueError("the effects are not those of the formula's groupings")

    @property
    def _groupings(self) -> State:
        return self.blueprint.memory.states[self.blueprint.terms.specials[0].label]

    @property
    def _instruments(self) -> str | None:
        return self.call.arguments.get("instruments")

    @classmethod
    def formula_specials(cls) -> Specials:
        """What follows the bar."""
        return EFFECTS

    def _family(self) -> Family:
        return restored_family(self._record.family, self._record.link)

    def linear_predictor(self) -> LinearPredictor:
        """The way from the estimates to the means. Users call ``predict(type="link")``."""
        link = self._family().link
        return LinearPredictor(link) if self._effects is None else AbsorbedPredictor(link, effects=self._effects)

    def for_means(self) -> Self:
        """With the average effect among the estimates, so that its error counts."""
        if self._effects is not None and len(aliased := self.estimates.aliased):
            lost = listing([self.estimates.names[j] for j in aliased], quote=False)
            raise ValueError(f"Means and slopes need every coefficient, and {lost} has none. Leave it out.")
        return replace(self, estimates=self._with_average)

    def own_covariance(self, vcov: str | None, cluster: Grouping | None) -> Covariance:
        """fixest has its own small-sample rules. Users pass `vcov` or `cluster` to `summary`."""
        call = live_call(self)
        other = call.fitter(call.formula, call.table.copy(), **{**call.arguments, "vcov": vcov, "cluster": cluster})
        found = (other.for_means() if len(other.estimates.values) < len(self.estimates.values) else other).estimates
        return Covariance(found.root, 1.0, found.df, other.summary().errors, sets_df=True)

    def formula(self) -> str:
        """The formula, with its terms written out and any instruments last. R: ``formula``.

        Returns
        -------
        str

        Examples
        --------
        >>> import statlearn as sl
        >>> sl.feols("mpg ~ weight | year | horsepower ~ displacement", sl.dataset("auto")).formula()
        'mpg ~ weight | year | horsepower ~ displacement'
        """
        if (last_part := self._instruments) is None:
            return super().formula()
        instrumented, instruments = map(deparse, instrument_sides(last_part))
        return f"{updated(self.blueprint.terms, f'. ~ . - ({instrumented})')} | {instrumented} ~ {instruments}"

    def fixef(self) -> dict[str, pd.Series]:
        """The effect of each level of each grouping. R: ``fixest::fixef``.

        Returns
        -------
        dict of Series
            Every grouping after the first has zero for its first level, or for the first in each set of linked levels.

        Examples
        --------
        >>> import statlearn as sl
        >>> sl.feols("mpg ~ weight | origin + year", sl.dataset("auto")).fixef()["origin"].round(1).to_dict()
        {'1': 36.4, '2': 38.3, '3': 38.3}
        """
        if (effects := self._effects) is None:
            raise ValueError("This model has no fixed effects. They go after a bar, as in y ~ x | firm.")
        labels = level_labels(self._groupings)
        parts = np.split(effects.values, effects.edges[1:-1])
        return {name: pd.Series(own, labels[name]).dropna() for name, own in zip(labels, parts, strict=True)}

    @public
    def predict(  # type: ignore[override]
        self,
        newdata: DataLike | None = None,
        *,
        type: Literal["response", "link", "probs", "class"] = "response",
        se_fit: bool = False,
        interval: Literal["none", "confidence"] | None = None,
        level: float = 0.95,
        offset: PerRow | None = None,
        unseen: Unseen = "error",
    ) -> pd.Series | pd.DataFrame:
        """A prediction for each row, with its own fixed effects. R: ``predict.fixest``.

        Parameters
        ----------
        type : {"response", "link", "probs", "class"}
            The mean, as in fixest; the linear predictor; or for two classes, their probabilities or the likelier.
        se_fit : bool
            Whether to add standard errors, which only a model without fixed effects has.
        interval : {"confidence"}, optional
            An interval, likewise.
        offset : str or array, optional
            The new rows' offset, for a model that was fitted with an array as its offset.

        Returns
        -------
        Series or DataFrame

        Examples
        --------
        >>> import statlearn as sl
        >>> fit = sl.feols("mpg ~ weight | origin", sl.dataset("auto"))
        >>> fit.predict({"weight": 3000, "origin": [1, 3]}).round(1).tolist()
        [22.7, 25.0]
        """
        one_of("type", type, ("response", "link", "probs", "class"))
        one_of("interval", interval, (None, "none", "confidence"))
        return super().predict(
            newdata, type=type, se_fit=se_fit, interval=interval, level=level, offset=offset, unseen=unseen
        )

    def fitted(self) -> pd.Series:
        """The means of the training rows. With instruments, they are the second stage's, as in R. R: ``fitted``.

        Returns
        -------
        Series

        Examples
        --------
        >>> import statlearn as sl
        >>> len(sl.feols("mpg ~ weight | year", sl.dataset("auto")).fitted())
        392
        """
        return self.predict() if self._unexplained is None else self.predict() - self._unexplained

    @public
    def residuals(self, type: ResidualType = "response") -> pd.Series:
        """The training rows' residuals. R: ``resid.fixest``.

        Parameters
        ----------
        type : {"response", "deviance", "pearson", "working"}
            As in fixest, by default the response less the prediction.

        Returns
        -------
        Series

        Examples
        --------
        >>> import statlearn as sl
        >>> round(sl.feols("mpg ~ weight | year", sl.dataset("auto")).residuals().std().item(), 2)
        3.1
        """
        return super().residuals(type)

    def coefficient_rows(self) -> list[Row]:
        """What each estimate is, for `model_table`."""
        return fixest_rows(self.estimates, self.blueprint)

    def table_rows(self) -> dict[str, float]:
        """What `model_table` shows beneath the coefficients."""
        rows: dict[str, float] = {f"Levels of {name}": size for name, size in self._record.levels.items()}
        within = self._record.measures.get("within_r_squared")
        return rows if within is None else rows | {"Within R²": within}

    def covariance_caveats(self) -> list[str]:
        """The caveats that do not hold under another `vcov` or `cluster`."""
        return [self._record.errors]

    def caveats(self) -> list[str]:
        """What any table of this fit's numbers must say."""
        return [*self._record.removed, *self.covariance_caveats(), *super().caveats()]

    def _without_rows(self) -> Self:
        call = self.call.saved()
        if self._instruments is not None:  # whole, for `formula`
            call = replace(call, arguments=call.arguments | {"instruments": self._instruments})
        return replace(super()._without_rows(), call=call, _unexplained=None)

    def _response_dispersion(self) -> float:
        """The estimates do not hold it: their root is that of the whole covariance, which may be a robust one."""
        if self._instruments is not None:
            raise ValueError("With instruments, the errors depend on the terms in an unknown way, so none are drawn.")
        if self._family().fixed_dispersion:
            return 1.0
        return float(np.sum(self._residuals("pearson") ** 2) / self.estimates.df_residual)

    def _summarised(self, notes: tuple[str, ...], found: Covariance) -> AbsorbedSummary:
        record = replace(self._record, errors=found.description or self._record.errors)
        notes = tuple(note for note in notes if note not in (self._record.errors, record.errors))
        return AbsorbedSummary(self.call.text(), notes, self.estimates, found, self.nobs(), record)

    def _measures(self) -> dict[str, float]:
        return self._record.measures | super()._measures()
