"""The time axis on which quantiles are learned: a smoothed log cumulative hazard.

On it, a proportional-hazards effect is a shift, and a plateau takes up no room.
"""

import numpy as np

from pysurvq.data.outcomes import Outcome
from pysurvq.distributions import TimeScale
from pysurvq.nonparametric.curves import nelson_aalen
from pysurvq.nonparametric.risk_sets import RiskSets

_MAX_KNOTS = 40
# A time that holds this many of the events, and this share, is a real atom of the distribution.
_ATOM_EVENTS, _ATOM_SHARE = 5, 0.02


def hazard_scale(outcome: Outcome) -> TimeScale:
    hazard = nelson_aalen(outcome)
    counts = RiskSets.of(outcome).leaving(outcome.event)
    times, counts = hazard.times[counts > 0], counts[counts > 0]
    before, after = hazard.before(times), hazard(times)
    passed = np.cumsum(counts)
    n_knots = min(_MAX_KNOTS, round(2 * np.sqrt(passed[-1])) + 1)
    shares = (1 - np.cos(np.linspace(0, np.pi, n_knots + 2)[1:-1])) / 2
    atom = counts >= max(_ATOM_EVENTS, _ATOM_SHARE * passed[-1])
    plain = np.unique(np.searchsorted(passed, np.maximum(shares * passed[-1], 2)))
    plain = plain[~atom[plain]]
    knots = np.concatenate([times[plain], times[atom], times[atom], hazard.times[-1:]])
    values = np.concatenate(
        [
            (before + after)[plain] / 2,
            np.maximum(before, after / 1000)[atom],
            after[atom],
            after[-1:],
        ]
    )
    knots, values = np.sort(knots), np.log(np.sort(values))
    # Beyond the knots the hazard is taken as constant.
    return TimeScale(
        np.concatenate([knots[:1] / np.e, knots, knots[-1:] * np.e]),
        np.concatenate([values[:1] - 1, values, values[-1:] + 1]),
    )


def log_scale(outcome: Outcome) -> TimeScale:
    """Standardised log time."""
    log_time = np.log(outcome.time)
    times = np.exp(log_time.mean() + np.array([0, max(log_time.std(), 1e-3)]))
    return TimeScale(times, np.array([0.0, 1.0]))
