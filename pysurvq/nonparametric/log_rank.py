"""The log-rank test of two groups."""

import numpy as np

from pysurvq._utils.arrays import Booleans, Integers
from pysurvq.data.outcomes import Outcome
from pysurvq.nonparametric.risk_sets import RiskSets


def log_rank(outcome: Outcome, group: Booleans, stratum: Integers) -> float:
    """The chi-squared statistic that compares `group` with the other rows, within strata.

    With weights, each event is compared with its weighted risk set and the variance is that of
    permuting the risk set, so the weights' scale does not matter. NaN if nothing can be compared.
    """
    sets = RiskSets.of(outcome, stratum)
    at_risk = sets.at_risk
    weight, event = outcome.weight / outcome.weight.mean(), outcome.event
    count, events = at_risk(np.ones(len(weight))), sets.leaving(event)
    share = at_risk(weight * group) / at_risk(weight)
    excess = (weight * event) @ (group - share[sets.last])
    spread = (1 - share) ** 2 * at_risk(weight**2 * group) + share**2 * at_risk(weight**2 * ~group)
    variance = spread @ (events * (count - events) / (count * np.maximum(count - 1, 1)))
    return float(excess**2 / variance) if variance > 1e-12 else np.nan
