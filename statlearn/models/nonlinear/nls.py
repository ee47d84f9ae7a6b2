"""nls(): a curve that is nonlinear in its parameters, fitted by least squares."""

from dataclasses import replace
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from statlearn.base.arguments import public
from statlearn.base.arrays import Matrix
from statlearn.base.errors import DataError, FormulaError, TermError, count, listing, one_of
from statlearn.base.threads import serial_blas
from statlearn.base.types import DataLike, NaAction, PerRow
from statlearn.formula.model_frame import learn
from statlearn.formula.model_spec import bind
from statlearn.formula.parser import parse_formula
from statlearn.formula.scope import capture
from statlearn.formula.syntax import Call, Name, Node, deparse
from statlearn.inference.estimates import Estimates
from statlearn.inference.training import TrainingRows
from statlearn.models.fit import announced
from statlearn.models.model_call import ModelCall
from statlearn.models.nonlinear.curve import Curve
from statlearn.models.nonlinear.linearisation import problem_of
from statlearn.models.nonlinear.nls_fit import Nls
from statlearn.models.nonlinear.notation import (
    SPECIALS,
    Split,
    check_parameters,
    unknown_names,
    with_linear_parameters,
    with_summaries_of_used_rows,
)
from statlearn.models.nonlinear.self_starting import MODELS, matched_arguments, starting_values
from statlearn.models.nonlinear.solver import Problem, Solution
from statlearn.models.nonlinear.starts import (
    ByParameter,
    by_name,
    check_bounds,
    laid_out,
    parameter_levels,
    parameter_sizes,
)
from statlearn.models.training_data import training_rows
from statlearn.tables.table import as_table


def _self_starting_parameters(call: Call) -> list[str]:
    arguments = matched_arguments(call)
    nodes = [arguments[name] for name in MODELS[call.function].parameters.split()]
    names = list(dict.fromkeys(node.key for node in nodes if isinstance(node, Name)))
    if len(names) < len(nodes):
        raise FormulaError(f"{deparse(call)} starts itself only if each parameter is a name of its own. Give start=.")
    return names


def _own_starts(call: Call, split: Split, problem: Problem) -> Matrix:
    curve, arguments = problem.curve, matched_arguments(call)

    def column(node: Node) -> Matrix:
        return replace(curve, expression=deparse(split.in_inputs(node))).means(
            np.ones(len(curve.names)), problem.columns, problem.functions
        )

    inputs = np.array([column(arguments[name]) for name in MODELS[call.function].inputs.split()])
    weights = np.ones(len(problem.y)) if problem.roots is None else problem.roots**2
    if not len(starts := starting_values(call.function, inputs, problem.y, weights)):
        raise DataError(f"{deparse(call)} finds no start: its input is constant, or the data has another shape.")
    return starts.clip(problem.lower, problem.upper)


def _estimates(problem: Problem, solution: Solution) -> Estimates:
    rows, size = len(problem.y), len(solution.values)
    df = rows - size
    log_weights = 0 if problem.roots is None else 2 * np.log(problem.roots).sum()
    with np.errstate(divide="ignore"):
        loglik = (log_weights - rows * (np.log(2 * np.pi * solution.rss / rows) + 1)) / 2
    return Estimates(
        problem.curve.names,
        solution.values,
        np.linalg.inv(np.linalg.qr(solution.triangle, "r")),
        solution.rss / df if df else np.nan,
        columns=np.full(size, -1),
        loglik=float(loglik),
        deviance=solution.rss,
        extra_parameters=1,
        df_residual=df,
        df=df,
        contrast_df=df,
    )


def _warnings(problem: Problem, solution: Solution, has_no_start: bool) -> tuple[str, ...]:
    names, values, warnings = problem.curve.names, solution.values, []
    if has_no_start:
        warnings.append(f"With no start=, {listing(names)} started at 1. Another start may find a better fit.")
    if bounded := [names[j] for j in np.flatnonzero((values <= problem.lower) | (values >= problem.upper))]:
        warnings.append(f"{listing(bounded)} ended on a bound, so standard errors and tests are only rough.")
    if len(problem.y) == len(names):
        warnings.append("There are as many parameters as rows, so there are no standard errors.")
    elif problem.is_exact(solution):
        warnings.append("The curve fits every row exactly, so standard errors and the likelihood are only rounding.")
    return tuple(warnings)


