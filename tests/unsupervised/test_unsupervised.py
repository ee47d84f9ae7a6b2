import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest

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
