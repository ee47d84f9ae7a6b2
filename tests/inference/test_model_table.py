import pytest

import statlearn as sl


@pytest.mark.parametrize("form", ["to_text", "to_html", "to_markdown", "to_latex"])
def test_a_fits_warnings_and_its_being_firths_are_beneath_the_table(mixed, form):
    with pytest.warns(sl.StatlearnWarning, match="separated"):
        separated = sl.glm("x > 0 ~ x", mixed, "binomial")
    fits = {"Plain": separated, "Penalised": separated.update(method="firth"), "Sound": sl.lm("y ~ x", mixed)}
    text = " ".join(getattr(sl.model_table(fits), form)().split())
    assert "Plain: Warning: The data are separated" in text
    assert "Penalised: Estimates are by Firth" in text
    assert "Sound:" not in text


def test_an_aliased_coefficient_is_marked_and_explained(mixed):
    with pytest.warns(sl.StatlearnWarning, match="aliased"):
        table = sl.model_table([sl.polr("grade ~ x + I(2 * x)", mixed)])
    assert table.table.loc["I(2 * x)", "(1)"] == "aliased"
    assert "is a linear combination of x" in table.notes[-1]
