"""Each wrapper, from data frame and formula, beside the bare statsmodels call on a ready matrix."""

import numpy as np
import pandas as pd
import statsmodels.api as sm
from scipy.special import expit
from statsmodels.discrete.truncated_model import HurdleCountModel
from statsmodels.othermod.betareg import BetaModel

import statlearn as sl
from benchmarks.harness import Job, Python

ROWS = 100_000
COLUMNS = [f"x{j}" for j in range(5)]
RIGHT = " + ".join(COLUMNS)


def simulated(rng, rows=ROWS):
    x = rng.normal(size=(rows, len(COLUMNS)))
    eta = 0.5 + x @ [0.3, -0.2, 0.1, 0.2, -0.1]
    return pd.DataFrame(x, columns=COLUMNS).assign(
        y=eta + rng.standard_t(3, rows),
        n=rng.poisson(np.exp(eta)) * (rng.logistic(size=rows) < 1 + x[:, 0]),
        p=rng.beta(20 * expit(eta), 20 * expit(-eta)),
        g=np.arange(rows) // 10,
    )


def job(name, ours, response, bare, part=slice(0, 6)):
    """`part` is where statsmodels has the coefficients of the mean."""

    def ready(data):
        return data[response].to_numpy(), sm.add_constant(data[COLUMNS].to_numpy()), data["g"].to_numpy()

    peer = Python(lambda given: bare(*given), lambda result: result.params[part], ready)
    wrapper = Python(lambda data: ours(f"{response} ~ {RIGHT}", data), lambda fit: fit.coef().to_numpy()[:6])
    return Job(f"{name}, {ROWS:,} rows", simulated, wrapper, {"statsmodels": peer}, 0.9, tolerance=1e-3)


QUIET = {"disp": False, "maxiter": 200}
JOBS = [
    job("rlm", sl.rlm, "y", lambda y, x, _: sm.RLM(y, x).fit()),
    job(
        "geeglm",
        lambda *given: sl.geeglm(*given, id="g", corstr="exchangeable"),
        "y",
        lambda y, x, groups: sm.GEE(y, x, groups, cov_struct=sm.cov_struct.Exchangeable()).fit(),
    ),
    job("zeroinfl", sl.zeroinfl, "n", lambda y, x, _: sm.ZeroInflatedPoisson(y, x, x).fit(**QUIET), slice(6, 12)),
    job("hurdle", sl.hurdle, "n", lambda y, x, _: HurdleCountModel(y, x).fit(**QUIET), slice(6, 12)),
    job("betareg", sl.betareg, "p", lambda y, x, _: BetaModel(y, x).fit(**QUIET)),
    job(
        "from_statsmodels",
        lambda *given: sl.from_statsmodels(sm.Poisson, *given),
        "n",
        lambda y, x, _: sm.Poisson(y, x).fit(**QUIET),
    ),
]
