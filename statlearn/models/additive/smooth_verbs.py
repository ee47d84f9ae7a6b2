"""The verbs that look at an additive model's smooths and residuals: its checks and its plots."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from statlearn.base.arguments import public
from statlearn.base.errors import one_of
from statlearn.base.types import Names
from statlearn.formula.transform_state import DATES
from statlearn.models.additive.additive_design import AdditiveDesign
from statlearn.models.additive.checks import basis_check, concurvity
from statlearn.models.additive.fitted_parts import FittedPart
from statlearn.models.additive.plots import Effect, drawn_inputs, smooth_panel
from statlearn.models.additive.predictor import AdditivePredictor
from statlearn.models.additive.problems import weighted_rows
from statlearn.models.additive.smooths import Smooth
from statlearn.models.additive.summary import GamRecord
from statlearn.models.verbs.family_verbs import FamilyVerbs
from statlearn.output.axes import mark_dates, several
from statlearn.output.table_result import TableResult
from statlearn.solvers.families import Family

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_PANELS = 24


@dataclass(frozen=True, eq=False, repr=False)
class SmoothVerbs(FamilyVerbs):
    """A fit with smooths."""

    _smooths: list[Smooth]
    _record: GamRecord

    def __post_init__(self) -> None:
        size = len(self.blueprint.assign) + sum(smooth.width for smooth in self._smooths)
        sizes = self.estimates.values.shape, self._record.edf.shape, self._record.smooth_tests.shape
        sources = range(len(self.blueprint.terms.specials))
        if sizes != ((size,), (size,), (len(self._smooths), 4)) or any(s.source not in sources for s in self._smooths):
            raise ValueError("the smooths do not match the estimates")

    def linear_predictor(self) -> AdditivePredictor:
        """The way from the estimates to the means. Users call ``predict(type="link")``."""
        family = self._record.family
        return AdditivePredictor(family.link, family.mean_name, family.is_count, smooths=self._smooths)

    def _family(self) -> Family:
        return self._record.family

    def model_matrix(self) -> pd.DataFrame:
        """The training rows' columns, with those of the smooths. R: ``model.matrix``.

        Returns
        -------
        DataFrame
            On the data's index, with a column for each coefficient.

        Examples
        --------
        >>> import statlearn as sl
        >>> list(sl.gam("mpg ~ s(weight, k = 3)", sl.dataset("auto")).model_matrix())
        ['(Intercept)', 's(weight).1', 's(weight).2']
        """
        return pd.DataFrame(self._design().dense(), super().model_matrix().index, self.estimates.names)

    def k_check(self) -> TableResult:
        """Whether each smooth's basis is large enough. R: ``mgcv::k.check``.

        Returns
        -------
        TableResult
            `k'`, the most degrees of freedom that a smooth can have; its `edf`; and a `k-index` that falls below 1
            where neighbouring residuals are alike. A small p-value with `edf` near `k'` calls for a larger k.

        Examples
        --------
        >>> import statlearn as sl
        >>> sl.gam("mpg ~ s(year, k = 4)", sl.dataset("auto")).k_check().table["k'"].tolist()
        [3]
        """
        posed = self.training.parts().then(partial(weighted_rows, self._smooths, self._family()))
        parts = posed.then(partial(FittedPart.of, self.estimates.values))
        rows = [
            (smooth.width, edf, *basis_check(smooth, parts))
            for smooth, edf in zip(self._smooths, self._record.smooth_tests[:, 0], strict=True)
        ]
        table = pd.DataFrame(rows, self._labels, ["k'", "edf", "k-index", "p-value"])
        return TableResult(["Basis dimensions"], table, self._record.basis_notes)

    @public
    def concurvity(self, full: bool = True) -> pd.DataFrame | dict[str, pd.DataFrame]:
        """How far each term can be mimicked by others, from 0 to 1. R: ``mgcv::concurvity``.

        Parameters
        ----------
        full : bool
            Whether to set each term against all others together, or against each in turn.

        Returns
        -------
        DataFrame or dict
            "worst" is for any curve in the term's basis, and "observed" for the fitted one. In turn, each of these is
            a table of how far the row's term mimics the column's.

        Examples
        --------
        >>> import statlearn as sl
        >>> sl.gam("mpg ~ s(weight) + s(horsepower)", sl.dataset("auto")).concurvity().round(2)
                  para  s(weight)  s(horsepower)
        worst      0.0       0.81           0.81
        observed   0.0       0.76           0.77
        """
        smooths = self._smooths
        designs = self.training.parts().then(lambda rows: AdditiveDesign.of(rows.as_new(), smooths))
        return concurvity(designs, self.estimates.values, full)

    @public
    def plot(
        self,
        ax: "Axes | Sequence[Axes] | None" = None,
        *,
        select: Names | None = None,
        residuals: bool = False,
        rug: bool = True,
    ) -> "list[Axes]":
        """A panel for each smooth: a curve with its 95% band, contours, or random effects. R: ``plot.gam``.

        Parameters
        ----------
        select : str or list of str, optional
            The smooths to draw, by their labels in the summary. By default, all.
        residuals : bool
            Whether to draw partial residuals about each curve.
        rug : bool
            Whether to mark where the rows are.

        Returns
        -------
        list of Axes

        Examples
        --------
        >>> import statlearn as sl
        >>> len(sl.gam("mpg ~ s(weight) + s(year)", sl.dataset("auto")).plot(residuals=True))
        2
        """
        parts, estimates = self.training.parts(), self.estimates
        ends = np.cumsum([len(self.blueprint.assign), *(smooth.width for smooth in self._smooths)])
        chosen = range(len(self._smooths)) if select is None else self._numbers_of(select, "select")
        if not self._smooths:
            raise ValueError("The model has no smooths to draw. Use plot_effect or gam_check.")
        if not 0 < len(chosen) <= _MOST_PANELS:
            raise ValueError(f"plot draws from 1 to {_MOST_PANELS} smooths, and there are {len(chosen)}. Use select=.")
        working = self._residuals("working") if residuals else None
        axes = several(ax, len(chosen))
        for own, number in zip(axes, chosen, strict=True):
            smooth, place = self._smooths[number], slice(*ends[number : number + 2])
            root = estimates.root[place] * np.sqrt(estimates.dispersion) if not smooth.is_random else estimates.root[:0]
            effect = Effect(smooth, estimates.values[place], root, self._record.smooth_tests[number, 0])
            smooth_panel(own, effect, drawn_inputs(smooth, parts), working, rug)
            for axis, name in zip([own.xaxis, own.yaxis], [] if smooth.is_random else smooth.variables, strict=False):
                if self.blueprint.memory.column_kinds.get(name) == DATES:
                    mark_dates(axis)
        return axes

    @public
    def gam_check(self, ax: "Sequence[Axes] | np.ndarray | None" = None) -> "list[Axes]":
        """Four panels of residuals. `k_check` has the table that R prints with them. R: ``mgcv::gam.check``.

        Returns
        -------
        list of Axes

        Examples
        --------
        >>> import statlearn as sl
        >>> len(sl.gam("mpg ~ s(weight)", sl.dataset("auto")).gam_check())
        4
        """
        return self._residual_panels(ax)

    @property
    def _labels(self) -> list[str]:
        return [smooth.label for smooth in self._smooths]

    def _numbers_of(self, labels: Names, argument: str) -> list[int]:
        wanted = [str(label).replace(", ", ",") for label in np.ravel(labels).tolist()]
        known = [label.replace(", ", ",") for label in self._labels]
        for label in wanted:
            one_of(argument, label, known)
        return [known.index(label) for label in wanted]

    def _design(self) -> AdditiveDesign:
        return self.linear_predictor().design(self.training.in_memory().as_new())
