"""What to say when a model is asked for a verb that it cannot have, or for one of R's names."""

from collections.abc import Iterable

from statlearn.base.errors import suggestion
from statlearn.models.missing_functions import ELSEWHERE

_REASONS = {
    "it has no standard errors or likelihood. cv() measures how well it predicts, and boot() how much it varies": (
        "vcov confint loglik aic bic linear_hypothesis delta_method newey_west plot_coef estimates"
    ),
    "it has no coefficients. plot_effect() shows what a column does": "coef",
    "it has no table of estimates. Printing it shows what it found": "tidy summary",
    "it has no linear predictor with standard errors. plot_effect() shows what a column does": (
        "emmeans emtrends joint_tests avg_slopes"
    ),
    "it has no plain likelihood to test terms by. compare() sets it beside a smaller model": "anova drop1 add1",
    "that is for a model of classes, and its response is a number": "roc confusion calibration",
    "that is for lm, glm and glm_nb": (
        "hatvalues rstandard rstudent cooks_distance dfbetas vif bptest dwtest overdispersion sigma weights "
        "bgtest boxcox df_residual to_statsmodels"
    ),
    "it has no deviance. score() gives a loss": "deviance",
    "it has no plot of its own. plot_effect() shows what a column does": "plot",
    "only a model that step() returned has them": "steps",
    "that is for lm and aov. emmeans(...).pairs() compares means": "tukey_hsd model_tables",
    "that is for gam": "k_check concurvity edf",
    "that is for lmer and glmer": "fixef ranef varcorr is_singular icc ranova plot_ranef",
    "that is for coxph": "cox_zph",
    "only polr has thresholds": "zeta",
}
_WHY_NOT = {verb: reason for reason, verbs in _REASONS.items() for verb in verbs.split()}

# R's fields and functions, and those of statsmodels and scikit-learn.
_OTHER_NAMES = {
    "coef": "coefficients params coef_",
    "fitted": "fitted_values fittedvalues",
    "residuals": "resid",
    "loglik": "logLik llf",
    "aic": "AIC",
    "bic": "BIC",
    "anova": "Anova",
    "confint": "conf_int",
    "vcov": "cov_params vcovHC vcovCL",
    "linear_hypothesis": "linearHypothesis wald_test",
    "newey_west": "NeweyWest",
    "delta_method": "deltaMethod",
    "df_residual": "df_resid",
    "predict": "predict_proba linear_predictors",
    "summary": "r_squared rsquared pvalues bse tvalues",
    "formula": "terms",
    "emmeans": "lsmeans",
    "tukey_hsd": "TukeyHSD",
    "varcorr": "VarCorr",
    "is_singular": "isSingular",
    "avg_slopes": "margins get_margeff",
}
_OWN_NAME = {other: verb for verb, others in _OTHER_NAMES.items() for other in others.split()}


def missing_verb(name: str, fitter: str, members: Iterable[str]) -> str:
    known = [member for member in members if not member.startswith("_")]
    verb = _OWN_NAME.get(name, name)
    if verb != name and verb in known:
        return f"A fit has no {name!r}. Use fit.{verb}()."
    if verb in _WHY_NOT:
        return f"This {fitter} fit has no {name}: {_WHY_NOT[verb]}."
    if name in ("cv", "boot", "step", "compare", "tune", "learning_curve", "model_table"):
        return f"{name} is a function, and not a method. Write statlearn.{name}(...)."
    return f"This {fitter} fit has no {name!r}.{suggestion(name, known) or ' dir(fit) lists what it has.'}"


def missing_function(name: str, functions: Iterable[str]) -> str:
    verb = _OWN_NAME.get(name, name)
    if advice := ELSEWHERE.get(name):
        return f"statlearn has no {name!r}. {advice}"
    if verb in _WHY_NOT or verb in _OTHER_NAMES:
        return (
            f"statlearn has no {name!r}. It is a method: fit.{verb}(). `from statlearn.r import *` gives R's spellings."
        )
    return f"statlearn has no {name!r}.{suggestion(name, functions)}"
