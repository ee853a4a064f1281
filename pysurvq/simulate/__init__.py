"""Simulated cohorts whose true survival distributions are known (see docs/simulations.md)."""

from pysurvq.simulate.cohorts import PAPER_SETTINGS, Simulation, cohort, quantile_error
from pysurvq.simulate.designs import DESIGNS

__all__ = ["DESIGNS", "PAPER_SETTINGS", "Simulation", "cohort", "quantile_error"]
