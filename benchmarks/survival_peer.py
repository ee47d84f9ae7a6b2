# /// script
# requires-python = ">=3.11"
# dependencies = ["survival", "pandas"]
# ///
"""Times the Cox model of the survival package on PyPI."""

import survival
from script_peer import ARGUMENTS, pandas_frame, report

(formula,), data = ARGUMENTS, pandas_frame()


def run():
    fit = survival.coxph(formula, data)
    str(survival.model_summary(fit))
    return fit


report(run, survival.coef)
