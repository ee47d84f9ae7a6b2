"""R's square brackets. Positions count from 1, and a negative one leaves that place out."""

from dataclasses import replace

import numpy as np

from statlearn.base.arrays import Index
from statlearn.base.errors import listing, suggestion
from statlearn.tables.values import (
    Columns,
    Factor,
    Logical,
    SparseColumns,
    Unusable,
    Value,
    flag,
    length,
    raw,
    take,
    vector,
)


def _places(index: Value, size: int) -> Index:
    """From 0, with -1 for a missing position or one past the end."""
    if isinstance(index, Factor):
        raise Unusable("rows are chosen by number, or by true and false. For a factor's numbers, write as.integer().")
    given = vector(index)
    if isinstance(index, Logical):
        if len(given) > size or not len(given) or size % len(given):
            raise Unusable(f"it has {len(given)} true or false values for {size} places.")
        given = np.resize(given, size)
        return np.where(np.isnan(given), -1, np.arange(size))[given != 0]
    if length(index) is not None and (given % 1 > 0).any():
        raise Unusable("positions must be whole numbers. Round them first, as with floor().")
    given = np.trunc(given)
    if len(given) and not given.any():
        raise Unusable("positions count from 1, as in R.")
    given = given[given != 0]
    if not (given < 0).any():
        return np.where(given <= size, given - 1, -1).astype(np.intp)
    if not (given < 0).all():
        raise Unusable("negative positions, which leave places out, cannot be mixed with others.")
    return np.flatnonzero(~np.isin(np.arange(1, size + 1), -given))


def _rows(x: Value, index: Value) -> Value:
    if not (size := length(x)):
        raise Unusable("it needs a vector or a matrix to choose from.")
    places = _places(index, size)
    chosen = take(x, places)
    held = raw(chosen)
    if (places < 0).any():
        held = np.where(places < 0, -1 if isinstance(x, Factor) else np.nan, held)
    if length(index) is None and held.shape == (1,):  # a constant, which goes with any number of rows
        held = held.reshape(())
    if isinstance(x, np.ndarray):
        return held
    assert not isinstance(x, SparseColumns)
    return replace(x, codes=held) if isinstance(x, Factor) else replace(x, values=held)


def _columns(x: Columns, index: Value) -> Columns:
    names = list(x.names or ())
    if isinstance(index, Factor) and index.text:
        for label in index.labels():
            if label not in names:
                known = f"Its columns are {listing(names)}." if names else "Its columns have no names."
                raise Unusable(f"there is no column {label!r}.{suggestion(str(label), names)} {known}")
        places = np.array([names.index(str(label)) for label in index.labels()])
    else:
        places = _places(index, len(x.values))
    if not len(places) or (places < 0).any():
        raise Unusable(f"it must choose among the columns 1 to {len(x.values)}.")
    return Columns(x.values[places], [names[place] for place in places] if names else None)


def indexed(*arguments: tuple[str, Value | None]) -> Value:
    """x[i] or x[i, j]. An index that is left empty takes everything."""
    keeps_matrix = False
    if len(arguments) > 2 and arguments[-1][0] == "drop":
        keeps_matrix = not flag(arguments[-1][1], "drop")
        arguments = arguments[:-1]
    x, *indices = (value for _, value in arguments)
    if x is None:
        raise Unusable("it needs values, and got NULL.")
    if not isinstance(x, Columns):
        if len(indices) != 1:
            raise Unusable("a vector takes one index, as in x[-1].")
        return x if indices[0] is None else _rows(x, indices[0])
    if len(indices) == 1 and isinstance(indices[0], Factor):
        indices = [None, *indices]
    if len(indices) != 2:
        raise Unusable("a matrix takes two indices, as in x[, 1] for its first column.")
    rows, columns = indices
    matrix = x if columns is None else _columns(x, columns)
    chosen = matrix.values[0] if len(matrix.values) == 1 and not keeps_matrix else matrix
    return chosen if rows is None else _rows(chosen, rows)
