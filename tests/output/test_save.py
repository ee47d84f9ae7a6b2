import csv
import importlib
import pkgutil
import shutil
import subprocess
from datetime import UTC, datetime, timedelta

import docx
import numpy as np
import pandas as pd
import pytest

import statlearn as sl
from statlearn.models.fit import Fit
from statlearn.output.document import Printable
from statlearn.output.savable import Savable

RESULTS = {
    "summary": lambda data: sl.lm("y ~ x + g", data).summary(),
    "anova": lambda data: sl.lm("y ~ x + g", data).anova(),
    "test": lambda data: sl.lm("y ~ x", data).bptest(),
    "means": lambda data: sl.lm("y ~ g", data).emmeans("g").pairs(),
    "tukey": lambda data: sl.aov("y ~ g", data).tukey_hsd(),
    "model_tables": lambda data: sl.aov("y ~ g * event * grade", data).model_tables("means"),
    "strata": lambda data: sl.aov("y ~ x + Error(g)", data).summary(),
    "responses": lambda data: sl.lm("cbind(y, z) ~ x", data).summary(),
    "roc": lambda data: sl.glm("event ~ x", data, "binomial").roc(),
    "confusion": lambda data: sl.glm("event ~ x", data, "binomial").confusion(),
    "curves": lambda data: sl.survfit("Surv(exp(x), y > 0) ~ g", data),
    "cv": lambda data: sl.cv(sl.lm("y ~ x", data), seed=1),
    "compare": lambda data: sl.compare([sl.lm("y ~ x", data), sl.lm("y ~ g", data)], seed=1),
    "boot": lambda data: sl.boot(sl.lm("y ~ x", data), seed=1),
    "kmeans": lambda data: sl.kmeans("~ x + y", data, 2, seed=1),
    "hclust": lambda data: sl.hclust("~ x + y", data.head(9)),
    "prcomp": lambda data: sl.prcomp("~ x + y", data),
    "quantiles": lambda data: sl.rq("y ~ x", data, [0.23, 0.77]),
    "quantiles' summary": lambda data: sl.rq("y ~ x", data, [0.23, 0.77]).summary(),
    "model_table": lambda data: sl.model_table([sl.lm("y ~ g", data)], layout="wide", reference=True),
}


def labelled(mixed, label):
    return sl.model_table([sl.lm("y ~ x", mixed)], labels={"x": label})


@pytest.mark.parametrize("name", RESULTS)
def test_every_result_with_a_table_saves_it_in_every_format(mixed, tmp_path, name):
    result = RESULTS[name](mixed)
    assert docx.Document(result.save(tmp_path / "t.docx")).tables
    for ending, mark in {"tex": r"\begin{tabular}", "html": "<table", "md": "-: |"}.items():
        assert mark in result.save(tmp_path / f"t.{ending}").read_text("utf-8")
    assert pd.read_csv(result.save(tmp_path / "t.csv")).select_dtypes("number").size


def descendants(kind):
    return {one for child in kind.__subclasses__() for one in (child, *descendants(child))}


def test_every_printed_result_is_a_fitted_model_or_saves_a_table():
    for module in pkgutil.walk_packages(sl.__path__, "statlearn."):
        importlib.import_module(module.name)
    results = [kind for kind in descendants(Printable) if kind.__module__.startswith("statlearn.")]
    assert len(results) > 50
    assert [kind.__name__ for kind in results if issubclass(kind, Fit) == issubclass(kind, Savable)] == []


def test_several_quantiles_save_their_tables_and_say_how_to_store_a_model(mixed, tmp_path):
    fit = sl.rq("y ~ x", mixed, [0.23, 0.77])
    np.testing.assert_allclose(pd.read_csv(fit.save(tmp_path / "t.csv"), index_col=0), fit.coef())
    tests = pd.read_csv(fit.summary().save(tmp_path / "t.csv"), index_col=["tau", "term"])
    np.testing.assert_allclose(tests.loc[0.77], fit[0.77].summary().table)
    with pytest.raises(ValueError, match=r"fit\[0.23\].save"):
        fit.save(tmp_path / "fit.statlearn")


def wide_results(mixed):
    name = "the_very_long_name_that_somebody_gave_to_a_column_of_a_spreadsheet"
    long = sl.lm(f"y ~ {name} * g", mixed.assign(**{name: mixed.x}))
    headed = {f"Adjusted for everything, WAVE {j}": long for j in range(5)}
    return [
        sl.model_table([sl.lm("y ~ x + g", mixed)] * 14),
        sl.model_table(headed, layout="wide", digits=8),
        sl.model_table(headed, conf_int=True, labels={"g": "WORDS AND MORE WORDS " * 5}),
        long.summary(),
        sl.prcomp("~ poly(x, 8) + poly(z, 8)", mixed),
    ]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
