"""Distributions given by a grid of quantiles."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from pysurvq._utils.arrays import Floats
from pysurvq._utils.interpolation import interpolate
from pysurvq.distributions.base import Distribution
from pysurvq.distributions.time_scale import TimeScale


def log_hazard(taus: ArrayLike) -> Floats:
    """The log cumulative hazard at which a share `taus` has failed."""
    with np.errstate(divide="ignore"):
        return np.log(-np.log1p(-np.asarray(taus)))


@dataclass(frozen=True, eq=False)
class QuantileGrid(Distribution):
    """`values[i, k]` is row i's quantile at `levels[k]`, on `scale` (log time by default).

    Levels and each row's values are in increasing order, and there are at least two. Between and
    beyond them the log cumulative hazard is linear on the scale, which is exact for a Weibull.
    """

    levels: Floats
    values: Floats
    end: float
    scale: TimeScale = field(default_factory=TimeScale)

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Any) -> Self:
        return replace(self, values=np.atleast_2d(self.values[rows]))

    @property
    def follow_up(self) -> float:
        return self.end

    def _quantiles(self, taus: Floats) -> Floats:
        scaled = interpolate(log_hazard(taus), log_hazard(self.levels), self.values)
        return self.scale.to_time(scaled)

    def _survival(self, times: Floats) -> Floats:
        log_hazards = interpolate(self.scale(times), self.values, log_hazard(self.levels))
        with np.errstate(over="ignore"):
            return np.where(times > 0, np.exp(-np.exp(log_hazards)), 1.0)
