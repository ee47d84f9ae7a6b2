"""Ten-fold cross-validation of a whole path, at default settings.

A path's answer is the share of deviance explained at the best lambda, then the lambdas, the share at each, and the
objective at each. Ours must be no higher than glmnet's at any lambda. The other peers get our lambda range, and draw
their own folds. Their answer is the lambda that they choose and its share, which must be ours at that lambda.
"""

from functools import partial

import numpy as np
import pandas as pd

import statlearn as sl
from benchmarks.harness import Job, Python, R, Script
from benchmarks.simulate import regression_data

SHARE_TOLERANCE = 2e-3  # the peers stop short of the optimum


def r_answer(spreads="apply(x, 2, sd) * sqrt(1 - 1 / nrow(x))"):
    return f"""
fit <- result$glmnet.fit
sds <- {spreads}
ridge <- if (family == "gaussian") 1 / sqrt(fit$nulldev / nrow(x)) else 1
sizes <- lapply(if (is.list(fit$beta)) fit$beta else list(fit$beta), function(b) abs(as.matrix(b)) * sds)
penalty <- Reduce(`+`, lapply(sizes, function(b) colSums(alpha * b + (1 - alpha) * ridge * b^2 / 2)))
c(fit$dev.ratio[result$index[1]], fit$lambda, fit$dev.ratio, deviance(fit) / (2 * nrow(x)) + fit$lambda * penalty)
"""


def path_answer(fit, sds, family, alpha):
    """`sds` are the columns' standard deviations."""
    path, rows = fit.glmnet_fit, fit.nobs()
    tables = path.coef()
    tables = tables.values() if isinstance(tables, dict) else [tables]
    sizes = [np.abs(table.to_numpy()[-len(sds) :]) * sds[:, None] for table in tables]
    ridge = (path.nulldev / rows) ** -0.5 if family == "gaussian" else 1
    penalty = sum((alpha * size + (1 - alpha) * ridge * size**2 / 2).sum(axis=0) for size in sizes)
    objective = path.deviance() / (2 * rows) + path.lambda_ * penalty
    return [path.dev_ratio[fit.cvm.argmin()], *path.lambda_, *path.dev_ratio, *objective]


def our_answer(fit, family, alpha):
    return path_answer(fit, fit.model_matrix().to_numpy()[:, 1:].std(axis=0), family, alpha)


def check(data, ours, theirs):
    lambdas, shares, objective = ours[1:].reshape(3, -1)
    if len(theirs) == 2:
        return abs(np.interp(-np.log(theirs[0]), -np.log(lambdas), shares) - theirs[1]) < SHARE_TOLERANCE
    their_lambdas, _, their_objective = theirs[1:].reshape(3, -1)
    # On wide data glmnet's last Cox fit can diverge, and then it reports a negative deviance, which no fit has.
    their_lambdas = their_lambdas[their_objective > 0]
    shared = min(len(lambdas), len(their_lambdas))
    # glmnet's unconverged fits keep gaining, so it can stop later. A much longer path must choose no better fit.
    long_enough = shared > 0.9 * len(their_lambdas) or 0 <= ours[0] - theirs[0] < 1e-3
    same_path = np.allclose(lambdas[:shared], their_lambdas[:shared], rtol=1e-5) and long_enough
    return same_path and (objective[:shared] <= their_objective[:shared] * (1 + 1e-9)).all()


def with_lambdas(data, family, alpha):
    return data, sl.glmnet("y ~ .", data, family, alpha=alpha).lambda_


def chosen_and_share(result):
    chosen, model, x, y = result
    return [chosen, model.score(x, y)]


def scikit_learn(family, alpha):
    def run(given):
        from sklearn.linear_model import ElasticNetCV, RidgeCV

        data, lambdas = given
        x, y = pd.get_dummies(data.drop(columns="y"), drop_first=True).to_numpy(float), data["y"].to_numpy()
        x = (x - x.mean(axis=0)) / x.std(axis=0)
        if alpha:
            fit = ElasticNetCV(l1_ratio=alpha, alphas=lambdas, cv=10, n_jobs=-1).fit(x, y)
            return fit.alpha_, fit, x, y
        # Its leave-one-out shortcut is far quicker than its ten folds.
        fit = RidgeCV(alphas=lambdas * len(y) / y.std()).fit(x, y)
        return fit.alpha_ * y.std() / len(y), fit, x, y

    return Python(run, chosen_and_share, partial(with_lambdas, family=family, alpha=alpha))


