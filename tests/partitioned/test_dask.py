"""A Dask DataFrame gives the answer of its .compute()."""

import pickle
import tomllib
from pathlib import Path

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import statlearn as sl
from statlearn.formula.model_frame import design_table
from statlearn.models.training_data import training_frame
from statlearn.partitioned.partitions import Partitions
from statlearn.partitioned.statistics import Moments, quantiles

ROWS = 900


@pytest.fixture(autouse=True)
def in_this_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


def partitioned(data, cuts=(0, 300, 300, 301, 700, ROWS)):
    """With an empty partition, and one of a single row."""
    return dd.from_map(lambda a, b: data.iloc[a:b], cuts[:-1], cuts[1:], meta=data.iloc[:0])


@pytest.fixture(scope="module")
def shop():
    rng = np.random.default_rng(3)
    data = pd.DataFrame({"x": np.sort(rng.lognormal(size=ROWS)), "z": rng.normal(1000, 1, ROWS)})
    data["g"] = rng.choice(["b", "Ca", "d"], ROWS)
    data.loc[850:, "g"] = rng.choice(["a", "b"], 50)  # the reference level is in the last partition alone
    data["k"] = rng.choice([2, 10, 33], ROWS)
    data["size"] = pd.Categorical(rng.choice(["s", "m", "l"], ROWS), ["s", "m", "l"], ordered=True)
    data["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 400, ROWS), "D")
    data["w"] = rng.integers(0, 4, ROWS).astype(float)
    data["fold"] = rng.choice([1, 2, 10], ROWS)
    eta = np.log(data["x"]) / 2 + (data["z"] - 1000) / 2 + (data["g"] == "b") / 2
    data["y"] = eta + rng.normal(size=ROWS)
    data["count"] = rng.poisson(np.exp(eta))
    data["cost"] = rng.gamma(2, np.exp(eta / 2))
    data["sold"] = np.where(rng.random(ROWS) < 1 / (1 + np.exp(-eta)), "yes", "no")
    data.loc[[5, 300, 777], "z"] = np.nan
    data.loc[[6, 777], "g"] = None
    return data


def without_call(result):
    lines = str(result).split("\n\n", 1)[1].splitlines()
    return [line for line in lines if "Fisher Scoring" not in line]


def assert_same_fit(spread, held, data):
    pd.testing.assert_frame_equal(spread.summary().coefficients, held.summary().coefficients, rtol=1e-6, atol=1e-10)
    assert without_call(spread.summary()) == without_call(held.summary())
    assert spread.loglik() == pytest.approx(held.loglik(), rel=1e-10, nan_ok=True)
    pd.testing.assert_frame_equal(spread.predict(data, se_fit=True), held.predict(data, se_fit=True), rtol=1e-7)


def double(x):
    return 2 * x


@pytest.mark.parametrize(
    "right",
    [
        "x * g + z",
        "weekdays(day) + substr(tolower(g), 1, 1) + grepl('^1', k) + rowSums(cbind(x, z))",
        "poly(x, 12) + poly(z, 2, raw = TRUE)",
        "poly(x, z, degree = 2)",
        "ns(x, 4) + bs(z, df = 6)",
        "bs(x, df = 5, Boundary.knots = c(0, 100)) + ns(z, knots = quantile(z, c(0.3, 0.6)))",
        "scale(x) + scale(z, center = 990) + scale(k, scale = FALSE)",
        "I(x > median(x)) + I((z - mean(z)) / sd(z)) + I(k / IQR(x) / sum(x) / np.std(x))",
        "cut(z, 4) + cut(x, quantile(x), include.lowest = TRUE)",
        "factor(k) + size + relevel(factor(g), 'd')",
        "interaction(g, sold, drop = TRUE) + C(factor(k), sum)",
        "0 + g + g:x + as.numeric(size) + I(day - min(day))",
        "ifelse(x > 1, 'high', 'Low') + double(z) + offset(x / 10)",
        ". - day - fold",
    ],
)
def test_lm_learns_its_formula_over_all_partitions(shop, right):
    data, formula = partitioned(shop), f"y ~ {right}"
    if "raw" in right:
        formula = formula.replace("poly(z", "poly(z - 900")
    spread, held = sl.lm(formula, data), sl.lm(formula, shop)
    assert_same_fit(spread, held, shop)


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("sold ~ log(x) + z + g", {"family": "binomial"}),
        ("I(y > 0) ~ log(x)", {"family": "binomial", "link": "probit", "weights": "w", "subset": "z > mean(z)"}),
        ("cbind(count, w) ~ log(x) + g", {"family": "binomial"}),
        ("count ~ z + g", {"family": "poisson", "offset": "log(x)", "contrasts": {"g": "contr.sum"}}),
        ("count ~ 0 + log(x)", {"family": "quasipoisson", "weights": "w"}),
        ("cost ~ log(x) + z", {"family": "Gamma", "link": "log", "weights": "w"}),
        ("cost ~ log(x)", {"family": "inverse.gaussian", "link": "log"}),
        ("y ~ x", {"weights": "w"}),
    ],
)
def test_glm(shop, formula, options):
    assert_same_fit(sl.glm(formula, partitioned(shop), **options), sl.glm(formula, shop, **options), shop)


