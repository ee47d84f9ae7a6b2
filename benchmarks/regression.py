"""lm and glm, from data frame and formula to a printed summary. The answer is x0's estimate and standard error."""

import io
from contextlib import redirect_stdout
from functools import partial

import statlearn as sl
from benchmarks.harness import Job, Python, R, Repeats, Script
from benchmarks.simulate import regression_data, right_side

R_ANSWER = "result['x0', 1:2]"


def ours(formula, family):
    def run(data):
        summary = (sl.lm(formula, data) if family == "gaussian" else sl.glm(formula, data, family)).summary()
        return summary, repr(summary)

    return Python(run, lambda result: result[0].coefficients.loc["x0"].iloc[:2])


def statsmodels(formula, family):
    def run(data):
        import statsmodels.api as sm
        import statsmodels.formula.api as smf

        families = {"binomial": sm.families.Binomial, "poisson": sm.families.Poisson}
        fit = (
            smf.ols(formula, data) if family == "gaussian" else smf.glm(formula, data, family=families[family]())
        ).fit()
        return fit, str(fit.summary())

    return Python(run, lambda result: [result[0].params["x0"], result[0].bse["x0"]])


def glum(formula, family):
    def run(data):
        from glum import GeneralizedLinearRegressor

        model = GeneralizedLinearRegressor(family=family, alpha=0, formula=formula, drop_first=True, robust=False)
        dispersion = None if family == "gaussian" else 1
        return model.fit(data).coef_table(data, data["y"], dispersion=dispersion)

    return Python(run, lambda table: table.loc["x0", ["coef", "se"]])


def r(formula, family):
    call = f"lm({formula}, d)" if family == "gaussian" else f"glm({formula}, {family}, d)"
    return R(f"s <- summary({call}); capture.output(print(s)); coef(s)", R_ANSWER)


def fixest(formula, family):
    call = (
        f"feols({formula}, d, vcov = 'iid')"
        if family == "gaussian"
        else f"feglm({formula}, d, '{family}', vcov = 'iid')"
    )
    setup = "library(fixest); setFixest_nthreads(parallel::detectCores())"
    return R(f"s <- summary({call}); capture.output(print(s)); as.matrix(coeftable(s))", R_ANSWER, setup)


def pyfixest(formula, family):
    def run(data):
        import pyfixest as pf

        fit = {"gaussian": pf.feols, "poisson": pf.fepois}[family](formula, data, vcov="iid")
        with redirect_stdout(io.StringIO()):
            fit.summary()
        return fit

    return Python(run, lambda fit: [fit.coef()["x0"], fit.se()["x0"]])


def rustystats(formula, family):
    return Script("rustystats_peer.py", (family,))


def job(family, rows, numeric, levels, peers, target):
    formula = f"y ~ {right_side(numeric, len(levels))}"
    absorbed = f"y ~ {right_side(numeric)} | {right_side(0, len(levels))}"
    makers = {maker.__name__: maker for maker in (statsmodels, glum, fixest, pyfixest, rustystats)} | {"R": r}
    entries = {name: makers[name](absorbed if name in ABSORBING and levels else formula, family) for name in peers}
    factors = f", factors of {' and '.join(map(str, levels))} levels" if levels else ""
    name = f"{'lm' if family == 'gaussian' else family}, {rows:,} x {numeric}{factors}"
    data = partial(regression_data, rows=rows, numeric=numeric, levels=levels, family=family)
    tolerance = 2e-3 + 10 / rows  # glum counts degrees of freedom otherwise
    return Job(name, data, ours(formula, family), entries, target, tolerance)


def small_job(name, family, run, code, answer):
    """A call that simulations and bootstraps make thousands of times."""
    data = partial(regression_data, rows=200, numeric=4, levels=(4,), family=family)
    ours = Python(run, lambda table: table.iloc[1, :2])
    return Job(f"{name}, 200 rows", data, ours, {"R": R(code, answer)}, 1, repeats=Repeats(seconds=0.5, most=500))


SMALL = f"y ~ {right_side(4, 1)}"
ABSORBING = ("fixest", "pyfixest")
TALL = ("glum", "fixest", "R", "rustystats")
JOBS = [
    small_job(
        "lm and its summary table",
        "gaussian",
        lambda data: sl.lm(SMALL, data).summary().coefficients,
        f"coef(summary(lm({SMALL}, d)))",
        R_ANSWER,
    ),
    small_job(
        "native logistic and its summary table",
        "binomial",
        lambda data: sl.glm(SMALL, data, "binomial", engine="native").summary().coefficients,
        f"coef(summary(glm({SMALL}, binomial, d)))",
        R_ANSWER,
    ),
    small_job(
        "lm and its type 1 anova",
        "gaussian",
        lambda data: sl.lm(SMALL, data).anova().table,
        f"anova(lm({SMALL}, d))",
        "unlist(result[2, 1:2])",
    ),
    *(job(family, 200, 4, (4,), ("statsmodels", "glum"), 2.5) for family in ("gaussian", "binomial")),
    *(job(family, 20_000, 8, (6,), ("glum", "fixest", "R", "statsmodels"), 2) for family in ("gaussian", "binomial")),
    *(job("gaussian", 1_000_000, columns, (), TALL, 7) for columns in (20, 50)),
    *(job("binomial", 1_000_000, columns, (), TALL, 4) for columns in (20, 50)),
    job("poisson", 1_000_000, 20, (), TALL, 2.5),
    *(job(family, 1_000_000, 5, (300, 50, 12), ("glum", *ABSORBING), 5) for family in ("gaussian", "poisson")),
]
