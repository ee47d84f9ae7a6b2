"""Multinomial and ordinal regression."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from statlearn.base.arguments import public
from statlearn.base.arrays import Matrix
from statlearn.base.errors import DataError, FormulaError, listing, one_of, warn
from statlearn.formula.blueprint import NewRows
from statlearn.formula.model_frame import learn
from statlearn.formula.model_spec import ModelSpec, bind
from statlearn.formula.response import class_response
from statlearn.inference import anova, intervals
from statlearn.inference.classes import ClassModel, ClassSummary
from statlearn.inference.tidy import tidy_table
from statlearn.models.fit import Fit
from statlearn.models.model_call import ModelCall
from statlearn.output.document import Block, Heading
from statlearn.output.grids import frame_grid
from statlearn.output.table_result import TableResult
from statlearn.partitioned.lazy_prediction import by_partition
from statlearn.solvers.categorical import ClassProblem, fit_classes
from statlearn.solvers.families import LINKS
from statlearn.storage.estimates import loaded_classes, saved_classes
from statlearn.tables.values import Factor

_METHODS = {"logistic": "logit", "probit": "probit", "cloglog": "cloglog"}


@dataclass(frozen=True, eq=False, repr=False)
class ClassFit(Fit):
    """Weights count cases, as in R."""

    _model: ClassModel

    @property
    def rank(self) -> int:
        return self._model.solution.rank

    @property
    def _kind(self) -> str:
        link = self._model.problem.link
        return "multinomial" if link is None else f"ordinal with the {link.name} link"

    def _complexity(self) -> tuple[str, float]:
        return "coefficients", self.rank

    def _saved(self) -> dict[str, Any]:
        return saved_classes(self._model)

    @classmethod
    def _loaded(cls, saved: dict[str, Any], *common: Any) -> Self:
        fields: Any = (*common, loaded_classes(saved, common[1], common[2].classes))
        return cls(*fields)

    def _estimates(self) -> pd.Series:
        return pd.Series(self._model.tests[:, 0], self._model.names)

    def coef(self) -> Any:
        """For multinom, each class's log odds against the first. For polr, the slopes; `zeta` has the thresholds."""
        return (
            self._estimates().iloc[: 1 - len(self.response_spec.classes)]
            if self._model.is_ordinal
            else self.summary().coefficients
        )

    @property
    def zeta(self) -> pd.Series:
        if not self._model.is_ordinal:
            raise AttributeError("Only polr has thresholds.")
        return self._estimates().iloc[1 - len(self.response_spec.classes) :]

    def vcov(self) -> pd.DataFrame:
        model, root = self._model, np.where(self._model.aliased[:, None], np.nan, self._model.solution.root)
        return pd.DataFrame(root @ root.T, model.names, model.names)

    def confint(self, parm: Any = None, level: float = 0.95) -> pd.DataFrame:
        """Wald's intervals."""
        places = intervals.places_of(parm, names := self._model.names)
        tests = self._model.tests[places]
        return intervals.interval_table(
            intervals.wald_ends(tests[:, 0], tests[:, 1], level, np.inf), [names[j] for j in places], level, "Wald"
        )

    def deviance(self) -> float:
        return self._model.solution.deviance

    def loglik(self) -> float:
        return -self.deviance() / 2

    def aic(self, k: float = 2) -> float:
        return self.deviance() + k * self.rank

    def bic(self) -> float:
        return self.aic(np.log(self._model.total_weight))

    def summary(self) -> ClassSummary:
        classes = self.response_spec.classes
        order = f"Order of classes: {' < '.join(classes)}. A positive slope favours the higher ones."
        return ClassSummary(
            self._recipe.call(),
            (order if self._model.is_ordinal else f"Reference class: {classes[0]!r}.", *self._notes()),
            self._model,
        )

    def tidy(self, *, conf_int: bool = False, conf_level: float = 0.95, exponentiate: bool = False) -> pd.DataFrame:
        return tidy_table(
            self._model.keys,
            self._model.tests,
            self.confint(level=conf_level).to_numpy() if conf_int else None,
            exponentiate,
        )

    def glance(self) -> pd.DataFrame:
        measures = {
            "edf": self.rank,
            "loglik": self.loglik(),
            "aic": self.aic(),
            "bic": self.bic(),
            "deviance": self.deviance(),
        }
        # broom counts polr's cases, but multinom's rows.
        return pd.DataFrame([measures | {"nobs": self._model.total_weight if self._model.is_ordinal else self.nobs()}])

    def anova(self, type: Any = 2) -> TableResult:
        """Likelihood ratio tests of the terms, of type 1, 2 or 3 as for lm."""
        model = (self._with_sum_contrasts() if (kind := anova.anova_type(type)) == 3 else self)._model
        falls, dfs, notes = anova.term_effects(
            model.blueprint, model.outcome, kind, 1 if model.is_ordinal else len(model.classes) - 1
        )
        for note in notes:
            warn(note)
        heading = [f"Analysis of Deviance Table (Type {'I' * kind} tests)", f"Response: {self.response_spec.label}"]
        return TableResult(heading, anova.likelihood_ratios(falls, dfs, model.blueprint.terms.labels), notes)

    def _against(self, fits: Sequence[Any], heading: list[str], test: str | None) -> TableResult:
        return anova.likelihood_ratio_tests(
            np.array([fit.loglik() for fit in fits]), np.array([fit.rank for fit in fits]), heading, test
        )

    def _means(self, new: NewRows) -> Matrix:
        shares = self._model.probabilities(new)
        return shares[:, 1] if self.response_spec.kind == "binary" else shares

    @public
    @by_partition
    def predict(self, newdata: Any = None, *, type: str = "class", offset: Any = None, unseen: str = "error") -> Any:
        """The likeliest class or, with `type="probs"`, each class's probability."""
        one_of("type", type, ("class", "probs"))
        new, labelled = self._new_rows(newdata, unseen, offset)
        if type == "class":
            return self._as_classes(labelled(self._calls(self._means(new))))
        return labelled(self._model.probabilities(new), list(self.response_spec.classes))

    def fitted(self) -> pd.DataFrame:
        return self.predict(type="probs")

    def _blocks(self) -> list[Block]:
        table = self._estimates().to_frame("estimate") if self._model.is_ordinal else self.coef().T
        return [
            *super()._blocks(),
            "",
            Heading("Coefficients:"),
            frame_grid(table),
            "",
            f"Residual Deviance: {self.deviance():.7g}",
            f"AIC: {self.aic():.7g}",
        ]


