"""The verbs that look at a mixed model's random effects."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Literal

import numpy as np
import pandas as pd

from statlearn.base.arguments import public, switch
from statlearn.base.errors import one_of
from statlearn.inference.estimates import Estimates
from statlearn.models.fit import Fit
from statlearn.models.mixed.components import VarianceComponent, components_of
from statlearn.models.mixed.plots import caterpillar
from statlearn.models.mixed.record import MixedRecord
from statlearn.models.mixed.variances import VarCorr, variance_grid, variance_table
from statlearn.output.axes import several

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False)
class RandomVerbs(Fit):
    """A fit with random effects."""

    _record: MixedRecord

    estimates: Estimates = field(kw_only=True)

    def __post_init__(self) -> None:
        shapes = [
            (len(own.root), len(own.values), own.values.shape == own.errors.shape) for own in self._record.effects
        ]
        if shapes != [(len(one.names), len(one.names), True) for one in self._components] or any(
            own.values.shape[1] < one.levels for one, own in zip(self._components, self._record.effects, strict=True)
        ):
            raise ValueError("the random effects do not match the formula")

    @cached_property
    def _components(self) -> list[VarianceComponent]:
        return components_of(self.blueprint)

    def _by_group(self, what: Literal["values", "errors"]) -> dict[str, pd.DataFrame]:
        parts: dict[str, list[pd.DataFrame]] = {}
        for one, own in zip(self._components, self._record.effects, strict=True):
            table = pd.DataFrame(getattr(own, what)[:, : one.levels].T, one.labels, one.names)
            parts.setdefault(one.group, []).append(table)
        return {group: pd.concat(tables, axis=1) for group, tables in parts.items()}

    def _effect_rows(self) -> pd.DataFrame:
        tables = [
            pd.DataFrame(
                {
                    "group": one.group,
                    "level": one.labels,
                    "term": name,
                    "estimate": values[: one.levels],
                    "std_error": errors[: one.levels],
                }
            )
            for one, own in zip(self._components, self._record.effects, strict=True)
            for name, values, errors in zip(one.names, own.values, own.errors, strict=True)
        ]
        return pd.concat(tables, ignore_index=True)

    def fixef(self) -> pd.Series:
        """The fixed effects. R: ``lme4::fixef``.

        Returns
        -------
        Series
            Under R's names. An aliased column's is NaN.

        Examples
        --------
        >>> import statlearn as sl
        >>> sl.lmer("mpg ~ acceleration + (1 | year)", sl.dataset("auto")).fixef().round(2).to_dict()
        {'(Intercept)': 11.29, 'acceleration': 0.79}
        """
        return pd.Series(self.estimates.reported, self.estimates.names)

    @public
    def ranef(self, *, se: bool = False) -> dict[str, pd.DataFrame]:
        """Each group's effects: their conditional modes. R: ``lme4::ranef``.

        Parameters
        ----------
        se : bool
            Whether to give their conditional standard errors in their place. ``tidy(effects="ran_vals")`` has both.

        Returns
        -------
        dict of DataFrame
            For each grouping, a row for each level.

        Examples
        --------
        >>> import statlearn as sl
        >>> sl.lmer("mpg ~ weight + (1 | year)", sl.dataset("auto")).ranef()["year"].shape
        (13, 1)
        """
        return self._by_group("errors" if switch("se", se) else "values")

    def coef(self) -> dict[str, pd.DataFrame]:
        """Each group's own coefficients: the fixed effects, which `fixef` gives, plus its random ones. R: ``coef``.

        Returns
        -------
        dict of DataFrame
            For each grouping, a row for each level.

        Examples
        --------
        >>> import statlearn as sl
        >>> list(sl.lmer("mpg ~ weight + (1 | year)", sl.dataset("auto")).coef()["year"])
        ['(Intercept)', 'weight']
        """
        fixed, random = self.fixef(), self.ranef()
        only_random = dict.fromkeys(name for table in random.values() for name in table if name not in fixed.index)
        fixed = fixed.reindex([*only_random, *fixed.index], fill_value=0.0)
        return {
            group: table.T.groupby(level=0).sum().T.reindex(columns=fixed.index, fill_value=0.0) + fixed
            for group, table in random.items()
        }

    def varcorr(self) -> VarCorr:
        """The variances and correlations of the random effects, and the residual variance. R: ``lme4::VarCorr``.

        Returns
        -------
        VarCorr
            Its `table` has `grp`, `var1`, `var2`, `vcov` and `sdcor`.

        Examples
        --------
        >>> import statlearn as sl
        >>> sl.lmer("mpg ~ weight + (1 | year)", sl.dataset("auto")).varcorr().table["grp"].tolist()
        ['year', 'Residual']
        """
        parts = self._components, self._record, self.estimates.dispersion
        return VarCorr(["Random effects"], variance_table(*parts), _grid=variance_grid(*parts, with_variances=False))

    def table_rows(self) -> dict[str, float]:
        """What `model_table` shows beneath the fixed effects."""
        found: dict[str, float] = {}
        for group, first, second, _, value in self.varcorr().table.itertuples(index=False):
            what = "SD" if pd.isna(first) else f"SD {first}" if pd.isna(second) else f"Correlation {first}, {second}"
            found[f"{what} ({group})"] = value
        return found | {f"Groups ({one.group})": one.levels for one in self._components}

    def sigma(self) -> float:
        """The residual standard deviation, which is 1 in a generalised model. R: ``sigma``.

        Returns
        -------
        float

        Examples
        --------
        >>> import statlearn as sl
        >>> round(sl.lmer("mpg ~ weight + (1 | year)", sl.dataset("auto")).sigma(), 1)
        3.2
        """
        return float(np.sqrt(self.estimates.dispersion))

    def is_singular(self) -> bool:
        """Whether some variance is zero, or some correlation perfect. R: ``lme4::isSingular``.

        Returns
        -------
        bool

        Examples
        --------
        >>> import statlearn as sl
        >>> sl.lmer("mpg ~ weight + (1 | year)", sl.dataset("auto")).is_singular()
        False
        """
        return any(own.is_singular for own in self._record.effects)

    def _shares(self) -> tuple[float, float, float]:
        """The variances of the fixed part, of the random part, and of the rows about them."""
        record = self._record
        return record.fixed_variance, sum(own.mean_variance for own in record.effects), record.row_variance

    def _measures(self) -> dict[str, float]:
        fixed, random, rows = self._shares()
        whole = fixed + random + rows
        shares = {
            "r2_marginal": fixed / whole,
            "r2_conditional": (fixed + random) / whole,
            "icc": random / (random + rows),
        }
        return {"sigma": self.sigma(), **shares} | super()._measures()

    def _checked_shares(self) -> tuple[float, float, float]:
        if np.isnan(self._record.row_variance):
            raise ValueError(
                f"Under the {self._record.family.link.name} link, rows have no variance on the link scale."
            )
        return self._shares()

    def icc(self) -> pd.Series:
        """The intraclass correlation: the share of the variance that lies between groups. R: ``performance::icc``.

        Returns
        -------
        Series
            "adjusted" leaves the fixed effects' variance out of the whole, and "unadjusted" counts it.

        Examples
        --------
        >>> import statlearn as sl
        >>> round(float(sl.lmer("mpg ~ (1 | year)", sl.dataset("auto")).icc()["adjusted"]), 2)
        0.43
        """
        fixed, random, rows = self._checked_shares()
        return pd.Series({"adjusted": random / (random + rows), "unadjusted": random / (fixed + random + rows)})

    def r2(self) -> pd.Series:
        """Nakagawa's shares of the variance that the model explains, on the link scale. R: ``performance::r2``.

        Returns
        -------
        Series
            "marginal" for the fixed effects, and "conditional" for those and the random effects.

        Examples
        --------
        >>> import statlearn as sl
        >>> sl.lmer("mpg ~ weight + (1 | year)", sl.dataset("auto")).r2().round(2).to_dict()
        {'marginal': 0.58, 'conditional': 0.8}
        """
        fixed, random, rows = self._checked_shares()
        return pd.Series({"marginal": fixed, "conditional": fixed + random}) / (fixed + random + rows)

    @public
    def plot_ranef(self, ax: "Axes | Sequence[Axes] | None" = None, *, group: str | None = None) -> "list[Axes]":
        """A caterpillar plot: the groups' effects in order, with 95% intervals. R: ``dotplot(ranef(fit))``.

        Parameters
        ----------
        group : str, optional
            The grouping to draw. By default, all.

        Returns
        -------
        list of Axes
            One for each random column.

        Examples
        --------
        >>> import statlearn as sl
        >>> len(sl.lmer("mpg ~ weight + (1 | year)", sl.dataset("auto")).plot_ranef())
        1
        """
        values, errors = self._by_group("values"), self._by_group("errors")
        one_of("group", group, [None, *values])
        panels = [(name, place) for name in values if group in (None, name) for place in range(values[name].shape[1])]
        axes = several(ax, len(panels))
        for own, (name, place) in zip(axes, panels, strict=True):
            caterpillar(own, name, values[name].iloc[:, place], errors[name].iloc[:, place].to_numpy())
        return axes
