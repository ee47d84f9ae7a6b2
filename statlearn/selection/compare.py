"""compare(): different formulas or kinds of model, on the same rows and folds."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from statlearn.base.arguments import public
from statlearn.base.errors import DataError, count, listing, suggestion
from statlearn.base.threads import serial_blas
from statlearn.formula.syntax import Name
from statlearn.models.fit import Fit
from statlearn.resampling.scheme import Scheme
from statlearn.selection.comparison import Candidate, common_rows, enter
from statlearn.selection.selection import Selection
from statlearn.selection.validation import check_fit, check_predicts


def named_fits(fits: Any, verb: str) -> dict[Any, Fit]:
    """A list's fits go by their formulas, and by their kinds or places where that does not tell them apart."""
    if isinstance(fits, Fit | str) or not hasattr(fits, "__iter__"):
        raise TypeError(f"{verb} takes a list or a dict of fitted models.")
    values = [
        check_fit(getattr(fit, "best", fit), verb) for fit in (fits.values() if isinstance(fits, Mapping) else fits)
    ]
    if not values:
        raise ValueError(f"{verb} needs at least one model.")
    if isinstance(fits, Mapping):
        return dict(zip(fits, values, strict=True))
    formulas, kinds = [fit._recipe.formula for fit in values], [fit._recipe.fitter.__name__ for fit in values]
    names = (
        formulas
        if len(set(kinds)) == 1
        else [f"{kind}: {formula}" for kind, formula in zip(kinds, formulas, strict=True)]
    )
    if len(set(names)) < len(names):
        names = [f"{number}. {name}" for number, name in enumerate(names, 1)]
    return dict(zip(names, values, strict=True))


def _back_transforms(fits: Mapping[Any, Fit], given: Any) -> list[Any]:
    if given is None or callable(given):
        return [None if isinstance(fit.blueprint.terms.response, Name) else given for fit in fits.values()]
    if not isinstance(given, Mapping) or not all(one is None or callable(one) for one in given.values()):
        raise TypeError(f"back_transform={given!r} must be a function such as np.exp, or a dict of them.")
    known = [*fits, *(fit.response_spec.label for fit in fits.values())]
    for key in given:
        if key not in known:
            raise ValueError(
                f"back_transform names {key!r}, which is no candidate or "
                f"response.{suggestion(str(key), map(str, known))}"
            )
    return [given.get(name, given.get(fit.response_spec.label)) for name, fit in fits.items()]


def check_same_target(candidates: list[Candidate]) -> None:
    first = candidates[0]
    target = first.source._observed.take(first.rows)
    for other in candidates[1:]:
        ours, theirs, observed = (
            first.source.response_spec,
            other.source.response_spec,
            other.source._observed.take(other.rows),
        )
        pair = f"{first.name!r} predicts {ours.label} and {other.name!r} predicts {theirs.label}"
        if ours.kind != theirs.kind or len(ours.classes) != len(theirs.classes):
            raise DataError(
                f"{pair}, one as a number or as other classes than the other. Their losses cannot be compared."
            )
        y = first.on_common_scale(target.y)
        if not np.allclose(y, other.on_common_scale(observed.y), rtol=1e-8, atol=1e-10 * np.abs(y).max()):
            if ours.label == theirs.label and not (first.back_transform or other.back_transform):
                raise DataError(
                    f"{pair}, but their values differ in rows with the same label. Fit both to one data frame."
                )
            raise DataError(
                f"{pair}, which are on different scales, so their losses cannot be compared. Say how to bring a "
                f"prediction back, as in back_transform={{'log(y)': np.exp}}."
            )
        weights = [np.ones(len(y)) if own.weights is None else own.weights for own in (target, observed)]
        if not np.allclose(weights[0] / weights[0].sum(), weights[1] / weights[1].sum(), rtol=1e-8, atol=0):
            raise DataError(
                f"{first.name!r} and {other.name!r} weight the rows differently, so their losses cannot be "
                "compared. Give both the same weights."
            )


def rows_note(candidates: list[Candidate]) -> list[str]:
    larger = [candidate.name for candidate in candidates if candidate.source._frame.design.n > len(candidate.rows)]
    return [
        (
            f"Compared on the {count(len(candidates[0].rows), 'row')} that all can use; "
            f"{listing(larger, 4)} could use more."
        )
    ] * bool(larger)


@public
@serial_blas()
def compare(
    fits: Any,
    folds: Any = 10,
    *,
    loss: Any = None,
    repeats: int = 1,
    strata: Any = None,
    groups: Any = None,
    seed: int = 1,
    test: Any = None,
    back_transform: Any = None,
    n_jobs: int | None = None,
) -> Selection:
    """Cross-validate a list or dict of fits on the same folds, and on the rows that all of them can use.

    `test` data is scored, and plays no part in the choice. Responses on different scales need `back_transform`: a dict
    from a candidate's name or response to the function that undoes it. The other arguments are those of `cv`.

    >>> from statlearn import dataset, lm
    >>> cars = dataset("auto")
    >>> fits = {"plain": lm("mpg ~ weight", cars), "log": lm("log(mpg) ~ weight", cars)}
    >>> compare(fits, back_transform={"log": np.exp}).best.formula()
    'log(mpg) ~ weight'
    """
    named = named_fits(fits, "compare")
    for fit in named.values():
        check_predicts(fit)
    entries = zip(
        named.items(), common_rows(list(named.values())), _back_transforms(named, back_transform), strict=True
    )
    candidates = [
        Candidate(name, fit, rows, {"model": name}, back_transform=inverse) for (name, fit), rows, inverse in entries
    ]
    check_same_target(candidates)
    scheme = Scheme.of(candidates[0].source._recipe.table, folds, repeats, strata, groups, seed)
    comparison, notes = enter(candidates, scheme, loss, n_jobs)
    labels = pd.Index(list(named), tupleize_cols=False)
    return Selection.of(
        f"compare({listing(named, 6)})", comparison, labels, range(len(named)), test, rows_note(candidates) + notes, []
    )
