import numpy as np
import pandas as pd
import pytest

import statlearn as sl
from tests.models.penalised.simulated import (
    FAMILIES,
    simulated,
)


@pytest.mark.filterwarnings("ignore:s=.*off the path")
@pytest.mark.parametrize("right", ["x + scale(z) + g", "ns(x, 4) + poly(z, 3) + g", "scale(x):z + I(z > median(z))"])
@pytest.mark.parametrize("group", [False, True])
def test_each_fold_learns_its_own_scaling_and_knots(mixed, right, group):
    labels, options = np.arange(120) % 3, {"thresh": 1e-14, "group": group, "nlambda": 20}
    fit = sl.cv_glmnet(f"y ~ {right}", mixed, folds=labels, **options)
    errors = [
        sl.glmnet(f"y ~ {right}", mixed[labels != k], **options)
        .predict(mixed[labels == k], fit.lambda_)
        .sub(mixed.y[labels == k], axis=0)
        for k in range(3)
    ]
    np.testing.assert_allclose(fit.cvm, (pd.concat(errors) ** 2).mean(), rtol=1e-6)


@pytest.mark.filterwarnings("ignore:s=.*off the path")
@pytest.mark.parametrize("folds", ["loo", sl.holdout(0.3), sl.forward(3), 20], ids=str)
def test_cv_glmnet_takes_the_folds_of_cv(mixed, folds):
    fit = sl.cv_glmnet("y ~ x + z + g", mixed.head(50), folds=folds, lambda_=[0.3, 0.1], thresh=1e-14)
    single = sl.cv(sl.glmnet("y ~ x + z + g", mixed.head(50), lambda_=0.1, thresh=1e-14), folds=folds)
    assert (fit.cvm[1], fit.cvsd[1]) == pytest.approx((single.estimate, single.se))


def test_alphas_are_searched_on_the_same_folds(mixed):
    singles = {alpha: sl.cv_glmnet("y ~ x * g + z", mixed, alpha=alpha) for alpha in (0, 0.5, 1)}
    searched = sl.cv_glmnet("y ~ x * g + z", mixed, alpha=list(singles))
    assert searched.alpha == min(singles, key=lambda alpha: singles[alpha].cvm.min())
    pd.testing.assert_series_equal(searched.coef(), singles[searched.alpha].coef())


@pytest.mark.parametrize(
    ("formula", "options", "words"),
    [
        ("x == max(x) ~ z", {"family": "binomial"}, "no row of class 'TRUE' once fold"),
        ("I(0 * x) ~ z", {}, "one value only, 0"),
        ("y ~ I(0 * x)", {}, "not constant"),
        ("y ~ 1", {}, "at least one term"),
        ("y ~ x + g", {"penalty_factor": {"gg": 0}}, "neither a term nor a column"),
        ("y ~ x + g", {"group": True, "upper_limits": 1}, "columns of g must have no limits"),
        ("y ~ 0 + x + g", {"group": True}, "Keep the intercept"),
        ("y ~ x", {"lambda_": -1}, "negative"),
    ],
)
def test_a_problem_with_no_answer_says_why(mixed, formula, options, words):
    with pytest.raises(ValueError, match=words):
        sl.cv_glmnet(formula, mixed, **options)


def test_the_summary_lists_selected_terms_and_no_p_values():
    data = simulated(150, 20, correlation=0)
    fit = sl.cv_glmnet("y ~ .", data)
    table = fit.summary().table
    assert list(table.index[:3]) == ["x0", "x1", "x2"]
    assert table.loc["x1", "standardised"] == pytest.approx(fit.coef()["x1"] * data.x1.std(ddof=0))
    assert table.loc["x0", "folds"] == 1
    assert "Pr(" not in repr(fit.summary())


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("shape", [(80, 4), (40, 70)], ids=str)
def test_what_a_row_without_weight_holds_changes_nothing(family, shape):
    data, weights = simulated(*shape), np.arange(shape[0]) % 4
    wild = data.assign(x0=data.x0.where(weights > 0, 1e9), y=data.y.where(weights > 0, 90))
    plain, odd = (
        sl.cv_glmnet(f"{FAMILIES[family]} ~ .", rows, family, weights=weights, folds=3, nlambda=10)
        for rows in (data, wild)
    )
    pd.testing.assert_frame_equal(odd.table, plain.table)


def test_nzero_of_a_multinomial_is_the_median_over_the_classes():
    fit = sl.cv_glmnet(f"{FAMILIES['multinomial']} ~ .", simulated(90, 8), "multinomial", nlambda=10, folds=3)
    counts = [(table[1:] != 0).sum() for table in fit.glmnet_fit.coef().values()]
    np.testing.assert_array_equal(fit.nzero, np.median(counts, axis=0))


def test_the_print_says_when_the_best_lambda_may_lie_beyond_the_path(tmp_path):
    data = simulated(200, 3)
    for options, remedy in (
        ({"lambda_min_ratio": 0.2, "nlambda": 9}, "pass lambda_min_ratio=0.002."),
        ({"lambda_": [1, 0.5]}, "add values below 0.5 to lambda_."),
    ):
        fit = sl.cv_glmnet("y ~ .", data, **options)
        fit.save(tmp_path / f"{len(options)}.json")
        for own in (fit, sl.load(tmp_path / f"{len(options)}.json")):
            assert remedy in " ".join(repr(own).split())
    ended = sl.cv_glmnet("I(x0 + y / 1000) ~ .", data)
    assert ended.lambda_min == ended.lambda_[-1] and "last lambda" not in repr(ended)


def test_the_advised_lambda_min_ratio_reaches_the_best_lambda():
    data = simulated(200, 3)
    short, longer = (sl.cv_glmnet("y ~ .", data, lambda_min_ratio=ratio) for ratio in (0.2, 0.002))
    assert "pass lambda_min_ratio=0.002." in " ".join(repr(short).split())
    assert longer.cvm.min() < short.cvm.min()
    assert "last lambda" not in repr(longer)


def test_the_auc_of_one_holdout_has_no_standard_error():
    fit = sl.cv_glmnet("I(mpg > 23) ~ weight + year", sl.dataset("auto"), "binomial", loss="auc", folds=sl.holdout())
    assert np.isnan(fit.cvsd).all()
    assert fit.lambda_1se == fit.lambda_min
