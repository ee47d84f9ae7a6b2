"""predict on a Dask DataFrame."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

import pandas as pd

from statlearn.errors import DataError
from statlearn.formula.table import is_partitioned
from statlearn.partitioned.frame import schema_of
from statlearn.partitioned.partitions import on_worker

Predict = TypeVar("Predict", bound=Callable[..., Any])


def _predicted(part: pd.DataFrame, predict: Any, partition_info: Any = None) -> Any:
    return on_worker([predict], partition_info["number"], part)


def by_partition(predict: Predict) -> Predict:
    """Lets a model's predict take a Dask DataFrame, for which it gives a lazy result on the same partitions."""

    @wraps(predict)
    def either(fit: Any, newdata: Any = None, *arguments: Any, **options: Any) -> Any:
        if not is_partitioned(newdata):
            return predict(fit, newdata, *arguments, **options)
        from dask import delayed

        for name in ("weights", "offset"):
            if not isinstance(options.get(name), str | int | float | None):
                raise DataError(f"On a Dask DataFrame, {name} must name a column or be an expression in the columns.")
        if options.get("exact"):
            raise ValueError("exact=True would refit in each partition. Fit with that lambda_ instead.")

        def one(part: pd.DataFrame) -> Any:
            return predict(fit, part, *arguments, **options)

        like = one(schema_of(newdata).frame)  # which also finds a missing column now, and not on some worker
        return newdata.map_partitions(_predicted, delayed(one, pure=False), meta=like)

    return cast(Predict, either)
