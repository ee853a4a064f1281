"""Decision curves: the net benefit of treating the rows whose predicted risk passes a threshold."""

from dataclasses import replace

import numpy as np
import pandas as pd

from pysurvq._utils.arrays import Floats, Integers, ratio
from pysurvq.metrics.observed import Observed
from pysurvq.nonparametric.curves import product_limit
from pysurvq.nonparametric.risk_sets import RiskSets

TREAT_ALL, TREAT_NONE = "Treat all", "Treat none"


def net_benefit(risk: Floats, observed: Observed, time: float, thresholds: Floats) -> Floats:
    """P(treated) [r - (1 - r) c / (1 - c)] at each threshold c; r is the risk of those treated."""
    n_passed, weight = np.searchsorted(thresholds, risk), observed.outcome.weight

    def among_treated(values: Floats) -> Floats:
        sums = np.bincount(n_passed, values, len(thresholds) + 1)
        return np.cumsum(sums[::-1], dtype=np.float64)[::-1][1:]

    if observed.censoring.is_conditional:
        known = observed.weights(time)
        total = among_treated(known)
        cases = among_treated(known * observed.failed_by(time))
        treated_risk = np.where(total > 0, ratio(cases, total), np.nan)
    else:
        treated_risk = _aalen_johansen_among_treated(n_passed, len(thresholds), observed, time)
    share = among_treated(weight) / weight.sum()
    gain = treated_risk - (1 - treated_risk) * thresholds / (1 - thresholds)
    return np.where(share > 0, share * gain, 0.0)


def useful_range(table: pd.DataFrame) -> pd.DataFrame:
    """The thresholds worth drawing: up to a little past the last with any benefit to speak of."""
    gains = table["estimate"] > 0.02 * table["estimate"].max()
    return (
        table[table["threshold"] <= 1.2 * table["threshold"][gains].max()] if gains.any() else table
    )


def _aalen_johansen_among_treated(
    n_passed: Integers, n_thresholds: int, observed: Observed, time: float
) -> Floats:
    """Rows join the risk sets as the threshold falls. NaN if none is followed to `time`."""
    outcome = observed.outcome
    sets = RiskSets.of(replace(outcome, time=np.minimum(outcome.time, time)))
    flags = np.array(
        [outcome.time > 0, outcome.event & (outcome.time <= time), observed.failed_by(time)]
    )
    leaving, risks, risk = np.zeros((3, len(sets))), np.empty(n_thresholds), np.nan
    for position in reversed(range(n_thresholds)):
        if len(rows := np.flatnonzero(n_passed == position + 1)):
            for total, flag in zip(leaving, flags, strict=True):
                np.add.at(total, sets.last[rows], outcome.weight[rows] * flag[rows])
            exits, events, cases = leaving
            last = np.flatnonzero(exits)[-1]
            is_known = sets.times[last] == time or events[last] == exits[last]
            at_risk = np.cumsum(exits[::-1])[::-1]
            event_free = np.append(1, product_limit(sets.times, events, at_risk).values[:-1])
            risk = event_free @ ratio(cases, at_risk) if is_known else np.nan
        risks[position] = risk
    return risks
