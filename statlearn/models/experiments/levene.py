"""Levene's test of equal variances."""

from typing import Literal, get_args

import numpy as np
import pandas as pd

from statlearn.base.arguments import public
from statlearn.base.errors import DataError, FormulaError, TermError, listing, one_of
from statlearn.base.types import DataLike, NaAction, PerRow
from statlearn.formula.model_frame import learn
from statlearn.formula.model_spec import bind
from statlearn.inference.distributions import f_tail
from statlearn.inference.training import TrainingRows
from statlearn.models.experiments.cells import factor_codes
from statlearn.models.experiments.error_term import occupied_cells
from statlearn.models.training_data import training_rows
from statlearn.output.table_result import TableResult

Centre = Literal["median", "mean"]

_LEAST_ROWS = 3  # two rows are always equally far from their centre


def levene_table(rows: TrainingRows, center: Centre) -> TableResult:
    one_of("center", center, get_args(Centre))
    frame = rows.frame
    codes = factor_codes(frame)
    if numeric := [label for label in frame.blueprint.terms.variables if label not in codes]:
        raise TermError(
            f"Levene's test compares groups, and {numeric[0]} holds numbers. If they name groups, write "
            f"factor({numeric[0]}). For a spread that changes with a number, use the fit's bptest()."
        )
    if frame.weights is not None:
        raise ValueError("Levene's test cannot allow for weights. Use the fit's bptest().")
    cells = occupied_cells(list(codes.values()), len(rows))
    counts = np.bincount(cells)
    if len(counts) < 2:
        raise FormulaError("Levene's test needs at least two groups to compare, as in y ~ group.")
    if counts.max() < _LEAST_ROWS:
        raise DataError(
            f"No group of {listing(codes, quote=False)} has {_LEAST_ROWS} rows, so their spreads cannot be compared. "
            "Give levene_test a formula with fewer factors."
        )
    y = pd.Series(rows.response.y if frame.offset is None else rows.response.y - frame.offset)
    distances = (y - y.groupby(cells).transform(center)).abs().to_numpy()
    means = np.bincount(cells, distances) / counts
    between, within = len(counts) - 1, len(rows) - len(counts)
    with np.errstate(all="ignore"):
        ratio = (counts @ (means - distances.mean()) ** 2 / between) / (
            np.sum((distances - means[cells]) ** 2) / within
        )
    columns = {"Df": [between, within], "F value": [ratio, np.nan], "Pr(>F)": [f_tail(ratio, between, within), np.nan]}
    heading = [f"Levene's Test for Homogeneity of Variance (center = {center})", f"Groups: {':'.join(codes)}"]
    return TableResult(heading, pd.DataFrame(columns, ["group", " "]), frame.dropped.notes())


@public
def levene_test(
    formula: str,
    data: DataLike | None = None,
    *,
    center: Centre = "median",
    subset: PerRow | None = None,
    na_action: NaAction = "omit",
) -> TableResult:
    """Test whether the response is equally spread in every combination of some factors. R: ``car::leveneTest``.

    Parameters
    ----------
    center : {"median", "mean"}
        What each row's distance is measured from. The median, Brown and Forsythe's choice, suits skewed data too.

    Returns
    -------
    TableResult
        The F test of the distances.

    Examples
    --------
    >>> import statlearn as sl
    >>> sl.levene_test("Sepal.Width ~ Species", sl.dataset("iris")).table["Pr(>F)"].round(3).tolist()
    [0.556, nan]
    """
    frame = learn(bind(formula, data, subset=subset, na_action=na_action))
    return levene_table(training_rows(frame, "gaussian"), center)
