import itertools

import numpy as np
import pandas as pd
import pytest

import statlearn as sl


@pytest.mark.parametrize("seed", range(3))
def test_branch_and_bound_finds_what_trying_everything_finds(seed):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(40, 14)) @ (np.eye(14) + 0.6 * rng.normal(size=(14, 14)))
    centred = values - values.mean(axis=0)
    least = [
        min(
            np.linalg.lstsq(centred[:, list(mix)], centred[:, -1])[1][0]
            for mix in itertools.combinations(range(13), size)
        )
        for size in (1, 2, 3, 4, 11, 13)
    ]
    table = sl.regsubsets("v13 ~ .", pd.DataFrame(values).add_prefix("v"), nvmax=13).table
    np.testing.assert_allclose(table.loc[[1, 2, 3, 4, 11, 13], "rss"], least)


def test_subsets_by_cv_repeat_the_search_in_each_fold(mixed):
    labels, formula = np.arange(120) % 3, "y ~ x + z + w + flag"
    fit = sl.regsubsets(formula, mixed, criterion="cv", folds=labels)
    held = pd.concat([sl.regsubsets(formula, mixed[labels != k]).predict(mixed[labels == k], size=3) for k in range(3)])
    assert fit.table.loc[3, "cv"] == pytest.approx(((mixed.y - held) ** 2).mean())


def test_subsets_plot_any_criterion_and_ring_its_best(cars):
    fit = sl.regsubsets("mpg ~ .", cars)
    ax = fit.plot(criterion="adjr2")
    np.testing.assert_allclose(ax.lines[0].get_ydata().astype(float), fit.table.adjr2)
    assert ax.lines[-1].get_xdata().item() == fit.table.adjr2.idxmax() != fit.best_size