def _index_of_used(rows: TrainingRows) -> pd.Index:
    weights = rows.response.weights
    return rows.frame.index if weights is None else rows.frame.index[weights > 0]


@public
@serial_blas()
def nls(
    formula: str,
    data: DataLike | None = None,
    start: ByParameter | None = None,
    *,
    algorithm: Literal["default", "plinear", "port"] = "default",
    lower: ByParameter | ArrayLike | None = None,
    upper: ByParameter | ArrayLike | None = None,
    weights: PerRow | None = None,
    subset: PerRow | None = None,
    na_action: NaAction = "omit",
) -> Nls:
    """Fit a curve by nonlinear least squares. R: ``nls``.

    Parameters
    ----------
    formula : str
        The right side is arithmetic in columns and parameters, as in "rate ~ Vm * conc / (K + conc)", or one of R's
        self-starting models, as in "rate ~ SSmicmen(conc, Vm, K)". `Vm[state]` has a value for each level of `state`.
    start : dict, optional
        Each parameter's starting value. An indexed one takes a number, a list, or a dict by level. A self-starting
        model needs none.
    algorithm : {"default", "plinear", "port"}
        With "plinear", the right side, or each column of a `cbind()` there, is multiplied by a parameter that needs no
        start. The other two are the same here.
    lower, upper : dict, number or list, optional
        Bounds: by name, one for all, or one for each estimate in order.

    Returns
    -------
    Nls

    Examples
    --------
    >>> import statlearn as sl
    >>> fit = sl.nls("mpg ~ SSasymp(horsepower, floor, top, lrc)", sl.dataset("auto"))
    >>> fit.coef().round(0).tolist()
    [9.0, 71.0, -4.0]
    """
    one_of("algorithm", algorithm, ("default", "plinear", "port"))
    tree, table = parse_formula(formula), as_table(data)
    right, linear = with_linear_parameters(tree.right) if algorithm == "plinear" else (tree.right, [])
    model = right if start is None and isinstance(right, Call) and right.function in MODELS else None
    if start is not None:
        start = by_name(start)
        parameters = list(start)
    else:
        parameters = _self_starting_parameters(model) if model else unknown_names(tree.right, table)
    check_parameters(tree, parameters, table)

    split = Split(right, [*parameters, *linear], table)
    spec = bind(str(split.formula(tree.left)), table, weights, None, subset, na_action, None, SPECIALS)
    capture(spec.table, [Call(name, ()) for name in split.own_functions])
    of_inputs, constants = split.without_constants(with_summaries_of_used_rows(spec))
    try:
        rows = training_rows(learn(of_inputs), "gaussian")
    except TermError:
        split.check_inputs(of_inputs)  # only now, since it reads every part again
        raise
    memory = rows.blueprint.memory
    memory.functions.update({name: spec.table.functions[name] for name in split.own_functions})

    states = [memory.states[term.label] for term in rows.blueprint.terms.specials]
    levels = parameter_levels(split, states[0]["levels"] if states else {})
    inputs = [key for key in split.parts if key not in constants]
    curve = Curve(deparse(split.expression), parameter_sizes(split, levels), inputs, constants)
    if rows.nobs < len(curve.names):
        raise DataError(f"{count(rows.nobs, 'row')} cannot determine {len(curve.names)} parameters. Use fewer.")
    lowest, highest = laid_out("lower", lower, curve, levels, -np.inf), laid_out("upper", upper, curve, levels, np.inf)
    values = laid_out("start", start, curve, levels, 1.0)
    check_bounds(curve.names, None if start is None or linear else values, lowest, highest)

    problem = problem_of(rows, curve, lowest, highest)
    if linear:
        values = problem.with_linear_start(values, [curve.places[name][0] for name in linear])
    starts = _own_starts(model, split, problem) if model else values.clip(lowest, highest)[None]
    solution = problem.best(starts, _index_of_used(rows))
    call = ModelCall.of(nls, spec, data, start=start, algorithm=algorithm, lower=lower, upper=upper)
    fit = Nls(
        replace(call, formula=str(tree)),
        rows,
        curve,
        lowest,
        highest,
        {name: list(own) for name, own in levels.items()},
        estimates=_estimates(problem, solution),
        warnings=_warnings(problem, solution, has_no_start=start is None and model is None),
    )
    return announced(fit)
