"""Quantiles of curves that have no formula for them."""

from collections.abc import Callable

import numpy as np

from pysurvq._utils.arrays import Booleans, Floats
from pysurvq.data.times import just_after

# A curve that lands on a level exactly, as Kaplan-Meier does, has reached it despite rounding.
ROUNDING = 1e-12


def first_time(reached: Callable[[Floats], Booleans], low: Floats, high: Floats) -> Floats:
    """The first time in (low, high] at which `reached` holds, or `high`, by bisection."""
    # Positive floats are ordered as their bits are, so halving those suits any range.
    below, above = low.view(np.int64), high.view(np.int64)
    while (above - below > 1).any():
        middle = above - (above - below) // 2
        found = reached(middle.view(np.float64))
        below, above = np.where(found, below, middle), np.where(found, middle, above)
    # Curves step a rounding error early, and the time of the step itself is wanted.
    return np.minimum(just_after(above.view(np.float64)), high)
