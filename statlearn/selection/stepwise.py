"""step(): R's stepwise search by AIC."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from numbers import Real
from typing import Literal, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from statlearn.base.arguments import public, whole
from statlearn.base.arrays import Index, Matrix, Vector
from statlearn.base.errors import collected_warnings, count, listing, one_of, warn
from statlearn.base.threads import serial_blas
from statlearn.formula.terms import Terms
from statlearn.inference.named_fits import check_fit
from statlearn.inference.protocols import family_of
from statlearn.inference.scoring import Predict
from statlearn.inference.submodels import Submodel
from statlearn.inference.term_changes import Term, TermColumns, addable, droppable, is_coded_alike, term_sets
from statlearn.models.fit import live_call
from statlearn.models.model_call import ModelCall
from statlearn.models.search import Search
from statlearn.models.updating import with_terms
from statlearn.models.verbs.term_verbs import TermVerbs
from statlearn.selection.selection import refuse_selection
from statlearn.selection.step_scope import StepScope, check_dot_adds_something, scope_bounds

Searchable = TypeVar("Searchable", bound=TermVerbs)
Direction = Literal["both", "backward", "forward"]

_NO_GAIN = 1e-7  # in AIC
_TIE = 1e-9  # likewise


def _has_theta(fit: TermVerbs) -> bool:
    """Each negative binomial model has a theta of its own, which the submodels of one fit do not."""
    family = family_of(fit)
    return family is not None and family.theta is not None


class _Models:
    """The models within a scope: some of the widest one's columns, unless R would code the factors otherwise."""

    def __init__(self, widest: TermVerbs, penalty: float) -> None:
        self.call = live_call(widest)
        self.blueprint = widest.blueprint
        self.penalty = penalty
        self.has_theta = _has_theta(widest)
        self.submodels = widest.submodels()
        self.columns = TermColumns(self.blueprint)
        self.spelled = dict(zip(self.columns, self.blueprint.terms.terms, strict=True))

    def terms(self, present: Sequence[Term]) -> Terms:
        return self.blueprint.terms.only(self.spelled[term] for term in present)

    def around(self, present: list[Term], drops: list[Term], adds: list[Term]) -> tuple[list[Submodel], Vector]:
        """The model as it is, without each of `drops`, and with each of `adds`; and the AIC of each."""
        if not self.has_theta and (not self.blueprint.factors or is_coded_alike(self.blueprint, present)):
            columns = self.columns.of_model(present)
            dropped, added = ([self.columns[term] for term in terms] for terms in (drops, adds))
            fits = self.submodels.neighbours(columns, dropped, added)
            return fits, self.submodels.criteria(columns, fits, self.penalty)
        others = [[term for term in present if term != drop] for drop in drops] + [[*present, add] for add in adds]
        refits = [self.call.refit(formula=self.terms(terms).text()) for terms in (present, *others)]
        fits = [Submodel(refit.estimates.deviance, refit.estimates.rank) for refit in refits]
        if self.has_theta:  # as in R's extractAIC, theta is not counted
            return fits, np.array([self.penalty * one.estimates.rank - 2 * one.estimates.loglik for one in refits])
        return fits, refits[0].submodels().criteria(None, fits, self.penalty)


class _Step(NamedTuple):
    change: str
    present: list[Term]
    deviance: float
    rank: int
    aic: float


def _best_change(fits: Sequence[Submodel], criteria: Vector, drops: int) -> int:
    """The place of the model to move to, or 0 to stay. As in R, terms that are wholly aliased go first."""
    is_idle = np.array([fit.rank == fits[0].rank for fit in fits[1:]], bool)
    if is_idle[:drops].any():
        return 1 + int(np.flatnonzero(is_idle[:drops])[-1])
    allowed = np.append(criteria[0], np.where(is_idle | (criteria[1:] == -np.inf), np.inf, criteria[1:]))
    return int(np.argmax(allowed <= np.nanmin(allowed) + _TIE))


