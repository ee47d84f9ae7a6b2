import numpy as np
import pandas as pd
import pytest

import statlearn as sl
from statlearn.models.penalised.solver import routes

FAMILIES = {
    "gaussian": "y",
    "binomial": "y > 0",
    "poisson": "round(exp(y / 3))",
    "multinomial": "cut(y, c(-Inf, -1, 1, Inf))",
}


def simulated(rows, columns, seed=0, correlation=0.5, effects=(1.5, -1, 0.5)):
    rng = np.random.default_rng(seed)
    x = np.sqrt(correlation) * rng.normal(size=(rows, 1)) + np.sqrt(1 - correlation) * rng.normal(size=(rows, columns))
    y = x[:, : len(effects)] @ np.array(effects) + rng.normal(size=rows)
    return pd.DataFrame(x * rng.lognormal(size=columns) + rng.normal(0, 5, columns)).add_prefix("x").assign(y=y)


def optimality_gap(fit, family, alpha, place, stiffness=1):
    """The largest violation of the optimality conditions, from nothing but the public results."""
    s, x = fit.lambda_[place], fit.model_matrix().to_numpy()[:, 1:]
    y, sds = fit._problem.y.T, x.std(axis=0)[:, None]
    residuals = y - np.reshape(fit.predict(s=s, type="response").to_numpy(), y.shape)
    beta = np.reshape(fit.coef(s).to_numpy()[1:], (len(sds), -1)) * sds
    slopes = (x - x.mean(axis=0)).T @ residuals / len(y) / sds - s * (1 - alpha) * beta / (
        y.std() if family == "gaussian" else 1
    )
    gaps = np.where(beta != 0, np.abs(slopes - s * alpha * np.sign(beta)), np.abs(slopes) - s * alpha)
    return max(gaps.max() / np.sqrt(stiffness), np.abs(residuals.mean(axis=0)).max())


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("alpha", [1, 0.3, 0])
@pytest.mark.parametrize("shape", [(2500, 10), (60, 250), (80, 60)], ids=str)
def test_every_lambda_meets_the_optimality_conditions_by_default(family, alpha, shape):
    fit = sl.glmnet(f"{FAMILIES[family]} ~ .", simulated(*shape), family, alpha=alpha)
    assert max(optimality_gap(fit, family, alpha, place) for place in range(0, len(fit.lambda_), 7)) < 2e-5


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("alpha", [1, 0.3, 0])
def test_so_does_every_lambda_on_data_tall_enough_for_shared_passes(family, alpha):
    fit = sl.glmnet(f"{FAMILIES[family]} ~ .", simulated(15_000, 6), family, alpha=alpha)
    stiffness = 1 + fit.lambda_ * (1 - alpha)  # under a strong ridge, the same slope costs less of the objective
    assert max(optimality_gap(fit, family, alpha, j, stiffness[j]) for j in range(0, len(stiffness), 7)) < 2e-5


@pytest.mark.parametrize("family", FAMILIES)
def test_both_forms_of_the_solver_agree(mixed, monkeypatch, family):
    fits = []
    for gram in (True, False):
        monkeypatch.setattr(routes, "uses_gram", lambda problem, gram=gram: gram)
        fits.append(
            sl.cv_glmnet(
                f"{FAMILIES[family]} ~ x * g + z", mixed, family, weights="w", alpha=0.9, thresh=1e-13, nlambda=30
            )
        )
    np.testing.assert_allclose(fits[0].cvm, fits[1].cvm, rtol=1e-5)
    np.testing.assert_allclose(fits[0].cvsd, fits[1].cvsd, rtol=1e-4)


@pytest.mark.parametrize("intercept", ["1", "0"])
def test_gram_matrices_from_the_rows_equal_those_from_the_cells(mixed, monkeypatch, intercept):
    formula = f"y ~ {intercept} + x * g + z + offset(w)"
    from_cells = sl.cv_glmnet(formula, mixed, weights="w", thresh=1e-13)
    monkeypatch.setattr(routes, "_CACHED_CELLS", 0)
    from_rows = sl.cv_glmnet(formula, mixed, weights="w", thresh=1e-13)
    pd.testing.assert_frame_equal(from_rows.table, from_cells.table, rtol=1e-7)


