"""The likelihood of a location-scale survival model, with its score and information.

A row's standardised time is `z = pivot + (time @ a - location @ b) / exp(spread @ g)`, and its
cumulative hazard is `log(1 + frailty * exp(z)) / frailty`. With g = 0, hazards are proportional
as the frailty tends to 0, and odds are proportional when it is 1.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit

from pysurvq._utils.arrays import Booleans, Floats, Integers

USUAL_FRAILTY = 0.8
_FAR = 200


class Coefficients(NamedTuple):
    time: Floats
    location: Floats
    spread: Floats
    log_frailty: float


@dataclass(frozen=True)
class Expansion:
    """Sums over rows, at one value of the coefficients."""

    value: float
    fold_scores: Floats
    information: Floats
    # Sums of squared scores: as the model would have them, and as seen by row and by subject.
    squares: Floats

    def __add__(self, other: Self) -> Self:
        sums = (a + b for a, b in zip(vars(self).values(), vars(other).values(), strict=True))
        return type(self)(*sums)

    @property
    def dispersion(self) -> float:
        """How many times more the score varies than for independent rows of equal weight."""
        return float(self.squares[1:].max() / self.squares[0])


@dataclass(frozen=True)
class Block:
    """Some rows' regressors and outcomes, with each subject's rows next to one another."""

    time: Floats  # (n, k) functions of each row's time
    slope: Floats  # their derivatives
    location: Floats
    spread: Floats
    pivot: float
    event: Booleans
    weight: Floats
    subjects: Integers
    in_fold: Booleans  # (folds, n)

    def split(self, vector: Floats) -> Coefficients:
        ends = np.cumsum([part.shape[1] for part in (self.time, self.location, self.spread)])
        time, location, spread, frailty = np.split(vector, ends)
        return Coefficients(time, location, spread, np.log(USUAL_FRAILTY) + frailty[0])

    def log_hazard(self, vector: Floats) -> Floats:
        """Each row's log cumulative hazard at its own time."""
        fitted = self.split(vector)
        return log_hazard_at(self.pivot + self._standardise(fitted)[0], fitted.log_frailty)

    def expand(self, vector: Floats) -> Expansion:
        fitted, event = self.split(vector), self.event
        deviation, narrowness = self._standardise(fitted)
        log_odds = np.maximum(self.pivot + deviation + fitted.log_frailty, -_FAR)
        softplus, logistic = np.logaddexp(0, log_odds), expit(log_odds)
        hazard, gain = softplus * np.exp(-fitted.log_frailty), logistic / softplus
        slope = self.slope[event] @ fitted.time
        observed, expected = self.weight * event, self.weight * hazard
        value = observed[event] @ np.log((hazard * gain * narrowness)[event] * slope)

        # Gradients of the log cumulative hazard and, at events, of the log of its slope in time.
        of_odds = np.hstack(
            [
                self.time * narrowness[:, None],
                self.location * -narrowness[:, None],
                self.spread * -deviation[:, None],
                np.ones((len(event), 1)),
            ]
        )
        of_slope = of_odds[event] * (1 - logistic - gain)[event, None]
        of_slope[:, : len(fitted.time)] += self.slope[event] / slope[:, None]
        of_slope[:, -1 - len(fitted.spread) : -1] -= self.spread[event]
        of_hazard = np.multiply(of_odds, gain[:, None], out=of_odds)
        of_hazard[:, -1] -= 1

        scores = of_hazard * (observed - expected)[:, None]
        scores[event] += of_slope * observed[event, None]
        of_hazard *= np.sqrt(expected)[:, None]
        of_slope *= np.sqrt(observed)[event, None]
        information = of_hazard.T @ of_hazard + of_slope.T @ of_slope
        return Expansion(
            value - expected.sum(), self.in_fold @ scores, information, self._squares(scores)
        )

    def _standardise(self, fitted: Coefficients) -> tuple[Floats, Floats]:
        narrowness = np.exp(-self.spread @ fitted.spread)
        deviation = (self.time @ fitted.time - self.location @ fitted.location) * narrowness
        return deviation, narrowness

    def _squares(self, scores: Floats) -> Floats:
        rows = np.arange(len(scores))
        totals = csr_array((np.ones(len(rows)), (self.subjects - self.subjects[0], rows))) @ scores
        by_row = np.einsum("ij,ij->i", scores, scores)
        return np.array([(by_row / self.weight).sum(), by_row.sum(), np.vdot(totals, totals)])


def log_hazard_at(z: Floats, log_frailty: float) -> Floats:
    return np.log(np.logaddexp(0, np.maximum(z + log_frailty, -_FAR))) - log_frailty


def standardised_time(log_hazard: Floats, log_frailty: float) -> Floats:
    """The z at which a log cumulative hazard is reached."""
    softplus = np.exp(np.clip(log_hazard + log_frailty, -_FAR, _FAR))
    return softplus + np.log(-np.expm1(-softplus)) - log_frailty
