"""Times that differ only by rounding error."""

import numpy as np
import pandas as pd

from pysurvq._utils.arrays import Floats
from pysurvq._utils.checks import TIME_TOLERANCE

# A difference of two float32 ages is off by up to 8e-6, however short the follow-up.
_FLOAT32_TOLERANCE = 1e-5
_MOST_DECIMALS = 4
_FIRST_ROWS = slice(100)


def just_after(times: float | Floats) -> Floats:
    """Where to look up a step, so that a time short of it by a rounding error has reached it."""
    return np.multiply(times, 1 + TIME_TOLERANCE)


def tie_rounding_errors(times: Floats) -> Floats:
    """A copy in which times that were meant to be equal are equal.

    As in `survival::aeqSurv`, a run of nearly equal times takes its lowest value. The tolerance is
    relative alone, so that the unit of time does not matter.
    """
    times = _restore_decimals(times)
    ordered = np.sort(times)
    ordered = ordered[np.diff(ordered, prepend=-1) > 0]
    if len(ordered) < 2:
        return times
    # A difference of two dates has the error of the dates, so small times share a typical scale.
    scale = np.maximum(ordered[1:], ordered[len(ordered) // 2])
    is_lowest = np.append(True, np.diff(ordered) > TIME_TOLERANCE * scale)
    if not is_lowest.all():
        rows = np.flatnonzero(pd.Index(times).isin(ordered[~is_lowest]))
        lowest = ordered[is_lowest]
        times[rows] = lowest[np.searchsorted(lowest, times[rows], side="right") - 1]
    return times


def _restore_decimals(times: Floats) -> Floats:
    """If every time is a short decimal but for rounding, those decimals: 1.3 for 1.29999995."""
    largest = times.max(initial=0)
    is_float32 = largest < np.finfo(np.float32).max and (times == times.astype(np.float32)).all()
    tolerance = largest * (_FLOAT32_TOLERANCE if is_float32 else TIME_TOLERANCE)
    for decimals in range(_MOST_DECIMALS + 1):
        # Any time lies within half a step of a decimal, so only a small part of one is evidence.
        limit = min(tolerance, 10.0**-decimals / 200)
        parts = times[_FIRST_ROWS], times
        if all((np.abs(part.round(decimals) - part) <= limit).all() for part in parts):
            return times.round(decimals)
    return times.copy()
