"""Ten-fold cross-validation of a lasso on a sparse matrix. The data is its entries, each with its row's response."""

from functools import partial

import numpy as np
import pandas as pd
from scipy import sparse

import statlearn as sl
from benchmarks.harness import Job, Python, R
from benchmarks.penalised import check, path_answer, r_answer
from benchmarks.simulate import response


def entries(rng, rows, columns, per_row, kind, family):
    """In text, rows differ in length and a word's frequency falls with its rank. Otherwise entries lie anywhere."""
    if kind == "text":
        lengths = 1 + rng.poisson(rng.gamma(2, per_row / 2, rows))
        shares = 1 / (np.arange(columns) + 5)
    else:
        lengths, shares = np.full(rows, per_row), np.ones(columns)
    row = np.repeat(np.arange(rows), lengths)
    column = rng.choice(columns, len(row), p=shares / shares.sum())
    value = np.ones(len(row)) if kind == "text" else rng.lognormal(0, 0.5, len(row))
    effects = rng.normal(size=columns) * (rng.random(columns) < 0.03)
    signal = np.bincount(row, value * effects[column])
    y = response(rng, 2 * (signal - signal.mean()) / signal.std(), family)
    return pd.DataFrame({"row": row, "column": column, "value": value, "y": y[row]})


def matrix_and_response(data):
    x = sparse.csr_array((data["value"], (data["row"], data["column"])))
    return x, data.groupby("row")["y"].first().to_numpy()


def job(kind, family, rows, columns, per_row):
    def answer(result):
        fit, x = result
        return path_answer(fit, np.sqrt(x.power(2).mean(axis=0) - x.mean(axis=0) ** 2), family, alpha=1)

    setup = (
        f"library(glmnet); doMC::registerDoMC(2); set.seed(1); family <- '{family}'; alpha <- 1; "
        "x <- Matrix::sparseMatrix(d$row + 1, d$column + 1, x = d$value); y <- d$y[!duplicated(d$row)]"
    )
    spreads = "sqrt(Matrix::colMeans(x^2) - Matrix::colMeans(x)^2)"
    return Job(
        f"cv_glmnet, {kind} {family}, {rows:,} x {columns:,}, {per_row} entries a row",
        partial(entries, rows=rows, columns=columns, per_row=per_row, kind=kind, family=family),
        Python(lambda given: (sl.cv_glmnet(*given, family), given[0]), answer, matrix_and_response),
        {"glmnet": R("cv.glmnet(x, y, family = family, parallel = TRUE)", r_answer(spreads), setup)},
        check=check,
    )


JOBS = [
    *(job(kind, family, 40_000, 60_000, 30) for kind in ("scattered", "text") for family in ("gaussian", "binomial")),
    job("text", "binomial", 3_000, 10_000, 50),
    job("text", "binomial", 100_000, 2_000, 20),
]
