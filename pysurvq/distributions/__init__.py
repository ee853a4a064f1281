"""Predicted distributions: what every model yields, and every score and analysis reads."""

from pysurvq.distributions.base import Distribution, out_of_order
from pysurvq.distributions.competing import CompetingRisks, cause_levels
from pysurvq.distributions.curves import Curves, ProportionalHazards
from pysurvq.distributions.grid import QuantileGrid
from pysurvq.distributions.intervals import Interval
from pysurvq.distributions.linear import LinearQuantiles, LocationScale, ResponseAxis
from pysurvq.distributions.posterior import (
    N_DRAWS,
    OLD_FILE,
    NoDrawsError,
    NoPosterior,
    Posterior,
    standard_normals,
)
from pysurvq.distributions.predicted_risks import NotPredicted, PredictedRisks
from pysurvq.distributions.steps import Steps
from pysurvq.distributions.time_scale import TimeScale

__all__ = [
    "N_DRAWS",
    "OLD_FILE",
    "CompetingRisks",
    "Curves",
    "Distribution",
    "Interval",
    "LinearQuantiles",
    "LocationScale",
    "NoDrawsError",
    "NoPosterior",
    "NotPredicted",
    "Posterior",
    "PredictedRisks",
    "ProportionalHazards",
    "QuantileGrid",
    "ResponseAxis",
    "Steps",
    "TimeScale",
    "cause_levels",
    "out_of_order",
    "standard_normals",
]
