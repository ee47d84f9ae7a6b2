"""`from statlearn.r import *` gives all of statlearn, R's spellings such as summary(fit), and R's random streams."""

from collections.abc import Callable
from typing import Any

import statlearn
from statlearn import *  # noqa: F403
from statlearn.base.draws import rbinom, rnorm, runif, sample, set_seed


def _method(name: str) -> Callable[..., Any]:
    def forward(fit: Any, /, *arguments: Any, **named: Any) -> Any:
        if not hasattr(fit, name):
            raise TypeError(f"A {type(fit).__name__} has no {name}(). It takes a fitted model.")
        return getattr(fit, name)(*arguments, **named)

    forward.__name__, forward.__doc__ = name, f"The same as fit.{name}(...)."
    return forward


def Anova(fit: Any, type: Any = 2, **named: Any) -> Any:
    """car's spelling of fit.anova(), with its default of type 2 tests."""
    return _method("anova")(fit, type=type, **named)


AIC = _method("aic")
BIC = _method("bic")
coef = coefficients = _method("coef")
add1 = _method("add1")
augment = _method("augment")
avg_slopes = _method("avg_slopes")
bptest = _method("bptest")
confint = _method("confint")
cooks_distance = _method("cooks_distance")
deviance = _method("deviance")
df_residual = _method("df_residual")
dfbetas = _method("dfbetas")
drop1 = _method("drop1")
dwtest = _method("dwtest")
emmeans = _method("emmeans")
fitted = _method("fitted")
glance = _method("glance")
hatvalues = _method("hatvalues")
linearHypothesis = _method("linear_hypothesis")
logLik = _method("loglik")
nobs = _method("nobs")
pairs = _method("pairs")
predict = _method("predict")
resid = residuals = _method("residuals")
roc = _method("roc")
rstandard = _method("rstandard")
rstudent = _method("rstudent")
sigma = _method("sigma")
summary = _method("summary")
tidy = _method("tidy")
update = _method("update")
vcov = _method("vcov")
vif = _method("vif")

__all__ = ["rbinom", "rnorm", "runif", "sample", "set_seed"]
__all__ += statlearn.__all__
__all__ += [
    name for name, value in list(globals().items()) if getattr(value, "__module__", None) == __name__ and name[0] != "_"
]
