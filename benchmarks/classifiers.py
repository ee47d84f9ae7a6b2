"""The verbs that judge a classifier, beside R's. Every time includes the fits."""

from dataclasses import replace

import numpy as np

import statlearn as sl
from benchmarks.inference import ADDITIVE, LOGISTIC, NUMERIC, at_both_sizes, binary, logistic, r

REPLICATES = 20
CURVE = "roc(d$y, {}, levels = 0:1, direction = '<')"
OWN_CURVE = CURVE.format(f"fitted({LOGISTIC})")
HELD_OUT = (
    "set.seed(1); k <- sample(rep_len(1:10, nrow(d))); p <- numeric(nrow(d)); "
    f"for (j in 1:10) p[k == j] <- predict(glm({ADDITIVE}, binomial, d[k != j, ]), d[k == j, ], type = 'response')"
)


def beside_r(name, run, code, answer, *packages):
    small, large = at_both_sizes(name, binary, run, np.ravel, r(code, answer, *packages))
    return [replace(small, target=1), large]


def held_out(data):
    found = sl.cv(logistic(data))
    return [found.roc().auc, found.calibration().slope, found.confusion().accuracy]


JOBS = [
    *beside_r(
        "DeLong's test of two curves",
        lambda d: logistic(d).roc().test(sl.glm(NUMERIC, d, "binomial").roc()).statistic,
        f"roc.test({OWN_CURVE}, {CURVE.format(f'fitted(glm({NUMERIC}, binomial, d))')})",
        "result$statistic",
        "pROC",
    ),
    *beside_r(
        "best threshold",
        lambda d: logistic(d).roc().best_threshold().table.iloc[0],
        f"coords({OWN_CURVE}, 'best')",
        "unlist(result[1, ])",
        "pROC",
    ),
    *beside_r(
        "calibration slope",
        lambda d: logistic(d[::2]).calibration(d[1::2]).slope,
        f"new <- d[c(FALSE, TRUE), ]; z <- predict(glm({ADDITIVE}, binomial, d[c(TRUE, FALSE), ]), new); "
        "list(glm(new$y ~ z, binomial), glm(new$y ~ offset(z), binomial))",
        "coef(result[[1]])[2]",
    ),
    *beside_r(
        "roc, calibration and confusion of 10 folds",
        held_out,
        f"{HELD_OUT}; c(auc({CURVE.format('p')}), coef(glm(d$y ~ qlogis(p), binomial))[2], mean(d$y == (p > 0.5)))",
        "result",
        "pROC",
    ),
    *beside_r(
        f"optimism, {REPLICATES} resamples",
        lambda d: sl.optimism(logistic(d), replicates=REPLICATES).corrected[["Slope", "B"]],
        f"set.seed(1); validate(lrm({ADDITIVE}, d, x = TRUE, y = TRUE), B = {REPLICATES})",
        "result[c('Slope', 'B'), 'index.corrected']",
        "rms",
    ),
]
