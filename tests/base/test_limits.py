import subprocess
import sys
import tracemalloc
from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import statlearn as sl
from statlearn.base import limits

PROGRAM = """
import resource
import numpy as np
import statlearn as sl

def data(levels):
    rows = np.arange(6 * levels)
    return {{"g": rows % levels, "x": np.cos(rows), "y": rows % 7, "c": np.array(list("abc"))[rows // levels % 3]}}

sl.lm("Sepal.Width ~ Species", sl.dataset("iris"))  # pyarrow and BLAS reserve their address space on first use
in_use = 1024 * int(open("/proc/self/status").read().split("{field}:")[1].split()[0])
resource.setrlimit(resource.{limit}, (in_use + 800_000_000,) * 2)
for fitter, left in [(sl.lm, "y"), (sl.glm, "y"), (sl.multinom, "c"), (sl.glmnet, "y"), (sl.model_matrix, "")]:
    fitter(left + " ~ x + factor(g)", data(5))
    try:
        fitter(left + " ~ x + factor(g)", data(5000))
    except sl.FormulaError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize(("limit", "field"), [("RLIMIT_AS", "VmSize"), ("RLIMIT_DATA", "VmData")])
def test_under_ulimit_a_small_factor_is_fitted_and_a_large_one_is_refused_by_name(limit, field):
    program = PROGRAM.format(limit=limit, field=field)
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=False)
    assert done.stdout.count("4,999 of them for factor(g)") == 5, done.stderr


def with_a_factor(rows, levels):
    rng = np.random.default_rng(0)
    return {"g": pd.Categorical(np.arange(rows) % levels), "x": rng.normal(size=rows), "y": rng.integers(2, size=rows)}


def peak_bytes(fit):
    tracemalloc.start()
    try:
        fit()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("fitter", "right"),
    [(sl.neural_net, "g"), (sl.svm, "g"), (sl.tree, "g:x"), (partial(sl.learner, LogisticRegression()), "g")],
)
def test_a_learner_refuses_a_matrix_too_large_for_memory(monkeypatch, fitter, right):
    monkeypatch.setattr(limits, "memory", lambda: 5e6)
    data = with_a_factor(3000, 300)
    with pytest.raises(sl.DataError, match="300 of them for g"):
        fitter(f"y ~ {right}", data)
    assert sl.tree("y ~ g", data).nobs() == 3000  # which needs no column for each level


def test_a_fit_that_needs_qr_stays_within_memory_or_is_refused(monkeypatch):
    data = with_a_factor(10_000, 400)
    nearly_collinear = partial(sl.lm, "y ~ g + x + I(x + 1e-6 * x^2)", data)
    nearly_collinear()  # so that imports are not counted
    peak = peak_bytes(nearly_collinear)
    monkeypatch.setattr(limits, "memory", lambda: 0.8 * peak)
    assert sl.lm("y ~ g + x", data).nobs() == 10_000
    with pytest.raises(sl.DataError, match="collinear"):
        nearly_collinear()


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_cv_glmnet_solves_fewer_folds_at_once_to_stay_within_memory(monkeypatch, family):
    fit = partial(sl.cv_glmnet, "y ~ x + g", with_a_factor(4000, 400), family, lambda_=[0.02, 0.015])
    roomy = fit()
    limit = 0.6 * peak_bytes(fit)
    monkeypatch.setattr(limits, "memory", lambda: limit)
    assert peak_bytes(fit) < limit
    np.testing.assert_allclose(fit().cvm, roomy.cvm, rtol=1e-4)
