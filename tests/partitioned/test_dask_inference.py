"""Robust errors, marginal means and slopes of a fit to a Dask DataFrame are those of the fit in memory."""

import contextlib
import warnings

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import statlearn as sl
from statlearn.base import limits
from statlearn.inference import grid_survey

ROWS = 600
CUTS = (0, 40, 200, 200, 201, 202, 450, ROWS)  # row 200 is incomplete, and the first 40 have no weight


@pytest.fixture(autouse=True)
def in_this_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


def partitioned(data, cuts=CUTS):
    return dd.from_map(lambda a, b: data.iloc[a:b], cuts[:-1], cuts[1:], meta=data.iloc[:0])


@pytest.fixture(scope="module")
def shop():
    rng = np.random.default_rng(5)
    row = np.arange(ROWS)
    data = pd.DataFrame({"x": np.sort(rng.lognormal(size=ROWS)), "z": rng.normal(size=ROWS)})
    data["stamp"] = 1e6 + rng.normal(size=ROWS)
    data["g"] = np.where(row < 550, rng.choice(["b", "Ca", "d"], ROWS), rng.choice(["a", "b"], ROWS))
    data["town"] = data["g"] + rng.choice(["1", "2"], ROWS)
    data["size"] = pd.Categorical(rng.choice(["s", "m", "l"], ROWS), ["s", "unused", "m", "l"])
    data["k"] = rng.choice([2, 10, 100_000], ROWS)
    data["late"] = 1.0 * (row >= 450)  # it has two values, and each partition has one
    data["wave"] = np.searchsorted([200, 450], row, "right")  # three values, and again each partition has one
    data["open"] = rng.random(ROWS) < 0.5
    data["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 45, ROWS), "D")
    data["firm"] = [f"f{number}" for number in rng.integers(0, 50, ROWS)]
    data["code"] = pd.array(rng.integers(1, 45, ROWS) * 100_000, "Int64")
    data["w"] = rng.integers(0, 4, ROWS) * (row >= 40.0)
    data.loc[201, "w"] = 2
    eta = np.log(data["x"]) / 2 + data["z"] / 2 + (data["g"] == "b") / 2
    data["y"] = eta + rng.normal(size=ROWS) * (1 + data["open"])
    data["count"] = rng.poisson(np.exp(eta))
    data["cost"] = rng.gamma(2, np.exp(eta / 2))
    data["sold"] = np.where(rng.random(ROWS) < 1 / (1 + np.exp(-eta)), "yes", "no")
    data.loc[[5, 200, 477], ["z", "firm", "code"]] = None
    return data


MODELS = {
    "lm": lambda data: sl.lm("y ~ log(x) * g + z + size", data),
    "weighted": lambda data: sl.lm("y ~ poly(x, 2) + g + z + late + stamp", data, weights="w", offset="x / 9"),
    "aliased": lambda data: sl.lm("y ~ z + I(2 * z) + g * late + open", data, subset="k > 2"),
    "nested": lambda data: sl.aov("y ~ g + town + z + factor(k)", data),
    "logistic": lambda data: sl.glm("sold ~ ns(x, 3) + z * g + wave", data, "binomial", weights="w"),
    "trials": lambda data: sl.glm("cbind(count, w) ~ sqrt(x) + z + g + open", data, "binomial"),
    "rates": lambda data: sl.glm("count ~ z + g + day + offset(log(x))", data, "poisson"),
    "gamma": lambda data: sl.glm("cost ~ cut(x, c(0, 1, 99)) + z + g", data, "Gamma", link="log"),
}


@contextlib.contextmanager
def recorded():
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", sl.StatlearnWarning)
        yield caught


@pytest.fixture(scope="module", params=MODELS)
def fits(request, shop):
    with recorded(), dask.config.set(scheduler="synchronous"):
        return [MODELS[request.param](data) for data in (partitioned(shop), shop)]


def assert_same(verb, fits):
    """The same table, notes and warnings."""
    found = []
    for fit in fits:
        with recorded() as caught:
            result = verb(fit)
        table = result if isinstance(result, pd.DataFrame) else result.table
        words = [line for line in str(result).splitlines() if line.endswith(".") and line[0].isupper()]
        found.append((table, words, [str(one.message) for one in caught]))
    spread, held = found
    pd.testing.assert_frame_equal(spread[0], held[0], rtol=2e-6, atol=1e-9)
    assert spread[1:] == held[1:]


@pytest.mark.parametrize("vcov", ["HC0", "HC1", "HC2", "HC3", "HC4", "HC4m", "HC5"])
def test_robust_errors(fits, vcov):
    assert_same(lambda fit: fit.vcov(vcov), fits)


@pytest.mark.parametrize("cluster", ["firm", "code", "~ firm + day", ["size", "code", "g:open"], "cut(stamp, 9)"])
def test_clustered_errors(fits, cluster):
    assert_same(lambda fit: fit.vcov(cluster=cluster), fits)


VERBS = {
    "tidy": lambda fit: fit.tidy(cluster="firm", vcov="HC1"),
    "confint": lambda fit: fit.confint(cluster="day"),
    "anova 1": lambda fit: fit.anova(1, vcov="HC1"),
    "anova 2": lambda fit: fit.anova(2, cluster="firm"),
    "anova 3": lambda fit: fit.anova(3, vcov="HC3"),
    "drop1": lambda fit: fit.drop1(vcov="HC0"),
    "means": lambda fit: fit.emmeans("g", type="response"),
    "pairs": lambda fit: fit.emmeans("g", cluster="firm").pairs(),
    "at": lambda fit: fit.emmeans("z", at={"z": [0, 9], "g": ["d", "b"]}, weights="proportional"),
    "cells": lambda fit: fit.emmeans("g", weights="cells"),
    "flat": lambda fit: fit.emmeans(weights="flat"),
    "trends": lambda fit: fit.emtrends("g", var="z"),
    "joint tests": lambda fit: fit.joint_tests(),
    "slopes": lambda fit: fit.avg_slopes(),
    "link slopes": lambda fit: fit.avg_slopes("z", by="size", type="link", vcov="HC1"),
    "slopes by": lambda fit: fit.avg_slopes(by=["g", "open:late"]),
    "slopes by an expression": lambda fit: fit.avg_slopes("z", by="I(x > median(x)) + code"),
}


@pytest.mark.parametrize("verb", VERBS)
def test_verbs(fits, verb):
    if verb == "at" and "town" in fits[1].formula():
        assert_same(lambda fit: fit.emmeans("z", at={"z": [0, 9]}, nesting=None, weights="outer"), fits)
    else:
        assert_same(VERBS[verb], fits)


def both(formula, data, cuts=CUTS):
    return [sl.lm(formula, own) for own in (partitioned(data, cuts), data)]


@pytest.mark.parametrize(
    ("small", "large", "options"),
    [
        ("z", "z + g * x", {"cluster": "firm"}),
        ("z + stamp", "z + stamp + size", {"vcov": "HC3"}),
        ("z + x", "z + ns(x, 3)", {}),
        ("z + stamp + offset(z)", "z + scale(stamp) + g", {}),
        ("z + log(x)", "z + poly(x, 2)", {}),  # which are not nested
    ],
)
def test_one_fit_against_another(shop, small, large, options):
    def tested(data):
        return sl.anova(
            *(sl.glm(f"count ~ {right}", data, "poisson", weights="w") for right in (small, large)), **options
        )

    assert_same(tested, [partitioned(shop), shop])


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (lambda fit, shop: fit.update("~ . + z"), "600 rows and model 2 to 597"),
        (lambda fit, shop: fit.update("cost ~ . + g"), "different responses"),
        (lambda fit, shop: fit.update("~ . + g", weights="w"), "weight the rows differently"),
        (lambda fit, shop: fit.update("~ . + g", offset="x"), "Neither of models"),
        (lambda fit, shop: fit.update("~ . + g", data=shop), "the same frame"),
        (lambda fit, shop: fit.update("~ . + g", data=partitioned(shop[::-1])), "the same frame"),
    ],
)
def test_fits_that_cannot_be_tested_against_each_other_say_so(shop, other, message):
    fit = sl.lm("y ~ x", partitioned(shop))
    with pytest.raises(sl.DataError, match=message):
        sl.anova(fit, other(fit, shop), vcov="HC1")