@pytest.mark.parametrize("points", [10, 11, 12])
def test_a_wide_latex_table_stays_on_the_page(mixed, tmp_path, points):
    tables = [result.save(tmp_path / "t.tex").read_text("utf-8") for result in wide_results(mixed)]
    paper = "\n".join([rf"\documentclass[{points}pt]{{article}}\begin{{document}}", *tables, r"\end{document}"])
    (tmp_path / "paper.tex").write_text(paper, "utf-8")
    run = subprocess.run(["pdflatex", "-halt-on-error", "paper"], cwd=tmp_path, capture_output=True, check=False)
    assert run.returncode == 0, run.stdout[-600:]
    assert [line for line in run.stdout.splitlines() if b"Overfull" in line] == []


def test_the_panels_of_a_wide_table_hold_every_cell_under_its_own_model(mixed, tmp_path):
    table = sl.model_table([sl.lm(f"y ~ poly(x, {degree})", mixed) for degree in range(1, 8)], layout="wide")
    panels = docx.Document(table.save(tmp_path / "t.docx")).tables
    assert len(panels) > 1
    assert table.to_latex().count("\\hline\nResponse") == table.to_latex().count("Response") > 1
    found = {}
    for panel in panels:
        assert sum(column.width.pt for column in panel.columns) <= 468
        head, *body = ([cell.text for cell in row.cells] for row in panel.rows)
        assert all(any(row[1:]) for row in body)
        for j in range(1, len(head), 3):
            found[head[j]] = {row[0]: row[j : j + 3] for row in body if row[j]}
    for header in table.table.columns.unique(0):
        assert found[header] == {label: list(row) for label, row in table.table[header].iterrows() if row.estimate}


def test_a_csv_file_has_the_numbers_unrounded(mixed, tmp_path):
    anova = sl.lm("y ~ x + g", mixed).anova()
    read = pd.read_csv(anova.save(tmp_path / "t.csv"), index_col=0)
    assert list(read.index) == ["x", "g", "Residuals"]
    np.testing.assert_allclose(read, anova.table, rtol=1e-12)


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-A1", "@SUM(A1)", " =1+1"])
def test_a_spreadsheet_gets_no_formula_in_a_cell_or_a_heading(mixed, tmp_path, text):
    data = mixed.assign(**{text: pd.Categorical(mixed.g.replace("a", text))})
    path = sl.lm(f"y ~ `{text}`", data).emmeans(text).save(tmp_path / "t.csv")
    head, *body = csv.reader(path.read_text("utf-8-sig").splitlines())
    assert head[0] == "'" + text
    assert "'" + text in [row[0] for row in body]


def test_a_word_file_is_dated_now(mixed, tmp_path):
    properties = docx.Document(labelled(mixed, "Dose").save(tmp_path / "t.docx")).core_properties
    for date in (properties.created, properties.modified):
        assert abs(datetime.now(UTC) - date.replace(tzinfo=UTC)) < timedelta(minutes=5)


def test_latex_spells_out_greek_letters_symbols_and_accents(mixed):
    assert r"\ensuremath{{\beta}}\textsubscript{1} \ensuremath{{\leq}} \'{e}" in labelled(mixed, "β₁ ≤ é").to_latex()


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles_whatever_the_labels_hold(mixed, tmp_path):
    characters = "".join(map(chr, [*range(1, 0x500), *range(0x1E00, 0x2300), 0x65E5, 0x1F600]))
    with pytest.warns(sl.StatlearnWarning, match="pdflatex has no"):
        tables = [labelled(mixed, characters[start : start + 80]).to_latex() for start in range(0, 2600, 80)]
    tables.append(sl.lm("y ~ factor(round(x, 1))", mixed).summary().save(tmp_path / "t.tex").read_text("utf-8"))
    paper = "\n".join([r"\documentclass{article}\begin{document}", *tables, r"\end{document}"])
    (tmp_path / "paper.tex").write_text(paper, "utf-8")
    run = subprocess.run(["pdflatex", "-halt-on-error", "paper"], cwd=tmp_path, capture_output=True, check=False)
    assert run.returncode == 0, run.stdout[-600:]
    assert b"Overfull \\vbox" not in run.stdout


def test_an_unknown_ending_is_refused(mixed, tmp_path):
    with pytest.raises(ValueError, match="docx"):
        labelled(mixed, "Dose").save(tmp_path / "t.xlsx")
