"""The linear spline that transforms the time axis (equation 3)."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from pysurvq._utils.arrays import Floats, Integers
from pysurvq._utils.interpolation import interpolate
from pysurvq.regression.time_axis import Intervals, tail_heavy

# More knots place a change of effect more exactly, and add coefficients to each such effect.
_MAX_KNOTS = 14


@dataclass(frozen=True, eq=False)
class TimeSpline:
    """A rising broken line that is 0 at `pivot`, with a slope for each segment between `knots`."""

    pivot: float
    knots: Floats

    @classmethod
    def among(cls, intervals: Intervals, count: Floats) -> Self:
        """Knots at quantiles of the event times, about as many as the cube root of their number."""
        failed = np.isfinite(intervals.upper)
        times, count = intervals.upper[failed], count[failed]
        n_events = count.sum()
        n_knots = min(int(n_events ** (1 / 3)) - 1, 8) + int(np.log2(max(1, n_events / 1000)) * 2)
        shares = tail_heavy(min(n_knots, _MAX_KNOTS))
        knots = np.unique(np.quantile(times, shares, weights=count, method="inverted_cdf"))
        inside = knots[(knots > times.min()) & (knots < times.max())]
        return cls(float(np.average(times, weights=count)) + 1, inside)

    @property
    def n_segments(self) -> int:
        return len(self.knots) + 1

    @cached_property
    def changes(self) -> Floats:
        """(segments, segments): log slopes from that at the pivot and a change at each knot."""
        segment, knot = np.arange(self.n_segments)[:, None], np.arange(len(self.knots))
        beyond = np.where(self.knots > self.pivot, segment > knot, segment <= knot)
        return np.column_stack([np.ones(self.n_segments), beyond])

    @cached_property
    def waves(self) -> Floats:
        """(segments, segments): the ways in which a covariate may change the log slopes."""
        order = np.arange(self.n_segments)
        return np.cos(np.pi * np.outer(order + 0.5, order) / len(order)) / np.sqrt(1 + order)

    def segment(self, times: Floats) -> Integers:
        return np.searchsorted(self.knots, times)

    def lengths(self, times: Floats) -> Floats:
        """(segments, n): how much of each segment lies between the pivot and each time, signed."""
        low, high = np.append(-np.inf, self.knots)[:, None], np.append(self.knots, np.inf)[:, None]
        return np.clip(times, low, high) - np.clip(self.pivot, low, high)

    def invert(self, values: Floats, slopes: Floats) -> Floats:
        """The times at which (n, k) values are reached, given (segments, 1 or n) slopes."""
        inner = self.knots if len(self.knots) else np.array([self.pivot])
        points = np.concatenate([inner[:1] - 1, inner, inner[-1:] + 1])
        reached = slopes.T @ self.lengths(points)
        return interpolate(values, reached[0] if slopes.shape[1] == 1 else reached, points)