def test_as_many_rows_under_one_repeated_label_are_not_the_same_rows():
    data = pd.DataFrame({"y": [1.0, 1, 2, 4, 3], "x": [None, 1, 3, 2, 5], "z": [2, None, 1, 4, 4]}, [0] * 5)
    spread = partitioned(data, (0, 5))
    with pytest.raises(sl.DataError, match="different rows"):
        sl.anova(sl.lm("y ~ x", spread), sl.lm("y ~ z", spread))


def test_a_summary_names_the_same_clusters(shop):
    spread, held = (str(fit.summary(cluster="firm + g")).split("\n\n", 1)[1] for fit in both("y ~ z", shop))
    assert spread == held
    assert "firm (50 clusters)" in spread


def test_a_row_of_full_leverage_is_counted_over_all_partitions(shop):
    data = shop.assign(first=1.0 * (shop.index == 0), last=1.0 * (shop.index == ROWS - 1))
    with pytest.warns(sl.StatlearnWarning, match="fits 2 rows exactly"):
        assert sl.lm("y ~ first + last", partitioned(data)).vcov("HC3").isna().all(axis=None)


def test_residuals_keep_their_digits_beside_a_large_origin(shop):
    data = shop.assign(y=shop["y"] / 1000 + 1000 * shop["stamp"])
    spread, held = (fit.tidy(vcov="HC1")["std_error"] for fit in both("y ~ stamp + z", data))
    np.testing.assert_allclose(spread, held, rtol=1e-6)


