"""Array types, and picking rows: in chunks that keep temporary arrays small, or by an index."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.intp]
Booleans = NDArray[np.bool_]

_CELLS_PER_CHUNK = 2**19


def row_chunks(n_rows: int, cells_per_row: int) -> list[slice]:
    """Split rows so that a temporary array stays small. No rows give one empty chunk."""
    size = max(1, _CELLS_PER_CHUNK // max(1, cells_per_row))
    return [slice(start, start + size) for start in range(0, max(1, n_rows), size)]


def ratio(top: Floats, bottom: Floats) -> Floats:
    """`top / bottom`, and 0 where `bottom` is not positive."""
    return np.divide(top, bottom, out=np.zeros(np.broadcast(top, bottom).shape), where=bottom > 0)


def of_rows(values: Floats, rows: Any) -> Floats:
    """Pick rows of a matrix, unless it has one row that serves them all."""
    return values if len(values) == 1 else np.atleast_2d(values[rows])


def as_rows(rows: Any) -> Any:
    """An index that keeps the axis of rows, which a single position would drop."""
    return np.array([rows]) if isinstance(rows, int | np.integer) else rows
