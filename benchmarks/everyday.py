"""The remaining public functions, beside the lines that a user would otherwise write."""

from functools import partial

import numpy as np
from sklearn.linear_model import LinearRegression
from sklearn.metrics import confusion_matrix

import statlearn as sl
from benchmarks.harness import BRIEF, Job, Python, R, Repeats
from benchmarks.simulate import regression_data

FOLDS = """
set.seed(1); folds <- sample(rep_len(1:10, nrow(d)))
held_out <- function(f) sum(sapply(1:10, function(i)
  sum((d$y[folds == i] - predict(lm(f, d[folds != i, ]), d[folds == i, ]))^2))) / nrow(d)
"""
FORMULAS = ["y ~ .", "y ~ x0 + x1 * f0"]


def jobs(rows):
    mixed, plain = (
        partial(regression_data, rows=rows, numeric=5, levels=(6,)),
        partial(regression_data, rows=rows, numeric=5),
    )
    classes = partial(mixed, family="binomial")

    def job(name, data, ours, peers=None, target=0, repeats=BRIEF):
        return Job(f"{name}, {rows:,} rows", data, ours, peers or {}, target, repeats=repeats)

    def fit(data):
        return sl.lm("y ~ .", data)

    def logistic(data):
        return sl.glm("y ~ .", data, "binomial")

    def through(estimator):
        return Python(lambda d: estimator(d).fit(x := d.drop(columns="y"), d.y).predict(x), lambda found: found[::97])

    def confusion(data):
        return confusion_matrix(data.y, logistic(data).fitted() > 0.5)

    return [
        job(
            "cv, lm, 10 folds",
            mixed,
            Python(lambda d: sl.cv(fit(d)), float),
            {"R": R("held_out(y ~ .)", "result", FOLDS)},
            2,
        ),
        job(
            "compare, two lm fits",
            mixed,
            Python(lambda d: sl.compare([sl.lm(formula, d) for formula in FORMULAS]), lambda found: found.table["cv"]),
            {"R": R(f"sapply(c({', '.join(FORMULAS)}), held_out)", "result", FOLDS)},
            2,
        ),
        job("learning_curve", mixed, Python(lambda d: sl.learning_curve(fit(d)), lambda found: found.table["cv"])),
        job(
            "split",
            mixed,
            Python(partial(sl.split, train=0.75), lambda parts: [part.y.sum() for part in parts]),
            {
                "R": R(
                    "set.seed(1); i <- sample(nrow(d), 0.75 * nrow(d)); list(d[i, ], d[-i, ])",
                    "sapply(result, function(p) sum(p$y))",
                )
            },
            target=1,
            repeats=Repeats(most=2000),  # as in a simulation, which soon uses the compiled loop
        ),
        job(
            "model_table, two fits", mixed, Python(lambda d: str(sl.model_table([sl.lm(f, d) for f in FORMULAS])), len)
        ),
        job(
            "gradient_descent, logistic",
            classes,
            Python(lambda d: sl.gradient_descent("y ~ .", d, "binomial"), lambda found: found.coef()),
            {"glm, for the answer": Python(logistic, lambda found: found.coef())},
        ),
        job(
            "as_sklearn, fit and predict",
            plain,
            through(lambda d: sl.as_sklearn(fit(d.head(50)))),
            {"scikit-learn": through(lambda _: LinearRegression())},
        ),
        job(
            "glm and confusion",
            classes,
            Python(lambda d: logistic(d).confusion(), lambda found: found.table),
            {"glm and scikit-learn": Python(confusion, np.asarray)},
        ),
        job(
            "lm and score",
            mixed,
            Python(lambda d: fit(d).score(d), float),
            {"R": R("mean((d$y - predict(lm(y ~ ., d), d))^2)", "result")},
        ),
        job("lm and check", mixed, Python(lambda d: fit(d[::2]).check(d), len)),
    ]


def on_dask(rows, family):
    def partitioned(data):
        import dask.dataframe as dd

        return dd.from_pandas(data, 4)

    def summary(data):
        return (sl.lm("y ~ .", data) if family == "gaussian" else sl.glm("y ~ .", data, family)).summary()

    ours = Python(summary, lambda found: found.coefficients.iloc[:, :2], partitioned)
    data = partial(regression_data, rows=rows, numeric=10, family=family)
    peers = {"in memory": Python(summary, ours.answer)}
    return Job(f"{family} fit on Dask's threads, {rows:,} x 10", data, ours, peers, 0, 1e-7, repeats=BRIEF)


JOBS = [*jobs(1000), *jobs(200_000), *(on_dask(1_000_000, family) for family in ("gaussian", "binomial"))]
