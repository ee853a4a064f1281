"""Piecewise-linear maps that continue their end segments."""

import numpy as np
from numpy.typing import ArrayLike

from pysurvq._utils.arrays import Floats, Integers


def interpolate(
    x: ArrayLike, knots: Floats, values: Floats, segment: Integers | None = None
) -> Floats:
    """Map `x` through the line that joins (`knots`, `values`), both in increasing order.

    Either may instead be a matrix with a row per row of the result. Where knots repeat, the map
    jumps and is continuous from the right. It never decreases, even by rounding. A caller that
    has `find_segment(x, knots)` already passes it as `segment`.
    """
    x = np.asarray(x)
    left = find_segment(x, knots) if segment is None else segment
    (x0, x1), (y0, y1) = _ends(knots, left), _ends(values, left)
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        y = y0 + (x - x0) / (x1 - x0) * (y1 - y0)
    if (undefined := np.isnan(y)).any():
        y = np.where(
            undefined & ~(np.isnan(x) | np.isnan(x0) | np.isnan(x1)), np.where(x < x0, y0, y1), y
        )
    return np.where(x < x1, np.minimum(y, y1), np.maximum(y, y1))


def find_segment(x: ArrayLike, knots: Floats) -> Integers:
    """The position of the last knot at or below `x`, but never that of the final knot.

    It is 0 below the first knot. A matrix of knots has a row per row of the result.
    """
    x = np.asarray(x)
    if knots.ndim == 1:
        return np.searchsorted(knots[1:-1], x, side="right")
    # One binary search for all cells at once, on positions in the flattened matrix.
    flat, first = knots.ravel(), _row_starts(knots)
    position = np.broadcast_to(first, np.broadcast_shapes(x.shape, first.shape)).copy()
    size = knots.shape[1] - 1
    while size > 1:
        half = size // 2
        position += (flat[half:].take(position) <= x) * half
        size -= half
    return position - first


def pick(table: Floats, columns: Integers) -> Floats:
    """From each row of `table`, the entries in that row of `columns`, which may have one row."""
    return table.ravel().take(_row_starts(table) + columns)


def _ends(table: Floats, left: Integers) -> tuple[Floats, Floats]:
    flat = table.ravel()
    position = left if table.ndim == 1 else _row_starts(table) + left
    return flat.take(position), flat[1:].take(position)


def _row_starts(table: Floats) -> Integers:
    return np.arange(len(table))[:, None] * table.shape[1]
