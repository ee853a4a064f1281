"""New values that lie far outside those of training, as after a change of unit."""

import warnings
from collections.abc import Sequence

import numpy as np

from pysurvq._utils.arrays import Floats

# How far past the range a value may lie, in widths of that range. With less, the largest value of
# an ordinary new cohort would often warn.
_MARGIN = 0.5
# A positive measurement in too large a unit stays within the margin, since it stays above 0. It is
# far if every new value is this many times smaller than all of training.
_SMALLER_UNIT = 5


class ExtrapolationWarning(UserWarning):
    """A covariate of new data lies far outside its range in training."""


def ranges_of(matrix: Floats) -> Floats:
    """(2, p): the smallest and largest value of each column, or NaN if it has none."""
    known = ~np.isnan(matrix)
    low = matrix.min(axis=0, where=known, initial=np.inf)
    high = matrix.max(axis=0, where=known, initial=-np.inf)
    return np.where(low <= high, [low, high], np.nan)


def warn_far_values(matrix: Floats, names: Sequence[str], ranges: Floats) -> None:
    """Name the first few columns of `matrix` that have a value far outside their `ranges`."""
    (low, high), (smallest, largest) = ranges, ranges_of(matrix)
    with np.errstate(over="ignore", invalid="ignore"):
        margin = _MARGIN * (high - low)
        is_small = (smallest < low - margin) | ((smallest > 0) & (largest < low / _SMALLER_UNIT))
        is_far = (is_small | (largest > high + margin)) & (high > low)
    far = np.flatnonzero(is_far)
    if len(far):
        found = "; ".join(
            f"{names[j]!r} has {(smallest if is_small[j] else largest)[j]:g}, but ran from "
            f"{low[j]:g} to {high[j]:g}"
            for j in far[:3]
        )
        more = f"; and {len(far) - 3} more columns" if len(far) > 3 else ""
        warnings.warn(
            f"Some values are far outside the range of training: {found}{more}. Check the units. "
            "The model has seen no such patient, so its predictions for them are unsupported.",
            ExtrapolationWarning,
            stacklevel=5,
        )
