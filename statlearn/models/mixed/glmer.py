"""glmer() and glmer_nb()."""

from dataclasses import dataclass
from typing import Literal

from statlearn.base.arguments import public, whole
from statlearn.base.docstrings import documented, parameter_table
from statlearn.base.types import Contrasts, DataLike, NaAction, PerRow
from statlearn.formula.model_spec import bind
from statlearn.models.mixed.fitting import fit_mixed
from statlearn.models.mixed.mixed_fit import MixedFit
from statlearn.models.mixed.terms import RANDOM_TERMS
from statlearn.models.model_call import ModelCall
from statlearn.models.verbs.classifier_verbs import ClassifierVerbs
from statlearn.solvers.families import Family, find_family, negative_binomial
from statlearn.solvers.links import LinkName

_MOST_NODES = 100

_PARAMETERS = parameter_table("""
formula : str
    An R formula with random terms, such as ``"y ~ x + (1 | group)"``. `lmer` lists their kinds.
link : str, optional
    By default, the family's usual one.
nagq : int
    The points of the quadrature in each group. One is Laplace's approximation. More are more exact for small groups of
    binary rows, and need a model with one random term of one column.
""")


@dataclass(frozen=True, eq=False, repr=False)
class Glmer(MixedFit, ClassifierVerbs):
    """A generalised linear mixed model, as `glmer` gives it. R: an object of class ``glmerMod``."""

    @property
    def theta(self) -> float | None:
        """A negative binomial's theta. R: ``getME(fit, "glmer.nb.theta")``."""
        return self._record.family.theta

    def deviance(self) -> float:
        """The sum of squared deviance residuals, given the random effects. R: ``deviance``.

        Returns
        -------
        float

        Examples
        --------
        >>> import statlearn as sl
        >>> round(sl.glmer("I(mpg > 25) ~ weight + (1 | year)", sl.dataset("auto"), "binomial").deviance())
        149
        """
        return self._record.residual_deviance


def _nodes(nagq: int) -> int:
    if nagq == 0:
        raise ValueError("nagq=0 is lme4's quick and rough fit, which statlearn does not have. Leave nagq out.")
    if whole("nagq", nagq) > _MOST_NODES:
        raise ValueError(f"nagq must be at most {_MOST_NODES}, and is {nagq}. Beyond 25, little changes.")
    return int(nagq)


@public
@documented(_PARAMETERS)
def glmer(
    formula: str,
    data: DataLike | None = None,
    family: Literal["binomial", "poisson"] | Family | None = None,
    link: LinkName | None = None,
    *,
    nagq: int = 1,
    weights: PerRow | None = None,
    offset: PerRow | None = None,
    subset: PerRow | None = None,
    na_action: NaAction = "omit",
    contrasts: Contrasts | None = None,
) -> Glmer:
    """Fit a generalised linear mixed model, for events or counts that come in groups. R: ``lme4::glmer``.

    Parameters
    ----------
    family : {"binomial", "poisson"} or Family
        The distribution of a row, given the random effects.

    Returns
    -------
    Glmer
        With `summary`, `anova`, `fixef`, `ranef`, `varcorr`, `confint`, `predict` and `emmeans`.

    Examples
    --------
    >>> import statlearn as sl
    >>> fit = sl.glmer("I(mpg > 25) ~ scale(weight) + (1 | year)", sl.dataset("auto"), "binomial")
    >>> fit.fixef().round(1).tolist()
    [-2.4, -4.9]
    """
    chosen = None if family is None else find_family(family, link)
    if chosen is None or not chosen.fixed_dispersion:
        way_out = "For a measurement, use lmer, if need be on its logarithm; for counts that vary more, glmer_nb."
        raise ValueError(
            f'glmer needs family="binomial" or "poisson"{f", not {chosen.name}" if chosen else ""}. {way_out}'
        )
    spec = bind(formula, data, weights, offset, subset, na_action, contrasts, RANDOM_TERMS)
    call = ModelCall.of(glmer, spec, data, family=family, link=link, nagq=nagq)
    return fit_mixed(Glmer, call, spec, chosen, nodes=_nodes(nagq))


@public
@documented(_PARAMETERS)
def glmer_nb(
    formula: str,
    data: DataLike | None = None,
    link: Literal["log", "sqrt", "identity"] = "log",
    *,
    nagq: int = 1,
    weights: PerRow | None = None,
    offset: PerRow | None = None,
    subset: PerRow | None = None,
    na_action: NaAction = "omit",
    contrasts: Contrasts | None = None,
) -> Glmer:
    """Fit a negative binomial mixed model, for grouped counts that vary more than Poisson's. R: ``lme4::glmer.nb``.

    Returns
    -------
    Glmer
        With `theta` too. As in R, its standard errors take theta as known.

    Examples
    --------
    >>> import statlearn as sl
    >>> round(sl.glmer_nb("horsepower ~ scale(weight) + (1 | year)", sl.dataset("auto")).theta)
    81
    """
    spec = bind(formula, data, weights, offset, subset, na_action, contrasts, RANDOM_TERMS)
    call = ModelCall.of(glmer_nb, spec, data, link=link, nagq=nagq)
    return fit_mixed(Glmer, call, spec, negative_binomial(1, link), nodes=_nodes(nagq), estimates_theta=True)
