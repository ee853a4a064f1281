"""The null model: one curve for every row, which a useful model must beat."""

from typing import Any

import numpy as np

from pysurvq.distributions import Distribution, ProportionalHazards
from pysurvq.metrics.observed import Observed
from pysurvq.nonparametric.curves import StepCurve


def null_name(cause: Any) -> str:
    return "Kaplan-Meier" if cause is None else "Aalen-Johansen"


def null_prediction(training: Observed, n_rows: int, end: float) -> Distribution:
    """The training rows' curve of what is scored, kept level up to the time `end`."""
    curve = training.incidence
    times = np.union1d(curve.times, end)
    hazard = -np.log(np.maximum(1 - curve(times), np.finfo(np.float64).tiny))
    return ProportionalHazards([StepCurve(times, hazard, 0.0)], np.zeros(n_rows))
