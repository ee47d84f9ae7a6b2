"""Compare coxph, clogit, survfit and survdiff with live R: `uv run python -m tests.parity.compare_survival`."""

import sys

import numpy as np
import pandas as pd

from tests.parity.harness import Case
from tests.parity.live import SETS, compare
from tests.parity.random_cases import pick

RESPONSES = ["Surv(time, status)", "Surv(week, status)", "Surv(week, status + 1)", "Surv(entry, week, status == 1)"]
CURVE = "with({0}, c(time, n.risk, n.event, surv, std.err, lower, upper))", "fields({0})"
COX = [
    ("coef(summary(fit))[, c(1, 3:5)]", "fit.summary().coefficients.iloc[:, [0, 2, 3, 4]]"),
    (
        "with(summary(fit), c(logtest[1], sctest[1], concordance))",
        "[(s := fit.summary()).logtest[0], s.sctest[0], *s.concordance]",
    ),
    ("c(fit$wald.test, AIC(fit), BIC(fit))", "[fit.summary().waldtest[0], fit.aic(), fit.bic()]"),
    ("fitted(fit)", "fit.fitted()"),
    ("do.call(cbind, predict(fit, d[1:9, ], se.fit = TRUE))", "fit.predict(d[:9], se_fit=True)"),
]
APPROXIMATE = [
    *(
        (f'residuals(fit, "{kind}")', f'fit.residuals("{kind}")')
        for kind in ("martingale", "deviance", "score", "dfbetas")
    ),
    ('residuals(fit, "schoenfeld")', 'fit.residuals("schoenfeld")'),
    ('predict(fit, type = "expected")', 'fit.predict(type="expected")'),
    *((f'cox.zph(fit, "{kind}")$table', f'fit.cox_zph("{kind}").table') for kind in ("km", "rank", "log")),
    tuple(
        code.format("summary(survfit(fit, d[3, ]))" if place == 0 else "fit.survfit(d[2:3]).summary()")
        for place, code in enumerate(CURVE)
    ),
]
CURVES = [
    (CURVE[0].format("summary(fit, times = c(1, 2.5, 6))"), CURVE[1].format("fit.summary([1, 2.5, 6])")),
    ("with(fit, c(time, n.censor, surv, cumhaz))", "np.r_[fit.time, fit.n_censor, fit.surv, fit.cumhaz]"),
    (
        'rbind(summary(fit)$table)[, c("events", "rmean", "se(rmean)", "median")]',
        'fit.table[["events", "rmean", "se(rmean)", "median"]]',
    ),
    ("unlist(lapply(quantile(fit, c(0.2, 0.5)), function(q) t(rbind(q))))", "fit.quantile([0.2, 0.5])"),
]


def fields(found):
    return np.r_[found.time, found.n_risk, found.n_event, found.surv, found.std_err, found.lower, found.upper]


def random_data(rng):
    n = pick(rng, [60, 120, 400])
    x, z, f = rng.normal(size=n), rng.gamma(2, size=n), rng.integers(3, size=n)
    events, ends = rng.exponential(8 * np.exp(f / 3 - x / 2)), rng.exponential(pick(rng, [8, 30]), n)
    week = np.ceil(np.minimum(events, ends))
    columns = {
        "x": x,
        "z": 1e3 + z,
        "f": [f"f{code}" for code in f],
        "g": rng.integers(2, size=n),
        "id": rng.integers(25, size=n),
    }
    return pd.DataFrame(columns).assign(
        time=np.minimum(events, ends),
        week=week,
        entry=np.floor(week * rng.uniform(size=n)) * rng.integers(2, size=n),
        status=1 * (events < ends),
        w=rng.integers(1, 4, n),
        u=rng.uniform(0.2, 3, n),
    )