@pytest.mark.parametrize(
    ("formula", "family"),
    [("y ~ x + I(2 * x) + z", "gaussian"), ("I(x > 1) ~ x", "binomial"), ("cost ~ x", "poisson")],
)
def test_the_same_warnings(shop, formula, family):
    with pytest.warns(sl.StatlearnWarning) as caught:
        sl.glm(formula, partitioned(shop), family)
        sl.glm(formula, shop, family)
    first, second = (str(warning.message) for warning in caught)
    assert first.split(". ")[0] == second.split(". ")[0]
    assert "firth" not in first  # which a Dask fit does not have


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_tables_of_submodels(shop, family):
    spread, held = (sl.glm("count ~ log(x) + g", data, family, offset="z - 1000") for data in (partitioned(shop), shop))
    for table in (lambda fit: fit.anova(), lambda fit: fit.anova(3), lambda fit: fit.drop1()):
        pd.testing.assert_frame_equal(table(spread).table, table(held).table, rtol=1e-6)


def test_categories_that_differ_between_partitions(shop):
    data = partitioned(shop).astype({"g": "category"})
    assert_same_fit(sl.lm("y ~ g", data, weights="w"), sl.lm("y ~ g", data.compute(), weights="w"), shop)


@pytest.mark.parametrize("right", ["paste(code)", "as.character(code)", "ifelse(x > 1, code, 'low')", "factor(code)"])
def test_integers_that_a_gap_makes_floats_in_one_partition_keep_one_spelling(shop, right):
    data = shop.assign(code=(shop["k"] * 100_000).astype("Int64").mask(shop.index == 400))
    spread, held = sl.lm(f"y ~ {right}", partitioned(data)), sl.lm(f"y ~ {right}", data)
    pd.testing.assert_series_equal(spread.coef(), held.coef())


def test_numbers_in_a_column_that_has_words_in_one_partition_keep_one_spelling(shop):
    data = shop.assign(code=(shop["k"] * 100_000).astype(object).mask(shop.index > 800, "other"))
    with dask.config.set({"dataframe.convert-string": False}):
        pd.testing.assert_series_equal(sl.lm("y ~ code", partitioned(data)).coef(), sl.lm("y ~ code", data).coef())


def test_categories_are_the_same_as_integers_and_as_floats(shop):
    data = shop.assign(code=shop["k"] * 100_000)
    parts = [data[:400].astype({"code": "category"}), data[400:].astype({"code": float}).astype({"code": "category"})]
    spread = dd.from_map(lambda j: parts[j], [0, 1], meta=parts[0][:0], enforce_metadata=False)
    np.testing.assert_allclose(sl.lm("y ~ code", spread).coef(), sl.lm("y ~ factor(k)", shop).coef())


def test_lm_keeps_its_digits_on_ill_conditioned_columns():
    x = np.arange(21.0)
    data = pd.DataFrame({"x": x, "y": np.polyval(np.ones(6), x)})
    with pytest.warns(sl.StatlearnWarning, match="perfect"):
        fit = sl.lm("y ~ poly(x, 5, raw = TRUE)", dd.from_pandas(data, 3))
    np.testing.assert_allclose(fit.coef(), 1, rtol=1e-14)


