"""Zero-inflated counts, on statsmodels' likelihoods."""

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
class Zeroinfl(TwoPart):
    """A fitted zero-inflated model, as `zeroinfl` returns it. R: class ``zeroinfl``."""

    zero_model = "an excess zero"

    def _zero(self, eta: Matrix) -> Vector:
        return self.link.inverse(eta[:, 1])

    def _share(self, eta: Matrix) -> Vector:
        return self.link.inverse(-eta[:, 1])  # both links are symmetric


def _likelihood(y: Vector, x: Matrix, z: Matrix, link: str, has_alpha: bool) -> RowLikelihood:
    from statsmodels.discrete.count_model import ZeroInflatedNegativeBinomialP, ZeroInflatedPoisson

    model = (ZeroInflatedNegativeBinomialP if has_alpha else ZeroInflatedPoisson)(y, x, z, inflation=link)

    def by_row(params: Sequence[Vector]) -> Vector:
        counts, zeros, *alpha = params
        return model.loglikeobs(np.concatenate([zeros, counts, *alpha]))

    return by_row


@public
def zeroinfl(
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
) -> Zeroinfl:
    """Fit counts that are mixed with excess zeros. Weights count cases. R: ``pscl::zeroinfl``.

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
    Zeroinfl
        With `theta`, `summary`, `predict`, `emmeans`, `avg_slopes` and more.

    Examples
    --------
    >>> import statlearn as sl
    >>> list(sl.zeroinfl("I(pmax(round(mpg) - 20, 0)) ~ year | weight", sl.dataset("auto")).coef().index)
    ['count_(Intercept)', 'count_year', 'zero_(Intercept)', 'zero_weight']
    """
    spec = bind(formula, data, weights, offset, subset, na_action, contrasts, second_part_specials(contrasts))
    return fit_two_parts(Zeroinfl, Structure(_likelihood, is_hurdle=False), zeroinfl, spec, data, dist, link, maxit)
