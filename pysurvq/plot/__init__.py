"""Plots of the analyses. Each draws a tidy table with matplotlib."""

from pysurvq.plot.patients import profiles, residuals, survival_curves
from pysurvq.plot.projections import projection
from pysurvq.plot.variables import contrast, effects, importance, terciles

__all__ = [
    "contrast",
    "effects",
    "importance",
    "profiles",
    "projection",
    "residuals",
    "survival_curves",
    "terciles",
]
