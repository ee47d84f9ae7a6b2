# /// script
# requires-python = ">=3.11"
# dependencies = ["glmm", "pandas"]
# ///
"""Times the glmm package."""

import io
from contextlib import redirect_stdout

import glmm
from script_peer import ARGUMENTS, pandas_frame, report

(formula, family), data = ARGUMENTS, pandas_frame()


def run():
    with redirect_stdout(io.StringIO()):
        fit = glmm.fit(data, formula, family, reml=family == "gaussian")
        fit.summary()
    return fit


report(run, lambda fit: fit.beta)