def test_columns_shifted_by_a_trailing_separator_are_refused(shop, tmp_path):
    rows = "".join(f"{y},{x},{w},\n" for y, x, w in shop[["y", "x", "w"]].to_numpy())
    (tmp_path / "shop.csv").write_text(f"y,x,w\n{rows}")
    with pytest.raises(sl.DataError, match="index_col=False"):
        sl.lm("y ~ x", dd.read_csv(tmp_path / "shop.csv", blocksize=9000))
    mended = dd.read_csv(tmp_path / "shop.csv", blocksize=9000, index_col=False)
    np.testing.assert_allclose(sl.lm("y ~ x", mended).coef(), sl.lm("y ~ x", shop).coef())


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ x + z + g", {"alpha": [0.5, 1], "weights": "w", "repeats": 2}),
        ("y ~ ns(x, 3) + z", {"folds": "fold", "loss": "mae", "relax": True}),
        ("y ~ 0 + x + g", {"folds": sl.holdout(0.3)}),
        ("sold ~ x + z + g", {"family": "binomial", "nlambda": 12}),
        ("sold ~ k + g", {"family": "binomial", "nlambda": 8, "loss": "auc", "weights": "w"}),
        ("count ~ z + g", {"family": "poisson", "offset": "log(x)", "nlambda": 12}),
        ("k ~ x + z", {"family": "multinomial", "nlambda": 5}),
    ],
)
def test_cv_glmnet(shop, formula, options):
    options = {"folds": 3, "thresh": 1e-11, **options}
    spread, held = sl.cv_glmnet(formula, partitioned(shop), **options), sl.cv_glmnet(formula, shop, **options)
    pd.testing.assert_frame_equal(spread.table, held.table, rtol=1e-4)
    np.testing.assert_allclose(spread.coef("lambda.min"), held.coef("lambda.min"), rtol=1e-4, atol=1e-6)
    pd.testing.assert_frame_equal(spread.summary("lambda.min").table, held.summary("lambda.min").table, rtol=1e-4)
    assert spread.glmnet_fit.nulldev == pytest.approx(held.glmnet_fit.nulldev)


def test_glmnet_solves_exactly_off_its_path(shop):
    spread, held = (sl.glmnet("y ~ x + z + g", data, alpha=0.3) for data in (partitioned(shop), shop))
    assert without_call(spread) == without_call(held)
    np.testing.assert_allclose(spread.coef(1e-4, exact=True), held.coef(1e-4, exact=True), rtol=1e-5)


@pytest.mark.parametrize(
    ("fitter", "formula", "options", "scheme"),
    [
        (sl.lm, "y ~ ns(x, 2) + g", {"weights": "w", "subset": "k > 2"}, {"folds": 3, "seed": 7}),
        (sl.lm, "y ~ . - day", {}, {"folds": sl.holdout(0.3), "repeats": 2, "loss": "rmse"}),
        (sl.glm, "sold ~ log(x) + z", {"family": "binomial"}, {"folds": "fold", "loss": "brier"}),
        (sl.cv_glmnet, "y ~ x + z", {"folds": 3}, {"folds": 2}),
        (sl.cv_glmnet, "y ~ x + z", {"folds": "fold"}, {"folds": 2}),
        (sl.lm, "y ~ x", {}, {"folds": 3, "loss": lambda y, mu: np.abs(y - mu) ** 1.5}),
    ],
)
def test_cv(shop, fitter, formula, options, scheme):
    spread, held = (sl.cv(fitter(formula, data, **options), **scheme) for data in (partitioned(shop), shop))
    assert (spread.estimate, spread.se) == pytest.approx((held.estimate, held.se), rel=1e-7)
    assert without_call(spread) == without_call(held)
    np.testing.assert_allclose(spread.by_fold, held.by_fold, rtol=1e-7)


def test_cv_leaves_objects_as_they_are(shop):
    def with_objects(part):
        return part.assign(day=part["day"].dt.date, k=part["k"].astype(object))

    data = partitioned(shop).map_partitions(with_objects, meta=with_objects(shop[:0]))
    assert sl.cv(sl.lm("y ~ day + k", data), 2).estimate == pytest.approx(sl.cv(sl.lm("y ~ day + k", shop), 2).estimate)


def test_cv_keeps_the_order_of_categories_when_a_fold_empties_a_partition(shop):
    data = partitioned(shop.assign(sold=shop["sold"].mask(shop.index == 0, "yes")), (0, 1, ROWS))
    data = data.astype({"sold": "category"})
    spread, held = (sl.cv(sl.glm("sold ~ x", own, "binomial"), 2) for own in (data, data.compute()))
    assert spread.estimate == pytest.approx(held.estimate)


@pytest.mark.parametrize(("others", "lost"), [(["b", "d"], "1"), (["b"], "300")])
def test_cv_counts_rows_whose_level_no_other_fold_has(shop, others, lost):
    data = shop.assign(g=np.where(shop.index == 10, "rare", np.resize(others, ROWS)))
    with pytest.warns(sl.StatlearnWarning) as caught:
        spread, held = (sl.cv(sl.lm("y ~ x + g", own), 3) for own in (partitioned(data), data))
    assert [str(own.message).split()[0] for own in caught if "not be scored" in str(own.message)] == [lost, lost]
    assert spread.estimate == pytest.approx(held.estimate)


