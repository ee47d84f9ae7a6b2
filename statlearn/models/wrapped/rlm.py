"""Robust regression by M-estimation, on statsmodels' RLM."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np
import pandas as pd
from scipy import special

from statlearn.base.arguments import positive, public, whole
from statlearn.base.arrays import EPSILON, Matrix, Vector
from statlearn.base.errors import DataError, one_of
from statlearn.base.types import Contrasts, DataLike, NaAction, PerRow
from statlearn.formula.model_frame import learn
from statlearn.formula.model_spec import bind
from statlearn.inference.covariance import Covariance
from statlearn.inference.estimates import Estimates
from statlearn.inference.summary import Summary
from statlearn.models.fit import announced
from statlearn.models.model_call import ModelCall
from statlearn.models.training_data import training_rows
from statlearn.models.wrapped.adapter import NOT_CONVERGED, Wrapped, in_statsmodels
from statlearn.models.wrapped.basis import Basis, weighted_rows
from statlearn.output.document import Block
from statlearn.output.numbers import format_number
from statlearn.solvers.links import LINKS

if TYPE_CHECKING:
    from statsmodels.robust.norms import RobustNorm

# statsmodels' name for each function, and its tuning constants under R's names.
_PSI: dict[str, tuple[str, dict[str, float]]] = {
    "psi.huber": ("HuberT", {"k": 1.345}),
    "psi.bisquare": ("TukeyBiweight", {"c": 4.685}),
    "psi.hampel": ("Hampel", {"a": 2, "b": 4, "c": 8}),
}
_QUARTILE = 0.6745  # of the normal distribution, as R rounds it; statsmodels does not
_STEP = 1e-9  # of the coefficients at convergence, in units of a typical residual
_SETTLED = 1e-6  # the largest mean of the estimating equations that passes for zero
_ROUNDING = 100 * EPSILON


class RlmSummary(Summary):
    """The summary of a robust regression. R: ``summary.rlm``."""

    @property
    def coefficients(self) -> pd.DataFrame:
        """As in R, `Value`, `Std. Error` and `t value`. `table` has p-values too, from the normal distribution."""
        return self.table.iloc[:, :3].set_axis(["Value", "Std. Error", "t value"], axis=1)

    def _body(self) -> list[Block]:
        return self._coefficient_blocks()


@dataclass(frozen=True, eq=False, repr=False)
class Rlm(Wrapped):
    """A fitted robust regression, as `rlm` returns it. R: class ``rlm``.

    Attributes
    ----------
    s : float
        The scale of the residuals: their median size, over 0.6745.
    psi : str
        The name of the psi function.
    constants : dict
        Its tuning constants.
    """

    s: float
    psi: str
    constants: dict[str, float]

    @property
    def w(self) -> pd.Series:
        """The weight that each row ends with. Outliers have small ones. R: ``fit$w``."""
        rows = self.training.in_memory()
        residuals = (rows.response.y - self.means(rows.as_new())) * np.sqrt(rows.response.row_weights)
        return rows.frame.by_row(_norm(self.psi, self.constants).weights(residuals / self.s))

    def _measures(self) -> dict[str, float]:
        return {"sigma": self.s} | super()._measures()

    def _summarised(self, notes: tuple[str, ...], found: Covariance) -> RlmSummary:
        scale = f"Residual standard error: {format_number(self.s)} on {self.nobs() - self.rank} degrees of freedom"
        return RlmSummary(self.call.text(), (scale, *notes), self.estimates, found)


def _norm(psi: str, constants: dict[str, float], unit: float = 1) -> "RobustNorm":
    from statsmodels.robust import norms

    return getattr(norms, _PSI[psi][0])(*(unit * value for value in constants.values()))


def _constants(psi: str, given: dict[str, float | None]) -> dict[str, float]:
    one_of("psi", psi, _PSI)
    constants = dict(_PSI[psi][1])
    for name, value in given.items():
        if value is not None:
            one_of(f"For {psi}, a tuning constant", name, constants)
            constants[name] = positive(name, value)
    if psi == "psi.hampel" and not constants["a"] <= constants["b"] < constants["c"]:
        raise ValueError(f"psi.hampel needs a <= b < c, and they are {constants}.")
    return constants


def _scale(residuals: Vector, rounding: float) -> float:
    if (scale := float(np.median(np.abs(residuals))) / _QUARTILE) <= rounding:
        raise DataError("Half of the rows or more are fitted exactly, so the residuals have no scale. Use rq or lm.")
    return scale


def _m_estimate(x: Matrix, y: Vector, psi: str, constants: dict[str, float], maxit: int) -> tuple[Vector, float]:
    """The coefficients of orthogonal columns, from least squares as in R, and the scale."""
    from statsmodels.robust.robust_linear_model import RLM

    beta = y @ x / np.square(x[:, 0]).sum()
    residuals, rounding = y - x @ beta, _ROUNDING * float(np.median(np.abs(y)))
    unit = _scale(residuals, rounding)
    with in_statsmodels():
        model = RLM(residuals / unit, x, _norm(psi, constants, special.ndtri(0.75) / _QUARTILE))
        beta += unit * model.fit(maxit + 1, _STEP, conv="coefs", start_params=np.zeros(len(beta))).params
    return beta, _scale(y - x @ beta, max(rounding, _SETTLED**2 * unit))


@public
def rlm(
    formula: str,
    data: DataLike | None = None,
    *,
    psi: Literal["psi.huber", "psi.bisquare", "psi.hampel"] = "psi.huber",
    k: float | None = None,
    a: float | None = None,
    b: float | None = None,
    c: float | None = None,
    method: Literal["M"] = "M",
    maxit: int = 500,
    weights: PerRow | None = None,
    offset: PerRow | None = None,
    subset: PerRow | None = None,
    na_action: NaAction = "omit",
    contrasts: Contrasts | None = None,
) -> Rlm:
    """Fit a linear model that outlying responses pull little. Weights are inverse variances. R: ``MASS::rlm``.

    Parameters
    ----------
    psi : {"psi.huber", "psi.bisquare", "psi.hampel"}
        How a residual's pull grows with its size. Huber's levels off, and the others fall back to zero.
    k : float, optional
        Where Huber's function levels off, in units of the scale: 1.345 by default.
    a : float, optional
        Where Hampel's levels off: 2 by default.
    b : float, optional
        Where Hampel's starts to fall: 4 by default.
    c : float, optional
        Where the pull reaches zero: by default 4.685 for the bisquare, and 8 for Hampel's.
    method : {"M"}
        R's "MM" is not available.
    maxit : int
        The most iterations.

    Returns
    -------
    Rlm
        With `s`, `w`, `summary`, `predict`, `emmeans`, `avg_slopes` and more.

    Examples
    --------
    >>> import statlearn as sl
    >>> round(sl.rlm("mpg ~ weight", sl.dataset("auto")).s)
    4
    """
    if method != "M":
        raise ValueError(f'method={method!r} is not available, only "M". psi="psi.bisquare" also ignores far outliers.')
    constants = _constants(psi, {"k": k, "a": a, "b": b, "c": c})
    frame = learn(bind(formula, data, weights, offset, subset, na_action, contrasts))
    training = training_rows(frame, "gaussian")
    rows = weighted_rows(training)
    basis, row_weights = (
        Basis.of(rows.frame.design, frame.blueprint.names, rows.response.weights),
        rows.response.row_weights,
    )
    x, y = basis.columns, rows.response.y - (0 if rows.frame.offset is None else rows.frame.offset)
    mean_weight = row_weights.mean()
    if rows.response.weights is not None:
        x, y = x * np.sqrt(row_weights / mean_weight)[:, None], y * np.sqrt(row_weights / mean_weight)
    beta, scale = _m_estimate(x, y, psi, constants, whole("maxit", maxit))

    (n, p), norm, residuals = x.shape, _norm(psi, constants), y - x @ beta
    pulls, slopes = norm.psi(residuals / scale), norm.psi_deriv(residuals / scale)
    correction = 1 + p * slopes.var(ddof=1) / (n * slopes.mean() ** 2)  # Huber's, for small samples
    spread = scale * np.sqrt(pulls @ pulls / (n - p)) * correction / slopes.mean()
    loglik = np.log(row_weights / mean_weight).sum() - n * (np.log(2 * np.pi * (residuals @ residuals) / n) + 1)
    estimates = Estimates(
        list(basis.names),
        basis.to_design @ beta,
        basis.to_design * spread / np.sqrt(n),
        loglik=float(loglik / 2),  # as in R, that of normal errors
        deviance=float(mean_weight * residuals @ residuals),
        extra_parameters=1,
    )
    warnings = () if np.abs(pulls @ x).max() < _SETTLED * n else (f"{NOT_CONVERGED} Raise maxit from {maxit}.",)
    call = ModelCall.of(rlm, frame.spec, data, psi=psi, k=k, a=a, b=b, c=c, method=method, maxit=maxit)
    s = float(scale * np.sqrt(mean_weight))
    return announced(Rlm(call, training, LINKS["identity"], s, psi, constants, estimates=estimates, warnings=warnings))
