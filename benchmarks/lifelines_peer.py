# /// script
# requires-python = ">=3.11"
# dependencies = ["lifelines"]
# ///
"""Times the Kaplan-Meier curves of lifelines."""

from lifelines import KaplanMeierFitter
from script_peer import pandas_frame, report

data = pandas_frame()[["time", "status", "group"]]


def run():
    return [KaplanMeierFitter().fit(own.time, own.status).median_survival_time_ for _, own in data.groupby("group")]


report(run, list)