@dataclass(frozen=True, eq=False)
class _Stepwise:
    start: list[Term]
    lower: list[Term]
    upper: list[Term]
    direction: Direction
    penalty: float
    most_steps: int

    def _path(self, models: _Models) -> list[_Step]:
        present, change = self.start, ""
        path: list[_Step] = []
        while True:
            drops = (
                [] if self.direction == "forward" else [term for term in droppable(present) if term not in self.lower]
            )
            adds = [] if self.direction == "backward" else addable(present, self.upper)
            fits, criteria = models.around(present, drops, adds)
            if criteria[0] == -np.inf:
                raise ValueError(
                    "The model fits its rows exactly, so its AIC is minus infinity. "
                    "Start from fewer terms, or use cv_glmnet."
                )
            if path and fits[0].rank != path[-1].rank and criteria[0] >= path[-1].aic + _NO_GAIN:
                return path  # recoding its factors made the last step a loss after all
            path.append(_Step(change, present, fits[0].deviance, fits[0].rank, criteria[0]))
            choice = _best_change(fits, criteria, len(drops))
            if not choice or len(path) > self.most_steps:
                return path
            term = [*drops, *adds][choice - 1]
            if term in drops:
                sign, present = "-", [other for other in present if other != term]
            else:
                sign, present = "+", sorted([*present, term], key=len)
            change = f"{sign} {':'.join(models.spelled[term])}"

    def run(self, widest: TermVerbs) -> tuple[str, pd.DataFrame]:
        """The chosen formula, and the path to it."""
        models = _Models(widest, self.penalty)
        path = self._path(models)
        deviances, ranks = np.array([step.deviance for step in path]), np.array([step.rank for step in path])
        rows = widest.estimates.df_residual + widest.estimates.rank
        columns = {
            "Step": [step.change for step in path],
            "Df": -np.diff(ranks, prepend=np.nan),
            "Deviance": np.abs(np.diff(deviances, prepend=np.nan)),
            "Resid. Df": (rows if np.isfinite(rows) else widest.nobs()) - ranks,
            "Resid. Dev": deviances,
            "AIC": [step.aic for step in path],
        }
        return models.terms(path[-1].present).text(), pd.DataFrame(columns, pd.RangeIndex(1, len(path) + 1))

    def held_out(self, widest: ModelCall, train: Index, test: Index, predict: Predict) -> Matrix:
        with collected_warnings():
            fit = widest.refit(train)
            formula, _ = self.run(fit)
        return predict(live_call(fit).refit(formula=formula), widest.table.take(test))


@public
@serial_blas()
def step(
    fit: Searchable,
    scope: StepScope | None = None,
    *,
    direction: Direction | None = None,
    k: float = 2,
    steps: int = 1000,
) -> Searchable:
    """Add and drop terms while that lowers the AIC. R: ``stats::step`` and ``MASS::stepAIC``.

    Parameters
    ----------
    fit : fitted model
        Where to start: a fit with a likelihood, as by `lm`, `glm`, `polr`, `lmer` or `coxph`.
    scope : str, fitted model or dict, optional
        The largest model, as a formula or a fit; or a dict of "lower" and "upper". In a formula, a dot stands for the
        terms of `fit`. For all the data's columns, give a fit such as ``lm("y ~ .", data)``.
    direction : {"both", "backward", "forward"}, optional
        By default "backward" without a scope, and else "both".
    k : float
        The penalty for each coefficient. With ``np.log(rows)`` the criterion is the BIC.
    steps : int
        The most steps to take.

    Returns
    -------
    Fit
        The chosen model, of the same kind. Its `steps` is the path, and `cv` of it repeats the search in each fold.

    Examples
    --------
    >>> import statlearn as sl
    >>> sl.step(sl.lm("mpg ~ weight + year + cylinders", sl.dataset("auto"))).formula()
    'mpg ~ weight + year'
    """
    refuse_selection(fit, "step")
    if not isinstance(check_fit(fit, "step"), TermVerbs):
        raise TypeError(
            f"step needs a likelihood to test terms by, which {fit.call.name} does not have. Use tune or compare."
        )
    rows = fit.training.in_memory()
    if why := fit.submodels().why_no_search:
        raise ValueError(f"step needs a plain AIC, and {why}. Use drop1, or compare.")
    if fit.search is not None:
        raise ValueError(
            "This model was already chosen by a search, which a second would hide. To go on anyway, pass fit.update()."
        )
    one_of("direction", direction, (None, "both", "backward", "forward"))
    if not (isinstance(k, Real) and float(k) >= 0):
        raise ValueError(f"k={k!r} is the penalty for each coefficient, from 0 up: 2 for AIC, np.log(rows) for BIC.")
    whole("steps", steps, 0)
    start = term_sets(fit.blueprint.terms.terms)
    lower, upper = scope_bounds(fit.blueprint, scope)
    if direction == "forward" and upper is None:
        raise ValueError('A forward search needs the terms that may enter, as in scope="~ a + b + c".')
    if direction == "backward":
        upper = None  # its other terms cannot enter, so their missing values must cost no rows
    if upper is not None:
        check_dot_adds_something(fit, scope, upper)
    search = _Stepwise(
        start,
        [] if lower is None else term_sets(lower.terms),
        start if upper is None else term_sets(upper.terms),
        direction or ("backward" if scope is None else "both"),
        k,
        steps,
    )
    call = live_call(fit)
    fit = replace(fit, call=replace(call, arguments={**call.arguments, **call.changes_for_other_columns()}))
    with collected_warnings():
        widest = fit.update(with_terms(upper)) if upper is not None and upper.terms else fit
        frame = rows.frame if widest is fit else widest.training.in_memory().frame
        call = live_call(widest).restricted(frame) if frame.dropped.rows else live_call(widest)
        formula, path = search.run(replace(widest, call=call))
    if (lost := len(rows) - frame.design.n) > 0:
        missing = [label for label in frame.dropped.gaps if label not in rows.frame.dropped.gaps]
        warn(
            f"The scope's terms ({listing(missing, quote=False)}) are missing in {count(lost, 'row')} that the model "
            "used. All models are fitted without them."
        )
    note = "This model was chosen by a stepwise search on these rows. Its p-values and intervals ignore that choice."
    return replace(call.refit(formula=formula), search=Search(note, path, partial(search.held_out, call)))
