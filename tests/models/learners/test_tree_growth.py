import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose as close
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import statlearn as sl


@pytest.mark.parametrize("size", [{"max_depth": 4}, {"max_leaves": 9}])
@pytest.mark.parametrize("classifies", [False, True])
@pytest.mark.parametrize("rows", [30, 300, 70_000])  # sorted by insertion, by two digits of the ranks, and by three
def test_on_ordinary_numbers_a_tree_is_scikit_learns(rows, classifies, size):
    rng = np.random.default_rng(rows)
    x = pd.DataFrame({"a": rng.permutation(rows), "b": rng.integers(20, size=rows), "c": rng.integers(900, size=rows)})
    y = np.sin(6 * x.a / rows) + x.b * x.c / 9000 + rng.normal(size=rows)
    y = pd.qcut(y, 3, labels=list("pqr")) if classifies else y
    weights = rng.uniform(0.5, 2, rows)
    fit = sl.tree("y ~ a + b + c", x.assign(y=y), weights=weights, minsplit=15, **size)
    direct = (DecisionTreeClassifier if classifies else DecisionTreeRegressor)(
        min_samples_split=15, min_samples_leaf=5, max_depth=size.get("max_depth"), max_leaf_nodes=size.get("max_leaves")
    ).fit(x, y, sample_weight=weights)
    if classifies:
        close(fit.predict(type="probs"), direct.predict_proba(x))
    else:
        close(fit.predict(), direct.predict(x))
