"""The likelihood of the regression, with its score and information (equations 4 and 5).

Gradients are first taken in a row's own parameters: its log slopes, location, log spread and log
frailty, in that order. One linear map then carries them to the coefficients.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit

from pysurvq._utils.arrays import Floats, Integers
from pysurvq.data.outcomes import Outcome
from pysurvq.regression.link import MAX_EXPONENT, softplus
from pysurvq.regression.terms import Parameters, Regressors, TermKind, Terms
from pysurvq.regression.time_axis import Intervals

LOCATION, SPREAD, FRAILTY = -3, -2, -1
_TINY = 1e-100


@dataclass(frozen=True)
class Expansion:
    """The log likelihood and its derivatives at one value of the coefficients."""

    value: float
    score: Floats
    information: Floats

    def __add__(self, other: Self) -> Self:
        sums = (a + b for a, b in zip(vars(self).values(), vars(other).values(), strict=True))
        return type(self)(*sums)

    def as_normal(self, coefficients: Floats, dispersion: float) -> tuple[Floats, Floats]:
        """The information and target of the normal likelihood that has these derivatives."""
        target = self.score + self.information @ coefficients
        return self.information / dispersion, target / dispersion


class RowTerms(NamedTuple):
    """Unweighted, in the rows' own parameters. The two roots' squares sum to the information."""

    value: Floats
    score: Floats
    hazard_root: Floats
    event_root: Floats  # for the events only


class _Point(NamedTuple):
    hazard: Floats  # cumulative
    gradient: Floats  # of that
    logistic: Floats
    of_odds: Floats  # the gradient of z + log frailty


class Likelihood:
    """That of one block of rows, whose weights average 1 per patient in the whole cohort."""

    def __init__(
        self, terms: Terms, regressors: Regressors, intervals: Intervals, outcome: Outcome
    ) -> None:
        self.terms, self.regressors, self.outcome = terms, regressors, outcome
        self.intervals = intervals
        spline, (lower, upper, entry) = terms.spline, vars(intervals).values()
        self.events = np.flatnonzero(outcome.event)
        self.tied = np.flatnonzero(outcome.event & (upper > lower))
        self.tied_events = np.searchsorted(self.events, self.tied)
        self.segment = spline.segment(lower[self.events])
        self.to_lower, self.to_upper = spline.lengths(lower), spline.lengths(upper[self.tied])
        self.to_entry = None if entry is None else spline.lengths(entry)

    def expand(self, coefficients: Floats) -> Expansion:
        rows, weight = self.by_row(coefficients), self.outcome.weight
        root = np.sqrt(weight)
        # Single precision halves the cost, and only the step's direction rests on it.
        first = self.lift(rows.hazard_root * root, slice(None), np.float32)
        second = self.lift(rows.event_root * root[self.events], self.events, np.float32)
        information = (first @ first.T + second @ second.T).astype(np.float64)
        sums = [(left @ right.T).ravel() for _, left, right in self._factors(rows.score * weight)]
        return Expansion(float(weight @ rows.value), np.concatenate(sums), information)

    def scores(self, coefficients: Floats) -> Floats:
        """(coefficients, rows), unweighted."""
        return self.lift(self.by_row(coefficients).score, slice(None), np.float64)

    def score_roots(self, coefficients: Floats) -> tuple[Floats, Floats, Floats]:
        """Scores whose squares sum to their variance: as the model has it, by row, by subject."""
        outcome, scores = self.outcome, self.scores(coefficients)
        by_row = scores * (outcome.weight / np.sqrt(outcome.count))
        rows, subject = np.arange(len(outcome)), np.unique(outcome.subject, return_inverse=True)[1]
        by_subject = csr_array((np.ones(len(rows)), (subject, rows))) @ by_row.T
        return scores * np.sqrt(outcome.weight), by_row, by_subject.T

    def by_row(self, coefficients: Floats) -> RowTerms:
        parameters, events = self.terms.parameters(coefficients, self.regressors), self.events
        lower = self._at(self.to_lower, parameters, slice(None))
        hazard, gradient = lower.hazard, lower.gradient
        if self.to_entry is not None:
            entry = self._at(self.to_entry, parameters, slice(None))
            hazard, gradient = hazard - entry.hazard, gradient - entry.gradient
        value = -hazard
        log_rate, of_rate = self._exact(lower, parameters)
        lost = np.zeros(len(events))
        if len(tied := self.tied):
            upper, among = self._at(self.to_upper, parameters, tied), self.tied_events
            rise = np.clip(upper.hazard - lower.hazard[tied], _TINY, MAX_EXPONENT)
            log_rate[among] = np.log(-np.expm1(-rise))
            of_rate[:, among] = (upper.gradient - lower.gradient[:, tied]) / rise
            # The mean and variance of the hazard that is gathered within the interval.
            kept = rise / np.expm1(rise)
            lost[among] = np.maximum(1 - kept * (kept + rise), 0)
            hazard[tied] += 1 - kept
            gradient[:, tied] += (1 - kept) * of_rate[:, among]
        value[events] += log_rate
        score = -gradient
        score[:, events] += of_rate
        of_log_hazard = gradient / np.maximum(hazard, 1e-12)
        hazard[events] -= lost
        return RowTerms(
            value,
            score,
            of_log_hazard * np.sqrt(np.maximum(hazard, 0)),
            (of_rate - of_log_hazard[:, events]) * np.sqrt(1 - lost),
        )

    def lift(self, gradient: Floats, rows: slice | Integers, dtype: type) -> np.ndarray:
        """(coefficients, rows) gradients, from those in the rows' own parameters."""
        lifted: np.ndarray = np.empty((self.terms.size, gradient.shape[1]), dtype=dtype)
        for block, regressors, of_block in self._factors(gradient):
            products = lifted[block].reshape(len(regressors), *of_block.shape)
            np.multiply(regressors[:, None, rows].astype(dtype), of_block.astype(dtype), products)
        return lifted

    def _factors(self, gradient: Floats) -> list[tuple[slice, Floats, Floats]]:
        """For each block of coefficients, two arrays. Its gradients are their rows' products."""
        terms, blocks, spline = self.terms, self.terms.blocks, self.terms.spline
        _, location, spread, varying = self.regressors
        constant = location[:1]
        return [
            (terms.of_time, constant, spline.changes.T @ gradient[:LOCATION]),
            (terms.of_location, location, gradient[[LOCATION]]),
            (blocks[TermKind.SPREAD], spread, gradient[[SPREAD]]),
            (blocks[TermKind.VARYING], varying, spline.waves.T @ gradient[:LOCATION]),
            (blocks[TermKind.FRAILTY], constant, gradient[[FRAILTY]]),
        ]

    def _exact(self, at: _Point, parameters: Parameters) -> tuple[Floats, Floats]:
        """The log hazard rate at each event, and its gradient."""
        events, order = self.events, np.arange(len(self.events))
        slopes = np.broadcast_to(parameters.slopes, self.to_lower.shape)[self.segment, events]
        rate = at.logistic[events] * parameters.inverse_spread[events] * slopes
        gradient = at.of_odds[:, events] * (1 - at.logistic[events])
        gradient[self.segment, order] += 1
        gradient[[SPREAD, FRAILTY]] -= 1
        return np.log(rate) - parameters.log_frailty, gradient

    def _at(self, lengths: Floats, parameters: Parameters, rows: slice | Integers) -> _Point:
        location, inverse_spread, slopes, log_frailty = parameters
        inverse_spread = inverse_spread[rows]
        of_odds = np.empty((len(lengths) + 3, lengths.shape[1]))
        np.multiply(lengths, slopes[:, rows] if slopes.shape[1] > 1 else slopes, out=of_odds[:-3])
        of_odds[:LOCATION] *= inverse_spread
        deviation = of_odds[:LOCATION].sum(axis=0) - location[rows] * inverse_spread
        of_odds[LOCATION], of_odds[SPREAD], of_odds[FRAILTY] = -inverse_spread, -deviation, 1
        log_odds = np.maximum(self.terms.spline.pivot + deviation + log_frailty, -MAX_EXPONENT)
        logistic = expit(log_odds)
        hazard = softplus(log_odds) * np.exp(-log_frailty)
        gradient = of_odds * (logistic * np.exp(-log_frailty))
        gradient[FRAILTY] -= hazard
        return _Point(hazard, gradient, logistic, of_odds)
