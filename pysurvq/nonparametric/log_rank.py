"""The log-rank test of two groups."""

import numpy as np

from pysurvq._utils.arrays import Booleans, Integers, ratio
from pysurvq.data.outcomes import Outcome
from pysurvq.nonparametric.risk_sets import RiskSets


def log_rank(outcome: Outcome, group: Booleans, stratum: Integers) -> float:
    """The chi-squared statistic that compares `group` with the other rows, within strata.

    With weights, each event is compared with its weighted risk set and the variance is that of
    permuting the risk set, so the scale of sampling weights does not matter. NaN if nothing can
    be compared.
    """
    sets = RiskSets.of(outcome, stratum)
    at_risk = sets.at_risk
    weight, event = outcome.weight / outcome.weight.mean(), outcome.event
    n_at_risk, n_events = at_risk(outcome.count), sets.leaving(outcome.count * event)
    share = ratio(at_risk(weight * group), at_risk(weight))
    excess = (weight * event) @ (group - share[sets.last])
    squares = weight**2 / outcome.count
    spread = (1 - share) ** 2 * at_risk(squares * group) + share**2 * at_risk(squares * ~group)
    ties = ratio(n_events * (n_at_risk - n_events), n_at_risk * (n_at_risk - 1))
    variance = spread @ ties
    # Against the variance of one event, anything smaller is rounding error.
    return float(excess**2 / variance) if variance > 1e-12 * squares.mean() else np.nan