def test_rotated_ridge_equals_plain_ridge(monkeypatch):
    data, options = (
        simulated(30, 90),
        {"alpha": 0, "penalty_factor": {"x3": 4}, "thresh": 1e-14, "nlambda": 12, "folds": 3},
    )
    rotated = sl.cv_glmnet("y ~ .", data, **options)
    monkeypatch.setattr(routes, "suits_rotation", lambda *_: False)
    plain = sl.cv_glmnet("y ~ .", data, **options)
    np.testing.assert_allclose(rotated.lambda_, plain.lambda_)
    np.testing.assert_allclose(rotated.cvm, plain.cvm, rtol=1e-5)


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


@pytest.mark.parametrize(("family", "response"), [("gaussian", "y"), ("binomial", "event"), ("poisson", "visits")])
@pytest.mark.parametrize("intercept", ["1", "0"])
def test_no_penalty_gives_the_glm(mixed, family, response, intercept):
    formula = f"{response} ~ {intercept} + x + z + offset(w / 9)"
    fit = sl.glmnet(formula, mixed, family, lambda_=0, weights="w", thresh=1e-14)
    pd.testing.assert_series_equal(fit.coef(), sl.glm(formula, mixed, family, weights="w").coef(), rtol=1e-6)


def test_the_relaxed_fit_is_the_glm_of_the_selected_columns(mixed):
    fit = sl.glmnet("event ~ x + z + w + flag", mixed, "binomial", relax=True)
    relaxed = fit.coef(fit.lambda_[12], gamma=0)
    chosen = sl.glm("event ~ " + " + ".join(relaxed.index[relaxed != 0][1:]), mixed, "binomial")
    np.testing.assert_allclose(relaxed[relaxed != 0], chosen.coef(), rtol=1e-5)


def test_a_group_enters_whole_and_does_not_depend_on_its_coding(mixed, data_path):
    fit = sl.glmnet("y ~ x + g + ns(z, 3)", mixed, group=True, thresh=1e-14)
    for term in ("g", "ns"):
        inside = fit.coef().filter(regex=f"^{term}", axis=0) != 0
        assert (inside.all() == inside.any()).all()
        assert 0 < inside.all().sum() < len(fit.lambda_)
    recoded = sl.glmnet("y ~ x + relevel(factor(g), 'c') + ns(z, 3)", mixed, group=True, thresh=1e-14)
    pd.testing.assert_frame_equal(recoded.predict(mixed), fit.predict(mixed), atol=1e-6)


def test_one_group_is_its_least_squares_fit_shrunk(mixed):
    centred = sl.lm("y ~ g", mixed).fitted() - mixed.y.mean()
    shrink = 1 - 0.1 * np.sqrt(2) / centred.std(ddof=0)
    np.testing.assert_allclose(
        sl.glmnet("y ~ g", mixed, group=True, lambda_=0.1).predict(), mixed.y.mean() + shrink * centred
    )


def test_factors_and_limits_go_by_term_or_column(mixed):
    fit = sl.glmnet(
        "y ~ x + z + g", mixed, penalty_factor={"g": 0, "gc": np.inf}, upper_limits={"x": 0.2}, lower_limits={"z": 0}
    )
    table = fit.coef()
    assert (table.loc["gb"] != 0).all() and not table.loc["gc"].any() and not table.loc["z"].any()
    assert table.loc["x"].max() == 0.2


def test_constant_and_duplicate_columns_change_no_prediction(mixed):
    odd = sl.glmnet("y ~ x + twin + same", mixed.assign(twin=mixed.x, same=0.1))
    assert not odd.coef().loc["same"].any()
    np.testing.assert_allclose(odd.predict(), sl.glmnet("y ~ x", mixed).predict(), atol=1e-9)


def test_separable_classes_give_a_finite_path(mixed):
    fit = sl.cv_glmnet("x > 0 ~ x + z", mixed, "binomial")
    assert np.isfinite(fit.glmnet_fit.coef()).all(axis=None)
    assert (fit.predict(s="lambda.min", type="class") == (mixed.x > 0)).all()


def test_a_missed_optimum_warns(mixed, monkeypatch):
    monkeypatch.setattr("statlearn.models.penalised.solver.path_solver._MOST_NEWTON_STEPS", 1)
    with pytest.warns(sl.StatlearnWarning, match="misses the optimality conditions"):
        sl.glmnet("event ~ x + z", mixed, "binomial")


