import numpy as np
import pytest

import statlearn as sl
from tests.models.penalised.simulated import (
    simulated,
)


def test_separable_classes_give_a_finite_path(mixed):
    fit = sl.cv_glmnet("x > 0 ~ x + z", mixed, "binomial")
    assert np.isfinite(fit.glmnet_fit.coef()).all(axis=None)
    assert (fit.predict(s="lambda.min", type="class") == (mixed.x > 0)).all()


def test_a_missed_optimum_warns(mixed, monkeypatch):
    monkeypatch.setattr("statlearn.models.penalised.solver.proximal_newton._MOST_NEWTON_STEPS", 1)
    with pytest.warns(sl.StatlearnWarning, match="misses the optimality conditions"):
        sl.glmnet("event ~ x + z", mixed, "binomial")


def test_a_gaussian_miss_does_not_blame_classes(monkeypatch):
    for name in ("_FIRST_PASSES", "_MOST_PASSES"):
        monkeypatch.setattr(f"statlearn.models.penalised.solver.proximal_newton.{name}", 0)
    with pytest.warns(sl.StatlearnWarning, match="There, some columns may be nearly collinear"):
        sl.glmnet("y ~ .", simulated(30, 3))


@pytest.mark.parametrize("options", [{"lambda_": [0.1, 0]}, {"penalty_factor": {"x": 0}}], ids=str)
@pytest.mark.parametrize(("family", "response"), [("binomial", "x > 0"), ("multinomial", "cut(x, 3)")])
def test_classes_that_are_separated_without_a_penalty_warn(mixed, family, response, options):
    with pytest.warns(sl.StatlearnWarning, match="separated: x"):
        sl.glmnet(f"{response} ~ x + z", mixed, family, **options)
