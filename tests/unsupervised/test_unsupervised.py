import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.metrics import silhouette_score

import statlearn as sl

METHODS = [partial(sl.kmeans, centers=2), sl.hclust, sl.prcomp, partial(sl.dependency_graph, lambda_=0.1)]
close = np.testing.assert_allclose


@pytest.fixture
def arrests():
    return sl.dataset("usarrests")


@pytest.fixture
def blobs():
    """Three clusters of 30 rows, on columns of very different scales."""
    centres = np.repeat([[0, 0], [8, 0], [4, 8]], 30, axis=0)
    return pd.DataFrame((centres + np.random.default_rng(1).normal(size=(90, 2))) * [1, 1000], columns=["a", "b"])


@pytest.mark.parametrize("method", METHODS)
def test_a_response_or_a_factor_is_refused_with_the_way_out(method):
    iris = sl.dataset("iris")
    with pytest.raises(sl.FormulaError, match=r"~ \. - Species"):
        method("Species ~ .", iris)
    with pytest.raises(sl.DataError, match="Species holds labels"):
        method("~ .", iris)


@pytest.mark.parametrize("method", METHODS)
def test_incomplete_rows_are_dropped_and_counted_and_the_result_pickles(method, arrests):
    arrests.loc["Alaska", "Rape"] = np.nan
    found = method("~ .", arrests)
    assert found.nobs() == 49
    assert "Dropped 1 of 50 rows" in repr(found)
    assert repr(pickle.loads(pickle.dumps(found))) == repr(found)
    with pytest.raises(AttributeError):
        found._points = None


@pytest.mark.parametrize("method", METHODS)
def test_labels_stay_text_in_notebooks_and_plots(method, arrests, axes):
    data = arrests.rename(columns={"Murder": "<img src=x>", "Rape": r"$\oops$"}, index={"Ohio": r"$\oops$"})
    found, ax = method("~ .", data), axes()
    assert "<img" not in found._repr_html_()
    assert getattr(found, "biplot", found.plot)(ax) is ax


def test_a_constant_column_cannot_be_scaled_and_a_dominant_one_is_pointed_out(arrests):
    with pytest.raises(sl.DataError, match=r"constant column.*: one\."):
        sl.prcomp("~ .", arrests.assign(one=1), scale=True)
    assert "Assault has 96% of the variance" in repr(sl.hclust("~ .", arrests))
    assert "decides" not in repr(sl.hclust("~ .", arrests, scale=True))


def test_the_silhouette_finds_the_number_of_clusters(blobs, axes):
    found = sl.kmeans("~ a + b", blobs, scale=True)
    assert found.k == found.table["silhouette"].idxmax() == 3
    assert list(found.table.index) == list(range(2, 11))
    assert list(found.cluster) == [1] * 30 + [2] * 30 + [3] * 30
    close(found.plot_silhouette(axes()).lines[0].get_ydata(), found.table["silhouette"])


