"""step(): R's stepwise search by AIC."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from statlearn.base.arguments import public, whole
from statlearn.base.arrays import Index, Matrix
from statlearn.base.errors import FormulaError, collected_warnings, count, listing, one_of, warn
from statlearn.base.threads import serial_blas
from statlearn.formula.terms import Terms
from statlearn.inference.regression import Regression
from statlearn.inference.submodels import Submodel, Submodels
from statlearn.inference.term_changes import (
    Term,
    addable,
    columns_by_term,
    droppable,
    scope_terms,
    submodel_criteria,
    term_sets,
)
from statlearn.models.fit import Fit
from statlearn.models.model_call import ModelCall, Search
from statlearn.selection.validation import check_fit


class _Models:
    """The models within a scope: some of the widest one's columns, unless R would code the factors otherwise."""

    def __init__(self, widest: Fit) -> None:
        self.widest, self.model, self.blueprint = widest, widest._regression("step"), widest.blueprint
        self.submodels, self.columns = Submodels(self.model), columns_by_term(self.blueprint)
        self.spelled = dict(zip(self.columns, self.blueprint.terms.terms, strict=True))
        self.dummies = self._dummies(self.blueprint.terms)

    def terms(self, present: Sequence[Term]) -> Terms:
        return self.blueprint.terms.only(self.spelled[term] for term in present)

    def _dummies(self, terms: Terms) -> set[tuple[Term, str]]:
        return {(frozenset(terms.terms[number]), label) for number, label in terms.dummy_coded(self.blueprint.factors)}

    def _is_subset(self, present: Sequence[Term]) -> bool:
        return not self.blueprint.factors or self._dummies(self.terms(present)) == {
            pair for pair in self.dummies if pair[0] in present
        }

    def _refitted(self, present: Sequence[Term]) -> Regression:
        return self.widest._recipe.refit(formula=self.terms(present).text())._regression("step")

    def around(self, present: list[Term], drops: list[Term], adds: list[Term]) -> tuple[Regression, list[Submodel]]:
        """A model to measure AIC from, and the outcomes: as it is, without each of `drops`, with each of `adds`."""
        if not self._is_subset(present):
            others = [[term for term in present if term != drop] for drop in drops] + [[*present, add] for add in adds]
            models = [self._refitted(terms) for terms in (present, *others)]
            return models[0], [(model.solution.deviance, model.rank) for model in models]
        columns = np.concatenate(
            [np.arange(int(self.blueprint.terms.intercept)), *(self.columns[term] for term in present)]
        )
        places = np.zeros(len(self.blueprint.assign), np.intp)
        places[columns] = np.arange(len(columns))
        current = self.submodels.solve(columns)
        without = (
            self.submodels.without_each(columns, current, [places[self.columns[term]] for term in drops])
            if drops
            else []
        )
        added = self.submodels.with_each(columns, current, [self.columns[term] for term in adds]) if adds else []
        exact_from_widest = self.model.family.name == "gaussian" or self.model.family.fixed_dispersion
        reference = self.model if exact_from_widest else self.model.within(columns, current)
        return reference, [(current.deviance, current.r_factor.rank), *without, *added]


@dataclass(frozen=True, eq=False)
class _Stepwise:
    start: list[Term]
    lower: list[Term]
    upper: list[Term]
    direction: str
    penalty: float
    most_steps: int

    def run(self, widest: Fit) -> tuple[str, pd.DataFrame]:
        """The chosen formula, and the path to it."""
        models, present, change = _Models(widest), list(self.start), ""
        model, before = models.model, present
        path: list[tuple[str, float, int, float]] = []
        while True:
            drops = (
                [term for term in droppable(present) if term not in self.lower] if self.direction != "forward" else []
            )
            adds = addable(present, self.upper) if self.direction != "backward" else []
            reference, outcomes = models.around(present, drops, adds)
            ranks = np.array([rank for _, rank in outcomes])
            criteria = submodel_criteria(
                reference, np.array([deviance for deviance, _ in outcomes]), ranks, self.penalty
            )
            if criteria[0] == -np.inf or (model.is_linear and outcomes[0][1] >= model.nobs):
                raise ValueError(
                    "The model fits its rows exactly, so its AIC is minus infinity. "
                    "Start from fewer terms, or use cv_glmnet."
                )
            if len(path) and outcomes[0][1] != path[-1][2] and criteria[0] >= path[-1][3] + 1e-7:
                present = before  # recoding its factors made the step a loss after all
                break
            path.append((change, *outcomes[0], criteria[0]))
            idle = np.flatnonzero(ranks[1 : 1 + len(drops)] == ranks[0])  # terms that are wholly aliased go first
            criteria[1:][(ranks[1:] == ranks[0]) | (model.is_linear & (ranks[1:] >= model.nobs))] = np.inf
            choice = int(idle[-1]) + 1 if len(idle) else int(np.argmax(criteria <= np.nanmin(criteria) + 1e-9))
            if not choice or len(path) > self.most_steps:
                break
            term, before = [*drops, *adds][choice - 1], present
            change = f"{'-' if choice <= len(drops) else '+'} {':'.join(models.spelled[term])}"
            present = (
                [other for other in present if other != term]
                if choice <= len(drops)
                else sorted([*present, term], key=len)
            )
        changes, deviances, ranks, criteria = map(np.array, zip(*path, strict=True))
        steps = {
            "Step": changes,
            "Df": -np.diff(ranks, prepend=np.nan),
            "Deviance": np.abs(np.diff(deviances, prepend=np.nan)),
        }
        steps |= {"Resid. Df": model.nobs - ranks, "Resid. Dev": deviances, "AIC": criteria}
        return models.terms(present).text(), pd.DataFrame(steps, pd.RangeIndex(1, len(path) + 1))

    def held_out(self, widest: ModelCall, train: Index, test: Index) -> Matrix:
        with collected_warnings():
            fit = widest.refit(train)
            formula = self.run(fit)[0]
        return fit._recipe.refit(formula=formula)._predict_means(widest.table.take(test))


