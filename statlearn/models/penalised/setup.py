"""From glmnet's arguments to a numeric problem."""

from collections.abc import Mapping
from dataclasses import replace
from inspect import signature
from typing import Any

import numpy as np
import pandas as pd

from statlearn.base.arrays import Index, Vector
from statlearn.base.errors import DataError, FormulaError, count, listing, one_of, suggestion
from statlearn.design import Design
from statlearn.formula.blueprint import Blueprint
from statlearn.formula.model_frame import ModelFrame, relearned_design
from statlearn.formula.response import Response, ResponseSpec, class_response, family_response
from statlearn.models.penalised.solver.problem import LIKELIHOODS, NetProblem, NetSettings, Path
from statlearn.partitioned.partitioned_frame import PartitionedFrame
from statlearn.partitioned.response_totals import observe
from statlearn.resampling.folds import Plan
from statlearn.resampling.losses import indicators
from statlearn.solvers.families import find_family


def with_ones(design: Design) -> Design:
    return design if design.intercept else Design(design.n, ((), *design.terms))


def _posed(frame: ModelFrame, family: str, response_spec: ResponseSpec, observed: Response) -> NetProblem:
    y = (
        indicators(observed.y, len(response_spec.classes))
        if family == "multinomial"
        else np.ascontiguousarray(observed.y[None])
    )
    return NetProblem(
        with_ones(frame.design), y, family, observed.weights, frame.offset, frame.blueprint.terms.intercept
    ).blind_outside()


def _partitioned_problem(frame: PartitionedFrame, family: str) -> tuple[ResponseSpec, Response, NetProblem]:
    from statlearn.models.penalised.on_partitions import PartitionedNet

    read, observed = observe(frame, None if family == "multinomial" else find_family(family))

    def pose(part: ModelFrame) -> tuple[NetProblem, Vector]:
        return _posed(part, family, read.response_spec, own := read(part)), own.y

    return read.response_spec, observed, PartitionedNet.of(frame, family, read.response_spec, pose)


def solve_path(problem: NetProblem, settings: NetSettings) -> Path:
    from statlearn.models.penalised import on_partitions as partitioned
    from statlearn.models.penalised.path_validation import whole_path

    if isinstance(problem, partitioned.PartitionedNet):
        return partitioned.whole_path(problem, settings)
    return whole_path(problem, settings)


def net_problem(frame: ModelFrame | PartitionedFrame, family: str) -> tuple[ResponseSpec, Response, NetProblem]:
    one_of("For glmnet, family", family, LIKELIHOODS)
    if family == "multinomial" and frame.blueprint.offsets:
        raise FormulaError("A multinomial model takes no offset: the same amount added to every class changes nothing.")
    if isinstance(frame, PartitionedFrame):
        return _partitioned_problem(frame, family)
    response_spec, observed = (
        class_response(frame) if family == "multinomial" else family_response(frame, find_family(family))
    )
    problem = _posed(frame, family, response_spec, observed)
    check_response_varies(problem, response_spec, None)
    n, p, y = frame.design.n, problem.design.p, problem.y
    frame.blueprint.check_memory(
        min(20 * n * p, 96 * (p * len(y)) ** 2) if n > p else 20 * n * p + 96 * (n * len(y)) ** 2
    )
    return response_spec, observed, problem


def check_response_varies(problem: NetProblem, response_spec: ResponseSpec, plan: Plan | None) -> None:
    """Every fit needs each class, or some spread in the response, among the rows that it learns from."""
    y, used = problem.y, np.ones(problem.design.n, bool) if problem.weights is None else problem.weights > 0
    if problem.family == "gaussian":
        values = y[0] if problem.offset is None else y[0] - problem.offset
        typical = values[used.argmax()] * problem.intercept + 0.0
        needs = {f"The response {response_spec.label} has no value but {typical:g}": values != typical}
    elif problem.family == "poisson":
        needs = {f"The response {response_spec.label} has no count above zero": y[0] > 0}
    else:
        shares = y if len(y) > 1 else (1 - y[0], y[0])
        needs = {
            f"The response {response_spec.label} has no row of class {name!r}": share > 0
            for name, share in zip(response_spec.classes, shares, strict=True)
        }
    for complaint, rows in needs.items():
        if not (rows := rows & used).any():
            raise DataError(f"{complaint}, so there is nothing to fit.")
        for repeat, labels in enumerate([] if plan is None else plan.labels):
            held = np.flatnonzero(np.bincount(labels[rows] + 1)) - 1
            fold = 0 if plan is not None and plan.is_forward else max(int(held[0]), 0)
            if plan is not None and not plan.trains_on(fold, held).any():
                raise DataError(
                    f"{complaint} once {plan.split_name(repeat, fold)} is held out; "
                    f"the data has {count(int(rows.sum()), 'such row')} in all. "
                    "Merge or drop rare classes, or spread them over the folds with strata=."
                )


def folds_must_relearn(blueprint: Blueprint, standardize: bool) -> bool:
    in_products = {label for term in blueprint.terms.terms if len(term) > 1 for label in term}
    rescaled_anyway = standardize and blueprint.terms.intercept
    return not all(
        changes == {"scale"} and rescaled_anyway and label in blueprint.terms.variables and label not in in_products
        for label, changes in blueprint.relearning().items()
    )


