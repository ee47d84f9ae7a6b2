import numpy as np
import pandas as pd
import pytest

import statlearn as sl


def test_classifier_tables_count_the_rows(mixed):
    fit, new = sl.glm("event ~ x + g", mixed.head(80), "binomial"), mixed.tail(40)
    p, truth = fit.predict(new, type="response"), new.event == "yes"
    table = fit.confusion(new, sl.cost(false_negative=4, false_positive=1))
    np.testing.assert_array_equal(table.table, pd.crosstab(truth, p > 0.2))
    assert table.sensitivity == (p[truth] > 0.2).mean()
    curve = fit.roc(new).table
    assert fit.roc(new).auc == pytest.approx(np.trapezoid(curve["sensitivity"], curve["specificity"]))
    bins = fit.calibration(new, bins=4).table
    np.testing.assert_allclose(bins["observed"], truth.groupby(pd.qcut(p, 4)).mean())