@public
@serial_blas()
def step(fit: Any, scope: Any = None, *, direction: str | None = None, k: float = 2, steps: int = 1000) -> Any:
    """Add and drop terms of an lm or glm fit while that lowers AIC. With `k=np.log(n)` the criterion is BIC.

    `scope` is the largest model, as a formula or a fit, or a dict of "lower" and "upper". `direction` is "both",
    "backward" or "forward"; by default "backward" without a scope, and else "both". The result's `steps` is the path.

    >>> from statlearn import dataset, lm
    >>> step(lm("mpg ~ weight + year + cylinders", dataset("auto"))).formula()
    'mpg ~ weight + year'
    """
    model = check_fit(fit, "step")._regression("step")
    if model.family.loglik is None or model.family.theta or model.is_firth:
        raise ValueError(
            "step needs a plain AIC, which quasi, negative binomial and Firth fits lack. Use drop1, or compare."
        )
    if fit._search is not None:
        raise ValueError(
            "This model was already chosen by a search, which a second would hide. To go on anyway, pass fit.update()."
        )
    one_of("direction", direction, (None, "both", "backward", "forward"))
    if not (isinstance(k, Real) and float(k) >= 0):
        raise ValueError(f"k={k!r} is the penalty for each coefficient, from 0 up: 2 for AIC, np.log(rows) for BIC.")
    whole("steps", steps, 0)
    bounds = dict(scope) if isinstance(scope, Mapping) else {"upper": scope}
    for key in bounds:
        one_of("scope's key", key, ("lower", "upper"))
    own, (lower, upper) = fit.blueprint.terms, (bounds.get(key) for key in ("lower", "upper"))
    if direction == "forward" and upper is None:
        raise ValueError('A forward search needs the terms that may enter, as in scope="~ a + b + c".')
    start, limits = term_sets(own.terms), [None if text is None else scope_terms(own, text) for text in (lower, upper)]
    floor, ceiling = (
        default if terms is None else term_sets(terms.terms) for terms, default in zip(limits, ([], start), strict=True)
    )
    for outside, problem in (
        (set(floor) - set(start), "is in the lower scope but not in the model"),
        (set(start) - set(ceiling), "is in the model but not in the upper scope"),
    ):
        if outside:
            raise FormulaError(
                f"{listing(sorted(':'.join(sorted(term)) for term in outside))} {problem}. "
                "A dot stands for the model's terms."
            )

    with collected_warnings():
        widest = fit if limits[1] is None else fit._widened(limits[1])
    recipe = widest._recipe.restricted(widest._frame) if widest._frame.dropped.rows else widest._recipe
    widest = replace(widest, _recipe=recipe)
    search = _Stepwise(start, floor, ceiling, direction or ("backward" if scope is None else "both"), k, steps)
    with collected_warnings():
        formula, path = search.run(widest)
    note = "This model was chosen by a stepwise search on these rows. Its p-values and intervals ignore that choice."
    if (lost := fit._frame.design.n - widest._frame.design.n) > 0:
        warn(
            f"The scope's terms are missing in {count(lost, 'row')} that the model used. "
            "All models are fitted without them."
        )
    return replace(recipe.refit(formula=formula), _search=Search(note, partial(search.held_out, recipe), path))
