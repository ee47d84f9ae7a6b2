import numpy as np
import pandas as pd
import pytest

import statlearn as sl


@pytest.fixture(params=["lm", "poisson"])
def fit(request, mixed):
    if request.param == "lm":
        return sl.lm("y ~ x + z + g", mixed, weights="w")
    return sl.glm("visits ~ x + z + g", mixed, "poisson", offset="w / 9")


@pytest.mark.parametrize(
    "robust", [{"vcov": "HC2"}, {"cluster": "w"}, {"cluster": ["w", "visits"], "vcov": "HC0"}], ids=str
)
@pytest.mark.filterwarnings("ignore:The robust variance")
def test_robust_errors_mean_the_same_everywhere(fit, robust, data_path):
    errors = pd.Series(np.diag(fit.vcov(**robust)), fit.coef().index) ** 0.5
    error, estimate = errors["gb"], fit.coef()["gb"]
    assert error != pytest.approx(fit.summary().coefficients.loc["gb"].iloc[1])
    assert fit.summary(**robust).coefficients.loc["gb", "Std. Error"] == pytest.approx(error)
    assert fit.tidy(**robust).set_index("term").loc["gb", "std_error"] == pytest.approx(error)
    assert fit.linear_hypothesis("gb", **robust).statistic == pytest.approx((estimate / error) ** 2)
    assert fit.emmeans("g", **robust).pairs().table["SE"][0] == pytest.approx(error)
    assert fit.avg_slopes("g", type="link", **robust).table["std_error"][0] == pytest.approx(error)
    assert np.ptp(fit.confint("gb", **robust).to_numpy()) == pytest.approx(2 * 1.97 * error, rel=0.01)


def test_rows_of_zero_weight_are_as_good_as_absent(mixed):
    zeroed, absent = sl.lm("y ~ x + g", mixed, weights="w - 1"), sl.lm("y ~ x + g", mixed[mixed.w > 1], weights="w - 1")
    pd.testing.assert_frame_equal(zeroed.vcov("HC1"), absent.vcov("HC1"))
    pd.testing.assert_frame_equal(zeroed.vcov(cluster="visits"), absent.vcov(cluster="visits"))
    pd.testing.assert_frame_equal(zeroed.drop1().table, absent.drop1().table)
    pd.testing.assert_series_equal(zeroed.rstudent(), absent.rstudent())
    assert (zeroed.dwtest().p_value, zeroed.bptest().p_value) == pytest.approx(
        (absent.dwtest().p_value, absent.bptest().p_value)
    )


@pytest.fixture
def panel():
    """Twelve firms over ten years in four sectors, with shocks that rows of each share."""
    rng = np.random.default_rng(2)
    firm, year = np.indices((12, 10)).reshape(2, -1)
    x = rng.normal(size=12)[firm] + rng.normal(size=10)[year] + rng.normal(size=120)
    y = x + rng.normal(size=12)[firm] + rng.normal(size=10)[year] + rng.normal(size=120)
    return pd.DataFrame({"firm": firm, "year": year, "sector": rng.integers(4, size=120), "x": x, "y": y})


def one_way(fit, labels):
    x = fit.model_matrix().to_numpy()
    sums = pd.DataFrame(x * fit.residuals().to_numpy()[:, None]).groupby(labels).sum().to_numpy()
    bread = np.linalg.inv(x.T @ x)
    return bread @ sums.T @ sums @ bread * len(sums) / (len(sums) - 1)


@pytest.mark.parametrize("cluster", ["~firm + year", "year + firm", ["firm", "year"]], ids=str)
def test_two_way_clusters_are_each_way_less_their_combination(panel, cluster):
    fit = sl.lm("y ~ x", panel)
    expected = one_way(fit, panel.firm) + one_way(fit, panel.year) - one_way(fit, [panel.firm, panel.year])
    np.testing.assert_allclose(fit.vcov("HC0", cluster=cluster), expected)
    np.testing.assert_allclose(fit.vcov("HC0", cluster=panel[["firm", "year"]]), expected)


@pytest.mark.parametrize("cluster", ["~sector:year", "sector^year"])
def test_combined_clusters_are_the_cells_and_not_arithmetic(panel, cluster):
    fit = sl.lm("y ~ x", panel)
    np.testing.assert_allclose(fit.vcov("HC0", cluster=cluster), one_way(fit, [panel.sector, panel.year]))
    with pytest.raises(sl.FormulaError, match=r"I\(firm - year\)"):
        fit.vcov(cluster="~firm - year")
    np.testing.assert_allclose(fit.vcov("HC0", cluster="I(firm - year)"), one_way(fit, panel.firm - panel.year))


def test_a_third_way_that_lies_within_another_adds_nothing(panel):
    fit = sl.lm("y ~ x", panel.assign(group=panel.firm // 2))
    pd.testing.assert_frame_equal(fit.vcov(cluster="~group + year + firm"), fit.vcov(cluster="~group + year"))


@pytest.mark.parametrize("family", [None, "poisson"])
@pytest.mark.parametrize("scale", [1, 1e6])
def test_a_clustered_variance_that_is_zero_by_construction_gives_no_p_value(mixed, family, scale):
    data = mixed.assign(count=scale * mixed.visits)
    fit = sl.lm("count ~ g", data) if family is None else sl.glm("count ~ g", data, family)
    with pytest.warns(sl.StatlearnWarning, match="zero or negative"):
        tables = [
            fit.tidy(cluster="g"),
            fit.emmeans("g", cluster="g").pairs().tidy(),
            fit.avg_slopes(cluster="g").tidy(),
        ]
    assert all(table[["std_error", "p_value"]].isna().all(axis=None) for table in tables)
    with pytest.warns(sl.StatlearnWarning, match="zero or negative|does not exist"):
        assert np.isnan(fit.linear_hypothesis("gb = gc", cluster="g").p_value)


def test_only_the_coefficients_that_rest_on_one_cluster_lose_their_errors(panel):
    arm = np.select([panel.firm == 0, panel.firm == 1], ["alone", "also alone"], "many")
    with pytest.warns(sl.StatlearnWarning, match="armalso alone is zero or negative"):
        errors = sl.lm("y ~ arm", panel.assign(arm=arm)).tidy(cluster="firm")["std_error"]
    assert list(errors.isna()) == [True, True, False]


def test_clusters_without_weight_are_not_counted(panel):
    assert "firm (10 clusters)" in repr(sl.lm("y ~ x", panel, weights="firm > 1").summary(cluster="firm"))


@pytest.mark.parametrize("form", [pd.Series, np.array, list, pd.DataFrame])
def test_labels_may_be_for_all_the_datas_rows_or_for_those_that_were_fitted(panel, form):
    data = panel.assign(x=panel.x.where(panel.year != 3))
    fit = sl.lm("y ~ x", data)
    for rows in (data, data.dropna()):
        pd.testing.assert_frame_equal(fit.vcov(cluster=form(rows.firm)), fit.vcov(cluster="firm"))
