"""The way from a mixed model's effects to its means, and the errors of those."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from statlearn.base.arrays import Index, Matrix, Vector
from statlearn.base.errors import FormulaError, TermError, count, listing, suggestion
from statlearn.design import Design
from statlearn.formula.blueprint import Blueprint, NewRows
from statlearn.formula.evaluate import Evaluator
from statlearn.formula.parser import parse_formula
from statlearn.formula.terms import GROUPED, expand
from statlearn.inference.estimates import Estimates
from statlearn.inference.linear_predictor import LinearPredictor
from statlearn.inference.prediction import RowsToPredict
from statlearn.inference.training import NoRowsError, TrainingRows
from statlearn.models.mixed.components import VarianceComponent, random_design, training_parts, used_rows
from statlearn.models.mixed.degrees_of_freedom import satterthwaite_df
from statlearn.models.mixed.record import MixedRecord
from statlearn.models.mixed.solver.estimation import MixedProblem, linear_sums, relative_theta
from statlearn.models.mixed.solver.profiled import LinearPlace
from statlearn.models.mixed.solver.random_design import RandomDesign
from statlearn.models.mixed.solver.system import System
from statlearn.models.mixed.terms import NEW_GROUP, groupings_of
from statlearn.solvers.row_likelihood import RowLikelihood
from statlearn.tables.levels import as_factor
from statlearn.tables.table import Table
from statlearn.tables.values import Columns, raw, take


@dataclass(frozen=True)
class MixedPredictor(LinearPredictor):
    """A group that was not in the training data has effects of zero."""

    components: Sequence[VarianceComponent] = field(kw_only=True)
    record: MixedRecord = field(kw_only=True)
    training: Callable[[], TrainingRows] = field(kw_only=True)
    problem: Callable[[], MixedProblem] = field(kw_only=True)

    def random_part(self, new: NewRows, effects: Sequence[Matrix] | None = None) -> Vector:
        """By default, under the estimated effects."""
        found = np.zeros(new.design.n)
        for one, own in zip(self.components, effects or [own.values for own in self.record.effects], strict=True):
            if (part := one.read(new.specials)) is not None:
                found += np.einsum("ji,ji->i", np.pad(own, ((0, 0), (0, 1))).take(part[0], axis=1), part[1])
        return found

    def eta(self, values: Vector, new: NewRows) -> Matrix:
        return super().eta(values, new) + self.random_part(new)[:, None]

    def variances(self, estimates: Estimates, new: NewRows) -> Vector:
        """With the errors of the random effects, and their covariance with the fixed ones."""
        if not new.specials or not new.design.n:
            return super().variances(estimates, new)
        roots = [own.root for own in self.record.effects]
        return self._errors(estimates, new).variances(roots, estimates.root, estimates.dispersion)

    def interval_df(self, estimates: Estimates, new: NewRows, noise: Vector | float) -> Vector | float:
        """Satterthwaite's, for the errors of the fixed and random effects together with a new row's `noise`."""
        if self.record.satterthwaite is None or not new.design.n:
            return estimates.df
        if not new.specials:
            return np.nan_to_num(self.record.satterthwaite.df(new.design.dot(estimates.root)), nan=np.inf)
        errors, problem = self._errors(estimates, new), self.problem()
        sums, r_factor, _ = linear_sums(problem)
        place = sums.at(relative_theta(problem.random, [own.root for own in self.record.effects], estimates.dispersion))

        def total(at: LinearPlace) -> Vector:
            parts = problem.random.components
            roots = [one.mix @ at.system.root[one.own, one.own] * np.sqrt(at.dispersion) for one in parts]
            own = errors.variances(roots, r_factor.root @ at.root, at.dispersion)
            return own + noise * at.dispersion / estimates.dispersion

        return np.nan_to_num(satterthwaite_df(place, total), nan=np.inf)

    def _errors(self, estimates: Estimates, new: NewRows) -> "_PredictionErrors":
        try:
            training = self.training()
        except NoRowsError as error:
            raise NoRowsError(f'{error} The errors of predictions with re_form="~0" need no rows.') from None
        rows, response, fitted = used_rows(training), training.response, training.as_new()
        likelihood = RowLikelihood(self.record.family, response.y[rows], take(response.weights, rows))
        weights = likelihood.score_and_weight(self.eta(estimates.values, fitted)[rows, 0])[1]
        parts = []
        for one, (codes, columns) in zip(self.components, training_parts(self.components, training), strict=True):
            more = one.read(new.specials) or (np.zeros(new.design.n, np.intp), np.zeros((len(columns), new.design.n)))
            parts.append((np.append(codes, more[0]), np.hstack([columns, more[1]])))
        padded = np.pad(weights, (0, new.design.n))
        design = random_design(self.components, parts, padded)
        return _PredictionErrors(design, design.gram(padded), weights, fitted.design, rows, new.design)


@dataclass(frozen=True, eq=False)
class _PredictionErrors:
    """The new rows join the training rows with no weight, so that the factor has all the entries that they need."""

    random: RandomDesign  # of both
    gram: Vector
    weights: Vector  # of the training rows that were used
    fitted: Design
    used: Index | slice
    new: Design

    def variances(self, roots: list[Matrix], fixed_root: Matrix, dispersion: float) -> Vector:
        """Under these roots of the components' covariances, and of the fixed effects' over the dispersion."""
        random, first = self.random, len(self.weights)
        system = System.at(random, self.gram, relative_theta(random, roots, dispersion))
        variances = random.quadratic_forms(system.conditional_covariance)[first:]
        for direction in fixed_root.T:
            products = random.tdot(np.pad(self.weights * self.fitted.dot(direction)[self.used], (0, self.new.n))[None])
            taken = random.dot(system.effects(system.spherical(products))[0])[first:]
            variances += (self.new.dot(direction) - taken) ** 2
        return dispersion * variances


def chosen_columns(
    components: Sequence[VarianceComponent], re_form: str | None, is_for_responses: bool
) -> list[list[bool]] | None:
    """For each component, the columns that `re_form` keeps. An interval for responses needs them all."""
    if re_form is None:
        return None
    if not isinstance(re_form, str):
        raise TypeError('re_form must be text: "~0" for no random effects, or some of them, as in "~ (1 | g)".')
    kept = _named_columns(components, re_form)
    if is_for_responses and not all(map(all, kept)):
        raise ValueError(
            "A prediction interval without some random effects would leave out how groups differ, and be too "
            "narrow. For a row in a new group, give it a new label and pass allow_new_levels=True."
        )
    return kept


def _named_columns(components: Sequence[VarianceComponent], re_form: str) -> list[list[bool]]:
    kept = [[False] * len(one.names) for one in components]
    if re_form.strip() == "NA":
        return kept
    terms = expand(parse_formula(re_form if "~" in re_form else f"~ {re_form}"), specials=[GROUPED])
    if terms.terms:
        raise FormulaError(f're_form takes "~0", or some random terms such as "~ {components[0].text()}".')
    for special in terms.specials:
        left, groupings = groupings_of(special)
        wanted = [*([frozenset[str]()] if left.intercept else []), *map(frozenset, left.terms)]
        for term, (_, variables) in ((term, grouping) for term in wanted for grouping in groupings):
            is_found = False
            for one, own in zip(components, kept, strict=True):
                for column, number in enumerate(one.block.assign):
                    if set(one.variables) == set(variables) and term == set([(), *one.block.terms.terms][number]):
                        own[column] = is_found = True
            if not is_found:
                known = listing([one.text() for one in components], quote=False)
                raise FormulaError(f"re_form has {special.label}, which is no part of the model's {known}.")
    return kept


def with_sources(blueprint: Blueprint, components: Sequence[VarianceComponent], kept: list[list[bool]]) -> Blueprint:
    """With just the brackets that keep a column, so that new data needs the columns of no other."""
    sources = {one.source for one, own in zip(components, kept, strict=True) if any(own)}
    specials = tuple(special for special in blueprint.terms.specials if special.label in sources)
    return replace(blueprint, terms=replace(blueprint.terms, specials=specials))


def with_columns(new: NewRows, components: Sequence[VarianceComponent], kept: list[list[bool]]) -> NewRows:
    """The rows with each component as a special of its own, whose other columns are zero."""
    specials = []
    for one, own in zip(components, kept, strict=True):
        for special in new.specials if any(own) else ():
            if special.label == one.source:
                values = raw(special.values).copy()
                values[one.columns] *= np.array(own)[:, None]
                specials.append(replace(special, label=one.key, values=Columns(values)))
    return replace(new, specials=tuple(specials))


def new_group_rows(
    rows: RowsToPredict, components: Sequence[VarianceComponent], blueprint: Blueprint, unseen: str
) -> Vector:
    """Whether each row has a group that the model has not seen. That is an error unless `unseen` is "missing"."""
    found = np.zeros(rows.new.design.n, bool)
    for one in components:
        part = one.read(rows.new.specials)
        if part is None or not (is_new := part[0] == NEW_GROUP).any():
            continue
        found |= is_new
        if unseen == "error":
            assert isinstance(rows.source, Table)
            places = np.flatnonzero(is_new) if rows.new.rows is None else rows.new.rows[is_new]
            evaluator = Evaluator(rows.source, blueprint.memory)
            parts = [as_factor(take(evaluator.value(blueprint.variables[label]), places)) for label in one.variables]
            labels = list(
                dict.fromkeys(":".join(map(str, own)) for own in zip(*(p.labels() for p in parts), strict=True))
            )
            raise TermError(
                f"{one.group} has {'a level' if len(labels) == 1 else 'levels'} not seen in training: "
                f"{listing(labels, 5)} ({count(len(places), 'row')}).{suggestion(labels[0], one.labels)} To predict "
                'for a new group, pass allow_new_levels=True; for the population, re_form="~0".'
            )
    return found
