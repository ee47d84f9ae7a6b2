"""gam() and bam()."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from statlearn.base import limits
from statlearn.base.arguments import finite, positive, public, switch
from statlearn.base.arrays import Vector
from statlearn.base.docstrings import documented, parameter_table
from statlearn.base.errors import DataError, TermError, listing, one_of
from statlearn.base.threads import serial_blas, thread_map
from statlearn.base.types import Contrasts, DataLike, NaAction, PerRow
from statlearn.formula.model_frame import ModelFrame
from statlearn.inference.training import TrainingRows
from statlearn.models.additive.additive_design import AdditiveDesign
from statlearn.models.additive.estimation import Method, Settings, solve
from statlearn.models.additive.gam_fit import Gam
from statlearn.models.additive.problems import additive_problem
from statlearn.models.additive.results import gam_results
from statlearn.models.additive.smooths import Knots, Smooth, smooths_of
from statlearn.models.additive.terms import SMOOTH_TERMS, SmoothTerm
from statlearn.models.fit import announced
from statlearn.models.model_call import ModelCall
from statlearn.models.training_data import training_frame, training_rows
from statlearn.partitioned.partitioned_frame import PartitionedFrame
from statlearn.partitioned.partitioned_rows import PartitionedRows
from statlearn.solvers.families import Family, FamilyName, find_family, negative_binomial
from statlearn.solvers.links import LinkName
from statlearn.tables.columns import python_value
from statlearn.tables.values import Columns, Dates, Unusable, raw

GamFamily = FamilyName | Literal["nb"] | Family

_ROWS_FOR_THREADS = 20_000
_BYTES_PER_COVARIANCE = 24

_PARAMETERS = parameter_table("""
formula : str
    An R formula with smooth terms, such as ``"y ~ s(x) + te(u, v) + group"``.
family : str or Family
    Any that `glm` takes, or "nb" for a negative binomial whose theta is estimated.
link : str, optional
    By default, the family's usual one.
method : {"GCV.Cp", "REML", "ML"}
    What the smoothness is chosen by. "GCV.Cp" is GCV, or UBRE where the scale is known. REML overfits less often, and
    "nb" uses it in place of "GCV.Cp".
gamma : float
    Above 1, each degree of freedom costs more, so curves are smoother.
select : bool
    Whether to penalise straight lines too, so that a term can vanish.
sp : array, optional
    Your own smoothing parameters, in the order of `fit.sp`. A negative one is estimated.
knots : dict, optional
    A variable's knots. For "cc" and "ps", two values give the ends of the range.
scale : float
    A known dispersion, or a negative number to estimate it. With 0, it is 1 for counts and events, and else estimated.
""")


def _knots(given: Mapping[str, ArrayLike] | None, terms: list[SmoothTerm]) -> Knots:
    if not isinstance(given, Mapping | None):
        raise TypeError('knots must be a dict from variables to their knots, such as {"day": [0, 365]}.')
    variables = list(dict.fromkeys(name for term in terms for name in term.variables))
    knots = {}
    for name, values in (given or {}).items():
        one_of("A name in knots", name, variables)
        found = python_value(f"knots for {name}", values)
        if not isinstance(found, np.ndarray | Columns | Dates) or not np.isfinite(raw(found)).all():
            raise ValueError(f"The knots for {name} must be finite numbers, or dates.")
        knots[name] = raw(found).ravel()
    return knots


def _smooths(
    training: TrainingRows | PartitionedRows, knots: Mapping[str, ArrayLike] | None, select: bool
) -> list[Smooth]:
    blueprint, parts = training.blueprint, training.parts()
    specials = blueprint.terms.specials
    terms = [SmoothTerm(**blueprint.memory.states[special.label]) for special in specials]
    checked = _knots(knots, terms)

    def build(source: int) -> list[Smooth]:
        inputs = parts.then(lambda rows: raw(rows.frame.specials[source].values))
        try:
            return smooths_of(terms[source], source, inputs, checked, select)
        except Unusable as problem:
            raise TermError(f"{specials[source].label} cannot be made: {problem}") from None

    each = thread_map if isinstance(training, TrainingRows) and len(training) > _ROWS_FOR_THREADS else map
    smooths = [smooth for own in each(build, range(len(terms))) for smooth in own]
    labels = [smooth.label for smooth in smooths]
    if repeated := [label for label in labels if labels.count(label) > 1]:
        raise TermError(f"The formula has {repeated[0]} twice, with different settings. Keep one.")
    return smooths


def _check_size(design: AdditiveDesign, rows: int) -> None:
    if not design.p:
        raise TermError("The model has no terms and no intercept, so there is nothing to fit.")
    curves = {smooth.label: smooth.width for smooth in design.smooths if not smooth.is_random}
    if (total := design.parametric.p + sum(curves.values())) > rows:
        parts = {"the parametric terms": design.parametric.p, **curves}
        sizes = listing([f"{width} for {label}" for label, width in parts.items() if width], quote=False)
        way_out = "Lower k, or leave out a term." if curves else "Leave out a term."
        raise DataError(f"The model has {total:,} coefficients ({sizes}) and only {rows:,} rows. {way_out}")
    if (needed := _BYTES_PER_COVARIANCE * design.p**2) > limits.memory():
        raise TermError(
            f"The model has {design.p:,} coefficients, whose covariance would need about {limits.memory_text(needed)}. "
            f"The limit here is {limits.memory_text(limits.memory())}. Merge levels, or lower k."
        )


def _smoothing_parameters(given: ArrayLike | None, smooths: list[Smooth]) -> Vector:
    """A term's own come first."""
    own = np.array([value for smooth in smooths for value in smooth.sp], float)
    values = own if given is None else np.ravel(given)
    if values.shape != own.shape or values.dtype.kind not in "iuf" or not np.isfinite([values, own]).all():
        raise ValueError(f"sp must be {len(own)} finite numbers, one for each smoothing parameter; -1 estimates one.")
    return np.where(own < 0, values, own)


