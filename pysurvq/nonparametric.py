"""Risk sets, Kaplan-Meier curves of events and of censoring, and the Cox baseline hazard."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from pysurvq.checks import Floats, Integers
from pysurvq.outcomes import Outcome


@dataclass(frozen=True)
class StepCurve:
    """A right-continuous step function: `start` before `times[0]`, then `values`."""

    times: Floats
    values: Floats
    start: float = 1.0

    def __call__(self, times: ArrayLike) -> Floats:
        return self._padded()[np.searchsorted(self.times, np.asarray(times), side="right")]

    def before(self, times: ArrayLike) -> Floats:
        """The left limit at each time."""
        return self._padded()[np.searchsorted(self.times, np.asarray(times), side="left")]

    def _padded(self) -> Floats:
        return np.concatenate([[self.start], self.values])


@dataclass(frozen=True)
class RiskSets:
    """Rows grouped by their distinct times, so that no sum depends on row order."""

    times: Floats
    position: Integers  # of each row's time among `times`

    @classmethod
    def of(cls, time: Floats) -> Self:
        return cls(*np.unique(time, return_inverse=True))

    def leaving(self, values: ArrayLike) -> Floats:
        """Sum a value per row over the rows that end at each time."""
        sums = np.bincount(self.position, np.asarray(values), minlength=len(self.times))
        return sums.astype(np.float64, copy=False)

    def at_risk(self, values: ArrayLike) -> Floats:
        """Sum a value per row over the rows that end at or after each time."""
        return np.cumsum(self.leaving(values)[::-1])[::-1]


def kaplan_meier(outcome: Outcome) -> StepCurve:
    """P(T > t), with a step at every distinct time."""
    sets = RiskSets.of(outcome.time)
    events = sets.leaving(outcome.weight * outcome.event)
    return _product_limit(sets.times, events, sets.at_risk(outcome.weight))


def censoring_curve(outcome: Outcome) -> StepCurve:
    """G(t) = P(C > t). Events leave the risk set before censorings at the same time."""
    sets = RiskSets.of(outcome.time)
    censored = sets.leaving(outcome.weight * ~outcome.event)
    later = np.append(sets.at_risk(outcome.weight)[1:], 0)
    return _product_limit(sets.times, censored, censored + later)


def censoring_weights(outcome: Outcome, censoring: StepCurve, horizon: float = np.inf) -> Floats:
    """Each row's weight over G(min(Y, horizon)-); 0 for a row censored before the horizon."""
    known = outcome.event | (outcome.time >= horizon)
    uncensored = censoring.before(np.minimum(outcome.time, horizon))
    return _ratio(outcome.weight * known, uncensored)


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


def baseline_hazard(outcome: Outcome, log_risk: Floats, *, ties: str = "efron") -> StepCurve:
    """The cumulative hazard at a log risk of 0, as `survival::basehaz` estimates it.

    There is a step at every distinct time, so the last one marks the end of follow-up.
    """
    sets = RiskSets.of(outcome.time)
    event = outcome.event & (outcome.weight > 0)
    risk = outcome.weight * np.exp(log_risk)
    at_risk, events = sets.at_risk(risk), sets.leaving(outcome.weight * event)
    if ties == "breslow":
        return StepCurve(sets.times, np.cumsum(_ratio(events, at_risk)), 0.0)
    # Efron: the j-th of d tied events sees the risk set less j/d of the tied events' risk.
    counts = sets.leaving(event).astype(np.intp)
    tie = np.repeat(np.arange(len(counts)), counts)
    share = (np.arange(len(tie)) - (np.cumsum(counts) - counts)[tie]) / counts[tie]
    steps = events[tie] / counts[tie] / (at_risk[tie] - share * sets.leaving(risk * event)[tie])
    hazard = RiskSets(sets.times, tie).leaving(steps)
    return StepCurve(sets.times, np.cumsum(hazard), 0.0)


def _product_limit(times: Floats, leaving: Floats, at_risk: Floats) -> StepCurve:
    staying: Floats = np.clip(1 - _ratio(leaving, at_risk), 0, 1)
    return StepCurve(times, staying.cumprod())


def _ratio(top: Floats, bottom: Floats) -> Floats:
    return np.divide(top, bottom, out=np.zeros(len(top)), where=bottom > 0)