def relearner(frame: ModelFrame, problem: NetProblem, standardize: bool) -> Any:
    """A function from training rows to the problem as they would define it, or none where they all define the same."""
    if not folds_must_relearn(frame.blueprint, standardize):
        return None

    def relearn(rows: Index) -> NetProblem:
        design, offset = relearned_design(frame, rows)
        return replace(problem, design=with_ones(design), offset=offset).blind_outside()

    return relearn


def _by_column(argument: str, given: Any, default: float, blueprint: Blueprint) -> Vector:
    """One number for all, one for each column, or a dict by column or term name."""
    skip = int(blueprint.terms.intercept)
    values = np.full(len(blueprint.assign) - skip, default, float)
    if isinstance(given, Mapping) or (isinstance(given, pd.Series) and not isinstance(given.index, pd.RangeIndex)):
        columns = {name: j for j, name in enumerate(blueprint.names[skip:])}
        terms = {label: number for number, label in enumerate(blueprint.terms.labels, 1)}
        # A column's own entry overrides its term's.
        for key, value in sorted(given.items(), key=lambda item: item[0] in columns):
            name = key if key in columns or key in terms else f"`{key}`"
            if name not in columns and name not in terms:
                raise ValueError(
                    f"{argument} names {key!r}, which is neither a term nor a "
                    f"column.{suggestion(str(key), [*terms, *columns])} "
                    f"The terms are {listing(terms)}."
                )
            values[columns[name] if name in columns else blueprint.assign[skip:] == terms[name]] = value
    elif given is not None:
        if np.ndim(given) and len(given) != len(values):
            raise ValueError(
                f"{argument} has {len(given)} values for the {len(values)} columns "
                f"{listing(blueprint.names[skip:])}. A dict may name just some."
            )
        values[:] = given
    if np.isnan(values).any():
        raise ValueError(f"{argument} is missing for {blueprint.names[skip + int(np.isnan(values).argmax())]!r}.")
    return values


def check_alpha(alpha: Any) -> float:
    if np.ndim(alpha) or isinstance(alpha, str) or not 0 <= alpha <= 1:
        raise ValueError(
            f"alpha={alpha!r} is not a number from 0 (ridge) to 1 (lasso). The penalty's strength is lambda_, "
            "and cv_glmnet searches a list of alphas."
        )
    return float(alpha)


def lambda_values(argument: str, given: Any) -> Vector:
    try:
        values = np.array(given, float, ndmin=1)
    except ValueError:
        raise ValueError(
            f'{argument}={given!r} is not a number. "lambda.min" and "lambda.1se" belong to cv_glmnet.'
        ) from None
    if values.ndim > 1 or not len(values) or not (np.isfinite(values) & (values >= 0)).all():
        raise ValueError(f"{argument}={given!r} must be one or more finite numbers, none of them negative.")
    return values


def net_settings(
    blueprint: Blueprint,
    alpha: float,
    *,
    lambda_: Any,
    nlambda: int,
    lambda_min_ratio: float | None,
    standardize: bool,
    thresh: float,
    penalty_factor: Any,
    lower_limits: Any,
    upper_limits: Any,
    relax: bool,
    group: bool,
) -> NetSettings:
    if not blueprint.terms.terms:
        raise FormulaError("A penalised model needs at least one term to penalise.")
    if not isinstance(nlambda, int | np.integer) or not 1 <= nlambda <= 10_000:
        raise ValueError(f"nlambda={nlambda!r} is not a whole number from 1 to 10,000.")
    for name, value in (
        ("thresh", thresh),
        ("lambda_min_ratio", 0.5 if lambda_min_ratio is None else lambda_min_ratio),
    ):
        if not 0 < value < 1:
            raise ValueError(f"{name}={value!r} is not between 0 and 1.")
    factors = _by_column("penalty_factor", penalty_factor, 1, blueprint)
    lower, upper = (
        _by_column("lower_limits", lower_limits, -np.inf, blueprint),
        _by_column("upper_limits", upper_limits, np.inf, blueprint),
    )
    if (factors < 0).any() or not ((factors > 0) & (factors < np.inf)).any():
        raise ValueError("penalty_factor must be zero or more for every column, and above zero for at least one.")
    if (lower > 0).any() or (upper < 0).any():
        raise ValueError(
            f"The limits must allow zero, and reach from {lower.max():g} up and from {upper.min():g} down."
        )
    factors *= len(factors) / np.where(np.isfinite(factors), factors, 1).sum()  # as in glmnet, they average one

    terms = blueprint.assign[int(blueprint.terms.intercept) :]
    follows = (terms[1:] == terms[:-1]) & bool(group)  # whether a column is in one group with the one before
    limited = np.isfinite(lower) | np.isfinite(upper)
    for clash, what in (
        (factors[1:] != factors[:-1], "share one penalty_factor"),
        (limited[1:] | limited[:-1], "have no limits"),
    ):
        if (clash & follows).any():
            raise ValueError(
                f"With group=True, the columns of {blueprint.terms.labels[terms[(clash & follows).argmax()] - 1]} "
                f"must {what}."
            )
    return NetSettings(
        alpha,
        np.append(0.0, factors),
        np.append(-np.inf, lower),
        np.append(np.inf, upper),
        np.flatnonzero(np.concatenate([[True, True], ~follows, [True]])),
        None if lambda_ is None else np.unique(lambda_values("lambda_", lambda_))[::-1],
        nlambda,
        lambda_min_ratio,
        bool(standardize),
        max(thresh, 1e-16),  # any less, and the solver would chase rounding errors
        bool(relax),
    )


NET_OPTIONS = tuple(signature(net_settings).parameters)[2:]
