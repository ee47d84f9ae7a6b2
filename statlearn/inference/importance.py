"""The result of importance()."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

import numpy as np
import pandas as pd

from statlearn.base.arguments import public, whole
from statlearn.base.arrays import Vector
from statlearn.base.types import FilePath
from statlearn.output.axes import BLUE, GREY, prepared, shortened
from statlearn.output.table_result import TableResult

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class TermImportance(pd.DataFrame):
    """A DataFrame by term, largest first: `importance`, and `se`, its standard error. R: ``vip::vi_permute``.

    Attributes
    ----------
    measure : str
        What the numbers are, such as "rise in held-out mse when shuffled".
    """

    _metadata: ClassVar[list[str]] = ["measure"]
    measure: str

    @public
    def plot(self, ax: "Axes | None" = None, *, top: int = 20) -> "Axes":
        """Draw the importance of the leading terms, with its standard error. R: ``vip::vip``.

        Parameters
        ----------
        top : int
            The most terms to show.

        Returns
        -------
        Axes

        Examples
        --------
        >>> import statlearn as sl
        >>> ax = sl.lm("mpg ~ weight + year", sl.dataset("auto")).importance().plot()
        """
        shown = self.head(whole("top", top))
        ax = prepared(ax, self.measure, "", "Permutation importance")
        places = np.arange(len(shown))
        ax.barh(places, shown["importance"], xerr=shown["se"].fillna(0), color=BLUE, ecolor=GREY, height=0.7)
        ax.set_yticks(places, [shortened(term) for term in shown.index])
        ax.set_ylim(len(shown) - 0.4, -0.6)
        ax.locator_params(axis="x", nbins=4)
        return ax

    @public
    def save(self, path: FilePath) -> Path:
        """Write the table in the format of the file's ending: .docx, .tex, .html, .md, .txt or .csv.

        R: ``knitr::kable``, ``write.csv``.

        Returns
        -------
        Path
            The file.

        Examples
        --------
        >>> import statlearn as sl
        >>> sl.lm("mpg ~ weight + year", sl.dataset("auto")).importance().save("terms.docx")  # doctest: +SKIP
        """
        return TableResult([f"Permutation importance: the {self.measure}"], pd.DataFrame(self)).save(path)


def ranked_importance(terms: Sequence[str], rises: Vector, errors: Vector, measure: str) -> TermImportance:
    table = pd.DataFrame({"importance": rises, "se": errors}, pd.Index(terms, name="term"))
    ranked = TermImportance(table.sort_values("importance", ascending=False, kind="stable"))
    ranked.measure = measure
    return ranked
