"""Survival-time prediction: quantiles that cannot cross, and oblique survival trees."""

from pysurvq._utils import linking  # noqa: F401

# isort: split
from pysurvq import metrics, plot, simulate
from pysurvq._utils.version import __version__
from pysurvq.adapters import as_distribution
from pysurvq.cnq import CNQ
from pysurvq.data.landmarks import landmark
from pysurvq.data.outcomes import surv
from pysurvq.data.ranges import ExtrapolationWarning
from pysurvq.distributions import Interval, NoDrawsError
from pysurvq.distributions.predicted_risks import predicted_risks
from pysurvq.estimator import recalibrate
from pysurvq.estimator.saving import load
from pysurvq.evaluation import compare_models, tune, validate_models
from pysurvq.explanation import (
    group_contrast,
    patient_profiles,
    quantile_effects,
    quantile_importance,
    residuals,
    width_terciles,
)
from pysurvq.nsotree import NSOTree
from pysurvq.projection import project_events

__all__ = [
    "CNQ",
    "ExtrapolationWarning",
    "Interval",
    "NSOTree",
    "NoDrawsError",
    "__version__",
    "as_distribution",
    "compare_models",
    "group_contrast",
    "landmark",
    "load",
    "metrics",
    "patient_profiles",
    "plot",
    "predicted_risks",
    "project_events",
    "quantile_effects",
    "quantile_importance",
    "recalibrate",
    "residuals",
    "simulate",
    "surv",
    "tune",
    "validate_models",
    "width_terciles",
]
