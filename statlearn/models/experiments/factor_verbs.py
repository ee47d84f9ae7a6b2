"""What a least-squares fit can say about the levels of its factors."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from statlearn.base.arguments import public
from statlearn.base.types import Names
from statlearn.models.experiments.cells import Cells
from statlearn.models.experiments.levene import Centre, levene_table
from statlearn.models.experiments.model_tables import ModelTables, TableType, tables_of
from statlearn.models.experiments.stratum import Stratum
from statlearn.models.experiments.tukey import TukeyHsd, tukey_differences
from statlearn.models.fit import Fit
from statlearn.output.table_result import TableResult
from statlearn.solvers.glm_problem import Solution


@dataclass(frozen=True, eq=False, repr=False)
class FactorVerbs(Fit):
    """For a model that is fitted by least squares, with one source of error."""

    @abstractmethod
    def _least_squares(self) -> Solution:
        """The fit to all of the design's columns."""

    def _stratum(self) -> Stratum:
        columns = np.arange(len(self.blueprint.names))
        return Stratum.of(self._least_squares(), self.blueprint, columns, self.nobs())

    def _cells(self, verb: str) -> Cells:
        return Cells.of(self.training.in_memory().frame, self._least_squares(), verb)

    @public
    def tukey_hsd(self, which: Names | None = None, *, ordered: bool = False, conf_level: float = 0.95) -> TukeyHsd:
        """Compare every pair of means in each term, with intervals that hold all at once. R: ``TukeyHSD``.

        It suits one factor, or a balanced design. For any other it warns, and ``emmeans(...).pairs()`` is exact.

        Parameters
        ----------
        which : str or list of str, optional
            The terms. By default, all that are made of factors.
        ordered : bool
            Sort each term's means first, so that every difference is positive.

        Returns
        -------
        TukeyHsd
            A table for each term, with `tidy` and `plot`.

        Examples
        --------
        >>> import statlearn as sl
        >>> sl.aov("Sepal.Width ~ Species", sl.dataset("iris")).tukey_hsd()["Species"].round(3)
                               diff    lwr    upr  p adj
        versicolor-setosa    -0.658 -0.819 -0.497  0.000
        virginica-setosa     -0.454 -0.615 -0.293  0.000
        virginica-versicolor  0.204  0.043  0.365  0.009
        """
        return tukey_differences(self._cells("tukey_hsd"), self.call.text(), which, ordered, conf_level)

    @public
    def model_tables(self, type: TableType = "effects", *, se: bool = False) -> ModelTables:
        """The effects or means of each term that is made of factors. R: ``model.tables``.

        Parameters
        ----------
        type : {"effects", "means"}
            What each term adds to those before it; or that with its margins and the grand mean.
        se : bool
            Add the standard error of an effect, or of a difference between two means.

        Returns
        -------
        ModelTables

        Examples
        --------
        >>> import statlearn as sl
        >>> fit = sl.aov("Sepal.Width ~ Species", sl.dataset("iris"))
        >>> fit.model_tables("means").tables["Species"].round(2).tolist()
        [3.43, 2.77, 2.97]
        """
        cells = self._cells("model_tables")
        return tables_of(cells, type, se, dict.fromkeys(cells.terms, self._stratum()))

    @public
    def levene_test(self, *, center: Centre = "median") -> TableResult:
        """Test whether the response is equally spread in every combination of the factors. R: ``car::leveneTest``.

        Parameters
        ----------
        center : {"median", "mean"}
            What each row's distance is measured from.

        Returns
        -------
        TableResult
            The F test of the distances.

        Examples
        --------
        >>> import statlearn as sl
        >>> sl.aov("Sepal.Width ~ Species", sl.dataset("iris")).levene_test().table["Df"].tolist()
        [2, 147]
        """
        return levene_table(self.training.in_memory(), center)
