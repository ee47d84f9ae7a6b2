from numpy.testing import assert_allclose as close

import statlearn as sl


def test_naive_bayes_gives_a_far_value_to_the_class_that_makes_it_likeliest(iris):
    fit = sl.naive_bayes("Species ~ Petal.Length", iris)
    assert list(fit.predict({"Petal.Length": [9, 12, 500]})) == ["virginica"] * 3


def test_naive_bayes_uses_the_threshold_for_a_level_that_a_class_never_had():
    fit = sl.naive_bayes("y ~ g", {"y": list("aabb"), "g": list("uuuv")})
    close(fit.predict({"g": ["v"]}, type="probs")["a"], 0.001 / 0.501)
