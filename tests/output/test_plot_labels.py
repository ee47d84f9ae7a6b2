from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text

import statlearn as sl
from statlearn.output.diagnostic_plots import estimates_plot


@pytest.mark.parametrize("outliers", [[5, 5, 5], [5, 5.1, 4.9], [-5, -5.01, 5]])
def test_outlier_labels_do_not_overprint(axes, outliers):
    data = {"x": np.r_[np.linspace(0, 1, 40), 0.5, 0.5, 0.5], "y": np.r_[np.sin(np.arange(40)) / 5, outliers]}
    panels = sl.lm("y ~ x", data).plot(axes(2, 2))
    panels[0].figure.draw_without_rendering()
    for panel in panels:
        boxes = [Text.get_window_extent(text) for text in panel.texts]
        assert len(boxes) == 3
        assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))


@pytest.mark.parametrize("ends", [(0.9999, 1.0002), (0.8, 1.3), (1.1, 2.4), (0.3, 4), (0.02, 60), (1e-9, 1e12)])
def test_a_ratio_axis_has_several_distinct_ticks(axes, ends):
    ax = estimates_plot(axes(), ["x"], np.sqrt([ends[0] * ends[1]]), np.array([ends]), "Ratio", True)
    ticks = [float(label.get_text()) for label in ax.get_xticklabels()]
    assert 4 <= len(set(ticks)) == len(ticks) <= 9
    np.testing.assert_allclose(ticks, ax.get_xticks())


def test_a_biplots_row_labels_do_not_overprint(axes):
    values = np.random.default_rng(0).normal(size=(50, 3))
    rows = pd.DataFrame(values, [f"Region {row}" for row in range(50)], ["a", "b", "c"])
    ax = sl.prcomp("~ .", rows).biplot(axes())
    ax.figure.draw_without_rendering()
    boxes = [Text.get_window_extent(text) for text in ax.texts if text.get_visible() and text.get_text()]
    assert len(boxes) > 40
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))


def test_a_dollar_sign_in_an_axis_label_is_escaped_once(axes):
    data = {"cost $": np.sin(np.arange(9)), "size $": np.arange(9.0)}
    ax = sl.lm("`cost $` ~ `size $`", data).plot_effect("size $", ax=axes())
    assert ax.get_xlabel().count("\\") == ax.get_ylabel().count("\\") == 1


def test_long_names_of_curves_keep_their_levels_whole_and_clear_of_the_numbers_at_risk(axes):
    ax = sl.survfit("Surv(time, event) ~ intake_type", sl.dataset("cats")).plot(ax=axes())
    assert {"at risk, by intake_type", "owner_surrender", "1,988"} <= {text.get_text() for text in ax.texts}
    ax.figure.draw_without_rendering()
    boxes = {text.get_text(): Text.get_window_extent(text) for text in ax.texts}
    assert boxes["stray"].x1 < boxes["1,988"].x0


@pytest.mark.parametrize(
    ("fitter", "response", "label"),
    [
        (sl.survreg, "Surv(days, dead)", "predicted days"),
        (sl.survreg, "Surv(days, days + 1, type = 'interval2')", "predicted time"),
        (sl.coxph, "Surv(days, dead)", "risk"),
    ],
)
def test_an_effect_on_survival_names_what_is_predicted(axes, mixed, fitter, response, label):
    fit = fitter(f"{response} ~ x", mixed.assign(days=mixed.z, dead=mixed.flag))
    assert fit.plot_effect("x", ax=axes()).get_ylabel() == label


def test_an_effect_on_counted_trials_is_labelled_as_their_plot_is(axes, mixed):
    formula = "cbind(visits, w) ~ x"
    effect = sl.glm(formula, mixed, "binomial").plot_effect("x", ax=axes())
    assert effect.get_ylabel() == sl.plot(formula, mixed, ax=axes()).get_ylabel()


def test_the_weakest_edge_of_a_graph_can_be_seen(axes):
    edges = sl.dependency_graph("~ .", sl.dataset("usarrests"), lambda_=0.01).plot(axes()).lines
    assert min(edge.get_linewidth() * edge.get_alpha() for edge in edges) > 0.5
