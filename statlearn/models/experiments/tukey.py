"""Tukey's honest significant differences."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from statlearn.base.arguments import public
from statlearn.base.errors import check_level, listing, suggestion, warn
from statlearn.base.types import Names
from statlearn.inference.distributions import studentised_range_tail
from statlearn.inference.pairwise import pairs_among, tukey_quantile
from statlearn.models.experiments.cells import Cells
from statlearn.output.axes import plain, several
from statlearn.output.diagnostic_plots import estimates_plot
from statlearn.output.document import Block, Heading, note_blocks
from statlearn.output.grids import frame_grid
from statlearn.output.savable import Savable

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_DIGITS = 7
_INCHES_FOR_A_PAIR = 0.2
_INCHES_FOR_AN_AXIS = 1.0
_MOST_INCHES = 20


@dataclass(frozen=True, eq=False, repr=False)
class TukeyHsd(Savable, Mapping[str, pd.DataFrame]):
    """A table for each term, as in ``result["tension"]``, with `diff`, `lwr`, `upr` and `p adj`. R: ``TukeyHSD``.

    Attributes
    ----------
    call : str
        The call that made the fit.
    conf_level : float
        The chance that all of one term's intervals hold their true differences.
    notes : list of str
        What a reader must know to use the numbers.
    """

    call: str
    conf_level: float
    notes: Sequence[str]
    _tables: dict[str, pd.DataFrame]

    def __getitem__(self, term: str) -> pd.DataFrame:
        if term not in self._tables:
            raise KeyError(f"There is no table for {term!r}. The terms are {listing(self._tables)}.")
        return self._tables[term].copy()

    def __iter__(self) -> Iterator[str]:
        return iter(self._tables)

    def __len__(self) -> int:
        return len(self._tables)

    def tidy(self) -> pd.DataFrame:
        """All the comparisons in one table. R: ``broom::tidy``.

        Returns
        -------
        DataFrame
            `term`, `contrast`, `estimate`, `conf_low`, `conf_high` and the adjusted `p_value`.

        Examples
        --------
        >>> import statlearn as sl
        >>> sl.aov("mpg ~ factor(origin)", sl.dataset("auto")).tukey_hsd().tidy()["contrast"].tolist()
        ['2-1', '3-1', '3-2']
        """
        table = pd.concat(self._tables, names=["term", "contrast"])
        return table.set_axis(["estimate", "conf_low", "conf_high", "p_value"], axis=1).reset_index()

    @public
    def plot(self, ax: "Axes | Sequence[Axes] | None" = None) -> "Axes | list[Axes]":
        """Each difference with its interval, in a panel for each term. R: ``plot.TukeyHSD``.

        Returns
        -------
        Axes or list of Axes
            A list if there are several terms.

        Examples
        --------
        >>> import statlearn as sl
        >>> ax = sl.aov("mpg ~ factor(origin)", sl.dataset("auto")).tukey_hsd().plot()
        """
        tables = {term: table.dropna(subset="diff") for term, table in self._tables.items()}
        if ax is None:
            from matplotlib import pyplot

            heights = np.array([len(table) for table in tables.values()]) * _INCHES_FOR_A_PAIR
            size = (6.8, min(heights.sum() + _INCHES_FOR_AN_AXIS * len(tables), _MOST_INCHES))
            figure = pyplot.figure(figsize=size, layout="constrained")
            ax = list(figure.subplots(len(tables), squeeze=False, height_ratios=heights + _INCHES_FOR_A_PAIR).flat)
        panels = several(ax, len(tables))
        label = f"Difference in means, with {100 * self.conf_level:g}% family-wise interval"
        for panel, (term, table) in zip(panels, tables.items(), strict=True):
            ends = table[["lwr", "upr"]].to_numpy()
            estimates_plot(panel, list(table.index), table["diff"].to_numpy(), ends, label, ratios=False)
            panel.set_title(plain(term), loc="left", fontsize=11)
        return panels[0] if len(panels) == 1 else panels

    def _saved_table(self) -> pd.DataFrame:
        return self.tidy()

    def _blocks(self) -> list[Block]:
        blocks: list[Block] = [
            Heading("Tukey multiple comparisons of means"),
            f"{100 * self.conf_level:g}% family-wise confidence level",
            "",
            f"Fit: {self.call}",
        ]
        for term, table in self._tables.items():
            shown = table.round({"p adj": _DIGITS})
            blocks += ["", Heading(term), frame_grid(shown, _DIGITS)]
        return [*blocks, *note_blocks(self.notes)]


def _comparisons(cells: Cells, term: str, df: int, ordered: bool, level: float) -> pd.DataFrame:
    means, counts, labels = cells.means(term), cells.counts(term), cells.labels(term)
    order = np.argsort(means, kind="stable") if ordered else np.arange(len(means))
    first, second = order[pairs_among(len(means), reverse=False)].T
    differences = means[second] - means[first]
    with np.errstate(all="ignore"):
        errors = np.sqrt(cells.solution.deviance / df * (1 / counts[first] + 1 / counts[second]))
        p_values = studentised_range_tail(np.sqrt(2) * np.abs(differences) / errors, len(means), df)
    reach = tukey_quantile(level, len(differences), df) * errors
    return pd.DataFrame(
        {"diff": differences, "lwr": differences - reach, "upr": differences + reach, "p adj": p_values},
        [f"{labels[later]}-{labels[earlier]}" for earlier, later in zip(first, second, strict=True)],
    )


def tukey_differences(cells: Cells, call: str, which: Names | None, ordered: bool, level: float) -> TukeyHsd:
    check_level(level)
    df = cells.frame.design.n - cells.solution.r_factor.rank
    if not df:
        raise ValueError("The fit has no residual degrees of freedom to compare means by. Leave out an interaction.")
    terms = list(cells.terms) if which is None else [which] if isinstance(which, str) else list(map(str, which))
    known = f"The terms with means to compare are {listing(cells.terms)}."
    if not terms:
        raise ValueError(f"which is empty. {known}")
    for term in terms:
        if term not in cells.terms:
            raise ValueError(f"which names {term!r}. {known}{suggestion(term, cells.terms)}")
    notes = cells.imbalance_notes(terms)
    for note in notes:
        warn(note)
    return TukeyHsd(call, level, notes, {term: _comparisons(cells, term, df, ordered, level) for term in terms})
