"""Regressions of the outcome on predicted risk: log(-log(1 - risk)) = design @ coefficients.

The first column of a design is 1. Each fit gives the coefficients and the rows' influence on them.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from pysurvq._utils.arrays import Floats
from pysurvq.metrics.observed import Observed
from pysurvq.nonparametric.risk_sets import RiskSets

Fit = tuple[Floats, Floats]
# At some coefficients: the objective, each row's share of its gradient, and its information.
Expansion = tuple[float, Floats, Floats]

_MAX_STEPS = 40
_TOLERANCE = 1e-7
# Efron's correction takes a tie's events one by one, or in this many equal parts if there are more.
_MOST_PARTS = 200


class NoFitError(ValueError):
    """The regression has no finite solution."""


def fit_calibration(design: Floats, observed: Observed, time: float) -> Fit:
    """By Cox's model where it applies, and otherwise by pseudo-values."""
    has_competing = (observed.outcome.event & ~observed.case).any()
    if has_competing or observed.censoring.is_conditional or design.shape[1] == 1:
        return _fit_pseudo_values(design, observed, time)
    return _Cox(design[:, 1:], observed, time).fit()


def to_risk(log_hazard: Floats) -> tuple[Floats, Floats]:
    """The risks, and their derivatives."""
    hazard = np.exp(np.minimum(log_hazard, 30))
    return -np.expm1(-hazard), hazard * np.exp(-hazard)


def _fit_pseudo_values(design: Floats, observed: Observed, time: float) -> Fit:
    """Least squares on each row's infinitesimal-jackknife value of the observed risk."""
    risk, weight = observed.risk(time), observed.outcome.weight
    pseudo = risk.value + risk.influence() * weight.sum() / weight

    def expand(coefficients: Floats) -> Expansion:
        fitted, slope = to_risk(design @ coefficients)
        errors, gradient = pseudo - fitted, design * slope[:, None]
        scores = gradient * (weight * errors)[:, None]
        return -(weight @ errors**2) / 2, scores, (gradient.T * weight) @ gradient

    start = np.zeros(design.shape[1])
    start[0] = np.log(-np.log1p(-np.clip(risk.value, 1e-9, 1 - 1e-9)))
    return _maximise(expand, start)


class _Cox:
    """Cox's model with follow-up cut at a time, and Efron's correction for tied patients."""

    def __init__(self, covariates: Floats, observed: Observed, time: float) -> None:
        outcome = observed.outcome
        self.event, self.weight = observed.failed_by(time), outcome.weight
        self.covariates = covariates
        self.sets = sets = RiskSets.of(replace(outcome, time=np.minimum(outcome.time, time)))
        is_new = ~pd.Index(outcome.subject * len(sets) + sets.last).duplicated()
        tied = np.ceil(sets.leaving(outcome.count * self.event * is_new))
        self.events = sets.leaving(self.weight * self.event)
        tied = np.maximum(tied, self.events > 0)
        n_parts = np.minimum(tied, _MOST_PARTS).astype(np.intp)
        # Each part has its set, its weight of events, and the share of the tie that left before it.
        self.set = np.repeat(np.arange(len(sets)), n_parts)
        turn = np.arange(len(self.set)) - (np.cumsum(n_parts) - n_parts)[self.set]
        self.gone = (turn + 0.5) / n_parts[self.set] - 0.5 / tied[self.set]
        self.mass = self.events[self.set] / n_parts[self.set]

    def fit(self) -> Fit:
        coefficients, influence = _maximise(self._expand, np.zeros(self.covariates.shape[1]))
        risk, at_risk, means = self._risk_sets(coefficients)
        steps = self.mass / at_risk
        own = self.weight * self._at_own_event(steps) - risk * self._exposure(steps / at_risk)
        of_baseline = (own - influence @ (steps @ means)) / steps.sum()
        return np.append(np.log(steps.sum()), coefficients), np.column_stack(
            [of_baseline, influence]
        )

    def _expand(self, coefficients: Floats) -> Expansion:
        risk, at_risk, means = self._risk_sets(coefficients)
        z, steps, observed = self.covariates, self.mass / at_risk, self.weight * self.event
        expected = risk * self._exposure(steps)
        scores = z * (observed - expected)[:, None]
        for column, mean in enumerate(means.T):
            scores[:, column] += risk * self._exposure(steps * mean)
            scores[:, column] -= self.weight * self._at_own_event(self.mass * mean)
        information = (z.T * expected) @ z - (means.T * self.mass) @ means
        return observed @ z @ coefficients - self.mass @ np.log(at_risk), scores, information

    def _risk_sets(self, coefficients: Floats) -> tuple[Floats, Floats, Floats]:
        """Each row's weighted risk, and each part's total risk and mean covariates."""
        risk = self.weight * np.exp(np.clip(self.covariates @ coefficients, -200, 200))
        total, *sums = (
            self.sets.at_risk(each)[self.set]
            - self.gone * self.sets.leaving(each * self.event)[self.set]
            for each in (risk, *(self.covariates.T * risk))
        )
        return risk, total, np.column_stack(sums) / total[:, None]

    def _by_set(self, values: Floats) -> Floats:
        return np.bincount(self.set, values, len(self.sets))

    def _exposure(self, values: Floats) -> Floats:
        """For each row, the sum of a value per part over the parts in which it is at risk."""
        gone = self._by_set(values * self.gone)[self.sets.last]
        return self.sets.while_at_risk(self._by_set(values)) - self.event * gone

    def _at_own_event(self, values: Floats) -> Floats:
        """For each event, the sum of a value over the parts of its tie, per unit of weight."""
        events = np.where(self.event, self.events[self.sets.last], np.inf)
        return self._by_set(values)[self.sets.last] / events


def _maximise(expand: Callable[[Floats], Expansion], coefficients: Floats) -> Fit:
    """Newton's method, halving any step that does not help."""
    value, scores, information = expand(coefficients)
    length = 1.0
    for _ in range(_MAX_STEPS):
        if np.linalg.cond(information) > 1e12:
            break
        inverse = np.linalg.inv(information)
        step = length * inverse @ scores.sum(axis=0)
        if np.abs(step).max() < _TOLERANCE:
            return coefficients + step, scores @ inverse
        trial = expand(coefficients + step)
        if trial[0] >= value - 1e-13 * abs(value):
            coefficients, length = coefficients + step, 1.0
            value, scores, information = trial
        else:
            length /= 2
    raise NoFitError("its calibration model has no finite fit, as happens with few events")
