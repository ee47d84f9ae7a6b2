import numpy as np
import pandas as pd
import pytest

import statlearn as sl
from statlearn.models.fit import Fit
from statlearn.models.regression.glm import Glm
from statlearn.models.regression.linear_folds import LinearFolds
from statlearn.models.regression.lm import Lm

SCHEMES = [{"folds": 5, "repeats": 2}, {"folds": "loo"}, {"folds": sl.holdout(0.3)}, {"folds": sl.forward(3, "z")}]


@pytest.fixture
def shortcuts(monkeypatch):
    """For each call of the least-squares shortcut, how many folds it left to refits."""
    left, held_out = [], LinearFolds.held_out

    def counted(self, rows, plan):
        means, pending = held_out(self, rows, plan)
        left.append(len(pending))
        return means, pending

    monkeypatch.setattr(LinearFolds, "held_out", counted)
    return left


def forbid_shortcuts(patch):
    for kind in (Lm, Glm):
        patch.setattr(kind, "refits", Fit.refits)


@pytest.mark.filterwarnings("ignore::statlearn.StatlearnWarning")
@pytest.mark.parametrize("scheme", SCHEMES, ids=str)
@pytest.mark.parametrize("family", [None, "poisson"])
@pytest.mark.parametrize(
    "right",
    [
        "poly(x, 3) * g + scale(z) + offset(w / 9)",
        "x + I(2 * x) + rare",
        "poly(x, 2):z",
        "0 + scale(x) + z",
        "ns(x, 3) + I(z - mean(z))",
        "x + offset(z / max(z))",
    ],
)
def test_every_shortcut_equals_plain_refitting(mixed, monkeypatch, scheme, family, right):
    data = mixed.head(45).assign(rare=["one"] + ["u", "v"] * 22)
    options = {"weights": "w - (z > 4.5)"}
    fit = sl.glm(f"visits ~ {right}", data, family, **options) if family else sl.lm(f"y ~ {right}", data, **options)
    quick = sl.cv(fit, **scheme)
    forbid_shortcuts(monkeypatch)
    plain = sl.cv(fit, **scheme)
    np.testing.assert_allclose(quick.predictions, plain.predictions, rtol=1e-6)
    assert (quick.estimate, quick.se) == pytest.approx((plain.estimate, plain.se))


@pytest.mark.filterwarnings("ignore:.*could not be scored", "ignore:.*warned in")
@pytest.mark.parametrize("scheme", SCHEMES, ids=str)
@pytest.mark.parametrize("right", ["poly(x, k)", "g * poly(x, degree = k) + z", "poly(exp(2 * x), k)"])
def test_a_degree_sweep_equals_fitting_each_degree(mixed, monkeypatch, shortcuts, scheme, right):
    def sweep():
        return sl.tune(
            sl.lm, f"y ~ {right}", mixed.head(70), {"k": [3, 1, 5]}, test=mixed.tail(50), weights="w", **scheme
        )

    quick = sweep()
    assert len(shortcuts) == 1
    forbid_shortcuts(monkeypatch)
    pd.testing.assert_frame_equal(quick.table, sweep().table, rtol=1e-6)
    assert len(shortcuts) == 1


@pytest.mark.parametrize("scheme", SCHEMES, ids=str)
def test_least_squares_needs_no_refits_on_ordinary_data(mixed, shortcuts, scheme):
    sl.cv(sl.lm("y ~ poly(x, 3) * g + scale(z)", mixed, weights="w"), **scheme)
    assert shortcuts == [0]


def test_a_glm_is_cross_validated_from_its_own_design(mixed, monkeypatch):
    fit = sl.glm("visits ~ poly(x, 3) + g", mixed, "poisson")
    expected = sl.cv(fit).estimate
    monkeypatch.setattr("statlearn.models.model_call.ModelCall.refit", lambda *given: pytest.fail("It refitted."))
    assert sl.cv(fit).estimate == expected


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_batched_resamples_equal_solving_each(mixed, family):
    fit = sl.glm("I(y > 0) ~ poly(x, 2) + g", mixed, family, weights="w")
    pd.testing.assert_frame_equal(
        sl.boot(fit, replicates=30).t, sl.boot(fit, lambda one: one.coef(), replicates=30).t, atol=1e-6
    )
