"""Piecewise-linear maps that continue their end segments."""

import numpy as np
from numpy.typing import ArrayLike

from pysurvq._utils.arrays import Floats


def interpolate(x: ArrayLike, knots: Floats, values: Floats) -> Floats:
    """Map `x` through the line that joins (`knots`, `values`), both in increasing order.

    Either may instead be a matrix with a row per row of the result. Where knots repeat, the map
    jumps and is continuous from the right. It never decreases, even by rounding.
    """
    x = np.asarray(x)
    if knots.ndim == 1:
        left = np.searchsorted(knots[1:-1], x, side="right")
    else:
        left = np.zeros(np.broadcast_shapes(x.shape, (len(knots), 1)), dtype=np.intp)
        for column in range(1, knots.shape[1] - 1):
            left += knots[:, column, None] <= x
    x0, x1 = _pick(knots, left), _pick(knots, left + 1)
    y0, y1 = _pick(values, left), _pick(values, left + 1)
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        rise = (x - x0) / (x1 - x0) * (y1 - y0)
    y = y0 + np.where(np.isnan(rise), np.where(x < x0, 0, y1 - y0), rise)
    y = np.where(x < x1, np.minimum(y, y1), np.maximum(y, y1))
    return np.where(np.isnan(x) | np.isnan(x0) | np.isnan(x1), np.nan, y)


def _pick(table: Floats, columns: np.ndarray) -> Floats:
    if table.ndim == 1:
        return table[columns]
    return np.take_along_axis(table, np.atleast_2d(columns), axis=1)
