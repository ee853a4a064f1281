"""New values that lie far outside those of training, as after a change of unit."""

from collections.abc import Sequence

import numpy as np

from pysurvq._utils.arrays import Booleans, Floats
from pysurvq._utils.callers import warn_caller

# How far past the range a value must lie, in widths of that range, for the model to be misled.
_MARGIN = 0.5
# How often more data of the same kind may warn. Less would let more changes of unit pass.
_FALSE_ALARMS = 0.01
# A positive measurement in too large a unit stays within the margin, since it stays above 0. It is
# far if every new value is this many times smaller than all of training.
_SMALLER_UNIT = 5


class ExtrapolationWarning(UserWarning):
    """A covariate of new data lies far outside its range in training."""


def ranges_of(matrix: Floats) -> Floats:
    """(5, p): each column's minimum, maximum, mean, standard deviation and number of values."""
    known = ~np.isnan(matrix)
    count = known.sum(axis=0)
    with np.errstate(all="ignore"):
        mean = matrix.sum(axis=0, where=known) / count
        deviation = matrix - mean
        squares = np.square(deviation, out=deviation).sum(axis=0, where=known)
        return np.array([*_extremes(matrix), mean, np.sqrt(squares / count), count])


def warn_far_values(matrix: Floats, names: Sequence[str], ranges: Floats) -> None:
    """Name the first few columns of `matrix` that have a value far outside their `ranges`."""
    if not len(matrix):
        return
    (low, high), (smallest, largest) = ranges[:2], _extremes(matrix)
    with np.errstate(all="ignore"):
        margin = _MARGIN * (high - low)
        is_large = _is_unlikely(largest, high, (matrix > high + margin).mean(axis=0), ranges)
        is_small = _is_unlikely(smallest, low, (matrix < low - margin).mean(axis=0), ranges)
        is_small |= (smallest > 0) & (largest < low / _SMALLER_UNIT)
    far = np.flatnonzero((is_small | is_large) & (high > low))
    if len(far):
        found = "; ".join(
            f"{names[j]!r} has {(smallest if is_small[j] else largest)[j]:g}, but ran from "
            f"{low[j]:g} to {high[j]:g}"
            for j in far[:3]
        )
        more = f"; and {len(far) - 3} more columns" if len(far) > 3 else ""
        warn_caller(
            f"Some values are far outside the range of training: {found}{more}. Check the units. "
            "The model has seen no such patient, so its predictions for them are unsupported.",
            ExtrapolationWarning,
        )


def _extremes(matrix: Floats) -> Floats:
    known = ~np.isnan(matrix)
    low = matrix.min(axis=0, where=known, initial=np.inf)
    high = matrix.max(axis=0, where=known, initial=-np.inf)
    return np.where(low <= high, [low, high], np.nan)


def _is_unlikely(value: Floats, edge: Floats, share_far: Floats, ranges: Floats) -> Booleans:
    """Whether even a heavy tail would seldom reach `value` in any of the columns.

    The chance of lying z standard deviations out is taken as a power of 1 + z, which is 1 / n at
    the `edge` of n training values. Many rows would explain one such value, but not many.
    """
    _, _, mean, spread, count = ranges
    power = np.log1p(np.abs(value - mean) / spread) / np.log1p(np.abs(edge - mean) / spread)
    return count**-power * len(value) < _FALSE_ALARMS * share_far
