"""`from statlearn.r import *` gives all of statlearn, R's spellings such as summary(fit), and R's random streams."""

from collections.abc import Callable
from functools import wraps
from typing import Any, cast

import statlearn
from statlearn import *  # noqa: F403
from statlearn.base.arguments import public
from statlearn.base.draws import rbinom, rnorm, runif, sample, set_seed
from statlearn.base.types import Grouping
from statlearn.inference.anova import AnovaType, Test
from statlearn.inference.covariance import Vcov
from statlearn.models.verbs.term_verbs import TermVerbs
from statlearn.output.table_result import TableResult
from statlearn.r.criteria import AIC, BIC, stepAIC
from statlearn.r.forwarding import method as _method
from statlearn.r.lmtest import coeftest, lrtest, waldtest
from statlearn.r.sandwich import NeweyWest, vcovCL, vcovHC


@public
def Anova(
    fit: TermVerbs,
    type: AnovaType = 2,
    *,
    test: Test | None = None,
    white_adjust: bool | str = False,
    vcov: Vcov | None = None,
    cluster: Grouping | None = None,
) -> TableResult:
    """A test of each term, as ``fit.anova()`` gives it, with car's default of type 2. R: ``car::Anova``.

    Parameters
    ----------
    fit : fitted model
        Any that has `anova`.
    type : {1, 2, 3}
        Each term comes after the earlier ones (1), after all that do not contain it (2), or after all others (3).
    test : {"F", "Chisq", "LRT", "none"}, optional
        By default F for `lm`, and else chi-squared.
    white_adjust : bool or {"hc0", "hc1", "hc2", "hc3", "hc4"}
        car's name for `vcov`. True is "hc3".

    Returns
    -------
    TableResult

    Examples
    --------
    >>> len(Anova(lm("mpg ~ weight + year", dataset("auto"))).table)
    3
    """
    if white_adjust:
        if vcov is not None:
            raise ValueError("white_adjust and vcov each name a covariance. Give one of them.")
        vcov = cast(Vcov, white_adjust.upper() if isinstance(white_adjust, str) else "HC3")
    asked = {"test": test, "vcov": vcov, "cluster": cluster}
    return _method("anova")(fit, type=type, **{name: value for name, value in asked.items() if value is not None})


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
aic = _method("aic")
augment = _method("augment")
avg_slopes = _method("avg_slopes")
bgtest = _method("bgtest")
bic = _method("bic")
biplot = _method("biplot")
boxcox = _method("boxcox")
bptest = _method("bptest")
calibration = _method("calibration")
check = _method("check")
cld = _method("cld")
coef = coefficients = _method("coef")
concurvity = _method("concurvity")
confint = _method("confint")
confusion = _method("confusion")
contrast = _method("contrast")
cooks_distance = _method("cooks_distance")
cox_zph = _method("cox_zph")
cutree = _method("cutree")
deltaMethod = delta_method = _method("delta_method")
deviance = _method("deviance")
df_residual = _method("df_residual")
dfbetas = _method("dfbetas")
drop1 = _method("drop1")
dwtest = _method("dwtest")
emmeans = _method("emmeans")
emmip = _method("emmip")
emtrends = _method("emtrends")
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
joint_tests = _method("joint_tests")
k_check = _method("k_check")
linearHypothesis = linear_hypothesis = _method("linear_hypothesis")
logLik = loglik = _method("loglik")
model_tables = _method("model_tables")
newey_west = _method("newey_west")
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
report = _method("report")
resid = residuals = _method("residuals")
rmean = _method("rmean")
roc = _method("roc")
roc_test = _method("test")
rstandard = _method("rstandard")
rstudent = _method("rstudent")
rules = _method("rules")
save = _method("save")
score = _method("score")
scores = _method("scores")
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
__all__ += ["AIC", "BIC", "NeweyWest", "coeftest", "lrtest", "stepAIC", "vcovCL", "vcovHC", "waldtest"]
__all__ += dir(statlearn)
__all__ += [
    name
    for name, value in list(globals().items())
    if getattr(value, "__module__", None) in (__name__, _method.__module__) and name[0] != "_"
]
