"""Every quick route must give what fitting from scratch gives, whatever is planted in the data."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest

import statlearn as sl
from statlearn.models.model_call import ModelCall
from statlearn.models.regression import regression_refits
from statlearn.models.regression.linear_folds import LinearFolds

pytestmark = pytest.mark.filterwarnings("ignore::statlearn.StatlearnWarning")

ROWS = 48
FOLDS = np.arange(ROWS) % 4
PLANTS = {
    "nothing": lambda data, row: data,
    "999999": lambda data, row: data.assign(x=data.x.mask(row, 999999)),
    "1e9": lambda data, row: data.assign(x=data.x.mask(row, 1e9)),
    "1e9 in two columns": lambda data, row: data.assign(x=data.x.mask(row, 1e9), z=data.z.mask(row, 1e9)),
    "1e9 in the response": lambda data, row: data.assign(y=data.y.mask(row, 1e9)),
    "1e13": lambda data, row: data.assign(z=data.z.mask(row, 1e13)),
    "large origins": lambda data, row: data.assign(x=data.x + 1e6, y=data.y + 1e9),
    "tiny scales": lambda data, row: data.assign(x=data.x * 1e-9, y=data.y * 1e-9),
    "heavy weight": lambda data, row: data.assign(w=data.w.mask(row, 999999)),
    "rare level": lambda data, row: data.assign(g=data.g.mask(row, "rare")),
    "rare reference level": lambda data, row: data.assign(g=data.g.mask(row, "A")),
}


@pytest.fixture(params=[(plant, seed) for plant in PLANTS for seed in range(2)], ids=str)
def awkward(request):
    plant, seed = request.param
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.normal(size=(ROWS, 3)), columns=["x", "z", "u"])
    data = data.assign(g=rng.permutation(list("abc") * (ROWS // 3)), w=rng.integers(1, 4, ROWS))
    signal = data.x - data.z / 2 + (data.g == "b")
    data = data.assign(y=signal + rng.normal(size=ROWS), visits=rng.poisson(np.exp(1 + signal / 3)))
    return PLANTS[plant](data, data.index == rng.integers(ROWS))


@pytest.fixture
def calls(monkeypatch):
    """Counts the calls of the least-squares shortcut, the refits from scratch, and the resamples solved in a batch."""
    counts = Counter()

    def count_in(owner, name, amount=lambda result: 1):
        function = getattr(owner, name)

        def counted(*arguments, **options):
            result = function(*arguments, **options)
            counts[name] += amount(result)
            return result

        monkeypatch.setattr(owner, name, counted)

    count_in(LinearFolds, "held_out")
    count_in(ModelCall, "refit")
    count_in(regression_refits, "batched_irls", lambda result: result[2].sum())
    return counts


def held_out_by_hand(fitter, data, folds):
    parts = [
        fitter(data[folds != fold]).predict(data[folds == fold], type="response", unseen="missing")
        for fold in np.unique(folds)
    ]
    return pd.concat(parts).sort_index()


def assert_same_errors(found, expected, truth):
    """Errors and not predictions are compared, since a large origin would hide any difference in those."""
    errors = truth - expected
    np.testing.assert_allclose(truth - found, errors, rtol=1e-5, atol=1e-5 * errors.abs().median())


@pytest.mark.parametrize("folds", ["given", "loo"])
@pytest.mark.parametrize("formula", ["y ~ x + z + g", "y ~ poly(x, 2) + scale(z)"])
def test_least_squares_folds_equal_refits(awkward, calls, formula, folds, data_path):
    def fitter(data):
        return sl.lm(formula, data, weights="w")

    found = sl.cv(fitter(awkward), "loo" if folds == "loo" else FOLDS)
    assert calls["held_out"] == 1 or fitter(awkward).coef().isna().any()
    labels = np.arange(ROWS) if folds == "loo" else FOLDS
    assert_same_errors(found.predictions, held_out_by_hand(fitter, awkward, labels), awkward.y)


def test_a_degree_sweep_equals_refits(awkward, calls):
    table = sl.tune(sl.lm, "y ~ poly(x, k) + z", awkward, {"k": [1, 2, 3]}, folds=FOLDS, loss="mae").table
    for degree in table.dropna(subset="cv").index:

        def fitter(data, degree=degree):
            return sl.lm(f"y ~ poly(x, {degree}) + z", data)

        assert table.cv[degree] == pytest.approx(
            (awkward.y - held_out_by_hand(fitter, awkward, FOLDS)).abs().mean(), rel=1e-5, abs=0
        )
        assert table.train[degree] == pytest.approx(fitter(awkward).score(loss="mae"), rel=1e-5, abs=0)
    assert calls["held_out"] == 1 or awkward.z.max() == 1e9


@pytest.mark.parametrize("formula", ["visits ~ x + z + g", "visits ~ poly(x, 2) + scale(z)"])
def test_a_glms_folds_from_its_own_design_equal_refits(awkward, calls, formula):
    def fitter(data):
        return sl.glm(formula, data, "poisson", weights="w")

    found = sl.cv(fitter(awkward), FOLDS)
    assert calls["refit"] <= 1 or awkward.z.max() == 1e9  # there x and z are all but one column
    assert_same_errors(found.predictions, held_out_by_hand(fitter, awkward, FOLDS), awkward.visits)


@pytest.mark.parametrize(("response", "family"), [("y", "gaussian"), ("visits", "poisson")])
def test_batched_resamples_equal_refits(awkward, calls, response, family):
    def fitter(data):
        return sl.glm(f"{response} ~ x + z + g", data, family, weights="w")

    slopes = ["x", "z"]
    found = sl.boot(fitter(awkward), replicates=12).t[slopes]
    assert calls["batched_irls"] > 0 or awkward.y.min() > 1e8  # rounding hides whether a batch has converged
    expected = sl.boot(awkward, lambda rows: fitter(rows).coef()[slopes], replicates=12).t
    for name in slopes:
        np.testing.assert_allclose(found[name], expected[name], rtol=1e-4)


@pytest.mark.parametrize("start", ["1", "x + z + u + g"])
@pytest.mark.parametrize(("response", "family"), [("y", None), ("visits", "poisson")])
def test_each_step_is_the_best_among_refits(awkward, calls, response, family, start):
    def aic(terms):
        formula = f"{response} ~ {' + '.join(sorted(terms)) or 1}"
        return (sl.glm(formula, awkward, family) if family else sl.lm(formula, awkward)).aic()

    formula, scope = f"{response} ~ {start}", ["x", "z", "u", "g"]
    path = sl.step(sl.glm(formula, awkward, family) if family else sl.lm(formula, awkward), scope).steps
    assert calls["refit"] == 1
    present = set(start.split(" + ")) - {"1"}
    constant = aic(present) - path["AIC"].iloc[0]
    for change, reported in zip(path["Step"].iloc[1:], path["AIC"].iloc[1:], strict=True):
        best = min(aic(present ^ {term}) for term in scope)
        present ^= {change[2:]}
        assert reported + constant == pytest.approx(aic(present), abs=1e-3)
        assert aic(present) <= best + 1e-3 or path["Df"].eq(0).any()
    assert aic(present) <= min(aic(present ^ {term}) for term in scope) + 1e-3


@pytest.mark.parametrize("method", ["exhaustive", "forward", "backward"])
def test_each_subset_has_the_fit_of_its_own_columns(awkward, calls, method):
    found = sl.regsubsets("y ~ x + z + u", awkward, method=method, weights="w")
    assert not calls["refit"]
    for size, rss in found.table.rss.items():
        plain = sl.lm("y ~ " + " + ".join(found.coef(size).index[1:]), awkward, weights="w")
        assert rss == pytest.approx(plain.deviance(), rel=1e-5, abs=0)
        np.testing.assert_allclose(found.coef(size), plain.coef(), rtol=1e-4)
    if method != "backward":
        least = min(sl.lm(f"y ~ {name}", awkward, weights="w").deviance() for name in "xzu")
        assert found.table.rss[1] == pytest.approx(least, rel=1e-5, abs=0)
