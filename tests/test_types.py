"""What a type checker makes of a user's program."""

import re
from pathlib import Path

from mypy import api

PROGRAM = """
from typing import assert_type

import statlearn as sl

cars = sl.dataset("auto")
fit = sl.lm("mpg ~ weight + year", cars)
assert_type(fit.summary().r_squared, float)
assert_type(sl.step(fit).summary().adj_r_squared, float)
assert_type(fit.update(". ~ weight").sigma(), float)
assert_type(sl.cv(fit).estimate, float)
assert_type(sl.cv_glmnet("mpg ~ .", cars).lambda_min, float)
sl.glm("mpg > 25 ~ weight", cars, family="binomial", engine="native").emmeans("weight", type="response").tidy()
sl.polr("ordered(origin) ~ weight", cars, method="probit").drop1(test="Chisq")

sl.glm("mpg > 25 ~ weight", cars, family="binomal")  # wrong
sl.glmnet("mpg ~ .", cars, family="gausian")  # wrong
fit.predict(cars, interval="confidance")  # wrong
fit.summary().r_sqared  # wrong
fit.roc()  # wrong
sl.cv(fit, loss="msee")  # wrong
sl.lme  # wrong
"""


def test_mypy_knows_the_results_and_rejects_wrong_choices(monkeypatch):
    monkeypatch.chdir(Path(__file__).parents[1])
    report = api.run(["--config-file", "", "--ignore-missing-imports", "--follow-imports", "silent", "-c", PROGRAM])[0]
    found = {int(line) for line in re.findall(r"^<string>:(\d+): error", report, re.MULTILINE)}
    assert found == {number for number, line in enumerate(PROGRAM.split("\n"), 1) if line.endswith("# wrong")}, report
