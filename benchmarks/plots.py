"""Every plot, drawn to a PNG, and the reports. The fit is not timed. No peer makes the same pictures."""

import io
import tempfile
from pathlib import Path

import matplotlib
from matplotlib import pyplot

import statlearn as sl
from benchmarks.harness import BRIEF, Job, Python
from benchmarks.simulate import regression_data

NUMBERS = "x0 + x1 + x2 + x3 + x4"
FORMULA = f"y ~ {NUMBERS} + f0"
TIMES = f"Surv(time, event) ~ {NUMBERS} + f0"


def data_for_all(rng, rows):
    data = regression_data(rng, rows, numeric=5, levels=(6, rows // 50))
    time = rng.exponential(size=rows) * 2 ** -data["y"]
    return data.assign(event=data["y"] + rng.logistic(size=rows) > -1, time=time)


def lm(data):
    return sl.lm(FORMULA, data)


def logistic(data):
    return sl.glm(f"event ~ {NUMBERS} + f0", data, "binomial")


def gam(data):
    return sl.gam("y ~ s(x0) + s(x1) + te(x2, x3)", data)


def lmer(data):
    return sl.lmer(f"y ~ {NUMBERS} + (1 | f1)", data)


def cox(data):
    return sl.coxph(TIMES, data)


def lasso(data):
    return sl.cv_glmnet(FORMULA, data)


def forest(data):
    return sl.random_forest(FORMULA, data, ntree=20)


def choice(data):
    return sl.compare([lm(data), sl.lm("y ~ x0 + x1 * f0", data)])


def kmeans(data):
    return sl.kmeans(f"~ {NUMBERS}", data, 4)


def plot(result):
    result.plot()


PLOTS = {
    "the data": (lambda data: data, lambda data: sl.plot("y ~ x0 + f0", data)),
    "lm's four panels": (lm, plot),
    "plot_effect": (lm, lambda fit: fit.plot_effect("x0")),
    "plot_coef": (lm, lambda fit: fit.plot_coef()),
    "marginal means": (lm, lambda fit: fit.emmeans("f0").plot()),
    "tukey_hsd": (lambda data: sl.aov("y ~ f0", data), lambda fit: fit.tukey_hsd().plot()),
    "boxcox": (lambda data: sl.lm(f"time ~ {NUMBERS}", data), lambda fit: fit.boxcox().plot()),
    "ROC curve": (logistic, lambda fit: fit.roc().plot()),
    "calibration": (logistic, lambda fit: fit.calibration().plot()),
    "importance, of lm": (lm, lambda fit: fit.importance().plot()),
    "partial dependence, of a forest": (forest, lambda fit: fit.plot_effect("x0", partial=True)),
    "a tree": (lambda data: sl.tree(FORMULA, data), plot),
    "a lasso's losses": (lasso, plot),
    "a lasso's path": (lasso, lambda fit: fit.glmnet_fit.plot()),
    "gam's smooths": (gam, plot),
    "gam_check": (gam, lambda fit: fit.gam_check()),
    "lmer's panels": (lmer, plot),
    "plot_ranef": (lmer, lambda fit: fit.plot_ranef()),
    "survival curves": (lambda data: sl.survfit("Surv(time, event) ~ f0", data), plot),
    "cox_zph": (cox, lambda fit: fit.cox_zph().plot()),
    "survreg": (lambda data: sl.survreg(TIMES, data), plot),
    "a comparison": (choice, plot),
    "biplot": (lambda data: sl.prcomp(f"~ {NUMBERS}", data), lambda found: found.biplot()),
    "kmeans": (kmeans, plot),
    "silhouettes": (kmeans, lambda found: found.plot_silhouette()),
}
REPORTS = {"lm": lm, "glm": logistic, "gam": gam, "lmer": lmer, "coxph": cox, "a lasso": lasso, "a comparison": choice}


def drawn(fitter, draw):
    def run(fit):
        matplotlib.use("Agg")
        draw(fit)
        pyplot.savefig(picture := io.BytesIO(), format="png")
        pyplot.close("all")
        return picture.tell()

    return Python(run, float, fitter)


def report_size(fit):
    with tempfile.TemporaryDirectory() as folder:
        return fit.report(Path(folder, "report.html")).stat().st_size


def job(name, rows, ours):
    return Job(f"{name}, {rows:,} rows", lambda rng: data_for_all(rng, rows), ours, target=0, repeats=BRIEF)


JOBS = [
    *(job(name, rows, drawn(*steps)) for name, steps in PLOTS.items() for rows in (1000, 200_000)),
    *(
        job(f"report of {name}", rows, Python(report_size, float, fitter))
        for name, fitter in REPORTS.items()
        for rows in (1000, 200_000)
    ),
]
