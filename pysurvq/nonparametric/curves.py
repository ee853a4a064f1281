"""Kaplan-Meier, Aalen-Johansen and Nelson-Aalen curves, and the Cox baseline hazard."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import digamma

from pysurvq._utils.arrays import Floats, Integers, ratio
from pysurvq.data.outcomes import Outcome
from pysurvq.nonparametric.risk_sets import RiskSets, stratum_rows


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


def kaplan_meier(outcome: Outcome) -> StepCurve:
    """P(T > t), with a step at every distinct time."""
    sets = RiskSets.of(outcome)
    events = sets.leaving(outcome.weight * outcome.event)
    return product_limit(sets.times, events, sets.at_risk(outcome.weight))


def aalen_johansen(outcome: Outcome, cause: Any = None) -> StepCurve:
    """The cumulative incidence of `cause`, or of any event, with a step at every distinct time.

    Each step is the survival just before it, free of every cause, times the hazard of this one.
    """
    sets = RiskSets.of(outcome)
    at_risk = sets.at_risk(outcome.weight)
    event_free = product_limit(sets.times, sets.leaving(outcome.weight * outcome.event), at_risk)
    event = outcome.event if cause is None else outcome.of_cause(cause).event
    hazard = ratio(sets.leaving(outcome.weight * event), at_risk)
    steps = np.append(1, event_free.values[:-1]) * hazard
    return StepCurve(sets.times, np.minimum(np.cumsum(steps), 1), 0.0)


def baseline_hazard(outcome: Outcome, log_risk: Floats, *, ties: str = "efron") -> StepCurve:
    """The cumulative hazard at a log risk of 0, as `survival::basehaz` estimates it.

    There is a step at every distinct time, so the last one marks the end of follow-up.
    """
    sets = RiskSets.of(outcome)
    event = outcome.event & (outcome.weight > 0)
    risk = outcome.weight * np.exp(log_risk)
    at_risk, events = sets.at_risk(risk), sets.leaving(outcome.weight * event)
    if ties == "breslow":
        return StepCurve(sets.times, np.cumsum(ratio(events, at_risk)), 0.0)
    # Efron: the j-th of d tied events sees the risk set less j/d of the tied events' risk.
    counts = sets.leaving(event).astype(np.intp)
    tie = np.repeat(np.arange(len(counts)), counts)
    share = (np.arange(len(tie)) - (np.cumsum(counts) - counts)[tie]) / counts[tie]
    steps = events[tie] / counts[tie] / (at_risk[tie] - share * sets.leaving(risk * event)[tie])
    return StepCurve(sets.times, np.cumsum(np.bincount(tie, steps, len(sets))), 0.0)


def cox_baselines(
    outcome: Outcome, log_risk: Floats, stratum: Integers | None, ties: str
) -> list[StepCurve]:
    """The cumulative hazard of each stratum at a log risk of 0, in increasing order of codes."""
    return [
        baseline_hazard(outcome[rows], log_risk[rows], ties=ties)
        for rows in stratum_rows(stratum, len(outcome))
    ]


def nelson_aalen(outcome: Outcome) -> StepCurve:
    """The cumulative hazard with no covariates, with Efron's correction for tied events."""
    sets = RiskSets.of(outcome)
    event = outcome.event & (outcome.weight > 0)
    n_events = sets.leaving(outcome.count * event)
    # With r at risk, in units of an event's mean weight, d events add 1/r + ... + 1/(r - d + 1).
    n_at_risk = n_events * ratio(sets.at_risk(outcome.weight), sets.leaving(outcome.weight * event))
    steps = digamma(n_at_risk + 1) - digamma(np.maximum(n_at_risk - n_events, 0) + 1)
    return StepCurve(sets.times, np.cumsum(steps), 0.0)


def expected_events(outcome: Outcome, hazard: StepCurve) -> Floats:
    """The cumulative hazard that each row gathers between its entry and its exit."""
    return hazard(outcome.time) - (0 if outcome.entry is None else hazard(outcome.entry))


def product_limit(times: Floats, leaving: Floats, at_risk: Floats) -> StepCurve:
    staying: Floats = np.clip(1 - ratio(leaving, at_risk), 0, 1)
    return StepCurve(times, staying.cumprod())
