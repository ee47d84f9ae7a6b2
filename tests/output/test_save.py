import csv
import shutil
import subprocess
from datetime import UTC, datetime, timedelta

import docx
import numpy as np
import pandas as pd
import pytest

import statlearn as sl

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
        tables = [labelled(mixed, characters[start : start + 400]).to_latex() for start in range(0, 2600, 400)]
    tables.append(sl.lm("y ~ factor(round(x, 1))", mixed).summary().save(tmp_path / "t.tex").read_text("utf-8"))
    paper = "\n".join([r"\documentclass{article}\begin{document}", *tables, r"\end{document}"])
    (tmp_path / "paper.tex").write_text(paper, "utf-8")
    run = subprocess.run(["pdflatex", "-halt-on-error", "paper"], cwd=tmp_path, capture_output=True, check=False)
    assert run.returncode == 0, run.stdout[-600:]
    assert b"Overfull \\vbox" not in run.stdout


def test_an_unknown_ending_is_refused(mixed, tmp_path):
    with pytest.raises(ValueError, match="docx"):
        labelled(mixed, "Dose").save(tmp_path / "t.xlsx")
