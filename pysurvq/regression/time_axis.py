"""The time axis on which models are learned, and where each row's follow-up lies on it."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from pysurvq._utils.arrays import Floats, ratio
from pysurvq.data.outcomes import Outcome
from pysurvq.distributions import TimeScale
from pysurvq.nonparametric.risk_sets import RiskSets

# More knots follow the cohort's curve more closely, and its noise too.
_MAX_KNOTS = 40
# A time that holds this many events, and this share of them, is an atom of the distribution.
_ATOM_EVENTS, _ATOM_SHARE = 5, 0.02
# With delayed entry, an early event among fewer patients than this would bend the whole axis.
_FEWEST_AT_RISK = 10


@dataclass(frozen=True)
class Intervals:
    """On some axis, each row enters at `entry` and fails in (`lower`, `upper`].

    The two ends are equal for an exact time, and `upper` is infinite for a censored row.
    """

    lower: Floats
    upper: Floats
    entry: Floats | None = None

    @classmethod
    def of(cls, outcome: Outcome, axis: TimeScale) -> Self:
        exit_ = axis(outcome.time)
        lower = exit_.copy()
        tied = outcome.event & np.isin(outcome.time, axis.times[1:][np.diff(axis.times) == 0])
        lower[tied] = axis.values[np.searchsorted(axis.times, outcome.time[tied])]
        entry = outcome.entry
        if entry is not None:
            entry = np.minimum(axis(np.maximum(entry, 1e-12 * axis.times[0])), lower)
        return cls(lower, np.where(outcome.event, exit_, np.inf), entry)

    def __getitem__(self, rows: Any) -> Self:
        entry = None if self.entry is None else self.entry[rows]
        return type(self)(self.lower[rows], self.upper[rows], entry)


def log_hazard_axis(outcome: Outcome) -> TimeScale:
    """The cohort's smoothed log cumulative hazard, with a jump at each heavily tied time.

    On this axis a proportional-hazards effect is a shift, and a plateau takes up no room.
    """
    times, counts, steps = _hazard_steps(outcome)
    after, passed = np.cumsum(steps), np.cumsum(counts)
    before = after - steps
    atom = counts >= max(_ATOM_EVENTS, _ATOM_SHARE * passed[-1])
    # Where most events are tied, time was recorded coarsely, and a rare time is an interval too.
    atom |= counts[atom].sum() > 0.8 * passed[-1] and len(times) <= 2 * _MAX_KNOTS
    n_knots = min(_MAX_KNOTS, round(2 * np.sqrt(passed[-1])) + 1)
    plain = np.unique(np.searchsorted(passed, np.maximum(tail_heavy(n_knots) * passed[-1], 2)))
    plain = plain[~atom[plain]]
    knots = np.concatenate(
        [times[plain], times[atom], times[atom], outcome.time.max(keepdims=True)]
    )
    values = np.concatenate(
        [
            (before + after)[plain] / 2,
            np.maximum(before, 1e-9 * after)[atom],
            after[atom],
            after[-1:],
        ]
    )
    knots, values = np.sort(knots), np.log(np.sort(values))
    # Beyond the knots the hazard is taken as constant.
    return TimeScale(
        np.concatenate([knots[:1] / math.e, knots, knots[-1:] * math.e]),
        np.concatenate([values[:1] - 1, values, values[-1:] + 1]),
    )


def events_by_segment(axis: TimeScale, intervals: Intervals, count: Floats) -> Floats:
    """How many patients fail between each knot of the axis and the next."""
    failed = np.isfinite(intervals.upper)
    segment = np.searchsorted(axis.values[1:-1], intervals.upper[failed])
    return np.bincount(segment, count[failed], len(axis.values) - 1).astype(np.float64)


def tail_heavy(n_points: int) -> Floats:
    """Shares between 0 and 1 that lie closer together toward both ends."""
    return (1 - np.cos(np.linspace(0, np.pi, n_points + 2)[1:-1])) / 2


def _hazard_steps(outcome: Outcome) -> tuple[Floats, Floats, Floats]:
    """Each event time, the patients who fail at it, and the rise of the cumulative hazard."""
    sets = RiskSets.of(outcome)
    counts = sets.leaving(outcome.count * outcome.event)
    events, at_risk = sets.leaving(outcome.weight * outcome.event), sets.at_risk(outcome.weight)
    patient = ratio(events, counts)
    early = slice(at_risk.argmax())
    fewest = np.minimum(_FEWEST_AT_RISK * patient[early], at_risk.max())
    at_risk[early] = np.maximum(at_risk[early], fewest)
    # Half a patient keeps the step finite when all fail, and makes a lone event's Nelson-Aalen's.
    steps = -np.log1p(-events / (at_risk + patient / 2))
    return sets.times[counts > 0], counts[counts > 0], steps[counts > 0]
