"""A table of marginal means, trends or contrasts, and what can be done with it next."""

import string
from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from statlearn.base.arguments import public
from statlearn.base.errors import warn
from statlearn.base.types import Names
from statlearn.inference.means.adjustments import Adjustment
from statlearn.inference.means.contrast_methods import AGAINST_CONTROL, Control, Method, Scheme
from statlearn.inference.means.contrasts import contrasts_of
from statlearn.inference.means.estimands import Estimands
from statlearn.inference.means.letters import letters_of
from statlearn.inference.reference_grid import named_columns
from statlearn.output.table_result import TableResult, tidied

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def tabulated(rows: Estimands, level: float, *, has_ends: bool, null: float | None = None) -> "MarginalMeans":
    keys, results, notes = rows.report(rows.adjust, level if has_ends else None, null)
    for note in rows.lost_notes():
        warn(note)
    table = pd.DataFrame(keys | results)
    return MarginalMeans([rows.title], table, notes, _own_columns=list(keys), _rows=rows, _level=level)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class MarginalMeans(TableResult):
    """Marginal means, trends, or contrasts among either. The numbers are in `table`. R: ``emmeans::emmGrid``."""

    _rows: Estimands
    _level: float

    def _tidy_table(self) -> pd.DataFrame:
        table = self._table
        if self._rows.heading.endswith(".trend"):
            table = table.rename(columns={self._rows.heading: "emmean"})
        return tidied(table, self._own_columns)

    def _adjusted(self, adjust: Adjustment | None) -> Estimands:
        return self._rows if adjust is None else replace(self._rows, adjust=adjust)

    @public
    def contrast(
        self,
        method: Method | None = None,
        *,
        interaction: Method | Sequence[Method] | None = None,
        by: Names | None = None,
        ref: Control | None = None,
        reverse: bool = False,
        adjust: Adjustment | None = None,
        level: float | None = None,
    ) -> "MarginalMeans":
        """Contrasts among the means within each `by` group. R: ``emmeans::contrast``.

        Means that were brought back from a log or logit scale give ratios or odds ratios.

        Parameters
        ----------
        method : str or dict, optional
            "eff", the default, takes each mean less the mean of all, and "del.eff" less that of the others. "pairwise"
            and "revpairwise" take every pair, "consec" each mean less the one before, and "trt.vs.ctrl" each less a
            control. "poly" gives polynomial trends over equal steps; there are also "mean_chg" and "helmert".
            A dict gives your own weights, as in ``{"any": [-1, 0.5, 0.5]}``.
        interaction : str, dict or list, optional
            In place of `method`: one for each factor, or one for all. The result has their products.
        by : str or list of str, optional
            The columns to group by, in place of the means' own. An empty list makes one group.
        ref : str, int or list, optional
            The control: a level as text, or its position from 1. Several are averaged. By default the first.
        reverse : bool
            Whether to take each difference the other way round.
        adjust : str, optional
            How to allow for the other contrasts in a group: "tukey", "dunnett", "mvt", "sidak", "scheffe",
            "bonferroni", "holm", "hochberg", "fdr", "BY" or "none". By default, R's choice for the method.
        level : float, optional
            With it, the table also has intervals of this coverage.

        Returns
        -------
        MarginalMeans
            A row for each contrast, with its test.

        Examples
        --------
        >>> import statlearn as sl
        >>> means = sl.lm("Sepal.Width ~ Species", sl.dataset("iris")).emmeans("Species")
        >>> means.contrast("trt.vs.ctrl", ref="virginica").table["estimate"].round(3).tolist()
        [0.454, -0.204]
        """
        if interaction is None or isinstance(interaction, bool):  # R's interaction = TRUE uses the method
            methods = ["eff" if method is None else method]
        elif method is None:
            methods = list(interaction) if isinstance(interaction, list | tuple) else [interaction]
        else:
            raise ValueError("Give either method or interaction=, which names a method for each factor.")
        schemes = [Scheme(one, ref, reverse) for one in methods]
        if ref is not None and not any(scheme.name in AGAINST_CONTROL for scheme in schemes):
            raise ValueError('ref= names a control, and so needs the method "trt.vs.ctrl".')
        rows = self._rows if by is None else replace(self._rows, by=named_columns(list(self._rows.keys), by, "by"))
        found = contrasts_of(rows, schemes, is_interaction=interaction is not None and interaction is not False)
        found = found if adjust is None else replace(found, adjust=adjust)
        return tabulated(found, self._level if level is None else level, has_ends=level is not None, null=0)

    @public
    def pairs(
        self,
        adjust: Adjustment = "tukey",
        *,
        by: Names | None = None,
        reverse: bool = False,
        level: float | None = None,
    ) -> "MarginalMeans":
        """Every difference between the means within each `by` group. R: ``pairs(emmeans(...))``.

        Parameters
        ----------
        adjust : str
            How p-values and intervals allow for the number of pairs in a group; see `contrast`.
        by : str or list of str, optional
            The columns to group by, in place of the means' own. An empty list makes one group.
        reverse : bool
            Whether to take the earlier mean from the later.
        level : float, optional
            With it, the table also has simultaneous intervals of this coverage.

        Returns
        -------
        MarginalMeans
            A row for each pair. Means from a log or logit scale give ratios or odds ratios.

        Examples
        --------
        >>> import statlearn as sl
        >>> means = sl.lm("Sepal.Width ~ Species", sl.dataset("iris")).emmeans("Species")
        >>> means.pairs().table["estimate"].round(3).tolist()
        [0.658, 0.454, -0.204]
        """
        return self.contrast("pairwise", by=by, reverse=reverse, adjust=adjust, level=level)

    @public
    def confint(self, level: float | None = None, *, adjust: Adjustment | None = None) -> "MarginalMeans":
        """The same rows with confidence intervals. R: ``confint``.

        Parameters
        ----------
        level : float, optional
            The coverage. By default that of the means, which is 0.95 unless you chose another.
        adjust : str, optional
            By default the table's own; see `contrast`. Stepwise methods, such as "holm", give Bonferroni's intervals.

        Returns
        -------
        MarginalMeans

        Examples
        --------
        >>> import statlearn as sl
        >>> means = sl.lm("Sepal.Width ~ Species", sl.dataset("iris")).emmeans("Species")
        >>> means.pairs().confint().table["lower.CL"].round(3).tolist()
        [0.497, 0.293, -0.365]
        """
        return tabulated(self._adjusted(adjust), self._level if level is None else level, has_ends=True)

    @public
    def test(self, null: float = 0, *, adjust: Adjustment | None = None) -> "MarginalMeans":
        """The same rows with two-sided tests. R: ``emmeans::test``.

        Parameters
        ----------
        null : float
            The value to test each against, on the scale of the linear predictor.
        adjust : str, optional
            By default the table's own; see `contrast`.

        Returns
        -------
        MarginalMeans

        Examples
        --------
        >>> import statlearn as sl
        >>> means = sl.lm("Sepal.Width ~ Species", sl.dataset("iris")).emmeans("Species")
        >>> means.test(3).table["t.ratio"].round(2).tolist()
        [8.91, -4.79, -0.54]
        """
        if not isinstance(null, Real) or not np.isfinite(null):
            raise ValueError(f"null must be one finite number, not {null!r}.")
        return tabulated(self._adjusted(adjust), self._level, has_ends=False, null=null)

    @public
    def cld(
        self, alpha: float = 0.05, *, adjust: Adjustment = "tukey", letters: Sequence[str] = string.ascii_letters
    ) -> TableResult:
        """The means in rising order, with letters: those that share one do not differ significantly.

        R: ``multcomp::cld``.

        Parameters
        ----------
        alpha : float
            Two means differ if the p-value of their pair is below this.
        adjust : str
            Of those p-values, within each `by` group; see `contrast`.
        letters : str or list of str
            The symbols to use.

        Returns
        -------
        TableResult
            With the letters in `.group`.

        Examples
        --------
        >>> import statlearn as sl
        >>> means = sl.lm("Sepal.Width ~ Species", sl.dataset("iris")).emmeans("Species")
        >>> means.cld(0.001).table[".group"].tolist()
        ['a', 'a', 'b']
        """
        if not isinstance(alpha, Real) or not 0 < alpha < 1:
            raise ValueError(f"alpha must lie between 0 and 1, such as 0.05, and it is {alpha!r}.")
        pairs = self.pairs(adjust)
        table, p_values = self.table, pairs.table["p.value"].to_numpy()
        values = table[self._rows.heading].to_numpy()
        order, shown = [], []
        for rows in self._rows.groups(self._rows.by):
            square, upper = np.ones((len(rows), len(rows))), np.triu_indices(len(rows), 1)
            own, p_values = np.split(p_values, [len(upper[0])])
            square[upper] = square.T[upper] = own
            rising = np.argsort(values[rows], kind="stable")
            known = rising[~np.isnan(values[rows][rising])]
            order.append(rows[rising])
            shown += letters_of(square[np.ix_(known, known)], alpha, letters) + [""] * (len(rows) - len(known))
        table = table.iloc[np.concatenate(order)].reset_index(drop=True).assign(**{".group": shown})
        meaning = f"Means that share a letter do not differ at {alpha:g}, which does not show that they are equal."
        notes = list(dict.fromkeys([*self.notes, *pairs.notes, meaning]))
        return TableResult(self.heading, table, notes, _own_columns=self._own_columns)

    @public
    def plot(self, *, ax: "Axes | None" = None) -> "Axes":
        """Each mean or contrast with its confidence interval. R: ``plot(emmeans(...))``.

        Returns
        -------
        Axes

        Examples
        --------
        >>> import statlearn as sl
        >>> sl.lm("Sepal.Width ~ Species", sl.dataset("iris")).emmeans("Species").plot().get_xlabel()
        'emmean'
        """
        from statlearn.inference.means.plots import interval_plot

        return interval_plot(self._rows, self._rows.report(self._rows.adjust, self._level, None).results, ax)

    @public
    def emmip(self, x: str | None = None, *, cis: bool = False, ax: "Axes | None" = None) -> "Axes":
        """An interaction plot: a line across one column for each combination of the others. R: ``emmeans::emmip``.

        Parameters
        ----------
        x : str, optional
            The column along the axis, alone or as the right side of ``"wool ~ tension"``. By default the first.
        cis : bool
            Whether to draw the confidence intervals.

        Returns
        -------
        Axes

        Examples
        --------
        >>> import statlearn as sl
        >>> fit = sl.lm("body_mass_g ~ species * sex", sl.dataset("penguins"))
        >>> len(fit.emmeans("~ species | sex").emmip().lines)
        2
        """
        from statlearn.inference.means.plots import interaction_plot

        known = list(self._rows.keys)
        if isinstance(x, str) and x not in known:
            traces, _, x = x.rpartition("~")
            named_columns(known, traces.strip() or None, "emmip")
        names = known[:1] if x is None else named_columns(known, x, "emmip")
        if len(names) != 1:
            raise ValueError('emmip needs one column of the means for its axis, as in emmeans("~ a * b").emmip("a").')
        results = self._rows.report(self._rows.adjust, self._level, None).results
        return interaction_plot(self._rows, results, names[0], cis, ax)
