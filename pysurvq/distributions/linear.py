"""The predicted distributions of `crq` and `survreg`, which are linear on time or its log."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from pysurvq._utils.arrays import Booleans, Floats, as_rows, row_chunks
from pysurvq._utils.checks import DEFAULT_TAUS, check_taus
from pysurvq._utils.interpolation import interpolate
from pysurvq.distributions.base import Distribution, out_of_order
from pysurvq.distributions.posterior import UNKNOWN_ERROR, Posterior

_CURVE_LEVELS = 101
_MEAN_LEVELS = 401
_FIXED_LEVELS = np.r_[0.001, 0.002, 0.005, np.arange(1, 100) / 100, 0.995, 0.998, 0.999]


@dataclass(frozen=True)
class ResponseAxis:
    """The scale on which a model was fitted, with the first and last time of training.

    A model on time itself can predict a negative time, so there the first time is a floor.

    Parameters
    ----------
    logged : bool
        Whether the model was fitted to log time.
    first, end : float
        The first positive time and the last time of training.
    """

    logged: bool
    first: float
    end: float

    @classmethod
    def of(cls, time: Floats, *, logged: bool) -> Self:
        """Describe the axis of a fit.

        Parameters
        ----------
        time : (n,) array
            The times of training.
        logged : bool
            Whether the model was fitted to their logs.

        Returns
        -------
        ResponseAxis
            The axis.
        """
        return cls(logged, float(time[time > 0].min()), float(time.max()))

    def from_time(self, times: Floats) -> Floats:
        """Map times to the axis.

        Parameters
        ----------
        times : array
            Times of 0 or more.

        Returns
        -------
        array
            Their values on the axis.
        """
        with np.errstate(divide="ignore"):
            return np.log(times) if self.logged else np.where(times < self.first, -np.inf, times)

    def to_time(self, values: Floats) -> Floats:
        """Map values on the axis to times.

        Parameters
        ----------
        values : array
            Values on the axis.

        Returns
        -------
        array
            The times.
        """
        with np.errstate(over="ignore"):
            return np.exp(values) if self.logged else np.maximum(values, self.first)


@dataclass(frozen=True, eq=False)
class LinearQuantiles(Distribution):
    """Quantiles `design @ coefficients[:, k]` at `levels[k]`, and linear between levels.

    They can cross, so they are sorted on a fixed grid of levels, and none depends on which others
    are asked for. No level past the last was estimated: its quantile is `inf`, and the survival
    curve is flat from there.

    Parameters
    ----------
    design : (n, p) array
        The rows' covariates, with the intercept.
    levels : (k,) array
        The levels that were estimated, in increasing order.
    coefficients : (p, k) array
        The coefficients at each level.
    axis : ResponseAxis
        The scale of the quantiles.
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
        """Flag the rows whose quantiles crossed before they were sorted.

        Parameters
        ----------
        taus : (k,) array-like, optional
            The levels to compare. Those that were not estimated are left out.

        Returns
        -------
        (n,) array of bool
            True where two quantiles cross.
        """
        levels = np.unique(check_taus(taus))
        values = self._unsorted(levels[self.estimated(levels)])
        # Equal solutions at two levels differ by rounding, which is no crossing.
        return out_of_order(values, tolerance=1e-9)

    def estimated(self, taus: ArrayLike = DEFAULT_TAUS) -> Booleans:
        """Flag the levels that the model estimated.

        Parameters
        ----------
        taus : (k,) array-like, optional
            The levels to check.

        Returns
        -------
        (k,) array of bool
            True below the last of `levels`.
        """
        return check_taus(taus) < self.levels[-1]

    def _quantiles(self, taus: Floats) -> Floats:
        levels = np.r_[0, _FIXED_LEVELS[self.estimated(_FIXED_LEVELS)], self.levels[-1]]
        values = self._unsorted(levels)
        # The default levels are sorted first and bound the rest. So a row keeps the model's own
        # values there unless those very values cross.
        main = np.flatnonzero(np.isin(levels[:-1], DEFAULT_TAUS))
        values[:, main] = np.sort(values[:, main])
        bounds = np.pad(values[:, main], ((0, 0), (1, 1)))
        bounds[:, 0], bounds[:, -1] = -np.inf, np.inf
        below = np.searchsorted(main, np.arange(len(levels)), side="right")
        values = np.sort(np.clip(values, bounds[:, below], bounds[:, below + 1]))
        quantiles = self.axis.to_time(interpolate(taus, levels, values))
        return np.where(taus < self.levels[-1], quantiles, np.inf)

    @property
    def _cells_per_row(self) -> int:
        return len(_FIXED_LEVELS)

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
    """The distribution of `location + scale * noise` on an axis.

    Parameters
    ----------
    location, scale : (n,) array
        Each row's location and scale.
    noise : frozen scipy distribution
        The standardised error.
    axis : ResponseAxis
        The scale on which the model is linear.
    posterior : Posterior, optional
        The error of the fit.
    """

    location: Floats
    scale: Floats
    noise: Any
    axis: ResponseAxis
    posterior: Posterior = field(default=UNKNOWN_ERROR, kw_only=True)

    def __len__(self) -> int:
        return len(self.location)

    def __getitem__(self, rows: Any) -> Self:
        rows = as_rows(rows)
        location, scale = self.location[rows], self.scale[rows]
        return replace(self, location=location, scale=scale, posterior=self.posterior[rows])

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