def test_a_factor_that_is_nested_in_each_partition_alone_is_crossed(shop):
    side = np.where(shop["open"] == (shop["late"] == 1), "left", "right")
    fits = both("y ~ side + open", shop.assign(side=side))
    assert_same(lambda fit: fit.emmeans("side"), fits)
    assert "Nested" not in str(fits[0].emmeans("side"))


def test_a_column_that_one_partition_lacks_altogether_is_held_at_its_mean(shop):
    assert_same(lambda fit: fit.emmeans("g"), both("y ~ g + ifelse(is.na(z), 0, z)", shop))


@pytest.mark.parametrize("term", ["I(wave^5)", "sin(tiny * 1e6)", "floor(x)", "sqrt(wave)", "abs(z)"])
def test_a_slope_takes_its_step_from_all_the_partitions(shop, term):
    assert_same(lambda fit: fit.avg_slopes(by="late"), both(f"y ~ {term}", shop.assign(tiny=shop["wave"] / 1e6)))


def test_groups_are_in_the_order_of_categories_that_differ_between_partitions(shop):
    data = partitioned(shop.assign(z=shop["z"].mask(shop.index < 40), g=shop["g"].mask(shop.index < 40, "d")))
    data = data.astype({"g": "category", "firm": "category"})
    fits = [sl.lm("y ~ z * g", own) for own in (data, data.compute())]
    assert_same(lambda fit: fit.emmeans("g", cluster="firm"), fits)
    assert_same(lambda fit: fit.avg_slopes(by="firm"), fits)


def test_an_expression_for_clusters_sees_the_callers_constants(shop):
    width = 7
    spread, held = both("y ~ z", shop)
    cluster = "I(k %/% width)"
    pd.testing.assert_frame_equal(spread.vcov(cluster=cluster), held.vcov(cluster=f"I(k %/% {width})"))


def test_a_saved_fit_has_marginal_means(shop, tmp_path):
    spread, held = both("y ~ z + g * size", shop)
    assert_same(lambda fit: fit.emmeans("g"), [sl.load(spread.save(tmp_path / "fit")), held])


def test_a_column_with_too_many_values_for_a_grid_stops_marginal_means_alone(shop, tmp_path, monkeypatch):
    monkeypatch.setattr(grid_survey, "MOST_GRID_ROWS", 100)
    fit = sl.lm("y ~ cut(x, 2) + z", partitioned(shop))
    with pytest.raises(ValueError, match="x has over 100 distinct values"):
        fit.emmeans()
    assert fit.avg_slopes("z").table["estimate"].item() == pytest.approx(fit.coef()["z"])
    pd.testing.assert_series_equal(sl.load(fit.save(tmp_path / "fit")).coef(), fit.coef())


def test_more_clusters_than_memory_holds_are_refused(shop, monkeypatch):
    fit = sl.lm("y ~ z", partitioned(shop))
    monkeypatch.setattr(limits, "memory", lambda: 10_000)
    with pytest.raises(sl.DataError, match="Use larger groups"):
        fit.vcov(cluster="x")


@pytest.mark.parametrize(
    ("verb", "message"),
    [
        (lambda fit: fit.vcov("NeweyWest"), "order of time"),
        (lambda fit: fit.newey_west(lag=2), "order of time"),
        (lambda fit: fit.vcov(cluster=np.arange(ROWS)), "must name columns"),
        (lambda fit: fit.avg_slopes(by=pd.Series(np.arange(ROWS))), "must name columns"),
        (lambda fit: fit.vcov(cluster="frim"), "Did you mean 'firm'"),
        (lambda fit: fit.vcov(cluster="firm"), "cluster is missing in 1 row"),
        (lambda fit: fit.avg_slopes(by="code"), "by is missing in 1 row"),
        (lambda fit: fit.vcov(cluster="I(x > 0)"), "at least two clusters"),
        (lambda fit: fit.vcov(cluster="cbind(x, k)"), "is a matrix"),
        (lambda fit: fit.vcov("HC2", cluster="g"), "HC0"),
    ],
)
def test_what_cannot_be_done_says_so(shop, verb, message):
    with pytest.raises(ValueError, match=message):
        verb(sl.lm("y ~ x", partitioned(shop)))


@pytest.mark.parametrize("fitter", [sl.lm, sl.aov])
def test_several_responses_are_refused(shop, fitter):
    with pytest.raises(sl.DataError, match=r"cbind\(y, cost\) has 2 columns.*Fit each on its own"):
        fitter("cbind(y, cost) ~ x", partitioned(shop))
