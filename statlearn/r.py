"""R's spellings: `from statlearn.r import *` gives all of statlearn, summary(fit) for fit.summary(), and R's random
streams.
"""

from collections.abc import Callable
from typing import Any

import statlearn
from statlearn import *  # noqa: F403
from statlearn.draws import rbinom, rnorm, runif, sample, set_seed


def _method(name: str) -> Callable[..., Any]:
    def forward(fit: Any, /, *arguments: Any, **named: Any) -> Any:
        if not hasattr(fit, name):
            raise TypeError(f"A {type(fit).__name__} has no {name}(). It takes a fitted model.")
        return getattr(fit, name)(*arguments, **named)

    forward.__name__, forward.__doc__ = name, f"The same as fit.{name}(...)."
    return forward


AIC = _method("aic")
BIC = _method("bic")
coef = coefficients = _method("coef")
confint = _method("confint")
deviance = _method("deviance")
df_residual = _method("df_residual")
fitted = _method("fitted")
logLik = _method("loglik")
nobs = _method("nobs")
predict = _method("predict")
resid = residuals = _method("residuals")
sigma = _method("sigma")
summary = _method("summary")
update = _method("update")
vcov = _method("vcov")

__all__ = ["rbinom", "rnorm", "runif", "sample", "set_seed"]
__all__ += statlearn.__all__
__all__ += [
    name for name, value in list(globals().items()) if getattr(value, "__module__", None) == __name__ and name[0] != "_"
]