def _fit(spec: ModelSpec, method: str | None, recipe: Callable[[], ModelCall]) -> ClassFit:
    frame = learn(spec)
    response_spec, observed = class_response(frame)
    frame.blueprint.check_memory_of_inverse(1 if method else len(response_spec.classes) - 1)
    weights = np.ones(frame.design.n) if observed.weights is None else observed.weights
    if empty := [
        name
        for name, total in zip(response_spec.classes, np.bincount(observed.y.astype(np.intp), weights), strict=True)
        if not total
    ]:
        raise DataError(f"The response {response_spec.label} has no weight in {listing(empty)}. Leave those rows out.")
    if method is None and frame.offset is not None:
        raise FormulaError("multinom takes no offset: the same amount added to every class changes nothing.")
    if method is not None and isinstance(frame.response, Factor) and frame.response.text:
        raise DataError(
            f"The response {response_spec.label} is text, which has no order. Give its levels in order: "
            f"ordered({response_spec.label}, levels = c(...))."
        )
    if method is not None and not frame.blueprint.terms.intercept:
        raise FormulaError("polr's thresholds are its intercepts, and cannot be removed.")
    problem = ClassProblem(
        frame.design,
        observed.y,
        len(response_spec.classes),
        weights,
        frame.offset,
        None if method is None else LINKS[_METHODS[method]],
    )
    model = ClassModel(frame.blueprint, response_spec.classes, problem, fit_classes(problem))
    response_spec = replace(response_spec, kind="binary") if len(response_spec.classes) == 2 else response_spec
    return ClassFit(recipe(), frame, response_spec, observed, model.diagnose(), model)._announced()


@public
def multinom(
    formula: str,
    data: Any = None,
    *,
    weights: Any = None,
    subset: Any = None,
    na_action: str = "omit",
    contrasts: Mapping[str, Any] | None = None,
) -> ClassFit:
    """Fit the log odds of each class against the first, as nnet's multinom does.

    >>> from statlearn import dataset
    >>> round(multinom("origin ~ weight", dataset("auto")).aic(), 2)
    534.33
    """
    spec = bind(formula, data, weights, None, subset, na_action, contrasts)
    return _fit(spec, None, lambda: ModelCall.of(multinom, spec, data))


@public
def polr(
    formula: str,
    data: Any = None,
    *,
    method: str = "logistic",
    weights: Any = None,
    offset: Any = None,
    subset: Any = None,
    na_action: str = "omit",
    contrasts: Mapping[str, Any] | None = None,
) -> ClassFit:
    """Fit ordered classes by cumulative probabilities, as MASS's polr does. `method` is logistic, probit or cloglog.

    >>> from statlearn import dataset
    >>> round(polr("cut(mpg, 3) ~ weight", dataset("auto")).aic(), 2)
    407.84
    """
    one_of("method", method, _METHODS)
    spec = bind(formula, data, weights, offset, subset, na_action, contrasts)
    return _fit(spec, method, lambda: ModelCall.of(polr, spec, data, method=method))