def glum(family, alpha):
    def run(given):
        from glum import GeneralizedLinearRegressorCV

        data, lambdas = given
        model = GeneralizedLinearRegressorCV(
            family=family, l1_ratio=alpha, alphas=list(lambdas), cv=10, scale_predictors=True, drop_first=True
        )
        x, y = data.drop(columns="y"), data["y"]
        model.fit(x, y)
        return model.alpha_, model, x, y

    return Python(run, chosen_and_share, partial(with_lambdas, family=family, alpha=alpha))


def job(shape, family, rows, numeric, target, levels=(), alpha=1, correlation=0.2, more=()):
    sparse = "Matrix::sparse.model.matrix(y ~ ., d)[, -1]"
    # Starting a second process costs more than it saves on small data.
    code = f"x <- {sparse if levels else 'as.matrix(d[-1])'}; "
    code += f"cv.glmnet(x, d$y, family = family, alpha = alpha, parallel = {'FALSE' if shape == 'small' else 'TRUE'})"
    setup = f"library(glmnet); doMC::registerDoMC(2); set.seed(1); family <- '{family}'; alpha <- {alpha}"
    peers = {"glmnet": R(code, r_answer(), setup)}
    if family != "multinomial":  # for which adelie's penalty groups the classes, and so is another one
        peers["adelie"] = Script("adelie_peer.py", (family, str(alpha)))
    peers |= {name: {"scikit-learn": scikit_learn, "glum": glum}[name](family, alpha) for name in more}
    ours = Python(
        lambda data: sl.cv_glmnet("y ~ .", data, family, alpha=alpha), partial(our_answer, family=family, alpha=alpha)
    )
    data = partial(
        regression_data, rows=rows, numeric=numeric, levels=levels, family=family, correlation=correlation, active=15
    )
    size = f"{rows:,} x {numeric + sum(levels) - len(levels):,}"
    return Job(f"cv_glmnet, {shape} {family}, {size}", data, ours, peers, target, check=check)


def times_data(rng, rows, numeric):
    """Times without ties, about a third of them censored."""
    data = regression_data(rng, rows=rows, numeric=numeric, active=15)
    event, censoring = rng.exponential(size=rows) * np.exp(-data.pop("y")), rng.exponential(3, rows)
    response = pd.DataFrame({"time": np.minimum(event, censoring), "status": (event <= censoring).astype(float)})
    return pd.concat([data, response], axis=1)


def cox_job(shape, rows, numeric, target):
    """R's folds run on two cores."""
    setup = "library(glmnet); doMC::registerDoMC(2); set.seed(1); family <- 'cox'; alpha <- 1"
    code = (
        "x <- as.matrix(d[startsWith(names(d), 'x')]); "
        "cv.glmnet(x, survival::Surv(d$time, d$status), family = 'cox', cox.ties = 'efron', parallel = TRUE)"
    )
    ours = Python(
        lambda data: sl.cv_glmnet("Surv(time, status) ~ .", data, "cox"), partial(our_answer, family="cox", alpha=1)
    )
    data, peers = partial(times_data, rows=rows, numeric=numeric), {"glmnet": R(code, r_answer(), setup)}
    return Job(f"cv_glmnet, {shape} cox, {rows:,} x {numeric:,}", data, ours, peers, target, check=check)


JOBS = [
    job("small", "gaussian", 400, 12, 2, more=["scikit-learn"]),
    job("small", "binomial", 400, 12, 2),
    job("tall", "gaussian", 100_000, 50, 10, more=["scikit-learn", "glum"]),
    job("tall", "gaussian", 100_000, 300, 10, more=["scikit-learn"]),
    job("tall", "binomial", 100_000, 50, 5, more=["glum"]),
    job("wide", "gaussian", 200, 5_000, 4, more=["scikit-learn"]),
    job("wide", "gaussian", 300, 20_000, 4),
    job("wide", "binomial", 200, 5_000, 4),
    job("wide", "binomial", 300, 20_000, 4),
    job("square", "gaussian", 1_000, 1_000, 3),
    job("square", "binomial", 600, 600, 3),
    job("correlated", "gaussian", 2_000, 200, 2, correlation=0.95, more=["scikit-learn"]),
    job("factor-heavy", "gaussian", 50_000, 3, 2, levels=(100, 50, 20, 10), more=["scikit-learn"]),
    job("factor-heavy", "binomial", 20_000, 3, 2, levels=(100, 50, 20, 10)),
    job("tall", "poisson", 20_000, 50, 2, more=["glum"]),
    job("tall", "multinomial", 5_000, 40, 2),
    job("ridge, tall", "gaussian", 20_000, 100, 2, alpha=0, more=["scikit-learn"]),
    job("ridge, square", "gaussian", 700, 700, 3, alpha=0),
    job("ridge, wide", "gaussian", 200, 5_000, 2, alpha=0),
    cox_job("tall", 5_000, 100, 3),
    cox_job("wide", 200, 5_000, 2),
]
