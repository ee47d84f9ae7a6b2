import html
import os
import re
import shutil
import subprocess

import docx
import numpy as np
import pytest

import statlearn as sl

HOSTILE = r"<img src=x onerror=alert(1)> | *a* _b_ $5 & 50% \input{x} [l](u)"


@pytest.fixture
def fits(mixed):
    data = mixed.assign(g=mixed.g.replace("b", "b" + HOSTILE))
    return {HOSTILE: sl.lm("y ~ x + g", data), "counts": sl.glm("visits ~ x", data, "poisson")}


def test_a_model_table_holds_each_fits_numbers(fits):
    table = sl.model_table(fits, labels={"x": "Dose"}, vcov="HC1").table["counts"]
    row = fits["counts"].tidy(vcov="HC1").iloc[1]
    assert list(table.iloc[2:4]) == [f"{row.estimate:.3f}***", f"({row.std_error:.3f})"]
    assert (table.index[2], table["Observations"], table["R²"]) == ("Dose", "120", "")


def test_labels_stay_text_in_every_format(fits, tmp_path):
    table = sl.model_table(fits)
    assert HOSTILE in table.to_text()
    assert html.escape(HOSTILE) in table.save(tmp_path / "t.html").read_text()
    assert r"&lt;img src=x onerror=alert(1)&gt; \| \*a\* \_b\_ \$5 &amp; 50% \\input{x} \[l\](u)" in table.to_markdown()
    assert r"\_b\_ \$5 \& 50\% \textbackslash{}input\{x\}" in table.to_latex()
    assert docx.Document(table.save(tmp_path / "t.docx")).tables[0].cell(0, 1).text == HOSTILE


def test_diagnostic_panels_show_the_residuals(mixed, axes):
    fit = sl.lm("y ~ x + g", mixed)
    panels = fit.plot(axes(2, 2))
    np.testing.assert_allclose(panels[0].collections[0].get_offsets(), np.column_stack([fit.fitted(), fit.residuals()]))
    np.testing.assert_allclose(
        panels[3].collections[0].get_offsets(), np.column_stack([fit.hatvalues(), fit.rstandard()])
    )
    assert fit.cooks_distance().idxmax() in [text.get_text() for text in panels[3].texts]


def test_an_effect_plot_draws_the_predictions(mixed, axes):
    fit = sl.glm("event ~ poly(x, 2) + z + g", mixed, "binomial")
    x, curve = fit.plot_effect("x", by="g", at={"z": 2}, ax=axes()).lines[-1].get_data()
    np.testing.assert_allclose(curve, fit.predict({"x": x, "z": 2, "g": "c"}, type="response"))
    assert len(sl.multinom("grade ~ x + g", mixed).plot_effect("g", ax=axes()).get_legend().texts) == 3


def test_plot_picks_the_picture_by_the_columns(mixed, axes):
    dots, boxes = sl.plot("y ~ x + g", mixed, ax=axes(1, 2))
    assert len(dots.collections[0].get_offsets()) == 120
    assert [label.get_text() for label in boxes.get_xticklabels()] == ["a", "b", "c"]
    rates = sl.plot("event ~ g", mixed, ax=axes())
    np.testing.assert_allclose(rates.lines[0].get_ydata().astype(float), (mixed.event == "yes").groupby(mixed.g).mean())


def test_many_rows_are_drawn_as_counts(axes):
    x = np.random.default_rng(0).normal(size=30_000)
    assert sl.plot("y ~ x", {"x": x, "y": x**2}, ax=axes()).collections[0].get_array().sum() == len(x)


def test_coefficient_roc_and_calibration_plots_show_their_tables(mixed, axes):
    fit = sl.glm("event ~ x + g", mixed, "binomial")
    np.testing.assert_allclose(fit.plot_coef(axes(), exponentiate=True).lines[1].get_xdata(), np.exp(fit.coef()[1:]))
    np.testing.assert_allclose(fit.roc().plot(axes()).lines[0].get_ydata(), fit.roc().table["sensitivity"])
    np.testing.assert_allclose(
        fit.calibration().plot(axes()).lines[0].get_ydata().astype(float), fit.calibration().table["observed"]
    )


@pytest.fixture
def report(fits, mixed, tmp_path):
    candidates = {HOSTILE: fits[HOSTILE], "lasso": sl.cv_glmnet("y ~ x", mixed, folds=3)}
    return sl.compare(candidates, 4, seed=7).report(tmp_path / "report.html", nested=True)


def test_the_report_stands_alone_and_says_how_to_repeat_it(report):
    page = report.read_text("utf-8")
    assert page.count('<img src="data:image/png') >= 4
    assert not re.search(r"<script|<link|https?://|<img src=x", page)
    assert all(
        words in page
        for words in ("4 folds, seed 7", "Rows: 120", "statlearn 0.", "y ~ x + g", "Repeating the whole choice")
    )


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
@pytest.mark.parametrize("width", [360, 1200])
def test_in_chromium_the_report_fits_the_window_and_labels_stay_text(report, tmp_path, width):
    (
        probe := tmp_path / "probe.html"
    ).write_text(f"""<iframe src="report.html" style="width:{width}px;border:0" onload="
        const page = this.contentDocument, root = page.documentElement;
        document.title = [root.scrollWidth <= root.clientWidth, [...page.images].every(image => image.naturalWidth > 0),
            page.body.innerText.includes('onerror=alert(1)')]"></iframe>""")
    flags = (
        "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
        "--disable-component-update"
    )
    flags += " --disable-sync --allow-file-access-from-files --dump-dom" + " --no-sandbox" * (
        hasattr(os, "geteuid") and os.geteuid() == 0
    )
    command = [shutil.which("chromium"), *flags.split(), f"--user-data-dir={tmp_path / 'profile'}", probe.as_uri()]
    assert "<title>true,true,true</title>" in subprocess.run(command, capture_output=True, text=True, timeout=90).stdout


@pytest.mark.parametrize("distinct", [1, 3, 50, 120])
def test_a_histogram_of_evenly_spread_whole_numbers_is_flat(distinct, axes):
    ax = sl.plot("~ age", {"age": np.repeat(np.arange(distinct) + 18, 100)}, ax=axes())
    heights = [bar.get_height() for bar in ax.patches]
    assert len(set(heights)) == 1 and sum(heights) == 100 * distinct


def test_the_note_on_losses_off_the_scale_counts_the_test_loss(cars, axes):
    far = cars.assign(mpg=cars.mpg + 100)
    sweep = sl.tune(sl.lm, "mpg ~ poly(weight, k)", cars, grid={"k": [1, 2, 3]}, test=far)
    assert sweep.plot(axes()).get_title("right").endswith("up to 1e+04")


def test_rates_of_a_rare_event_fill_the_plot(axes):
    data = {"g": ["a", "b"] * 1000, "claimed": np.arange(2000) % 101 == 0}
    assert 0.01 < sl.plot("claimed ~ g", data, ax=axes()).get_ylim()[1] < 0.03


def test_which_picks_diagnostic_panels_by_rs_numbers(mixed, axes):
    fit = sl.lm("y ~ x + g", mixed)
    spikes = fit.plot(axes(), which=4).collections[0].get_segments()
    np.testing.assert_allclose([top for _, top in sorted(tuple(spike[1]) for spike in spikes)], fit.cooks_distance())
    titles = [ax.get_title("left") for ax in fit.plot(axes(1, 2), which=[5, 1])]
    assert titles == ["Residuals vs leverage", "Residuals vs fitted"]
    with pytest.raises(ValueError, match="which=0 is not one of 1, 2"):
        fit.plot(which=0)
