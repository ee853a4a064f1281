"""Predicted distributions: what every model yields, and every score and analysis reads."""

from pysurvq.distributions.base import Distribution
from pysurvq.distributions.curves import Curves, ProportionalHazards
from pysurvq.distributions.grid import QuantileGrid
from pysurvq.distributions.linear import LinearQuantiles, LocationScale, ResponseAxis
from pysurvq.distributions.time_scale import TimeScale

__all__ = [
    "Curves",
    "Distribution",
    "LinearQuantiles",
    "LocationScale",
    "ProportionalHazards",
    "QuantileGrid",
    "ResponseAxis",
    "TimeScale",
]
