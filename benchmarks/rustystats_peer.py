# /// script
# requires-python = ">=3.11"
# dependencies = ["rustystats"]
# ///
"""Times rustystats, from a polars frame to its printed summary."""

import polars
import rustystats
from script_peer import ARGUMENTS, COLUMNS, report

(family,), data = ARGUMENTS, polars.DataFrame(COLUMNS)
terms = {name: {"type": "linear"} for name in COLUMNS if name != "y"}


def run():
    fit = rustystats.glm_dict("y", terms, data, family=family).fit()
    fit.summary()
    return fit


report(run, lambda fit: [fit.params[1], fit.bse()[1]])
