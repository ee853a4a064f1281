"""What every model shares: the base classes, saving, and the training loop."""

from pysurvq.estimator.base import SurvivalEstimator
from pysurvq.estimator.cohort import Cohort
from pysurvq.estimator.predictions import SurvivalPredictor
from pysurvq.estimator.recalibration import Recalibrated, recalibrate
from pysurvq.estimator.saving import SavableEstimator

__all__ = [
    "Cohort",
    "Recalibrated",
    "SavableEstimator",
    "SurvivalEstimator",
    "SurvivalPredictor",
    "recalibrate",
]
