"""Multinomial and ordinal fits, against likelihoods written out plainly."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import optimize, special, stats

from statlearn.design import Design
from statlearn.models.regression.class_models.class_solver import ClassProblem, class_scores, fit_classes
from statlearn.models.regression.class_models.multinomial_likelihood import Multinomial
from statlearn.solvers.links import LINKS

LATENTS = {"logit": stats.logistic, "probit": stats.norm, "cloglog": stats.gumbel_l}
every_model = pytest.mark.parametrize("link", [None, *LATENTS])


def problem_of(columns, y, link, weights=None, offset=None):
    design = Design.of(np.column_stack([np.ones(len(y)), columns]), intercept=True)
    weights = np.ones(len(y)) if weights is None else weights
    return ClassProblem(design, y.astype(float), int(y.max()) + 1, weights, offset, link and LINKS[link])


def simulated(n=150, seed=0):
    rng = np.random.default_rng(seed)
    columns = rng.normal(size=(n, 2))
    return columns, np.digitize(columns @ [1, -0.5] + rng.logistic(size=n), [-1, 0, 1.5])


def ordinary(link):
    columns, y = simulated()
    rng = np.random.default_rng(1)
    offset = None if link is None else rng.normal(size=len(y)) / 4
    return problem_of(columns * [1, 100] + [30, 0], y, link, rng.integers(0, 4, len(y)).astype(float), offset)


def row_logliks(problem, estimates):
    columns, codes, others = problem.design.dense(), problem.y.astype(int), problem.classes - 1
    if problem.link is None:
        eta = np.column_stack([np.zeros(len(codes)), columns @ estimates.reshape(others, -1).T])
        return problem.weights * special.log_softmax(eta, axis=1)[np.arange(len(codes)), codes]
    eta = columns[:, 1:] @ estimates[:-others] + (0 if problem.offset is None else problem.offset)
    limits, cdf = np.r_[-np.inf, estimates[-others:], np.inf], LATENTS[problem.link.name].cdf
    return problem.weights * np.log(cdf(limits[codes + 1] - eta) - cdf(limits[codes] - eta))


def errors(solution):
    return np.linalg.norm(solution.root, axis=1)


def total_score(problem, solution):
    return class_scores(problem, solution, slice(None)).sum(axis=0)


@every_model
def test_the_scores_are_each_rows_gradient(link, data_path):
    problem = ordinary(link)
    solution = fit_classes(problem)
    assert solution.deviance == pytest.approx(-2 * row_logliks(problem, solution.estimates).sum(), rel=1e-12)
    scores = class_scores(problem, solution, slice(20, 90))
    for column, nudge in zip(scores.T, np.diag(1e-6 * errors(solution)), strict=True):
        rise = row_logliks(problem, solution.estimates + nudge) - row_logliks(problem, solution.estimates - nudge)
        np.testing.assert_allclose(column * 2 * nudge.sum(), rise[20:90], rtol=1e-5, atol=1e-13)


@every_model
def test_the_score_is_zero_and_the_covariance_inverts_its_slope(link, data_path):
    problem = ordinary(link)
    solution = fit_classes(problem)

    def score_at(shift):
        return total_score(problem, replace(solution, estimates=solution.estimates + shift)) @ solution.root

    np.testing.assert_allclose(score_at(0), 0, atol=1e-9)
    slopes = [(score_at(-1e-4 * axis) - score_at(1e-4 * axis)) / 2e-4 for axis in solution.root.T]
    np.testing.assert_allclose(slopes, np.eye(solution.rank), atol=1e-6)


@every_model
@pytest.mark.parametrize("places", [[0], [1], [3], [4], [0, 2, 3]])
@pytest.mark.parametrize("from_the_fit", [False, True])
def test_held_estimates_stay_and_the_others_maximise(link, places, from_the_fit):
    problem = ordinary(link)
    whole = fit_classes(problem)
    held = {place: whole.estimates[place] - 3 * errors(whole)[place] for place in places}
    found = fit_classes(problem, held, whole.estimates if from_the_fit else None)
    assert found.converged
    assert found.rank == whole.rank - len(held)
    assert found.estimates[places].tolist() == list(held.values())
    assert found.deviance == pytest.approx(-2 * row_logliks(problem, found.estimates).sum(), rel=1e-10)
    np.testing.assert_allclose(np.delete(total_score(problem, found) * errors(whole), places), 0, atol=1e-7)


def test_a_threshold_may_be_held_beyond_its_neighbours_estimates():
    problem = problem_of(*simulated(), "logit")
    whole = fit_classes(problem)
    found = fit_classes(problem, {2: whole.estimates[-1] + 1}, whole.estimates)
    assert found.converged
    assert (np.diff(found.estimates[2:]) > 0).all()
    with pytest.raises(ValueError, match="increase"):
        fit_classes(problem, {2: 1.0, 3: 0.0})


@every_model
def test_every_estimate_may_be_held(link):
    problem = ordinary(link)
    whole = fit_classes(problem)
    assert fit_classes(problem, dict(enumerate(whole.estimates))).deviance == pytest.approx(whole.deviance)


@every_model
def test_an_aliased_column_changes_nothing_and_can_be_held_only_at_zero(link):
    columns, y = simulated()
    problem, aliased = problem_of(np.column_stack([columns, columns.sum(axis=1)]), y, link), 2 if link else 3
    plain, found = fit_classes(problem_of(columns, y, link)), fit_classes(problem, {aliased: 0.0})
    np.testing.assert_allclose(found.estimates[found.estimates != 0], plain.estimates)
    with pytest.raises(ValueError, match="aliased"):
        fit_classes(problem, {aliased: 1.0})


@every_model
def test_a_wild_start_gives_the_same_fit(link):
    problem = ordinary(link)
    whole = fit_classes(problem)
    for start in (-40 * whole.estimates, 1e4 * whole.estimates):
        np.testing.assert_allclose(fit_classes(problem, start=start).estimates, whole.estimates, rtol=1e-7)


@every_model
@pytest.mark.parametrize("far", [999_999, 99_999_999])
def test_a_far_outlier_in_its_expected_class_changes_nothing(link, far, data_path):
    columns, y = simulated()
    without = fit_classes(problem_of(columns, y, link))
    found = fit_classes(problem_of(np.vstack([columns, [far, 0]]), np.append(y, 3), link))
    assert found.converged
    np.testing.assert_allclose(found.estimates, without.estimates, rtol=1e-6, atol=1e-7)
    np.testing.assert_allclose(errors(found), errors(without), rtol=1e-6)


@every_model
@pytest.mark.parametrize("far", [-300, 300])
def test_a_light_row_in_an_all_but_impossible_class_still_counts(link, far):
    columns, y = simulated()
    problem = problem_of(
        np.vstack([columns, [far, 0]]), np.append(y, 3 if far < 0 else 0), link, np.append(np.ones(len(y)), 1e-4)
    )
    found = fit_classes(problem)
    assert found.converged
    np.testing.assert_allclose(total_score(problem, found) @ found.root, 0, atol=1e-7)
    assert np.abs(class_scores(problem, found, slice(len(y), None))).max() > 1e-2


@every_model
@pytest.mark.parametrize("scale", [1e-12, 1e9])
def test_the_scale_of_the_weights_changes_no_estimate(link, scale):
    problem = ordinary(link)
    found = fit_classes(replace(problem, weights=scale * problem.weights))
    assert found.converged
    np.testing.assert_allclose(found.estimates, fit_classes(problem).estimates, rtol=1e-8)


def is_separated(problem):
    """By linear programming: can some row's class be favoured without harm to any?"""
    columns, codes, unit = problem.design.dense(), problem.y.astype(int), np.eye(problem.classes)
    rows = list(zip(columns, codes, strict=True))
    if problem.link is None:
        margins = [np.kron((unit[code] - other)[1:], x) for x, code in rows for other in unit]
    else:
        margins = [np.r_[-x[1:], unit[code][:-1]] for x, code in rows if code < problem.classes - 1]
        margins += [np.r_[x[1:], -unit[code][1:]] for x, code in rows if code > 0]
    margins = np.array(margins)
    return optimize.linprog(-margins.sum(axis=0), -margins, np.zeros(len(margins)), bounds=(-1, 1)).fun < -1e-6


