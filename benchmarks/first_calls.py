"""A first fit in a new process with nothing in numba's cache, for the models that compile."""

import os
import statistics
import subprocess
import sys
import tempfile

MOST_SECONDS = 5
RUNS = 3
CALLS = {
    "cv_glmnet": 'sl.cv_glmnet("mpg ~ .", cars)',
    "cv_glmnet, cox": 'sl.cv_glmnet("Surv(mpg, year %% 2) ~ weight + horsepower", cars, "cox")',
    "cv_glmnet, sparse": "sl.cv_glmnet(sparse.random_array((2000, 2000), density=0.01), range(2000), nlambda=5)",
    "glm with a factor, large": 'sl.glm("cylinders ~ factor(year)", cars.sample(10**5, replace=True), "poisson")',
    "gam": 'sl.gam("mpg ~ s(weight) + te(horsepower, year)", cars).summary()',
    "lmer": 'sl.lmer("mpg ~ acceleration + (acceleration | year) + (1 | origin)", cars).summary()',
    "glmer": 'sl.glmer("mpg > 22 ~ acceleration + (1 | year) + (1 | origin)", cars, "binomial").summary()',
    "coxph": 'sl.coxph("Surv(mpg, year %% 2) ~ weight", cars).summary()',
    "feols": 'sl.feols("mpg ~ weight | year + origin", cars).summary()',
    "random_forest": 'sl.random_forest("mpg ~ .", cars, ntree=20)',
    "random_forest, a factor": 'sl.random_forest("mpg ~ weight + factor(year)", cars, ntree=20)',
    "random_forest, a factor and 3 classes": 'sl.random_forest("factor(origin) ~ factor(year)", cars, ntree=20)',
    "regsubsets": 'sl.regsubsets("mpg ~ .", cars)',
}


def seconds_for(call):
    program = (
        'import time, statlearn as sl; from scipy import sparse; cars = sl.dataset("auto"); '
        f"start = time.perf_counter(); {call}; print(time.perf_counter() - start)"
    )
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {"NUMBA_CACHE_DIR": cache}
        return float(subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True).stdout)


def report(names):
    """Print the table, and say whether any call took too long."""
    print("| first call | statlearn | at most |\n| --- | --- | --- |")
    failed = False
    for name in names:
        seconds = statistics.median(seconds_for(CALLS[name]) for _ in range(RUNS))
        failed |= seconds > MOST_SECONDS
        print(
            f"| {name} | {seconds:.1f} s | {MOST_SECONDS} s{', missed' if seconds > MOST_SECONDS else ''} |", flush=True
        )
    return failed