def _known_scale(scale: float, family: Family, method: Method) -> float | None:
    if scale and family.fixed_dispersion and method != "GCV.Cp" and scale != 1:
        raise ValueError(f"Under {method}, the {family.name} family's scale is 1. To estimate it, use a quasi family.")
    return scale if scale > 0 else 1.0 if scale == 0 and family.fixed_dispersion else None


@serial_blas()
@np.errstate(all="ignore")
def _fit(
    fitter: Callable[..., Gam],
    read: Callable[[], ModelFrame | PartitionedFrame],
    data: DataLike | None,
    *,
    family: GamFamily,
    link: LinkName | None,
    method: Method,
    gamma: float,
    select: bool,
    sp: ArrayLike | None,
    knots: Mapping[str, ArrayLike] | None,
    scale: float,
) -> Gam:
    """The data is `read` only once the settings have been checked."""
    options = {"method": method, "gamma": gamma, "select": select, "sp": sp, "knots": knots, "scale": scale}
    one_of("method", method, get_args(Method))
    is_nb = family == "nb"
    chosen = negative_binomial(1, link or "log") if is_nb else find_family(family, link)
    if chosen.known_theta:  # mgcv takes its scale to be 1
        chosen = negative_binomial(chosen.known_theta, chosen.link.name)
    method = "REML" if method == "fREML" or (is_nb and method == "GCV.Cp") else method
    known_scale = _known_scale(finite("scale", scale), chosen, method)
    frame = read()
    call = ModelCall.of(fitter, frame.spec, data, family=family, link=link, **options)
    training = training_rows(frame, chosen)
    smooths = _smooths(training, knots, switch("select", select))
    problem = additive_problem(training, smooths, chosen)
    _check_size(problem.design, training.nobs)
    settings = Settings(method, positive("gamma", gamma), known_scale, _smoothing_parameters(sp, smooths), is_nb)
    solution = solve(problem, settings)
    estimates, record, warnings = gam_results(solution, training)
    return Gam(call, training, list(solution.design.smooths), record, estimates=estimates, warnings=warnings)


@public
@documented(_PARAMETERS)
def gam(
    formula: str,
    data: DataLike | None = None,
    family: GamFamily = "gaussian",
    link: LinkName | None = None,
    *,
    method: Method = "GCV.Cp",
    gamma: float = 1,
    select: bool = False,
    sp: ArrayLike | None = None,
    knots: Mapping[str, ArrayLike] | None = None,
    scale: float = 0,
    weights: PerRow | None = None,
    offset: PerRow | None = None,
    subset: PerRow | None = None,
    na_action: NaAction = "omit",
    contrasts: Contrasts | None = None,
) -> Gam:
    """Fit a generalised additive model, whose curves find their own smoothness. R: ``mgcv::gam``.

    ``s(x)`` is a curve, ``s(x, z)`` a surface, ``te(x, z)`` a surface over different units, and ``ti(x, z)`` just its
    interaction. They take `k`, the largest flexibility; `bs`, one of "tp", "ts", "cr", "cs", "cc", "ps" and "re"; and
    `m`, `fx`, `sp` and `by`.

    Returns
    -------
    Gam
        With `summary`, `plot`, `k_check`, `concurvity`, `predict` and `emmeans`.

    Examples
    --------
    >>> import statlearn as sl
    >>> sl.gam("mpg ~ s(weight) + s(year)", sl.dataset("auto")).summary().edf.round(1).to_dict()
    {'s(weight)': 3.2, 's(year)': 8.5}
    """
    options = {name: value for name, value in locals().items() if name in _PARAMETERS and name != "formula"}
    read = partial(training_frame, formula, data, weights, offset, subset, na_action, contrasts, SMOOTH_TERMS)
    return announced(_fit(gam, read, data, **options))


@public
@documented(_PARAMETERS)
def bam(
    formula: str,
    data: DataLike | None = None,
    family: GamFamily = "gaussian",
    link: LinkName | None = None,
    *,
    method: Method = "REML",
    gamma: float = 1,
    select: bool = False,
    sp: ArrayLike | None = None,
    knots: Mapping[str, ArrayLike] | None = None,
    scale: float = 0,
    weights: PerRow | None = None,
    offset: PerRow | None = None,
    subset: PerRow | None = None,
    na_action: NaAction = "omit",
    contrasts: Contrasts | None = None,
) -> Gam:
    """The same exact fit as `gam`, with REML as its default. Both suit large data. R: ``mgcv::bam``.

    Returns
    -------
    Gam
        With `summary`, `plot`, `k_check`, `concurvity`, `predict` and `emmeans`.

    Examples
    --------
    >>> import statlearn as sl
    >>> sl.bam("mpg ~ s(weight) + s(year)", sl.dataset("auto")).summary().edf.round(1).to_dict()
    {'s(weight)': 4.4, 's(year)': 7.2}
    """
    options = {name: value for name, value in locals().items() if name in _PARAMETERS and name != "formula"}
    read = partial(training_frame, formula, data, weights, offset, subset, na_action, contrasts, SMOOTH_TERMS)
    return announced(_fit(bam, read, data, **options))
