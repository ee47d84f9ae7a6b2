"""A Blueprint as a patsy DesignInfo, with which patsy builds the model matrix of any data."""

import re
from collections import Counter, OrderedDict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import patsy

from statlearn.base.errors import TermError
from statlearn.base.types import DataLike
from statlearn.formula.blueprint import Blueprint
from statlearn.formula.evaluate import Evaluator
from statlearn.formula.screening import Screen
from statlearn.tables.levels import as_factor, spelled_like
from statlearn.tables.table import Table, as_table
from statlearn.tables.values import Factor, numbers


class _Variable:
    """A patsy factor that evaluates one variable of the formula with what it learned in training."""

    def __init__(self, blueprint: Blueprint, label: str) -> None:
        self.blueprint = blueprint
        self.label = label
        self.node = blueprint.terms.variables[label]
        self.origin = patsy.Origin(label, 0, len(label))  # what patsy's errors point at

    def __repr__(self) -> str:
        return f"<variable {self.label}>"

    def name(self) -> str:
        return self.label

    def _table(self, data: DataLike) -> tuple[Table, bool]:
        """The columns that this variable reads, and whether they have an index for patsy to keep."""
        inputs = self.blueprint.inputs(self.node)
        if isinstance(data, pd.DataFrame | Mapping) and inputs and all(name in data for name in inputs):
            data = data[inputs] if isinstance(data, pd.DataFrame) else {name: data[name] for name in inputs}
        has_series = isinstance(data, Mapping) and any(isinstance(column, pd.Series) for column in data.values())
        return as_table(data, kept=False), has_series

    def eval(self, state: object, data: DataLike) -> pd.Series | pd.DataFrame | np.ndarray:
        table, has_index = self._table(data)
        screen = Screen(Evaluator(table, self.blueprint.memory))
        value = screen.read(self.label, self.node)
        screen.refuse_faults(None)
        if self.label in self.blueprint.factors:
            factor = spelled_like(as_factor(value), self.blueprint.factors[self.label].levels)
            labels = factor.per_row(np.array(factor.levels, object), None)
            return pd.Series(labels, table.index, object) if has_index else labels
        if isinstance(value, Factor):
            raise TermError(f"{self.label} holds labels, and it held numbers in training.")
        columns = numbers(value).T
        return pd.DataFrame(columns, table.index) if has_index else columns


class _Intercept(patsy.Term):
    def name(self) -> str:
        return "(Intercept)"


class RDesignInfo(patsy.DesignInfo):
    """A DesignInfo under R's names, which patsy's own cannot always hold.

    R runs a factor's name and level together, so a column can have the name of another column or of another term.
    """

    def __init__(
        self,
        column_names: Sequence[str],
        factor_infos: dict[_Variable, patsy.FactorInfo],
        term_codings: OrderedDict[patsy.Term, list[patsy.SubtermInfo]],
    ) -> None:
        self._names = list(column_names)
        super().__init__(range(len(column_names)), factor_infos, term_codings)  # positions never clash
        self._repeated = {name for name, copies in Counter(column_names).items() if copies > 1}
        self.column_name_indexes = OrderedDict(
            (name, j) for j, name in enumerate(column_names) if name not in self._repeated
        )

    @property
    def column_names(self) -> list[str]:
        """R's names for the columns."""
        return list(self._names)

    def _refuse_repeated(self, name: object) -> None:
        if name in self._repeated:
            raise patsy.PatsyError(f"Several columns are named {name!r}. Give positions, or rename a variable.")

    def linear_constraint(self, constraint_likes: Any) -> patsy.LinearConstraint:
        """As patsy's, with R's names: ``"(Intercept) + 2 * x = 1"``."""
        if isinstance(constraint_likes, Mapping):
            for name in constraint_likes:
                self._refuse_repeated(name)
        texts = [constraint_likes] if isinstance(constraint_likes, str) else constraint_likes
        if not (isinstance(texts, list) and texts and isinstance(texts[0], str)):
            return super().linear_constraint(constraint_likes)

        def readable(name: str) -> str:
            return "[" + name[1:] if name.startswith("(") else name  # patsy would take it for a bracket

        def respelled(found: re.Match[str]) -> str:
            self._refuse_repeated(found[0])
            return readable(found[0])

        any_name = re.compile("|".join(map(re.escape, sorted(self._names, key=len, reverse=True))))
        parsed = patsy.constraint.linear_constraint(
            [any_name.sub(respelled, text) for text in texts], list(map(readable, self._names))
        )
        return patsy.LinearConstraint(self.column_names, parsed.coefs, parsed.constants)

    def subset(self, which_terms: str | Sequence[str | patsy.Term]) -> "RDesignInfo":
        """As patsy's: the same for some of the terms, given as a list or as the right side of a patsy formula."""
        if isinstance(which_terms, str):
            terms = patsy.ModelDesc.from_formula(which_terms).rhs_termlist
            which_terms = [term.name() if term.factors else "(Intercept)" for term in terms]
        by_name = {term.name(): term for term in self.terms}
        by_term = {term: term for term in self.terms}
        kept = [by_name[term] if isinstance(term, str) else by_term[term] for term in which_terms]
        return RDesignInfo(
            [name for term in kept for name in self._names[self.term_slices[term]]],
            {factor: self.factor_infos[factor] for term in kept for factor in term.factors},
            OrderedDict((term, self.term_codings[term]) for term in kept),
        )


def _factor_info(blueprint: Blueprint, label: str) -> patsy.FactorInfo:
    variable = _Variable(blueprint, label)
    if label in blueprint.factors:
        return patsy.FactorInfo(variable, "categorical", {}, categories=blueprint.factors[label].levels)
    return patsy.FactorInfo(variable, "numerical", {}, num_columns=len(blueprint.suffixes.get(label, [""])))


def _contrast_matrix(blueprint: Blueprint, term_number: int, label: str) -> patsy.ContrastMatrix:
    factor = blueprint.factors[label]
    if (term_number, label) in blueprint.dummies:
        return patsy.ContrastMatrix(np.eye(len(factor.levels)), list(factor.levels))
    return patsy.ContrastMatrix(factor.coding.rows(np.arange(len(factor.levels))), list(factor.suffixes))


def design_info(blueprint: Blueprint) -> patsy.DesignInfo:
    """The DesignInfo for which `patsy.build_design_matrices([info], data)` gives the model matrix of `data`.

    Like every DesignInfo it cannot be pickled, so nothing that is pickled should keep one.
    """
    labels = dict.fromkeys(label for term in blueprint.terms.terms for label in term)
    infos = {label: _factor_info(blueprint, label) for label in labels}
    codings = OrderedDict()
    if blueprint.terms.intercept:
        codings[_Intercept([])] = [patsy.SubtermInfo([], {}, 1)]
    for number, term in enumerate(blueprint.terms.terms):
        variables = [infos[label].factor for label in term]
        contrasts = {
            infos[label].factor: _contrast_matrix(blueprint, number, label)
            for label in term
            if label in blueprint.factors
        }
        codings[patsy.Term(variables)] = [patsy.SubtermInfo(variables, contrasts, blueprint.widths[number])]
    return RDesignInfo(blueprint.names, {info.factor: info for info in infos.values()}, codings)
