"""Validating fitted models on new data, and comparing and tuning models by resampling."""

from pysurvq.evaluation.comparison import compare_jobs, compare_models
from pysurvq.evaluation.resampling import Prediction, Resampling
from pysurvq.evaluation.results import Comparison, Search, Validation
from pysurvq.evaluation.spaces import default_space, paper_space
from pysurvq.evaluation.tuning import tune
from pysurvq.evaluation.validation import validate_models

__all__ = [
    "Comparison",
    "Prediction",
    "Resampling",
    "Search",
    "Validation",
    "compare_jobs",
    "compare_models",
    "default_space",
    "paper_space",
    "tune",
    "validate_models",
]
