"""The pages of the manual that are made from the code."""

import re

import pytest

from manual.from_r import from_r
from manual.reference import reference_pages


@pytest.fixture(scope="module")
def rows():
    return dict(re.findall(r"^\| `(.*?)` \| (.*) \|$", from_r(), re.MULTILINE))


def test_what_is_missing_goes_by_its_name_in_r(rows):
    assert "scipy" in rows["t.test"] and "t_test" not in rows


def test_a_counterpart_that_is_written_as_a_call_has_a_row(rows):
    names = {theirs.split("(")[0] for theirs in rows}
    assert {"hclust", "biplot", "pairs", "glasso", "set.seed"} <= names


@pytest.mark.parametrize("verb", ["summary", "tidy", "coef", "confint"])
def test_a_common_verb_leads_first_to_the_method_that_most_models_have(rows, verb):
    assert rows[verb].startswith(f"[`fit.{verb}()`](reference/class-EstimateVerbs.md#{verb})")


def test_a_result_that_is_a_data_frame_has_a_page_too():
    pages = reference_pages()
    assert "(class-TermImportance.md)" in pages["reference/class-Fit.md"]
    assert "## plot" in pages["reference/class-TermImportance.md"]
