"""One row for each kind of model, for the `mixed` data with a column `fold`."""

from functools import partial

from sklearn.linear_model import Ridge

import statlearn as sl


def smoothed(fitter):
    """With a smooth for log(z)."""
    return lambda formula, *given, **named: fitter(formula.replace("log(z)", "s(z, k = 5)"), *given, **named)


def grouped(fitter):
    """With a random intercept, in six groups that go with the response."""

    def fit(formula, data, *given, **named):
        return fitter(f"{formula} + (1 | batch)", data, *given, **named)

    return fit


RIGHT = "x + log(z) + g + flag"
TIGHT = {"thresh": 1e-14}
# name: (fitter, response, options for predict)
MODELS = {
    "lm": (sl.lm, "y", {}),
    "aov": (sl.aov, "y", {}),
    "logistic": (partial(sl.glm, family="binomial"), "event", {}),
    "poisson": (partial(sl.glm, family="poisson"), "visits", {}),
    "lasso": (partial(sl.glmnet, lambda_=0.05, **TIGHT), "y", {}),
    "group lasso": (partial(sl.glmnet, family="poisson", lambda_=0.05, group=True, **TIGHT), "visits", {}),
    "multinomial net": (partial(sl.glmnet, family="multinomial", alpha=0.5, lambda_=0.02, **TIGHT), "grade", {}),
    "cv_glmnet": (partial(sl.cv_glmnet, family="binomial", folds="fold", **TIGHT), "event", {}),
    "regsubsets": (partial(sl.regsubsets, nvmax=3, criterion="adjr2"), "y", {}),
    "glm_nb": (sl.glm_nb, "I(visits^2)", {}),
    "firth": (partial(sl.glm, family="binomial", method="firth"), "event", {}),
    "rlm": (sl.rlm, "y", {}),
    "geeglm": (partial(sl.geeglm, family="binomial", id="batch"), "event", {}),
    "hurdle": (sl.hurdle, "visits", {}),
    "betareg": (sl.betareg, "I(1 / (1 + exp(-y)))", {}),
    "multinom": (sl.multinom, "grade", {"type": "probs"}),
    "polr": (sl.polr, "grade", {"type": "probs"}),
    "gam": (smoothed(sl.gam), "y", {}),
    "logistic gam": (smoothed(partial(sl.bam, family="binomial")), "event", {}),
    "lmer": (grouped(sl.lmer), "I(y + batch / 2)", {}),
    "glmer": (grouped(partial(sl.glmer, family="poisson")), "I(visits + batch)", {}),
    "step": (lambda *given, **named: sl.step(sl.lm(*given, **named), k=0), "y", {}),
    "tree": (sl.tree, "y", {}),
    "tree of classes": (partial(sl.tree, max_leaves=4), "grade", {}),
    "forest": (partial(sl.random_forest, ntree=10), "event", {"type": "probs"}),
    "svm": (sl.svm, "grade", {}),
    "svm regression": (partial(sl.svm, tolerance=1e-8), "y", {}),
    "lda": (sl.lda, "grade", {"type": "probs"}),
    "qda": (sl.qda, "event", {"type": "probs"}),
    "naive_bayes": (sl.naive_bayes, "grade", {"type": "probs"}),
    "neural_net": (partial(sl.neural_net, hidden=3, learning_rate=0.05, tol=0.01), "event", {"type": "probs"}),
    "learner": (partial(sl.learner, Ridge()), "y", {}),
    "gradient_descent": (partial(sl.gradient_descent, family="poisson"), "visits", {}),
}