def _cox(rng, response):
    right = pick(rng, ["x + z", "x * f", "poly(x, 2) + g", "f + offset(x / 3)"]) + pick(
        rng, ["", "", " + strata(g2)", " + strata(g2, h)"]
    )
    # With start times, R's exact likelihood lists every subset, and never ends.
    ties = pick(rng, ["efron", "efron", "efron", "breslow", *([] if "entry" in response else ["exact"])])
    more = "" if ties == "exact" else pick(rng, ["", "", ", weights = w", ", weights = u", ", cluster = id"])
    checks = COX if ties == "exact" else COX + APPROXIMATE
    return "coxph", f"{response} ~ {right}", f', ties = "{ties}"{more}', checks


def random_case(rng, number):
    response, kind = pick(rng, RESPONSES), rng.uniform()
    if kind < 0.6:
        fitter, formula, options, checks = _cox(rng, response)
    elif kind < 0.67:
        fitter, formula, options, checks = "clogit", "status ~ x + f + strata(id)", "", COX[:1]
    elif kind < 0.9:
        scale = pick(rng, ["log", "log-log", "plain", "logit", "arcsin"])
        options = f', conf.type = "{scale}", stype = {pick(rng, [1, 1, 2])}'
        options += pick(rng, ["", ", weights = w", *([] if "entry" in response else [", weights = u"])])
        fitter, formula, checks = "survfit", f"{response} ~ {pick(rng, ['1', 'f', 'f + g'])}", CURVES
    else:
        formula = f"{pick(rng, RESPONSES[:3])} ~ {pick(rng, ['f', 'f + g', 'f + strata(g)'])}"
        fitter, options = "survdiff", f", rho = {pick(rng, [0, 0.5, 1])}"
        checks = [
            ("c(fit$chisq, fit$pvalue)", "[fit.chisq, fit.pvalue]"),
            ("fit$exp", "fit.exp"),
            ("fit$var", "fit.var"),
        ]
    data, tight = f"set{rng.integers(SETS)}", ", eps = 1e-11, iter.max = 50" if fitter == "coxph" else ""
    r = f"library(survival); d <- transform({data}, g2 = id %% 2, h = id > 9)"
    r += f"; fit <- {fitter}({formula}, d{options}{tight})"
    for name in ("w", "u", "id"):
        options = options.replace(f"= {name}", f'= "{name}"')
    py = f"d = {data}.assign(g2={data}.id % 2, h={data}.id > 9)"
    py += f'; fit = {fitter}("{formula}", d{options.replace("conf.", "conf_")})'
    py += f"; checks = {[ours for _, ours in checks]}; call = {py!r}"
    return Case(f"case {number}", py, r, [[f"bare({theirs})", ""] for theirs, _ in checks])


def _has_comparable_limits(fit, call):
    """R's quantiles interpolate a limit as if it only fell, and under sampling weights it puts [0, 0] around zero."""
    steps = fit.tidy()
    rises = (steps[["conf_low", "conf_high"]].diff().max(axis=1) > 0) & (steps["time"].diff() > 0)
    return not rises.any() and not ('weights = "u"' in call and (steps["estimate"] == 0).any())


def judge(names, *answers):
    if "is infinite" in str(getattr(names["fit"], "warnings", "")):
        return "an infinite coefficient, and says so", ""
    if 'stype = 2, weights = "u"' in names["call"]:
        return "R gives the cumulative hazard's error as the curve's", ""
    far = []
    for code, theirs in zip(names["checks"], answers, strict=True):
        ours = np.array(eval(code, names | {"fields": fields}), float).ravel("F")
        if theirs is None:
            continue
        if ours.shape == theirs.shape and "arcsin" in names["call"]:
            ours[np.isnan(theirs) & (ours == 1)] = np.nan  # before any event R's interval is 0 / 0
        if "quantile" in code and not _has_comparable_limits(names["fit"], names["call"]):
            ours, theirs = ours[: len(ours) // 3], theirs[: len(theirs) // 3]
        if not (ours.shape == theirs.shape and np.allclose(ours, theirs, 1e-5, 1e-6, equal_nan=True)):
            far.append(code)
    return ("disagrees", str(far)) if far else ("agrees", "")


if __name__ == "__main__":
    sys.exit(compare(__doc__, random_data, random_case, judge, 300))
