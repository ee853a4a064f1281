"""Survival-time prediction: quantiles that cannot cross, and oblique survival trees."""

from importlib import import_module
from typing import Any

from pysurvq._version import __version__
from pysurvq.outcomes import surv

_HOMES = {
    "CNQ": "cnq",
    "NSOTree": "nsotree",
    "compare_models": "evaluation",
    "validate_models": "evaluation",
    "tune": "evaluation",
    "quantile_importance": "explanation",
    "group_contrast": "explanation",
    "patient_profiles": "explanation",
    "width_terciles": "explanation",
    "residuals": "explanation",
    "quantile_effects": "explanation",
    "project_events": "projection",
}

__all__ = ["__version__", "surv"]


def __getattr__(name: str) -> Any:
    if name in ("metrics", "plot", "simulate"):
        return import_module(f"pysurvq.{name}")
    if name == "load":
        return import_module("pysurvq.saving").load
    if name not in _HOMES:
        raise AttributeError(name)
    return getattr(import_module(f"pysurvq.{_HOMES[name]}"), name)
