"""Every vignette runs without a warning, and what its prose claims holds of its results."""

import contextlib
import re
import runpy
from pathlib import Path
from types import SimpleNamespace

import jupytext
import numpy as np
import pytest
from matplotlib import pyplot
from pytest import approx

from vignettes import render

SCRIPTS = render.scripts()
PAGES = render.HERE / "pages"
each_script = pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.stem)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Runs a vignette once, in an empty folder, and gives its variables."""
    done = {}

    def variables(number):
        if number not in done:
            (script,) = (script for script in SCRIPTS if int(script.name[:2]) == number)
            with contextlib.chdir(folder := tmp_path_factory.mktemp(script.stem)):
                try:
                    pyplot.close("all")
                    names = runpy.run_path(str(script), run_name="__main__")
                    done[number] = SimpleNamespace(**names, _folder=folder, _figures=len(pyplot.get_fignums()))
                finally:
                    pyplot.close("all")
        return done[number]

    return variables


@each_script
def test_it_runs_and_draws_the_pictures_on_its_page(script, run):
    pictures = re.findall(r"!\[.*\]\((.+)\)", (PAGES / f"{script.stem}.md").read_text("utf-8"))
    assert run(int(script.name[:2]))._figures == len(pictures) > 0
    assert all((PAGES / name).exists() for name in pictures)


@each_script
def test_its_page_was_rendered_from_the_script_as_it_stands(script):
    page = (PAGES / f"{script.stem}.md").read_text("utf-8").replace("](../../", "](../")
    assert [cell.source for cell in jupytext.read(script).cells if cell.source not in page] == []


def test_the_index_lists_every_vignette():
    assert (render.HERE / "README.md").read_text("utf-8") == render.index()


def test_a_rendered_cell_is_followed_by_its_output_and_picture(tmp_path):
    script = tmp_path / "99_tiny.py"
    script.write_text("# %%\nfrom matplotlib import pyplot\npyplot.plot([1])\nprint(6 * 7)\nopen('x', 'w').close()\n")
    assert "```text\n42\n```\n\n![Figure 1](99_tiny_1.png)" in render.render(script, tmp_path).read_text("utf-8")
    assert (tmp_path / "99_tiny_1.png").exists() and not Path("x").exists()


def test_coming_from_r_gives_the_numbers_quoted_from_r(run):
    v = run(1)
    assert list(v.fit.coef()) == approx([127.2362108, -20.4948644, 0.7808942])
    assert list(v.draws) == approx([-0.6264538, 0.1836433, -0.8356286])
    assert np.isnan(v.twice.coef()["kg"]) and v.light > v.cars["mpg"].mean() + 5


def test_overfitting_lowers_training_error_and_every_method_finds_the_quadratic(run):
    v = run(2)
    assert v.wiggly.glance()["r_squared"].item() == approx(0.5976071)  # R's, after set.seed(123456)
    assert v.ten_fold.table["train"].is_monotonic_decreasing and v.ten_fold.table["test"].idxmin() == 2
    assert [(choice.best_params["k"], choice.one_se_params["k"]) for choice in v.choices.values()] == [(3, 2)] * 3


def test_penguins_need_the_interaction_and_not_the_spline(run):
    v = run(3)
    interaction, spline = v.steps.table["Pr(>F)"].iloc[1:]
    assert interaction < 0.001 and spline > 0.05
    assert list(v.means.pairs(reverse=True).table["estimate"]) == approx([600, 240, 600], abs=25)
    assert "Flipper (mm)" in (v._folder / "penguins.html").read_text("utf-8")


def test_the_threshold_from_the_costs_is_cheaper_than_one_half(run):
    v = run(4)
    assert v.cost == approx(v.cost_per_applicant(1 / 6)) and v.cost < 0.7 * v.cost_per_applicant(1 / 2)
    assert np.exp(v.fit.coef()[["Recordsyes", "Jobpartime"]]).round(1).tolist() == [6.0, 3.3]


def test_few_genes_predict_the_tumour_though_none_is_significant(run):
    v = run(5)
    assert v.kept["ridge"] == 2308 > v.kept["elastic net"] > v.kept["lasso"] == 11
    assert all(fit.score(v.test, "zero_one") <= 0.051 for fit in v.fits.values())
    assert v.naive.drop1(test="Chisq").table["Pr(>Chi)"].max() < 0.05 < v.honest.table["p_value"].min()


def test_flexible_spam_filters_beat_one_tree_and_naive_bayes(run):
    v = run(6)
    errors = v.contest.table["cv"]
    assert errors[["SVM", "net", "forest", "lasso"]].between(0.045, 0.065).all()
    assert 0.09 < errors["tree"] < errors["naive Bayes"]
    assert "Choosing a spam filter" in (v._folder / "spam.html").read_text("utf-8")


def test_the_best_price_tops_the_profit_curve_and_its_interval_holds_the_truth(run):
    v = run(7)
    assert v.best == approx(v.profit["fit"].idxmax(), abs=0.1)
    assert v.low < v.COST - 1 / v.TRUE_SLOPE < v.high


def test_customer_segments_are_slices_by_the_size_of_the_loan(run):
    v = run(8)
    assert v.segments.k == 2 and v.segments.table["silhouette"].max() < 0.25
    assert list(v.profile["Time"]) == [60, 36]
    assert abs(v.graph.partial_correlations.loc["Time", "log_Price"]) < 0.05


def test_gradient_descent_closes_the_gap_by_the_rate_at_each_step(run):
    v = run(9)
    slope = v.exact.coef()["weight"]
    assert [v.fits[rate].coef()["weight"] for rate in (0.5, 1, 1.9)] == approx([slope] * 3, rel=1e-5)
    assert v.fits[0.005].coef()["weight"] == approx(slope * (1 - 0.995**200))


def test_the_model_from_four_files_finds_the_city_and_scores_a_new_file(run):
    v = run(10)
    assert list(v.fit.coef()[["areacountry", "areaisland", "areatown"]]) == approx([-0.4] * 3, abs=0.06)
    assert v.losses["curve"] < v.losses["line"]
    assert v.expected["fit"].isna().tolist() == [False, False, False, True]
    assert v.totals[0] == approx(v.totals[1])