@pytest.mark.parametrize(
    ("formula", "options", "words"),
    [
        ("x == max(x) ~ z", {"family": "binomial"}, "no row of class 'TRUE' once fold"),
        ("I(0 * x) ~ z", {}, "no value but 0"),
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


def test_a_lambda_off_the_path_warns_unless_it_is_solved_for(mixed):
    fit = sl.glmnet("y ~ x + z", mixed)
    with pytest.warns(sl.StatlearnWarning, match="exact=True"):
        fit.coef(0)
    pd.testing.assert_series_equal(fit.coef(0, exact=True), sl.lm("y ~ x + z", mixed).coef())


def test_classes_come_back_as_the_responses_own_values(mixed):
    for response, family in (("event", "binomial"), ("flag", "binomial"), ("w", "multinomial")):
        predicted = sl.glmnet(f"{response} ~ x", mixed, family).predict(s=0.01, type="class")
        assert set(predicted) <= set(mixed[response])
        assert predicted.dtype == mixed[response].dtype


def test_the_summary_lists_selected_terms_and_no_p_values():
    data = simulated(150, 20, correlation=0)
    fit = sl.cv_glmnet("y ~ .", data)
    table = fit.summary().table
    assert list(table.index[:3]) == ["x0", "x1", "x2"]
    assert table.loc["x1", "standardised"] == pytest.approx(fit.coef()["x1"] * data.x1.std(ddof=0))
    assert table.loc["x0", "folds"] == 1
    assert "Pr(" not in repr(fit.summary())


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_inference_holds_the_family_wise_error_and_finds_the_signal(family):
    runs, errors, found, covered = 30, 0, 0, 0
    for seed in range(runs):
        data = simulated(160, 25, seed, effects=(2.0, -1.5))
        table = sl.cv_glmnet(f"{FAMILIES[family]} ~ .", data, family, nlambda=15, folds=3).inference(4, level=0.8).table
        errors += (table["p_value"].iloc[2:] <= 0.2).any()
        found += table["p_value"].iloc[0] <= 0.2
        covered += ((table.iloc[:, 1] > 0) | (table.iloc[:, 2] < 0)).equals(table["p_value"] < 0.2)
    assert errors <= 0.2 * runs
    assert found >= 0.9 * runs
    assert covered == runs


def test_the_plots_show_the_path_and_the_choice(mixed, axes):
    fit = sl.cv_glmnet("y ~ x + `$z$`", mixed.rename(columns={"z": "$z$"}))
    path, curve = fit.glmnet_fit.plot(axes(), standardised=False), fit.plot(axes())
    np.testing.assert_array_equal(path.lines[1].get_ydata(), fit.glmnet_fit.coef().loc["x"])
    assert [text.get_text() for text in path.texts] == ["x", r"`\$z\$`"]
    np.testing.assert_array_equal(curve.lines[0].get_ydata(), fit.cvm)


def test_small_gaussian_folds_are_solved_closely_enough_to_settle_a_near_tie():
    data = simulated(130, 20, correlation=0.97)
    usual, tight = (sl.cv_glmnet("y ~ .", data, **options) for options in ({}, {"thresh": 1e-15}))
    np.testing.assert_allclose(usual.cvm, tight.cvm, rtol=1e-6)


@pytest.mark.parametrize("family", FAMILIES)
def test_an_elastic_net_may_free_more_correlated_columns_than_there_are_rows(family):
    data, options = simulated(30, 250, correlation=0.999), {"alpha": 0.05, "lambda_min_ratio": 1e-5, "nlambda": 20}
    fit = sl.cv_glmnet(f"{FAMILIES[family]} ~ .", data, family, folds=3, **options).glmnet_fit
    assert max(optimality_gap(fit, family, 0.05, place) for place in range(len(fit.lambda_))) < 5e-5


def test_a_gaussian_miss_does_not_blame_classes(monkeypatch):
    for name in ("_FIRST_PASSES", "_MOST_PASSES"):
        monkeypatch.setattr(f"statlearn.models.penalised.solver.path_solver.{name}", 0)
    with pytest.warns(sl.StatlearnWarning, match="There, some columns may be nearly collinear"):
        sl.glmnet("y ~ .", simulated(30, 3))


@pytest.mark.parametrize("options", [{"lambda_": [0.1, 0]}, {"penalty_factor": {"x": 0}}], ids=str)
@pytest.mark.parametrize(("family", "response"), [("binomial", "x > 0"), ("multinomial", "cut(x, 3)")])
def test_classes_that_are_separated_without_a_penalty_warn(mixed, family, response, options):
    with pytest.warns(sl.StatlearnWarning, match="classes may be separated"):
        sl.glmnet(f"{response} ~ x + z", mixed, family, **options)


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


def test_a_row_without_weight_changes_no_standardised_size(mixed):
    weights = np.arange(len(mixed)) % 3
    plain, odd = (
        sl.glmnet("y ~ cbind(x, z)", rows, weights=weights, lambda_=0.01).summary().table
        for rows in (mixed, mixed.assign(x=mixed.x.where(weights > 0, 1e9)))
    )
    pd.testing.assert_frame_equal(odd, plain)


@pytest.mark.parametrize(
    ("shape", "options"),
    [((60, 4), {}), ((30, 70), {}), ((30, 70), {"alpha": 0}), ((330, 450), {}), ((60, 4), {"group": True})],
    ids=str,
)
def test_an_outlier_does_not_reach_the_fold_that_holds_it_out(shape, options):
    data, labels = simulated(*shape), np.arange(shape[0]) % 3
    data["g"], data.loc[0, "x0"] = np.resize(list("abcd"), len(data)), 1e10
    options = {**options, "lambda_": 0.2, "thresh": 1e-14}
    errors = [
        sl.glmnet("y ~ .", data[labels != k], **options).predict(data[labels == k]) - data.y[labels == k]
        for k in range(3)
    ]
    found = sl.cv_glmnet("y ~ .", data, folds=labels, **options)
    assert found.cvm[0] == pytest.approx((pd.concat(errors) ** 2).mean(), rel=1e-4)


@pytest.mark.parametrize("scale", [1e3, 1e6, 1e9])
def test_wide_ridge_keeps_small_columns_beside_a_huge_one(scale):
    data = simulated(20, 50)
    x, y = (data - data.mean()).drop(columns="y").to_numpy(), data.y.to_numpy()
    penalty = np.diag(np.append(scale**-2, np.ones(49))) * len(y) / y.std()
    fit = sl.glmnet("y ~ .", data.assign(x0=data.x0 * scale), alpha=0, lambda_=1, standardize=False, thresh=1e-14)
    np.testing.assert_allclose(fit.coef()[2:], np.linalg.solve(x.T @ x + penalty, x.T @ y)[1:], atol=1e-6)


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


@pytest.mark.parametrize(("shape", "alpha"), [((60, 3), 1), ((20, 50), 1), ((20, 50), 0)], ids=str)
def test_without_an_intercept_a_column_far_from_zero_is_no_constant(shape, alpha):
    data = simulated(*shape).assign(time=1e9 + np.arange(shape[0]))
    fit = sl.glmnet("I(y + 50) ~ 0 + .", data, alpha=alpha, lambda_=0.1)
    assert fit.coef()["time"] > 0
    assert fit.predict().mean() == pytest.approx(data.y.mean() + 50, abs=1e-3)


def test_a_thresh_below_rounding_error_still_gives_the_optimum():
    fit = sl.glmnet(f"{FAMILIES['multinomial']} ~ .", simulated(200, 8), "multinomial", thresh=1e-25, nlambda=20)
    assert max(optimality_gap(fit, "multinomial", 1, place) for place in range(len(fit.lambda_))) < 1e-8


def test_groups_without_an_intercept_or_a_penalty_give_least_squares(mixed):
    for formula, standardize in (("y ~ 0 + ns(x, 3) + z", True), ("y ~ 0 + g", False)):
        fit = sl.glmnet(formula, mixed, group=True, lambda_=0, standardize=standardize, thresh=1e-16)
        pd.testing.assert_series_equal(fit.coef(), sl.lm(formula, mixed).coef(), rtol=1e-6)


def test_a_relaxed_multinomial_refits_each_selected_column_for_every_class():
    data, response = simulated(200, 8), FAMILIES["multinomial"]
    fit = sl.glmnet(f"{response} ~ .", data, "multinomial", relax=True, nlambda=20)
    nonzero = fit.coef(s := fit.lambda_[4])[1:] != 0
    chosen = nonzero.index[nonzero.any(axis=1)]
    assert not nonzero.loc[chosen].all(axis=None)
    plain = sl.glmnet(f"{response} ~ {' + '.join(chosen)}", data, "multinomial", lambda_=0, thresh=1e-14)
    np.testing.assert_allclose(fit.predict(s=s, gamma=0, type="response"), plain.predict(type="response"), atol=1e-5)
