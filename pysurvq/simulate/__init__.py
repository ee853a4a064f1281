"""Simulated cohorts whose true survival distributions are known (see docs/simulations.md)."""

from pysurvq.simulate.cohorts import PAPER_SETTINGS, Simulation, cohort, quantile_error
from pysurvq.simulate.designs import DESIGNS
from pysurvq.simulate.visits import repeated_measurements

__all__ = [
    "DESIGNS",
    "PAPER_SETTINGS",
    "Simulation",
    "cohort",
    "quantile_error",
    "repeated_measurements",
]
