"""feols(), fepois() and feglm()."""

from collections.abc import Callable
from typing import Any, Literal, get_args

import numpy as np

from statlearn.base.arguments import public
from statlearn.base.arrays import Index
from statlearn.base.docstrings import documented, parameter_table
from statlearn.base.errors import count, listing, one_of
from statlearn.base.threads import serial_blas
from statlearn.base.types import Contrasts, DataLike, Grouping, PerRow
from statlearn.formula.groupings import complete_codes, read_one_grouping
from statlearn.formula.model_spec import ModelSpec, bind
from statlearn.formula.scope import caller_variables, capture
from statlearn.models.absorbed.absorbed_fit import Fixest
from statlearn.models.absorbed.effects import EFFECTS
from statlearn.models.absorbed.notation import instrument_sides, translated
from statlearn.models.absorbed.results import effects_of, estimates_of, solve, warnings_of
from statlearn.models.absorbed.rows import PanelRows, column_names, panel_rows
from statlearn.models.absorbed.summary import Record
from statlearn.models.fit import announced
from statlearn.models.model_call import ModelCall
from statlearn.solvers.families import Family, find_family
from statlearn.solvers.shaped_families import with_theta_known
from statlearn.tables.levels import ranks
from statlearn.tables.table import Table

Removal = Literal["perfect_fit", "singletons", "infinite_coef", "none"]

_CLUSTER = "(cluster)"  # the table's column for that argument
_FIRST_GROUPINGS = {"cluster": 1, "twoway": 2, "threeway": 3}
_PARAMETERS = parameter_table("""
vcov : str, optional
    "iid", the default; "hetero" or "HC1"; "cluster" or "twoway", by the first one or two fixed effects; or the
    columns to cluster by, as in "~firm + year".
cluster : str or array, optional
    The same columns, or a label for each row.
fixef_rm : {"perfect_fit", "singletons", "infinite_coef", "none"}
    Which rows to remove first: those alone in a level, those in a level whose effect would be infinite, or by default
    both. The summary counts them.
""")


def _bound(
    formula: str, data: DataLike | None, contrasts: Contrasts | None, *per_row: PerRow | None
) -> tuple[ModelSpec, str | None]:
    """Weights, offset and subset may be written as fixest has them, after a ~."""
    own = data.functions if isinstance(data, Table) else caller_variables()
    formula, instruments = translated(formula, lambda name: callable(own.get(name)))
    weights, offset, subset = (one.strip().removeprefix("~") if isinstance(one, str) else one for one in per_row)
    return bind(formula, data, weights, offset, subset, "omit", contrasts, EFFECTS), instruments


def _named(spec: ModelSpec, cluster: Grouping | None) -> Grouping | None:
    """Labels become a column of the table, so that they follow its rows into a refit."""
    if cluster is None or isinstance(cluster, str) or (isinstance(cluster, list) and len(cluster) != len(spec.table)):
        return cluster
    spec.table.extras[_CLUSTER] = read_one_grouping(spec.table, "cluster", cluster)
    return _CLUSTER


def _ways(rows: PanelRows, groupings: list[str], vcov: str | None, cluster: Grouping | None) -> dict[str, Index] | None:
    """Of clustering, by name. There are none for robust errors, and no dict for plain ones."""
    if isinstance(vcov, str) and "~" in vcov and vcov.partition("~")[0].strip() in ("", *_FIRST_GROUPINGS):
        if cluster is not None:
            raise ValueError("The clusters are given twice. Keep vcov or cluster.")
        cluster, vcov = vcov.partition("~")[2], None
    if cluster is not None:
        one_of("With cluster=, vcov", vcov, (None, "HC1", *_FIRST_GROUPINGS))
        found, everyone = rows.training.groupings("cluster", cluster), np.arange(len(rows.training))
        return {str(way.name): complete_codes("cluster", way.values, everyone) for way in found}
    one_of("vcov", vcov, (None, "iid", "hetero", "HC1", *_FIRST_GROUPINGS))
    if vcov not in _FIRST_GROUPINGS:
        return None if vcov in (None, "iid") else {}
    if rows.groupings is None or len(groupings) < (size := _FIRST_GROUPINGS[vcov]):
        raise ValueError(f"vcov={vcov!r} clusters by the first fixed effects, and there are too few. Pass cluster=.")
    return {name: ranks(rows.groupings.codes[j]) for j, name in enumerate(groupings[:size])}


def _in_words(ways: dict[str, Index] | None) -> str:
    if not ways:
        return f"Standard errors: {'IID' if ways is None else 'robust to unequal variances'}."
    sizes = [f"{name} ({count(int(codes.max()) + 1, 'cluster')})" for name, codes in ways.items()]
    return f"Standard errors: clustered by {listing(sizes, quote=False)}."


