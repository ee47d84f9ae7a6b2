"""anova(): nested fits against one another."""

import itertools
from typing import Any

import numpy as np

from statlearn.base.errors import DataError, listing, warn
from statlearn.base.threads import serial_blas
from statlearn.models.fit import Fit
from statlearn.output.table_result import TableResult
from statlearn.selection.validation import check_fit
from statlearn.solvers.least_squares import least_squares


def _check_same_rows(first: Any, other: Any, number: int) -> None:
    ours, theirs = first._observed, other._observed
    if first._frame.design.n != other._frame.design.n:
        missing = {name: None for fit in (first, other) for name in fit._frame.dropped.by_column}
        why = f", because of missing values in {listing(missing, quote=False)}" if missing else ""
        raise DataError(
            f"Model 1 is fitted to {first._frame.design.n} rows and model {number} to "
            f"{other._frame.design.n}{why}. Fit both to the same rows."
        )
    if not (first._frame.index.equals(other._frame.index) and np.array_equal(ours.y, theirs.y)):
        what = (
            "rows"
            if first.response_spec.label == other.response_spec.label
            else f"responses, {first.response_spec.label} and {other.response_spec.label}"
        )
        raise DataError(f"Models 1 and {number} have different {what}, so no test can compare them.")
    if ours.weights is not theirs.weights and not np.all(
        (1 if ours.weights is None else ours.weights) == (1 if theirs.weights is None else theirs.weights)
    ):
        raise DataError(f"Models 1 and {number} weight the rows differently, so no test can compare them.")
    if first._kind != other._kind:
        raise DataError(
            f"Model 1 is {first._kind} and model {number} is {other._kind}, so neither is nested in the other. "
            "Use compare, or their AICs."
        )


def _is_within(small: Fit, large: Fit) -> bool:
    """Whether all that the smaller model can fit, the larger can too."""
    inner, outer = small.blueprint, large.blueprint
    design, rng = small._frame.design, np.random.default_rng(0)
    sizes = np.sqrt(design.gram().diagonal())
    beta = rng.normal(size=design.p) / np.where(sizes > 0, sizes, 1)
    mixture = design.dot(beta)
    for sign, offset in ((1, small._frame.offset), (-1, large._frame.offset)):
        mixture += 0 if offset is None else sign * offset
    # Equal names spare a solve only if the values agree too: ns(x, k) is other columns for another k.
    by_name, noise = dict(zip(inner.names, beta, strict=True)), 1e-14 * (mixture @ mixture)
    left = mixture - large._frame.design.dot(np.array([by_name.get(name, 0.0) for name in outer.names]))
    return bool(left @ left <= noise or least_squares(large._frame.design, mixture).rss <= noise)


@serial_blas()
def anova(*fits: Any, test: str | None = None, type: Any = None) -> TableResult:
    """Test each fit against the one before it, in any order. For one fit, this is `fit.anova()`.

    >>> from statlearn import dataset, lm
    >>> small = lm("mpg ~ weight", dataset("auto"))
    >>> round(float(anova(small, small.update("~ . + acceleration")).table["F"][2]), 3)
    9.155
    """
    checked: list[Any] = [check_fit(fit, "anova") for fit in fits]
    if not checked or not all(hasattr(fit, "anova") for fit in checked):
        raise TypeError("anova needs one or more fits that have a likelihood. For any others, use compare.")
    if len(checked) == 1:
        return checked[0].anova(
            **{name: value for name, value in (("type", type), ("test", test)) if value is not None}
        )
    if type is not None:
        raise ValueError("type= is for the terms of one fit.")
    for number, fit in enumerate(checked[1:], 2):
        _check_same_rows(checked[0], fit, number)
    notes = []
    for number, pair in enumerate(itertools.pairwise(checked), 1):
        if not _is_within(*sorted(pair, key=lambda fit: fit.rank)):
            notes.append(
                f"Models {number} and {number + 1} are not nested, so that p-value is not valid. "
                "compare suits any two models."
            )
            warn(notes[-1])
    found = checked[0]._against(
        checked, [f"Model {number}: {fit.formula()}" for number, fit in enumerate(checked, 1)], test
    )
    return TableResult(found.heading, found.table, [*found.notes, *notes])
