"""Explaining a fitted model through its predicted quantiles (see docs/explanation.md)."""

from pysurvq.explanation.contrast import group_contrast
from pysurvq.explanation.effects import quantile_effects
from pysurvq.explanation.importance import quantile_importance
from pysurvq.explanation.patients import patient_profiles
from pysurvq.explanation.residual import residuals
from pysurvq.explanation.terciles import width_terciles

__all__ = [
    "group_contrast",
    "patient_profiles",
    "quantile_effects",
    "quantile_importance",
    "residuals",
    "width_terciles",
]
