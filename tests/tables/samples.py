"""Data and helpers that the tests of tables and formulas share."""

import numpy as np
import pandas as pd
from hypothesis import settings

import statlearn as sl


def columns(formula, data=None):
    return list(sl.model_matrix(formula, data).columns)


SEEDED = settings(derandomize=True, deadline=None, database=None, max_examples=300)


RNG = np.random.default_rng(2)


PLAIN = pd.DataFrame(
    {
        "y": RNG.normal(size=40).round(2),
        "x": RNG.integers(1, 120, 40).astype(float),
        "h": RNG.integers(-40, 40, 40) / 4,
        "g": RNG.choice(["u", "v", "w"], 40),
        "flag": RNG.random(40) < 0.5,
        "day": pd.Timestamp("2020-03-01") + pd.to_timedelta(RNG.integers(0, 900, 40), "D"),
        "wait": pd.to_timedelta(RNG.integers(0, 90, 40), "h"),
    }
)


CLEAN = PLAIN[["y", "x", "day", "g"]].assign(x=PLAIN.x * 101.25)


def saved(frame=CLEAN, **options):
    return frame.to_csv(index=False, **options)
