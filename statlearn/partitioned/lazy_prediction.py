"""predict on a Dask DataFrame."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

import numpy as np
import pandas as pd

from statlearn.base.errors import DataError
from statlearn.formula.evaluate import Evaluator
from statlearn.formula.functions import find_function
from statlearn.formula.model_spec import row_values
from statlearn.formula.parser import parse_expression
from statlearn.formula.scope import capture
from statlearn.formula.syntax import Call, deparse, walk
from statlearn.partitioned.partitioned_frame import schema_of
from statlearn.partitioned.partitions import on_worker
from statlearn.partitioned.row_wise import check_no_positions, check_not_array
from statlearn.tables.table import Table, is_partitioned
from statlearn.tables.values import raw

Predict = TypeVar("Predict", bound=Callable[..., Any])


def _predicted(part: pd.DataFrame, predict: Any, partition_info: Any = None) -> Any:
    return on_worker([predict], partition_info["number"], part)


def _is_expression(name: str, given: Any, schema: Table) -> bool:
    """An expression's constants go into the schema now, since the workers cannot see the caller's variables."""
    check_not_array(name, given, int, float, np.number)
    if not isinstance(given, str) or given in schema:
        return False
    capture(schema, [node := parse_expression(given)])
    for step in walk(node):
        if isinstance(step, Call) and (
            (function := find_function(step.function)) is None or function.learn is not None
        ):
            raise DataError(
                f"In {name}={given!r}, {deparse(step)} would see one partition at a time. Make it a column first."
            )
    for step in walk(node):
        check_no_positions(step, Evaluator(schema))
    return True


def by_partition(predict: Predict) -> Predict:
    """Lets a model's predict take a Dask DataFrame, for which it gives a lazy result on the same partitions."""

    @wraps(predict)
    def either(fit: Any, newdata: Any = None, *arguments: Any, **options: Any) -> Any:
        if not is_partitioned(newdata):
            return predict(fit, newdata, *arguments, **options)
        from dask import delayed

        schema = schema_of(newdata)
        by_row = {
            name: options[name] for name in ("weights", "offset") if _is_expression(name, options.get(name), schema)
        }
        if options.get("exact"):
            raise ValueError("exact=True would refit in each partition. Fit with that lambda_ instead.")

        def one(part: pd.DataFrame) -> Any:
            table = Table(part, captured=schema.captured)
            values = {name: raw(row_values(table, name, text)) for name, text in by_row.items()}
            return predict(fit, part, *arguments, **options | values)

        like = one(schema.frame)  # which also finds a missing column now, and not on some worker
        return newdata.map_partitions(_predicted, delayed(one, pure=False), meta=like)

    return cast(Predict, either)
