"""Monotone changes of the time axis. Quantiles carry over from one axis to another."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from pysurvq._utils.arrays import Floats
from pysurvq._utils.interpolation import interpolate


@dataclass(frozen=True, eq=False)
class TimeScale:
    """A map from time that is linear in log time between knots. The default is log time itself.

    A time that is listed twice is a jump: a whole range of the scale maps back to that one time.
    """

    times: Floats = field(default_factory=lambda: np.exp([0.0, 1.0]))
    values: Floats = field(default_factory=lambda: np.array([0.0, 1.0]))

    def __call__(self, times: ArrayLike) -> Floats:
        with np.errstate(divide="ignore"):
            return interpolate(np.log(times), np.log(self.times), self.values)

    def to_time(self, values: Floats) -> Floats:
        log_times = np.log(self.times)
        log_result = interpolate(values, self.values, log_times)
        with np.errstate(over="ignore"):
            result = np.exp(log_result)
        # exp(log(t)) can miss t by a rounding error, and so fall on the wrong side of a jump.
        padded = np.concatenate([[0], self.times, [np.inf]])
        floor = padded[np.searchsorted(log_times, log_result, side="right")]
        ceiling = padded[np.searchsorted(log_times, log_result, side="left") + 1]
        return np.clip(result, floor, ceiling)
