"""Monotone changes of the time axis. Quantiles carry over from one axis to another."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from pysurvq._utils.arrays import Floats
from pysurvq._utils.interpolation import find_segment, interpolate
from pysurvq.data.times import just_after


@dataclass(frozen=True, eq=False)
class TimeScale:
    """A map from time that is linear in log time between knots. The default is log time itself.

    A time that is listed twice is a jump: a whole range of the scale maps back to that one time.

    Parameters
    ----------
    times, values : (k,) array, optional
        The knots and the scale's values there, both in increasing order.
    """

    times: Floats = field(default_factory=lambda: np.exp([0.0, 1.0]))
    values: Floats = field(default_factory=lambda: np.array([0.0, 1.0]))

    def __call__(self, times: ArrayLike) -> Floats:
        with np.errstate(divide="ignore"):
            log_times, knots = np.log(times), np.log(self.times)
        segment = find_segment(just_after(np.asarray(times)), self.times)
        log_times = np.maximum(log_times, np.append(-np.inf, knots[1:])[segment])
        return interpolate(log_times, knots, self.values, segment)

    def to_time(self, values: Floats) -> Floats:
        """Map values on the scale back to times.

        Parameters
        ----------
        values : array
            Values on the scale.

        Returns
        -------
        array
            The times, in the same shape.
        """
        log_times, segment = np.log(self.times), find_segment(values, self.values)
        log_result = interpolate(values, self.values, log_times, segment)
        # exp(log(t)) can miss t by a rounding error, and so fall on the wrong side of a jump.
        with np.errstate(over="ignore"):
            result = self.times[segment] * np.exp(log_result - log_times[segment])
        return np.minimum(result, np.append(self.times[1:-1], np.inf)[segment])
