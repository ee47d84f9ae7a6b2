"""Data and checks that the tests of penalised models share."""

import numpy as np
import pandas as pd

FAMILIES = {
    "gaussian": "y",
    "binomial": "y > 0",
    "poisson": "round(exp(y / 3))",
    "multinomial": "cut(y, c(-Inf, -1, 1, Inf))",
}


def simulated(rows, columns, seed=0, correlation=0.5, effects=(1.5, -1, 0.5)):
    rng = np.random.default_rng(seed)
    x = np.sqrt(correlation) * rng.normal(size=(rows, 1)) + np.sqrt(1 - correlation) * rng.normal(size=(rows, columns))
    y = x[:, : len(effects)] @ np.array(effects) + rng.normal(size=rows)
    return pd.DataFrame(x * rng.lognormal(size=columns) + rng.normal(0, 5, columns)).add_prefix("x").assign(y=y)


def optimality_gap(fit, family, alpha, place, stiffness=1):
    """The largest violation of the optimality conditions, from nothing but the public results."""
    s, x = fit.lambda_[place], fit.model_matrix().to_numpy()[:, 1:]
    y, sds = fit._problem.problem.y.T, x.std(axis=0)[:, None]
    residuals = y - np.reshape(fit.predict(s=s, type="response").to_numpy(), y.shape)
    beta = np.reshape(fit.coef(s).to_numpy()[1:], (len(sds), -1)) * sds
    slopes = (x - x.mean(axis=0)).T @ residuals / len(y) / sds - s * (1 - alpha) * beta / (
        y.std() if family == "gaussian" else 1
    )
    gaps = np.where(beta != 0, np.abs(slopes - s * alpha * np.sign(beta)), np.abs(slopes) - s * alpha)
    return max(gaps.max() / np.sqrt(stiffness), np.abs(residuals.mean(axis=0)).max())


FORMULA = "y ~ a + b + c + g"
FOLDS = 3
PLANTED = 3  # the first rows, where outliers go


def ordinary(family, rng, rows=240):
    data = pd.DataFrame(rng.normal(size=(rows, 3)), columns=list("abc"))
    data["g"] = rng.choice(list("pqr"), rows)
    signal = data.a - 0.6 * data.b + 0.5 * (data.g == "q")
    responses = {
        "gaussian": signal + rng.normal(size=rows),
        "binomial": 1.0 * (signal + rng.logistic(size=rows) > 0),
        "poisson": 1.0 * rng.poisson(np.exp(signal / 2)),
        "multinomial": (np.outer(signal, [-1, 0, 1]) + rng.gumbel(size=(rows, 3))).argmax(axis=1),
    }
    return data.assign(y=responses[family], w=1.0, fold=np.arange(rows) % FOLDS)


def planted(fault, family, seed, rows=240):
    rng = np.random.default_rng(seed)
    data = ordinary(family, rng, rows)
    row = rng.integers(PLANTED)
    size = rng.choice([999_999, -999_999, 1e7 if family == "multinomial" else 1e9])
    match fault:
        case "predictor":
            data.loc[row, "a"] = size
        case "two predictors":
            data.loc[row, ["a", "b"]] = 999_999
        case "two folds":
            data.loc[[0, 1], "a"] = size
        case "response":
            data.loc[row, "y"] = abs(size)
        case "weight":
            data.loc[row, "w"] = abs(size)
        case "origin":
            data["a"] += 1.7e9
            data["y"] += 1e9 if family == "gaussian" else 0
        case "scale":
            data["a"] *= 1e-12
            data["b"] *= 1e12
        case "rare level":
            data.loc[row, "g"] = "rare"
    return data.astype({"g": "category"})
