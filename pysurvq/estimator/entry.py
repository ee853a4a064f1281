"""The time from which a cohort with delayed entry can tell anything."""

import numpy as np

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
    sets = RiskSets.of(outcome)
    at_risk = sets.at_risk(outcome.count)
    peak = int(at_risk.argmax())
    needed = min(max(_LEAST_AT_RISK, np.cbrt(at_risk[peak])), at_risk[peak] / 2)
    thin = np.flatnonzero(at_risk[:peak] < needed)
    first = thin[-1] + 1 if len(thin) else 0
    members = np.flatnonzero((sets.first <= first) & (first <= sets.last))
    members = members[np.argsort(outcome.entry[members])]
    enough = members[np.searchsorted(np.cumsum(outcome.count[members]), needed)]
    return float(max(outcome.entry[enough], sets.times[first - 1] if first else 0))
