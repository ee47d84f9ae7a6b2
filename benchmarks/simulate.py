"""Simulated regression data: numeric columns x0, x1, ..., factors f0, f1, ..., and a response y."""

import numpy as np
import pandas as pd


def regression_data(rng, rows, numeric, levels=(), family="gaussian", correlation=0.2, active=None):
    """Columns of mixed centres and scales. Only the first `active` numeric columns matter."""
    shared = rng.normal(size=rows) * np.sqrt(correlation)
    columns, signal = {}, np.zeros(rows)
    for j in range(numeric):
        standard = shared + rng.normal(size=rows) * np.sqrt(1 - correlation)
        columns[f"x{j}"] = rng.normal(0, 3) + rng.lognormal(0, 0.7) * standard
        if active is None or j < active:
            signal += rng.normal() * standard
    for j, size in enumerate(levels):
        codes = rng.choice(size, rows, p=rng.dirichlet(np.full(size, 8)))
        columns[f"f{j}"] = pd.Categorical.from_codes(codes, [f"l{k:04}" for k in range(size)])
        signal += rng.normal(size=size)[codes]
    return pd.DataFrame({"y": response(rng, (signal - signal.mean()) / signal.std(), family), **columns})


def response(rng, signal, family):
    rows = len(signal)
    responses = {
        "gaussian": lambda: signal + rng.normal(size=rows),
        "binomial": lambda: (1.5 * signal - 0.4 + rng.logistic(size=rows) > 0).astype(float),
        "poisson": lambda: rng.poisson(np.exp(0.7 + signal / 2)).astype(float),
        "multinomial": lambda: (
            (np.outer(signal, [-1, 0, 1.2]) + rng.gumbel(size=(rows, 3))).argmax(axis=1).astype(float)
        ),
    }
    return responses[family]()


def right_side(numeric, factors=0):
    return " + ".join([f"x{j}" for j in range(numeric)] + [f"f{j}" for j in range(factors)])
