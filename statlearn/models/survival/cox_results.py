"""From a Cox model's rows to its estimates, its tests and its warnings."""

import numpy as np

from statlearn.base.arrays import Index, Matrix
from statlearn.base.errors import DataError, count, listing
from statlearn.inference.estimates import Estimates, NullSpace, aliasing_note
from statlearn.models.regression.diagnosis import lost_rows_note, separating_terms
from statlearn.models.survival.cox_record import CoxRecord
from statlearn.models.survival.cox_rows import CoxRows
from statlearn.models.survival.cox_solver import CoxSolution, solve_cox
from statlearn.solvers.concordance import concordance
from statlearn.solvers.r_factor import ALIASING_TOL


def _cluster_sums(scores: Matrix, clusters: Index | None) -> Matrix:
    if clusters is None or not scores.shape[1]:
        return scores
    return np.column_stack([np.bincount(clusters, column) for column in scores.T])


def _robust(rows: CoxRows, solution: CoxSolution, clusters: Index | None) -> tuple[Matrix, float]:
    """A root of the covariance (Lin and Wei 1989), and the score test."""
    if len(rows.problem.likelihood.exact_slots):
        raise ValueError('The exact likelihood has no robust errors where times are tied. Use ties="efron".')
    if clusters is not None and clusters.max() < max(solution.root.shape[1], 1):
        raise DataError(
            f"Robust errors need more clusters than coefficients. This fit has "
            f"{count(int(clusters.max()) + 1, 'cluster')} and {count(solution.root.shape[1], 'coefficient')}. "
            "Use strata() in place of cluster."
        )
    means = rows.column_means()[0]
    influence = _cluster_sums(rows.hazards(solution.beta, means).scores() @ solution.root, clusters)
    at_null = _cluster_sums(solution.null.scores(), clusters)
    explained = at_null @ np.linalg.lstsq(at_null, np.ones(len(at_null)))[0]
    return solution.root @ np.linalg.qr(influence).R.T, float(explained @ explained)


def _warnings(rows: CoxRows, solution: CoxSolution) -> tuple[str, ...]:
    blueprint, r_factor, notes = rows.training.blueprint, solution.r_factor, []
    if len(r_factor.aliased):
        notes.append(aliasing_note(r_factor, blueprint.names))
    if unknown := [blueprint.names[j] for j in np.setdiff1d(solution.aliased + 1, r_factor.aliased)]:
        notes.append(
            f"{listing(unknown, quote=False)} cannot be estimated, and so is NaN: beside the other terms, it does not "
            "vary among the rows that are at risk together. A term that is constant within strata has no "
            "effect of its own."
        )
    if (direction := solution.separating_direction) is not None:
        terms = separating_terms(blueprint, np.append(0, direction), np.linalg.norm(r_factor.rows, axis=0))
        notes.append(
            f"The coefficient of {listing(terms, quote=False)} is infinite: it orders the events perfectly in some "
            "rows, as a level with no events does. Its standard error and p-value mean nothing. Merge levels, or "
            "leave it out."
        )
    elif not solution.converged:
        notes.append(
            "The fit did not converge, because some rows' risks lie too far apart for the sums to keep their digits. "
            "Look for an outlier among the predictors or the offset."
        )
    return (*lost_rows_note(rows.training.dropped), *notes) if notes else ()


def cox_results(
    rows: CoxRows, is_robust: bool, clusters: Index | None, is_matched: bool
) -> tuple[Estimates, CoxRecord, tuple[str, ...]]:
    """`clusters` are those of the training rows."""
    solution, training, likelihood = solve_cox(rows.problem), rows.training, rows.problem.likelihood
    if not np.isfinite(solution.null.loglik):
        raise DataError("The offset varies too widely for the rows' risks to be added up. Look for an outlier in it.")
    if clusters is not None:
        clusters = np.unique(clusters[rows.places], return_inverse=True)[1]
    root, robust_score = _robust(rows, solution, clusters) if is_robust else (solution.root, np.nan)
    offset, events = training.frame.offset, int(likelihood.counts.sum())
    estimates = Estimates(
        training.blueprint.names[1:],
        solution.beta,
        root,
        columns=np.arange(1, len(solution.beta) + 1),
        null_space=NullSpace.of(solution.r_factor, events, ALIASING_TOL),
        aliased=solution.aliased,
        loglik=solution.loglik,
    )
    record = CoxRecord(
        ties=likelihood.ties,
        events=events,
        null_loglik=solution.null.loglik,
        score_test=solution.score_test,
        robust_score_test=robust_score,
        concordance=concordance(rows.sets, solution.eta, likelihood.weights, clusters),
        plain_root=solution.root if is_robust else None,
        centre=rows.column_means()[1],
        mean_offset=0.0 if offset is None else float(offset.mean()),
        converged=solution.converged,
        is_matched=is_matched,
    )
    return estimates, record, _warnings(rows, solution)
