"""`from statlearn.r import *` gives all of statlearn, R's spellings such as summary(fit), and R's random streams."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import statlearn
from statlearn import *  # noqa: F403
from statlearn.base.draws import rbinom, rnorm, runif, sample, set_seed
from statlearn.inference.anova import AnovaType, Test
from statlearn.models.fit import Fit
from statlearn.models.verbs.term_verbs import TermVerbs
from statlearn.output.table_result import TableResult


def _method(name: str) -> Callable[..., Any]:
    def forward(fit: object, /, *arguments: Any, **named: Any) -> Any:
        try:
            method = getattr(fit, name)
        except AttributeError as error:
            why = str(error) if isinstance(fit, Fit) else f"{name}() takes a fitted model, not a {type(fit).__name__}."
            raise TypeError(why) from None
        return method(*arguments, **named)

    forward.__name__ = name
    forward.__doc__ = f"""R's spelling of ``fit.{name}(...)``, whose own help explains it.

    Parameters
    ----------
    fit : fitted model or result
        Any that has `{name}`.
    *arguments, **named
        Passed on.
    """
    return forward


def Anova(fit: TermVerbs, type: AnovaType = 2, *, test: Test | None = None) -> TableResult:
    """A test of each term, as ``fit.anova()`` gives it, with car's default of type 2. R: ``car::Anova``.

    Parameters
    ----------
    fit : fitted model
        Any that has `anova`.
    type : {1, 2, 3}
        Each term comes after the earlier ones (1), after all that do not contain it (2), or after all others (3).
    test : {"F", "Chisq", "LRT", "none"}, optional
        By default F for `lm`, and else chi-squared.

    Returns
    -------
    TableResult

    Examples
    --------
    >>> len(Anova(lm("mpg ~ weight + year", dataset("auto"))).table)
    3
    """
    return _method("anova")(fit, type=type, test=test)


def _function_or_method(function: Callable[..., Any]) -> Callable[..., Any]:
    """For a name that in R takes either a formula or a fit."""
    method = _method(function.__name__)

    @wraps(function)
    def forward(*arguments: Any, **named: Any) -> Any:
        is_result = bool(arguments) and hasattr(type(arguments[0]), function.__name__)
        return (method if is_result else function)(*arguments, **named)

    return forward


leveneTest = levene_test = _function_or_method(statlearn.levene_test)
model_matrix = _function_or_method(statlearn.model_matrix)
plot = _function_or_method(statlearn.plot)

add1 = _method("add1")
AIC = aic = _method("aic")
augment = _method("augment")
avg_slopes = _method("avg_slopes")
BIC = bic = _method("bic")
biplot = _method("biplot")
bptest = _method("bptest")
calibration = _method("calibration")
check = _method("check")
coef = coefficients = _method("coef")
concurvity = _method("concurvity")
confint = _method("confint")
confusion = _method("confusion")
cooks_distance = _method("cooks_distance")
cox_zph = _method("cox_zph")
cutree = _method("cutree")
deviance = _method("deviance")
df_residual = _method("df_residual")
dfbetas = _method("dfbetas")
drop1 = _method("drop1")
dwtest = _method("dwtest")
emmeans = _method("emmeans")
family = _method("family")
fitted = _method("fitted")
fixef = _method("fixef")
formula = _method("formula")
gam_check = _method("gam_check")
glance = _method("glance")
hatvalues = _method("hatvalues")
icc = _method("icc")
importance = _method("importance")
inference = _method("inference")
isSingular = is_singular = _method("is_singular")
k_check = _method("k_check")
linearHypothesis = linear_hypothesis = _method("linear_hypothesis")
logLik = loglik = _method("loglik")
model_tables = _method("model_tables")
nobs = _method("nobs")
overdispersion = _method("overdispersion")
pairs = _method("pairs")
plot_coef = _method("plot_coef")
plot_effect = _method("plot_effect")
plot_ranef = _method("plot_ranef")
plot_silhouette = _method("plot_silhouette")
predict = _method("predict")
profile = _method("profile")
quantile = _method("quantile")
r2 = _method("r2")
ranef = _method("ranef")
ranova = _method("ranova")
resid = residuals = _method("residuals")
rmean = _method("rmean")
roc = _method("roc")
rstandard = _method("rstandard")
rstudent = _method("rstudent")
rules = _method("rules")
save = _method("save")
score = _method("score")
screeplot = _method("screeplot")
sigma = _method("sigma")
simulate = _method("simulate")
summary = _method("summary")
tidy = _method("tidy")
to_statsmodels = _method("to_statsmodels")
TukeyHSD = tukey_hsd = _method("tukey_hsd")
update = _method("update")
VarCorr = varcorr = _method("varcorr")
vcov = _method("vcov")
vif = _method("vif")
weights = _method("weights")

__all__ = ["leveneTest", "rbinom", "rnorm", "runif", "sample", "set_seed"]
__all__ += statlearn.__all__
__all__ += [
    name for name, value in list(globals().items()) if getattr(value, "__module__", None) == __name__ and name[0] != "_"
]