@pytest.mark.parametrize(
    ("fit", "options"),
    [
        (lambda data: sl.lm("y ~ poly(x, 2) + g + size + z", data), {"interval": "prediction"}),
        (lambda data: sl.glm("sold ~ x + factor(k)", data, "binomial"), {"type": "class"}),
        (lambda data: sl.cv_glmnet("y ~ x + z", data), {"s": "lambda.min"}),
        (lambda data: sl.multinom("g ~ x", data), {"type": "probs"}),
        (lambda data: sl.tree("sold ~ x + z", data), {}),
    ],
)
def test_predict_is_lazy_and_on_the_same_index(shop, fit, options):
    model = fit(shop)
    lazy = model.predict(partitioned(shop), **options)
    assert lazy.npartitions == 5
    pd.testing.assert_frame_equal(pd.DataFrame(lazy.compute()), pd.DataFrame(model.predict(shop, **options)))


def test_the_expressions_given_to_predict_see_the_callers_constants(shop):
    fit, units = sl.lm("y ~ z", shop, offset="x"), 3
    lazy = fit.predict(partitioned(shop), interval="prediction", weights="x * units", offset="x / units")
    held = fit.predict(shop, interval="prediction", weights=shop["x"] * units, offset=shop["x"] / units)
    pd.testing.assert_frame_equal(lazy.compute(scheduler="threads"), held)


def test_a_fit_can_be_updated_checked_saved_and_pickled(shop, tmp_path):
    spread, held = sl.lm("y ~ x", partitioned(shop)).update("~ . + g"), sl.lm("y ~ x + g", shop)
    pd.testing.assert_frame_equal(spread.check(shop.assign(x=shop["x"] * 2)), held.check(shop.assign(x=shop["x"] * 2)))
    for copy in (spread, sl.load(spread.save(tmp_path / "fit.zip")), pickle.loads(pickle.dumps(spread))):
        assert_same_fit(copy, held, shop)


def centred(x):
    return x - x.mean()


def from_least(x):
    return x - x.min()


def banded(x):
    return pd.Categorical(np.where(x > 1, "high", "low"))


def ordered_as_met(part):
    return part.assign(g=pd.Categorical(part["g"], part["g"].dropna().unique(), ordered=True))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda data: sl.lm("y ~ x", data).residuals(), "does not hold them"),
        (lambda data: sl.lm("y ~ x", data).predict(), "does not hold them"),
        (lambda data: sl.glm("count ~ x", data, "poisson").confint(), 'method="wald"'),
        (lambda data: sl.cv(sl.lm("y ~ x", data), 2).predictions.shape, "does not hold them"),
        (lambda data: sl.cv(sl.lm("y ~ x", data), 2).folds, "does not hold them"),
        (lambda data: sl.boot(sl.lm("y ~ x", data)), "Dask"),
        (lambda data: sl.step(sl.lm("y ~ x + k", data)), "Dask"),
        (lambda data: sl.tree("y ~ x", data), "needs the rows in memory"),
        (lambda data: sl.lm("y ~ x", data, weights=np.ones(ROWS)), "must name a column"),
        (lambda data: sl.lm("y ~ x", data, subset="k"), "true or false"),
        (lambda data: sl.lm("y ~ centred(x)", data), "other partitions"),
        (
            lambda data: sl.lm("y ~ from_least(n)", data.map_partitions(lambda part: part.assign(n=len(part)))),
            "other rows",
        ),
        (lambda data: sl.lm("y ~ banded(x)", data), "fixed categories"),
        (lambda data: sl.lm("y ~ I(x * rep(1:2, 150))", data), "has 300 values.*no positions"),
        (lambda data: sl.lm("y ~ I(x - min(c(x, z)))", data), "no positions"),
        (lambda data: sl.lm("y ~ x", data, subset="1:50"), "no positions"),
        (lambda data: sl.lm("y ~ scale(cbind(x, z))", data), "one by one"),
        (lambda data: sl.lm("y ~ g", data.map_partitions(ordered_as_met)), "'g' is ordered as"),
        (lambda data: sl.lm("y ~ k", data.assign(k=data["k"].map(int, meta=("k", "string")))), "declares column 'k'"),
        (lambda data: sl.lm("y ~ poly(x, 2)", data.astype({"x": str})), "'x' holds numbers as text"),
        (lambda data: sl.lm("y ~ k", data.astype({"k": str}).replace("33", "?"), subset="k != '?'"), "na_values"),
        (lambda data: sl.cv(sl.lm("y ~ x", data), "fodl"), "Did you mean 'fold'"),
        (lambda data: sl.cv(sl.lm("y ~ x", data), loss=lambda y, mu: (y - mu) ** 2 / y.var()), "loss for each row"),
        (lambda data: sl.lm("y ~ x", data).predict(data, weights="x / mean(x)"), "one partition at a time"),
        (lambda data: sl.lm("y ~ I(x / mad(x))", data), "Make it a column first"),
        (lambda data: sl.lm("y ~ log(x - 1)", data), "In partition .: log.x - 1. is not a finite number"),
        (lambda data: sl.lm("y ~ text", data.assign(text=data["x"].astype(str))), "holds numbers as text"),
        (lambda data: sl.lm("y ~ x", data[data["x"] < 0]), "has no rows"),
        (lambda data: sl.lm("y ~ z", data, na_action="fail"), "3 rows with missing values"),
        (lambda data: sl.glm("y ~ x", data, "poisson"), "is negative"),
        (lambda data: sl.glm("sold ~ x", data, "binomial", method="firth"), "not available"),
        (lambda data: sl.glmnet("y ~ x + g", data, group=True), "not available"),
        (lambda data: sl.glmnet("I(0 * y + 1) ~ x + g", data), "one value only"),
        (lambda data: sl.cv(sl.lm("y ~ x", data), "loo"), "put their labels in a column"),
        (lambda data: sl.lm("y ~ x", data).predict(data[["z"]]), "no column 'x'"),
    ],
)
def test_what_cannot_be_done_from_sums_says_so(shop, call, message):
    with pytest.raises(ValueError, match=message):
        call(partitioned(shop))


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.integers(0, 2**32), st.sampled_from(["tied", "wild", "plain"]), st.integers(1, 5000))
def test_quantiles_are_exact(seed, kind, size):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=size)
    x = {"tied": np.round(x), "wild": np.sign(x) * np.exp(150 * rng.uniform(-4, 4, size)), "plain": x}[kind]
    data, shares = dd.from_pandas(pd.DataFrame({"x": x}), 3), np.append(rng.random(3), [0, 0.5, 1])
    vectors = Partitions.of(data, ["x"]).then(lambda part: part["x"].to_numpy())
    with np.errstate(all="ignore"):
        found = quantiles(vectors, vectors.pooled(Moments.of), shares)
    np.testing.assert_allclose(found, np.quantile(x, shares), rtol=1e-11)