@every_model
def test_separation_is_reported_where_the_maximum_is_missing_or_lost_in_rounding(link):
    verdicts = []
    for seed in [*range(40), 435, 696]:
        rng = np.random.default_rng(seed)
        n = rng.integers(12, 80)
        columns = np.column_stack([rng.normal(size=n), np.arange(n) < rng.integers(1, 9)])
        latent = columns[:, 0] * rng.choice([1, 4, 30]) + rng.logistic(size=n)
        problem = problem_of(columns, np.digitize(latent, np.quantile(latent, [0.3, 0.7])), link)
        found = fit_classes(problem)
        verdicts.append(is_separated(problem))
        assert found.converged == (found.separating_direction is None), seed
        assert found.converged != verdicts[-1] or (not found.converged and errors(found).max() > 1e3), seed
    assert 0 < sum(verdicts) < len(verdicts)


def test_the_information_is_the_same_by_blocks_of_rows_and_by_pairs_of_classes(monkeypatch):
    monkeypatch.setattr("statlearn.models.regression.class_models.multinomial_likelihood._BLOCK_CELLS", 1)
    problem = problem_of(*simulated(700), None, np.linspace(1, 3, 700))
    likelihood = Multinomial(problem.design, problem.y.astype(int), 4, problem.weights, fit_classes(problem).r_factor)
    shares = np.random.default_rng(0).dirichlet(np.ones(4), 700).T[1:]
    by_blocks, by_pairs = likelihood.information_by_blocks(shares), likelihood.information_by_pairs(shares)
    np.testing.assert_allclose(np.triu(by_blocks), np.triu(by_pairs), atol=1e-14)


def test_many_classes_cost_no_pass_for_each_pair(monkeypatch, data_path):
    passes, scan = [], Design.scan
    monkeypatch.setattr(Design, "scan", lambda *given, **named: passes.append(1) or scan(*given, **named))
    assert fit_classes(problem_of(simulated(600)[0], np.arange(600) % 60, None)).converged
    assert len(passes) < 12
