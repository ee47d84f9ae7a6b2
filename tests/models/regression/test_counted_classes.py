import pandas as pd
import pytest
from numpy.testing import assert_allclose

import statlearn as sl

COUNTS = pd.DataFrame({"a": [3, 1, 0, 5, 2, 0], "b": [1, 4, 2, 2, 0, 0], "c": [2, 2, 6, 1, 3, 0], "x": range(6)})


@pytest.mark.parametrize("classes", [["a", "b"], ["a", "b", "c"]])
def test_counts_equal_a_weighted_row_for_each_class(classes, tmp_path):
    fit = sl.multinom(f"cbind({', '.join(classes)}) ~ x", COUNTS)
    stacked = sl.multinom("variable ~ x", COUNTS.melt("x", classes), weights="value")
    assert_allclose(fit.summary().table, stacked.summary().table)
    assert_allclose(fit.anova().table, stacked.anova().table)
    assert_allclose(sl.anova(fit.update("~ 1"), fit).table, sl.anova(stacked.update("~ 1"), stacked).table)
    assert_allclose(fit.fitted(), stacked.predict(COUNTS, type="probs"))
    assert_allclose(fit.avg_slopes().table["estimate"], stacked.avg_slopes().table["estimate"])
    assert_allclose(sl.load(fit.save(tmp_path / "fit")).predict(COUNTS, type="probs"), fit.fitted())


@pytest.mark.parametrize(
    "verb", [sl.cv, sl.boot, lambda fit: fit.score(), lambda fit: fit.confusion(), lambda fit: fit.vcov("HC0")]
)
def test_a_verb_that_needs_one_class_in_each_row_says_so(verb):
    with pytest.raises((ValueError, AttributeError), match="one class in each row"):
        verb(sl.multinom("cbind(a, b, c) ~ x", pd.concat([COUNTS] * 3, ignore_index=True)))


def test_a_mistyped_link_is_not_taken_for_another(cars):
    with pytest.raises(ValueError, match="is not one of") as caught:
        sl.polr("cut(mpg, 3) ~ year", cars, method="logit")
    assert "Did you mean" not in str(caught.value)
