"""ranova(): likelihood ratio tests of a mixed model's random terms."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from statlearn.base.errors import collected_warnings
from statlearn.inference.distributions import chi_square_tail
from statlearn.inference.term_changes import droppable, term_sets
from statlearn.models.fit import live_call
from statlearn.models.mixed.components import VarianceComponent
from statlearn.models.mixed.solver.estimation import MixedProblem, without_random_effects
from statlearn.models.verbs.estimate_verbs import EstimateVerbs
from statlearn.output.table_result import TableResult


def _simpler(one: VarianceComponent) -> dict[str, list[str]]:
    """For each test, the brackets that take the component's place."""
    terms, slopes = term_sets(one.block.terms.terms), one.block.terms.written_terms()
    if not slopes:
        return {one.text(): []}
    found = {}
    for term in droppable(terms):
        fewer = [slope for slope, own in zip(slopes, terms, strict=True) if own != term]
        # A factor's dummies hold an intercept, which stays. A lone slope has none to keep.
        intercept = one.block.terms.intercept or (not fewer and bool(one.block.dummies))
        found[f"{slopes[terms.index(term)]} in {one.text()}"] = (
            [one.text(fewer, intercept)] if fewer or intercept else []
        )
    return found


def random_term_tests(
    fit: EstimateVerbs, components: Sequence[VarianceComponent], problem: MixedProblem
) -> TableResult:
    call = live_call(fit).restricted(fit.training.in_memory().frame)
    fixed, own = fit.blueprint.population.terms.text(), fit.estimates
    rows = {"<none>": (own.parameters, own.loglik)}
    for one in components:
        for label, brackets in _simpler(one).items():
            brackets = [*(other.text() for other in components if other is not one), *brackets]
            if brackets:
                with collected_warnings():
                    found = call.refit(formula=" + ".join([fixed, *brackets])).estimates
                rows[label] = found.parameters, found.loglik
            else:
                rows[label] = own.parameters - 1, -without_random_effects(replace(problem, nodes=1)) / 2
    parameters, logliks = np.array(list(rows.values())).T
    statistics = np.append(np.nan, np.maximum(2 * (logliks[0] - logliks[1:]), 0))
    dfs = np.append(np.nan, parameters[0] - parameters[1:])
    columns = {"npar": parameters.astype(int), "logLik": logliks, "AIC": 2 * (parameters - logliks), "LRT": statistics}
    table = pd.DataFrame({**columns, "Df": dfs, "Pr(>Chisq)": chi_square_tail(statistics, dfs)}, list(rows))
    note = "A variance of zero is on the boundary, so these p-values are too large, by up to twice."
    return TableResult(["Tests of random effects: single term deletions", f"Model: {fit.formula()}"], table, [note])