@serial_blas()
def _fit(fitter: Callable[..., Fixest], spec: ModelSpec, data: object, model: Family, **arguments: Any) -> Fixest:
    """`arguments` are the fitter's own."""
    one_of("fixef_rm", arguments["fixef_rm"], get_args(Removal))
    if (instruments := arguments.get("instruments")) is not None:
        capture(spec.table, instrument_sides(instruments))
    arguments["cluster"] = _named(spec, arguments["cluster"])
    call, is_linear = ModelCall.of(fitter, spec, data, **arguments), fitter is feols
    rows = panel_rows(spec, model, instruments, arguments["fixef_rm"])
    blueprint, groupings = rows.training.blueprint, rows.groupings
    states = [blueprint.memory.states[special.label] for special in blueprint.terms.specials]
    grouping_names = ["^".join(keys) for state in states for keys in state["groupings"]]
    ways = _ways(rows, grouping_names, arguments["vcov"], arguments["cluster"])
    names = column_names(blueprint, rows.instrumented)
    solved = solve(rows, model, is_linear, names)
    codes = None if ways is None else list(ways.values())
    estimates, with_average, warnings = estimates_of(rows, model, is_linear, solved.solution, names, codes)
    levels = dict(zip(grouping_names, [] if groupings is None else groupings.levels.tolist(), strict=True))
    fit = Fixest(
        call,
        rows.training,
        Record(model.name, model.link.name, levels, _in_words(ways), rows.notes, solved.measures, solved.tests),
        None if groupings is None else effects_of(groupings, solved.solution),
        with_average,
        solved.unexplained,
        estimates=estimates,
        warnings=(*warnings_of(solved, names, groupings is not None), *warnings),
    )
    return announced(fit)


@public
@documented(_PARAMETERS)
def feols(
    formula: str,
    data: DataLike | None = None,
    vcov: str | None = None,
    *,
    cluster: Grouping | None = None,
    instruments: str | None = None,
    fixef_rm: Removal = "perfect_fit",
    weights: PerRow | None = None,
    offset: PerRow | None = None,
    subset: PerRow | None = None,
    contrasts: Contrasts | None = None,
) -> Fixest:
    """Fit least squares with any number of fixed effects, and with instruments. R: ``fixest::feols``.

    Parameters
    ----------
    formula : str
        ``"y ~ x | firm + year"``, where ``firm^year`` is a combination. Instruments come last:
        ``"y ~ x | firm | price ~ tax"``.
    instruments : str, optional
        That last part, for terms that the formula already has. `update` changes the instruments through it.

    Returns
    -------
    Fixest
        With `summary`, `fixef` and `predict`.

    Examples
    --------
    >>> import statlearn as sl
    >>> sl.feols("log(mpg) ~ log(weight) | origin + year", sl.dataset("auto")).coef().round(2).to_dict()
    {'log(weight)': -0.87}
    """
    spec, last_part = _bound(formula, data, contrasts, weights, offset, subset)
    own = {"vcov": vcov, "cluster": cluster, "fixef_rm": fixef_rm}
    return _fit(feols, spec, data, find_family("gaussian"), instruments=last_part or instruments, **own)


def _without_instruments(spec: ModelSpec, instruments: str | None) -> ModelSpec:
    if instruments is not None:
        raise ValueError(f"Only feols takes instruments, such as {instruments}.")
    return spec


@public
@documented(_PARAMETERS)
def feglm(
    formula: str,
    data: DataLike | None = None,
    family: str | Family = "gaussian",
    link: str | None = None,
    *,
    vcov: str | None = None,
    cluster: Grouping | None = None,
    fixef_rm: Removal = "perfect_fit",
    weights: PerRow | None = None,
    offset: PerRow | None = None,
    subset: PerRow | None = None,
    contrasts: Contrasts | None = None,
) -> Fixest:
    """Fit a GLM with any number of fixed effects. R: ``fixest::feglm``.

    With few rows in each level, a logit's or probit's coefficients are biased away from zero. `clogit`'s are not.

    Parameters
    ----------
    formula : str
        ``"y ~ x | firm + year"``.
    family : str or Family
        As for `glm`. "logit" and "probit" are the binomial family with that link.
    link : str, optional
        By default, the family's usual one.

    Returns
    -------
    Fixest

    Examples
    --------
    >>> import statlearn as sl
    >>> sl.feglm("mpg > 25 ~ log(weight) | year", sl.dataset("auto"), "binomial").coef().round().to_dict()
    {'log(weight)': -17.0}
    """
    model = find_family("binomial", str(family)) if family in ("logit", "probit") else find_family(family, link)
    model = with_theta_known(model)
    spec = _without_instruments(*_bound(formula, data, contrasts, weights, offset, subset))
    return _fit(feglm, spec, data, model, family=family, link=link, vcov=vcov, cluster=cluster, fixef_rm=fixef_rm)


@public
@documented(_PARAMETERS)
def fepois(
    formula: str,
    data: DataLike | None = None,
    vcov: str | None = None,
    *,
    cluster: Grouping | None = None,
    fixef_rm: Removal = "perfect_fit",
    weights: PerRow | None = None,
    offset: PerRow | None = None,
    subset: PerRow | None = None,
    contrasts: Contrasts | None = None,
) -> Fixest:
    """Fit a Poisson regression with any number of fixed effects. R: ``fixest::fepois``.

    Parameters
    ----------
    formula : str
        ``"y ~ x | firm + year"``. The response need not be whole, but then ask for robust or clustered errors.

    Returns
    -------
    Fixest

    Examples
    --------
    >>> import statlearn as sl
    >>> sl.fepois("horsepower ~ log(weight) | year", sl.dataset("auto"), "hetero").coef().round(2).to_dict()
    {'log(weight)': 1.02}
    """
    spec = _without_instruments(*_bound(formula, data, contrasts, weights, offset, subset))
    return _fit(fepois, spec, data, find_family("poisson"), vcov=vcov, cluster=cluster, fixef_rm=fixef_rm)
