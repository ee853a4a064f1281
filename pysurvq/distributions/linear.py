"""The predicted distributions of `crq` and `survreg`, which are linear on time or its log."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from pysurvq._utils.arrays import Booleans, Floats, row_chunks
from pysurvq._utils.checks import DEFAULT_TAUS, check_taus
from pysurvq._utils.interpolation import interpolate
from pysurvq.distributions.base import Distribution

_CURVE_LEVELS = 101
_MEAN_LEVELS = 401


@dataclass(frozen=True)
class ResponseAxis:
    """The scale on which a model was fitted, with the first and last time of training.

    A model on time itself can predict a negative time, so there the first time is a floor.
    """

    logged: bool
    first: float
    end: float

    @classmethod
    def of(cls, time: Floats, *, logged: bool) -> Self:
        return cls(logged, float(time[time > 0].min()), float(time.max()))

    def from_time(self, times: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log(times) if self.logged else np.where(times < self.first, -np.inf, times)

    def to_time(self, values: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return np.exp(values) if self.logged else np.maximum(values, self.first)


@dataclass(frozen=True, eq=False)
class LinearQuantiles(Distribution):
    """Quantiles `design @ coefficients[:, k]` at `levels[k]`, and linear between levels.

    They can cross, so they are sorted among the levels asked for. No level past the last was
    estimated: its quantile is `inf`, and the survival curve is flat from there.
    """

    design: Floats
    levels: Floats
    coefficients: Floats
    axis: ResponseAxis

    def __len__(self) -> int:
        return len(self.design)

    def __getitem__(self, rows: Any) -> Self:
        return replace(self, design=np.atleast_2d(self.design[rows]))

    @property
    def follow_up(self) -> float:
        return self.axis.end

    def crossing(self, taus: ArrayLike = DEFAULT_TAUS) -> Booleans:
        levels = np.unique(check_taus(taus))
        values = self._unsorted(levels[self.estimated(levels)])
        # Equal solutions at two levels differ by rounding, which is no crossing.
        return np.asarray((np.diff(values) < -1e-9 * np.abs(values[:, 1:])).any(axis=1))

    def estimated(self, taus: ArrayLike = DEFAULT_TAUS) -> Booleans:
        return check_taus(taus) < self.levels[-1]

    def _quantiles(self, taus: Floats) -> Floats:
        levels, asked = np.unique(taus, return_inverse=True)
        values = np.where(self.estimated(levels), self._unsorted(levels), np.inf)
        return self.axis.to_time(np.sort(values))[:, asked]

    def _survival(self, times: Floats) -> Floats:
        levels, points = np.linspace(0, self.levels[-1], _CURVE_LEVELS), self.axis.from_time(times)
        failed = np.empty((len(self), times.shape[1]))
        for rows in row_chunks(len(self), len(levels)):
            values = np.sort(self[rows]._unsorted(levels))
            failed[rows] = interpolate(points if len(points) == 1 else points[rows], values, levels)
        return 1 - np.clip(failed, 0, levels[-1])

    def _rmst(self, horizon: float) -> Floats:
        levels, means = np.linspace(0, self.levels[-1], _MEAN_LEVELS), np.empty(len(self))
        for rows in row_chunks(len(self), len(levels)):
            times = self.axis.to_time(self[rows]._unsorted(levels))
            means[rows] = horizon - np.trapezoid(np.maximum(horizon - times, 0), levels)
        return means

    def _unsorted(self, taus: Floats) -> Floats:
        return self.design @ np.array([np.interp(taus, self.levels, b) for b in self.coefficients])


@dataclass(frozen=True, eq=False)
class LocationScale(Distribution):
    """`location + scale * noise` on the axis, where `noise` is a frozen scipy distribution."""

    location: Floats
    scale: Floats
    noise: Any
    axis: ResponseAxis

    def __len__(self) -> int:
        return len(self.location)

    def __getitem__(self, rows: Any) -> Self:
        location, scale = np.atleast_1d(self.location[rows], self.scale[rows])
        return replace(self, location=location, scale=scale)

    @property
    def follow_up(self) -> float:
        return self.axis.end

    def _quantiles(self, taus: Floats) -> Floats:
        values = self.location[:, None] + self.scale[:, None] * self.noise.ppf(taus)
        return self.axis.to_time(values)

    def _survival(self, times: Floats) -> Floats:
        residuals = (self.axis.from_time(times) - self.location[:, None]) / self.scale[:, None]
        with np.errstate(over="ignore"):
            return np.asarray(self.noise.sf(residuals))
