"""The censoring curve, and the weights that undo censoring."""

import numpy as np

from pysurvq._utils.arrays import Floats, ratio
from pysurvq.data.outcomes import Outcome
from pysurvq.nonparametric.curves import StepCurve, product_limit
from pysurvq.nonparametric.risk_sets import RiskSets


def censoring_curve(outcome: Outcome) -> StepCurve:
    """G(t) = P(C > t). Events leave the risk set before censorings at the same time."""
    sets = RiskSets.of(outcome)
    censored = sets.leaving(outcome.weight * ~outcome.event)
    later = np.append(sets.at_risk(outcome.weight)[1:], 0)
    return product_limit(sets.times, censored, censored + later)


def censoring_weights(outcome: Outcome, censoring: StepCurve, horizon: float = np.inf) -> Floats:
    """Each row's weight over G(min(Y, horizon)-); 0 for a row censored before the horizon."""
    known = outcome.event | (outcome.time >= horizon)
    uncensored = censoring.before(np.minimum(outcome.time, horizon))
    return ratio(outcome.weight * known, uncensored)


def truncate_weights(weight: Floats, outcome: Outcome, percentile: float) -> Floats:
    """Cap the censoring part of `censoring_weights` at a percentile of the rows that count."""
    counted = weight > 0
    if not counted.any():
        return weight
    cap = np.percentile(weight[counted] / outcome.weight[counted], percentile)
    return np.minimum(weight, cap * outcome.weight)


def default_horizon(outcome: Outcome) -> float:
    """The first time at which G falls below 0.2, else the last time."""
    censoring = censoring_curve(outcome[outcome.weight > 0])
    thin = censoring.times[censoring.values < 0.2]
    return float(thin[0] if len(thin) else censoring.times[-1])