PARITY = tomllib.loads((Path(__file__).parents[1] / "parity/cases/formula.toml").read_text("utf-8"))
FORMULAS = [(name, text) for name, table in PARITY.items() if "formulas" in table for text in table["formulas"]]


@pytest.mark.parametrize(("name", "formula"), FORMULAS)
def test_the_parity_formulas_give_the_same_design(r_data, name, formula):
    data = r_data(name)
    frame = training_frame(formula, dd.from_pandas(data, 3, sort=False), None, None, None, "omit", None)
    matrix = pd.concat(frame.frames.each(design_table))
    pd.testing.assert_frame_equal(matrix, sl.model_matrix(formula, data), rtol=1e-9, atol=1e-11, check_index_type=False)


def test_a_score_is_maximised_as_in_memory(shop):
    fits = [
        sl.cv_glmnet("y ~ x + z", data, folds=3, nlambda=10, loss=sl.higher_is_better(lambda y, p: abs(y - p) < 1.5))
        for data in (shop, partitioned(shop))
    ]
    assert fits[1].lambda_min == pytest.approx(fits[0].lambda_min)


def test_best_subsets_predict_by_partition(shop):
    fit = sl.regsubsets("y ~ x + z", shop)
    np.testing.assert_allclose(fit.predict(partitioned(shop), 1).compute(), fit.predict(shop, 1))


def test_a_column_whose_spread_would_be_lost_is_refused_and_a_constant_one_is_not(shop):
    data = shop.assign(stamp=1.7e9 + shop.x, spiked=shop.x.mask(shop.index == 0, 1e12), rare=1.0 * (shop.index == 0))
    with pytest.raises(sl.DataError, match="'stamp' varies too little, beside its size"):
        sl.glmnet("y ~ 0 + stamp + k", partitioned(data))
    with pytest.raises(sl.DataError, match="'spiked' varies too little, beside its most extreme values"):
        sl.cv_glmnet("y ~ spiked + k", partitioned(data), folds="fold")
    spread, held = (sl.cv_glmnet("y ~ stamp + rare + g", own, folds="fold") for own in (partitioned(data), data))
    np.testing.assert_allclose(spread.cvm, held.cvm, rtol=1e-6)


def test_a_fit_in_memory_can_be_moved_to_partitions(shop):
    moved = sl.lm("y ~ x + g", shop[:99]).update(data=partitioned(shop))
    assert_same_fit(moved, sl.lm("y ~ x + g", shop), shop)
