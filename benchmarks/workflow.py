"""The work around a fit: starting up, building a model matrix, predicting, saving and loading."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import statlearn as sl
from benchmarks.harness import BRIEF, Job, Python, R, Repeats
from benchmarks.simulate import regression_data, right_side

MILLION, TRAINING_ROWS = 1_000_000, 5000
FORMULA = f"y ~ {right_side(6, 2)} + x0:f1"
fitting_data = partial(regression_data, numeric=6, levels=(12, 4))


def model_matrix(rows):
    formula = "~ x0 * f0 + f1 * f2 + bs(x1, df = 5) + poly(x2, 3)"

    def formulaic(data):
        import formulaic

        return formulaic.model_matrix(formula, data)

    def fingerprint(matrix):
        """A number for each column that depends on every row, sorted since the order of columns is a convention."""
        return np.sort(np.cos(np.arange(len(matrix))) @ np.asarray(matrix, float))

    peers = {
        "formulaic": Python(formulaic, fingerprint),
        "R": R(f"model.matrix({formula}, d)", "sort(cos(seq_len(nrow(d)) - 1) %*% result)", "library(splines)"),
    }
    return Job(
        f"model_matrix, factors, interactions and splines, {rows:,} rows",
        partial(regression_data, rows=rows, numeric=3, levels=(6, 4, 3)),
        Python(partial(sl.model_matrix, formula), fingerprint),
        peers,
        1.5,
        1e-8,
        repeats=BRIEF,
    )


def predict(family, rows):
    """Only the prediction is timed. The model is fitted to the first rows and predicts the last."""

    def ours(data):
        return sl.lm(FORMULA, data) if family == "gaussian" else sl.glm(FORMULA, data, family)

    def statsmodels(data):
        import statsmodels.api as sm
        import statsmodels.formula.api as smf

        return (smf.ols if family == "gaussian" else partial(smf.glm, family=sm.families.Binomial()))(
            FORMULA, data
        ).fit()

    def entry(fitter, **options):
        return Python(
            lambda ready: ready[0].predict(ready[1], **options),
            lambda predicted: np.asarray(predicted)[::97],
            lambda data: (fitter(data.iloc[:TRAINING_ROWS]), data.iloc[TRAINING_ROWS:].reset_index(drop=True)),
        )

    call = f"lm({FORMULA}, d[first, ])" if family == "gaussian" else f"glm({FORMULA}, {family}, d[first, ])"
    r = R(
        "predict(fit, new, type = 'response')",
        "result[seq(1, nrow(new), 97)]",
        f"first <- 1:{TRAINING_ROWS}; fit <- {call}; new <- d[-first, ]; rownames(new) <- NULL",
    )
    return Job(
        f"predict, {'lm' if family == 'gaussian' else family}, {rows:,} row{'s' * (rows > 1)}",
        partial(fitting_data, rows=TRAINING_ROWS + rows, family=family),
        entry(ours, type="response"),
        {"statsmodels": entry(statsmodels), "R": r},
        tolerance=1e-6,
        repeats=BRIEF,
    )


def first_summary():
    def process(imports, fit, answer):
        code = (
            f"import sys, pandas, {imports}; data = pandas.read_csv(sys.stdin); "
            f"fit = {fit}; print(fit.summary()); print({answer})"
        )

        def run(text):
            command = [sys.executable, "-c", code]
            return subprocess.run(command, input=text, stdout=subprocess.PIPE, text=True, check=True).stdout

        return Python(run, lambda printed: float(printed.splitlines()[-1]), lambda data: data.to_csv(index=False))

    formula = f"y ~ {right_side(4, 1)}"
    peer = process("statsmodels.formula.api as smf", f"smf.ols({formula!r}, data).fit()", "fit.params['x0']")
    return Job(
        "import and a first lm summary in a new process, 200 rows",
        partial(regression_data, rows=200, numeric=4, levels=(4,)),
        process("statlearn as sl", f"sl.lm({formula!r}, data)", "fit.coef()['x0']"),
        {"statsmodels": peer},
        1,
        1e-8,
        repeats=Repeats(least=5),
    )


def storage(rows):
    """No peer: the others' files hold the training rows, so theirs is a different job."""

    def saved(data):
        fit, folder = sl.lm(FORMULA, data), tempfile.TemporaryDirectory()
        return fit, fit.save(Path(folder.name) / "fit.statlearn"), folder  # the folder lasts while it is referred to

    def same_coefficients(fits):
        np.testing.assert_array_equal(fits[0].coef(), fits[1].coef())
        return fits[1].coef()

    entries = {
        "save": Python(
            lambda ready: (ready[0], ready[0].save(ready[1])),
            lambda result: same_coefficients((result[0], sl.load(result[1]))),
            saved,
        ),
        "load": Python(lambda ready: (ready[0], sl.load(ready[1])), same_coefficients, saved),
    }
    for name, entry in entries.items():
        yield Job(f"{name}, lm of {rows:,} rows", partial(fitting_data, rows=rows), entry, target=0, repeats=BRIEF)


JOBS = [
    model_matrix(MILLION),
    *(predict(family, rows) for family in ("gaussian", "binomial") for rows in (1, MILLION)),
    first_summary(),
    *storage(1000),
    *storage(MILLION),
]
