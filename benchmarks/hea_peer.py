# /// script
# requires-python = ">=3.11"
# dependencies = ["hea"]
# ///
"""Times hea's port of bam, in an environment of its own."""

import io
from contextlib import redirect_stdout

import numpy as np
import polars as pl
from hea import family, models
from script_peer import ARGUMENTS, COLUMNS, LIMITS, report

formula, distribution, data = ARGUMENTS[0], getattr(family, ARGUMENTS[1].capitalize()), pl.DataFrame(COLUMNS)


def run():
    with redirect_stdout(io.StringIO()):
        fit = models.bam(formula, data, family=distribution(), discrete=True)
        fit.summary()
    return fit


report(run, lambda fit: np.ravel(fit.fitted_values)[: len(LIMITS["ours"])])