def test_a_profile_is_in_the_original_units(blobs):
    means = blobs.groupby(np.arange(90) // 30).mean()
    profiles = sl.kmeans("~ .", blobs, 3, scale=True).profile(), sl.hclust("~ .", blobs, scale=True).profile(3)
    for profile in profiles:
        close(profile[["a", "b"]], [*means.to_numpy(), blobs.mean()])
        assert list(profile["size"]) == [30, 30, 30, 90]


def test_new_rows_are_scaled_as_the_training_rows_were(arrests):
    clusters, components = sl.kmeans("~ .", arrests, 4, scale=True), sl.prcomp("~ .", arrests, scale=True)
    new = arrests.iloc[[9, 2, 30]].assign(Rape=lambda rows: rows.Rape.where(rows.index != "Arizona"))
    close(clusters.predict(new), [clusters.cluster.iloc[9], np.nan, clusters.cluster.iloc[30]])
    pd.testing.assert_frame_equal(components.predict(new).dropna(), components.x.iloc[[9, 30]])


def test_kmeans_needs_as_many_distinct_rows_as_clusters(axes):
    data = {"x": [1, 1, 1, 5, 5, 5]}
    with pytest.raises(sl.DataError, match="centers=3 is more than the 2 distinct rows"):
        sl.kmeans("~ x", data, 3)
    assert sl.kmeans("~ x", data).k == len(sl.kmeans("~ x", data).plot(axes()).collections) == 2


def test_noise_is_called_weakly_clustered():
    noise = pd.DataFrame(np.random.default_rng(1).normal(size=(100, 6))).add_prefix("x")
    assert "may have no distinct clusters" in " ".join(sl.kmeans("~ .", noise, 3).summary().notes)


def test_cutree_gives_k_clusters_even_where_heights_tie(axes):
    found = sl.hclust("~ x", {"x": np.arange(8)}, "single")
    assert [found.cutree(k).nunique() for k in range(1, 9)] == list(range(1, 9))
    assert (found.cutree(h=0.5).nunique(), found.cutree(h=1).nunique()) == (8, 1)
    assert len({text.get_color() for text in found.plot(axes(), k=3).get_xticklabels()}) == 3
    with pytest.raises(ValueError, match="either k"):
        found.cutree()


def test_hclust_refuses_more_rows_than_memory_would_hold():
    with pytest.raises(sl.DataError, match="use kmeans"):
        sl.hclust("~ x", {"x": np.arange(100_000)})


@pytest.mark.parametrize("rows", [3, 50])
def test_components_are_uncorrelated_and_rebuild_the_data(rows, arrests, axes):
    data = arrests.head(rows)
    found = sl.prcomp("~ .", data, scale=True)
    close(found.x.cov(), np.diag(found.sdev**2), atol=1e-12)
    close(found.x @ found.rotation.T * found.scale + found.center, data)
    assert (found.rotation.max() >= -found.rotation.min()).all()
    close(sum(bar.get_height() for bar in found.screeplot(axes()).patches), 100)


def test_the_graph_of_a_chain_has_its_links_as_the_strong_edges():
    chain = pd.DataFrame(np.random.default_rng(3).normal(size=(400, 4)).cumsum(axis=1), columns=list("abcd"))
    found = sl.dependency_graph("~ .", chain, folds=4)
    edges = found.table
    assert set((edges["from"] + edges["to"])[edges.partial.abs() > 0.2]) == {"ab", "bc", "cd"}
    best = sl.dependency_graph("~ .", chain, lambda_="lambda.min", folds=4)
    assert found.lambda_ > best.lambda_ == found.cv_table["cv"].idxmin()


def test_independent_columns_have_no_edges(axes):
    noise = pd.DataFrame(np.random.default_rng(1).normal(size=(200, 20))).add_prefix("x")
    found = sl.dependency_graph("~ .", noise, folds=4)
    assert found.table.empty
    assert not found.plot(axes()).lines


def test_with_little_penalty_partial_correlations_are_those_of_residuals(arrests):
    residuals = [sl.lm(f"{name} ~ UrbanPop + Rape", arrests).residuals() for name in ("Murder", "Assault")]
    found = sl.dependency_graph("~ .", arrests, lambda_=1e-6)
    close(found.partial_correlations.loc["Murder", "Assault"], np.corrcoef(*residuals)[0, 1], 1e-4)


@pytest.mark.parametrize("seed", range(12))
def test_a_far_outlier_or_origin_leaves_the_other_clusters_as_they_were(seed):
    rng = np.random.default_rng(seed)
    near = np.repeat([[0, 0], [12, 0], [6, 12]], 30, axis=0) + rng.normal(size=(90, 2))
    far = near[: rng.choice([1, 30])] + np.array([rng.choice([999999, -1e9, 1e11, 1e14]), 0])
    data = pd.DataFrame(np.vstack([near, far]) + rng.choice([0, 1.7e12]), columns=["a", "b"])
    expected = [1] * 30 + [2] * 30 + [3] * 30 + [4] * len(far)
    found = sl.kmeans("~ .", data, 4, seed=seed)
    assert list(found.cluster) == list(found.predict()) == expected
    close(found.silhouette, silhouette_score(cdist(data, data), expected, metric="precomputed"), 1e-7)
    assert list(sl.hclust("~ .", data, "ward.D2").cutree(4)) == expected


@pytest.mark.parametrize("right", ["a + b + c", "b + a + c", "c + b + a"])
def test_an_outlier_in_one_column_leaves_the_smaller_components_their_digits(right):
    data = pd.DataFrame(np.random.default_rng(1).normal(size=(60, 3)), columns=list("abc"))
    data.loc[0, "a"] = 1e15
    # The first component is then that row alone, and the rest are those of the other rows and columns.
    rest = sl.prcomp("~ b + c", data[1:]).sdev * np.sqrt(58 / 59)
    close(sl.prcomp(f"~ {right}", data).sdev[1:], rest, 1e-10)


def test_a_large_origin_changes_no_component_and_no_edge(arrests):
    whole = (10 * arrests).round()
    close(sl.prcomp("~ .", whole + 1.7e12).sdev, sl.prcomp("~ .", whole).sdev, 1e-9)
    close(*(sl.dependency_graph("~ .", data).partial_correlations for data in (whole + 1.7e12, whole)), atol=1e-7)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("unit", [1e-170, 1e160])
def test_values_whose_squares_cannot_be_computed_are_refused(method, arrests, unit):
    with pytest.raises(sl.DataError, match="Assault has a range of"):
        method("~ .", arrests * unit)


def test_hclust_takes_fewer_rows_where_memory_is_short(monkeypatch):
    monkeypatch.setattr("statlearn.base.limits.memory", lambda: 8e6)
    with pytest.raises(sl.DataError, match=r"takes 32 MB\. The limit here is 1,000 rows"):
        sl.hclust("~ x", {"x": np.arange(2000)})


def test_tidy_tables_have_brooms_columns(arrests):
    clusters = sl.kmeans("~ Murder + Rape", arrests, 2).tidy()
    assert list(clusters) == ["Murder", "Rape", "size", "withinss", "cluster"]
    close(clusters["size"] @ clusters[["Murder", "Rape"]] / 50, arrests[["Murder", "Rape"]].mean())
    components = sl.prcomp("~ .", arrests)
    assert components.tidy().iloc[4].to_dict() == {"row": "Alaska", "pc": 1, "value": pytest.approx(92.82745)}
    assert components.tidy("v").iloc[4].to_dict() == {"column": "Assault", "pc": 1, "value": pytest.approx(0.9952213)}
    second = {"pc": 2, "std_dev": 14.2124, "percent": 0.02782, "cumulative": 0.99335}
    assert components.tidy("eigenvalues").iloc[1].to_dict() == pytest.approx(second, abs=1e-5)
    steps = sl.hclust("~ .", arrests.head(6)).tidy()
    assert steps[["left", "right"]].to_numpy().tolist() == [[-3, -5], [-4, -6], [-1, -2], [1, 3], [2, 4]]


@pytest.mark.parametrize("method", METHODS)
def test_a_result_lists_only_documented_members(method, arrests):
    found = method("~ .", arrests)
    assert "tidy" in dir(found)
    for name in dir(found):
        assert not name.startswith("_")
        assert getattr(type(found), name).__doc__ if hasattr(type(found), name) else f"{name} : " in found.__doc__
