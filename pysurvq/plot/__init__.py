"""Plots of the analyses. Each draws a tidy table with matplotlib."""

from pysurvq.plot.patients import profiles, residuals, survival_curves
from pysurvq.plot.projections import projection
from pysurvq.plot.scores import comparison, search, validation
from pysurvq.plot.trees import tree
from pysurvq.plot.variables import contrast, effects, importance, terciles

__all__ = [
    "comparison",
    "contrast",
    "effects",
    "importance",
    "profiles",
    "projection",
    "residuals",
    "search",
    "survival_curves",
    "terciles",
    "tree",
    "validation",
]
