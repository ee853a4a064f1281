"""Distributions given by a grid of quantiles."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from pysurvq._utils.arrays import Floats, as_rows
from pysurvq._utils.interpolation import interpolate
from pysurvq.distributions.base import Distribution
from pysurvq.distributions.posterior import UNKNOWN_ERROR, Posterior
from pysurvq.distributions.time_scale import TimeScale


def log_hazard(taus: ArrayLike) -> Floats:
    """The log cumulative hazard at which a share `taus` has failed."""
    with np.errstate(divide="ignore"):
        return np.log(-np.log1p(-np.asarray(taus)))


@dataclass(frozen=True, eq=False)
class QuantileGrid(Distribution):
    """A distribution given by each row's quantiles at a few levels.

    Between and beyond the levels, the log cumulative hazard is linear on the scale, which is exact
    for a Weibull.

    Parameters
    ----------
    levels : (k,) array
        At least two levels, in increasing order.
    values : (n, k) array
        Each row's quantiles on `scale`, in increasing order.
    end : float
        The end of follow-up.
    scale : TimeScale, optional
        The scale of `values`. By default it is log time.
    posterior : Posterior, optional
        The error of the fit.
    """

    levels: Floats
    values: Floats
    end: float
    scale: TimeScale = field(default_factory=TimeScale)
    posterior: Posterior = field(default=UNKNOWN_ERROR, kw_only=True)

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Any) -> Self:
        rows = as_rows(rows)
        return replace(self, values=self.values[rows], posterior=self.posterior[rows])

    @property
    def follow_up(self) -> float:
        return self.end

    @property
    def _breaks(self) -> Floats | None:
        return np.unique(self.scale.times)[None] if len(self.scale.times) > 2 else None

    def _quantiles(self, taus: Floats) -> Floats:
        return self._time_of_hazard(-np.log1p(-taus))

    def _time_of_hazard(self, hazards: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            scaled = interpolate(np.log(hazards), log_hazard(self.levels), self.values)
        return self.scale.to_time(scaled)

    def _survival(self, times: Floats) -> Floats:
        return np.exp(-self._cumulative_hazard(times))

    def _cumulative_hazard(self, times: Floats) -> Floats:
        return self._hazard_on_scale(times, self.scale(times))

    def _hazard_draws(self, times: Floats) -> Iterator[Floats]:
        scaled = self.scale(times)
        for draw in self.draws():
            if isinstance(draw, QuantileGrid) and draw.scale is self.scale:
                yield draw._hazard_on_scale(times, scaled)
            else:
                yield draw._cumulative_hazard(times)

    def _hazard_on_scale(self, times: Floats, scaled: Floats) -> Floats:
        with np.errstate(over="ignore"):
            hazards = np.exp(interpolate(scaled, self.values, log_hazard(self.levels)))
        return hazards if times.all() else np.where(times > 0, hazards, 0.0)
