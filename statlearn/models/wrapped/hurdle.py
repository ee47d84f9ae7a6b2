"""Hurdle models of counts, on statsmodels' likelihoods."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from statlearn.base.arguments import public
from statlearn.base.arrays import Matrix, Vector
from statlearn.base.types import Contrasts, DataLike, NaAction, PerRow
from statlearn.formula.model_spec import bind
from statlearn.models.wrapped.likelihood import RowLikelihood
from statlearn.models.wrapped.second_part import second_part_specials
from statlearn.models.wrapped.two_part import Dist, Structure, TwoPart, ZeroLink, fit_two_parts


@dataclass(frozen=True, eq=False, repr=False)
class Hurdle(TwoPart):
    """A fitted hurdle model, as `hurdle` returns it. R: class ``hurdle``."""

    zero_model = "a count above zero"

    def _share(self, eta: Matrix) -> Vector:
        return self.link.inverse(eta[:, 1]) / _above_zero(np.exp(eta[:, 0]), self.theta)

    def _zero(self, eta: Matrix) -> Vector:
        return self._share(eta)


def _above_zero(mu: Vector, theta: float) -> Vector:
    """The probability under the count model. statsmodels takes it from one, which loses a small one to rounding."""
    return -np.expm1(-mu if np.isinf(theta) else -theta * np.log1p(mu / theta))


def _likelihood(y: Vector, x: Matrix, z: Matrix, link: str, has_alpha: bool) -> RowLikelihood:
    from statsmodels.discrete.discrete_model import Logit, NegativeBinomialP, Poisson, Probit

    crossed = y > 0
    crossing = (Logit if link == "logit" else Probit)(1.0 * crossed, z, check_rank=False)
    positive = (NegativeBinomialP if has_alpha else Poisson)(y[crossed], x[crossed], check_rank=False)

    def by_row(params: Sequence[Vector]) -> Vector:
        counts, zeros, *alpha = params
        above_zero = _above_zero(np.exp(positive.exog @ counts), 1 / alpha[0].item() if alpha else np.inf)
        found = crossing.loglikeobs(zeros)
        found[crossed] += positive.loglikeobs(np.concatenate([counts, *alpha])) - np.log(above_zero)
        return found

    return by_row


@public
def hurdle(
    formula: str,
    data: DataLike | None = None,
    *,
    dist: Dist = "poisson",
    link: ZeroLink = "logit",
    maxit: int = 100,
    weights: PerRow | None = None,
    offset: PerRow | None = None,
    subset: PerRow | None = None,
    na_action: NaAction = "omit",
    contrasts: Contrasts | None = None,
) -> Hurdle:
    """Fit whether a count is above zero, and how large it then is. Weights count cases. R: ``pscl::hurdle``.

    Parameters
    ----------
    formula : str
        In ``"y ~ x | z"``, x is for the counts and z for the zeros. Without a bar, both have the same terms.
    dist : {"poisson", "negbin", "geometric"}
        The distribution of the counts.
    link : {"logit", "probit"}
        Of the model for the zeros.
    maxit : int
        The most iterations.
    offset : str or array, optional
        Added to the counts' linear predictor: a column, an R expression, or one value per row.

    Returns
    -------
    Hurdle
        With `theta`, `summary`, `predict`, `emmeans`, `avg_slopes` and more.

    Examples
    --------
    >>> import statlearn as sl
    >>> list(sl.hurdle("I(pmax(round(mpg) - 20, 0)) ~ year | weight", sl.dataset("auto")).coef().index)
    ['count_(Intercept)', 'count_year', 'zero_(Intercept)', 'zero_weight']
    """
    spec = bind(formula, data, weights, offset, subset, na_action, contrasts, second_part_specials(contrasts))
    return fit_two_parts(Hurdle, Structure(_likelihood, is_hurdle=True), hurdle, spec, data, dist, link, maxit)
