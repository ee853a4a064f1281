"""The time from which a cohort with delayed entry can tell anything."""

from dataclasses import replace

import numpy as np

from pysurvq._utils.arrays import Floats
from pysurvq.data.outcomes import Outcome
from pysurvq.nonparametric.risk_sets import RiskSets

# With fewer at risk, one event takes more than a tenth off every later survival probability.
_LEAST_AT_RISK = 10


def adequate_start(outcome: Outcome) -> float:
    """The time after which the risk set is adequate, and stays so until it is at its largest.

    It is adequate with 10 patients, or the cube root of its largest size if that is more.
    """
    if outcome.entry is None:
        return 0.0
    changes = np.union1d(outcome.entry, outcome.time)
    at_risk = at_risk_at(outcome, outcome.count, changes)
    peak = int(at_risk.argmax())
    needed = min(max(_LEAST_AT_RISK, np.cbrt(at_risk[peak])), at_risk[peak] / 2)
    return float(changes[np.flatnonzero(at_risk[:peak] < needed)[-1]])


def at_risk_at(outcome: Outcome, values: Floats, times: Floats) -> Floats:
    """Sum a value per row over the rows that are at risk at each of `times`."""
    # Rows with a value of 0 put a risk set at each time.
    blank = np.zeros(len(times))
    entry = None if outcome.entry is None else np.append(outcome.entry, blank)
    sets = RiskSets.of(replace(outcome, time=np.append(outcome.time, times), entry=entry))
    return sets.at_risk(np.append(values, blank))[sets.last[len(outcome) :]]
