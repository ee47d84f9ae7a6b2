"""What scikit-learn's own trees cannot see in a column, for a warning from `learner`."""

from collections.abc import Iterable, Sequence

import numpy as np

from statlearn.base.arrays import Matrix, Vector
from statlearn.base.errors import listing
from statlearn.models.learners.features import Scaling

_LEAST_GAP = 1e-7  # between two single-precision values that a scikit-learn tree will part
_MOST_VALUES_LOST = 0.1  # as a share of the distinct ones; any long column has a few near neighbours
_ROWS_LOOKED_AT = 2000
_TREE_MODULES = ("sklearn.tree.", "sklearn.ensemble._forest", "sklearn.ensemble._gb")


def _is_blurred(column: Vector) -> bool:
    distinct = np.unique(column)
    with np.errstate(all="ignore"):
        merged = np.diff(distinct.astype(np.float32)) <= _LEAST_GAP
    return bool(merged.sum() > _MOST_VALUES_LOST * len(distinct))


def precision_warnings(parts: Iterable[object], x: Matrix, scaling: Scaling, names: Sequence[str]) -> tuple[str, ...]:
    """`parts` are an estimator's. One that transforms the columns first may have mended them, and gets no warning."""
    modules = [type(part).__module__ for part in parts]
    if "sklearn.pipeline" in modules or not any(module.startswith(_TREE_MODULES) for module in modules):
        return ()
    sample = scaling.apply(x[:: max(len(x) // _ROWS_LOOKED_AT, 1)])
    blurred = [name for name, column in zip(names, sample.T, strict=True) if _is_blurred(column)]
    if not blurred:
        return ()
    return (
        f"scikit-learn's trees cannot tell many values of {listing(blurred, quote=False)} apart: they work in single "
        "precision and ignore gaps under 1e-7. Use scale=True or log(), or tree or random_forest, which lose nothing.",
    )
