"""The calibration curve: Kaplan-Meier risk against predicted risk, in groups of predicted risk."""

import numpy as np
import pandas as pd
from scipy.special import ndtri

from pysurvq._utils.arrays import Floats, Integers
from pysurvq.data.outcomes import Outcome
from pysurvq.nonparametric.curves import kaplan_meier
from pysurvq.nonparametric.risk_sets import RiskSets

COLUMNS = ["group", "n", "expected", "observed", "lower", "upper"]
_MAX_GROUPS = 10
_SUBJECTS_PER_GROUP = 30


def calibration_curve(
    risk: Floats, outcome: Outcome, subjects: Integers, time: float, confidence: float
) -> pd.DataFrame:
    """A row per group. Equal risks share a group, so a model may fill fewer groups than others."""
    if np.isnan(risk).any():
        return pd.DataFrame(np.empty((0, len(COLUMNS))), columns=COLUMNS)
    n_groups = np.clip(len(np.unique(subjects)) // _SUBJECTS_PER_GROUP, 1, _MAX_GROUPS)
    shares = np.arange(1, n_groups) / n_groups
    cuts = np.quantile(risk, shares, weights=outcome.weight, method="inverted_cdf")
    group = np.searchsorted(cuts, risk)
    rows = []
    for number, inside in enumerate((group == each for each in np.unique(group)), start=1):
        expected = np.average(risk[inside], weights=outcome.weight[inside])
        observed = _observed_risk(outcome[inside], subjects[inside], time, confidence)
        rows.append((number, len(np.unique(subjects[inside])), expected, *observed))
    return pd.DataFrame(rows, columns=COLUMNS)


def _observed_risk(
    outcome: Outcome, subjects: Integers, time: float, confidence: float
) -> tuple[float, float, float]:
    """One minus Kaplan-Meier, with a log-log interval from each subject's influence on it."""
    survival = float(kaplan_meier(outcome)(time))
    if survival > 0 and time > outcome.time.max():
        return np.nan, np.nan, np.nan
    if survival in (0, 1):
        return 1 - survival, np.nan, np.nan
    sets, failed = RiskSets.of(outcome), outcome.event & (outcome.time <= time)
    at_risk, events = sets.at_risk(outcome.weight), sets.leaving(outcome.weight * failed)
    left = at_risk - events
    influence = failed / left[sets.last] - np.cumsum(events / at_risk / left)[sets.last]
    error = np.linalg.norm(np.bincount(subjects, outcome.weight * influence))
    spread = np.exp(ndtri((1 + confidence) / 2) * error / -np.log(survival))
    return 1 - survival, 1 - survival ** (1 / spread), 1 - survival**spread
