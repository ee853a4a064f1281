"""Observed against predicted risk, in groups of predicted risk."""

import numpy as np
import pandas as pd

from pysurvq._utils.arrays import Booleans, Floats
from pysurvq.distributions.intervals import normal_quantile
from pysurvq.metrics.intervals import Patients
from pysurvq.metrics.observed import Observed

GROUP_COLUMNS = ["group", "n", "expected", "observed", "lower", "upper"]
_MAX_GROUPS = 10
_PATIENTS_PER_GROUP = 30


def calibration_groups(
    risk: Floats, observed: Observed, time: float, confidence: float
) -> pd.DataFrame:
    """A row per group. Equal risks share a group, so a model may fill fewer groups than others."""
    outcome = observed.outcome
    n_groups = np.clip(_n_patients(observed) // _PATIENTS_PER_GROUP, 1, _MAX_GROUPS)
    shares = np.arange(1, n_groups) / n_groups
    cuts = np.quantile(risk, shares, weights=outcome.weight, method="inverted_cdf")
    group = np.searchsorted(cuts, risk)
    rows = []
    for number, inside in enumerate((group == each for each in np.unique(group)), start=1):
        expected = np.average(risk[inside], weights=outcome.weight[inside])
        interval = _observed_risk(observed, inside, time, confidence)
        rows.append((number, _n_patients(observed[inside]), expected, *interval))
    return pd.DataFrame(rows, columns=GROUP_COLUMNS)


def _n_patients(observed: Observed) -> int:
    return round(Patients.of(observed.outcome).count.sum())


def _observed_risk(
    observed: Observed, inside: Booleans, time: float, confidence: float
) -> tuple[float, float, float]:
    """The group's own Aalen-Johansen risk, or its weighted one if censoring has strata."""
    is_conditional = observed.censoring.is_conditional
    group = observed.among(inside) if is_conditional else observed[inside].refitted()
    outcome = group.outcome[group.outcome.weight > 0]
    if time > outcome.time.max() and not outcome.event[outcome.time == outcome.time.max()].all():
        return np.nan, np.nan, np.nan
    risk = group.risk(time)
    survival = 1 - risk.value
    if not 1e-12 < survival < 1:
        return round(risk.value), np.nan, np.nan
    error = np.sqrt(Patients.of(group.outcome).covariance(risk.influence()[:, None]).item())
    # The interval is symmetric in log(-log S), as survfit's "log-log".
    spread = np.exp(normal_quantile(confidence) * error / -(survival * np.log(survival)))
    return risk.value, 1 - survival ** (1 / spread), 1 - survival**spread
