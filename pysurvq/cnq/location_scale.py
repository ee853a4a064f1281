"""A location-scale survival model, fitted by Newton's method with empirical-Bayes shrinkage.

The log cumulative hazard is `(ramps @ slopes - location @ b) / exp(spread @ g)`, plus a pivot.
With g = 0 that is a proportional-hazards model; with one ramp it is a Weibull on the time scale.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from pysurvq.checks import Booleans, Floats, Integers
from pysurvq.cnq.shrinkage import Shrinkage

T = dict(tol=0.02, steps=15)
_LARGEST_LOG_HAZARD = 10.0


@dataclass(frozen=True)
class Likelihood:
    """Coefficients are those of `time`, then of `location`, then of `spread`."""

    time: Floats  # (n, k) functions of each row's time
    slope: Floats  # their derivatives
    location: Floats
    spread: Floats
    pivot: float
    event: Booleans
    weight: Floats

    def split(self, coefficients: Floats) -> list[Floats]:
        return np.split(coefficients, np.cumsum([self.time.shape[1], self.location.shape[1]]))

    def value(self, coefficients: Floats) -> float:
        log_hazard, log_spread, slopes = self._predict(coefficients)
        if slopes.min() <= 0:
            return -np.inf
        events = self.event * (log_hazard + np.log(slopes) - log_spread)
        with np.errstate(over="ignore"):
            return float(self.weight @ (events - np.exp(log_hazard)))

    def expand(self, coefficients: Floats) -> tuple[Floats, Floats]:
        """Each row's score, and the information matrix."""
        log_hazard, log_spread, slopes = self._predict(coefficients)
        narrowness, deviation = np.exp(-log_spread)[:, None], (log_hazard - self.pivot)[:, None]
        of_hazard = np.hstack([self.time * narrowness, self.location * -narrowness, self.spread * -deviation])
        of_slope = np.hstack([self.slope / slopes[:, None], -self.spread])
        places = np.r_[: self.time.shape[1], len(coefficients) - self.spread.shape[1] : len(coefficients)]
        observed, expected = self.weight * self.event, self.weight * np.exp(log_hazard)
        scores = of_hazard * (observed - expected)[:, None]
        scores[:, places] += of_slope * observed[:, None]
        of_hazard *= np.sqrt(expected)[:, None]
        information = of_hazard.T @ of_hazard
        information[np.ix_(places, places)] += (of_slope.T * observed) @ of_slope
        return scores, information

    def _predict(self, coefficients: Floats) -> tuple[Floats, Floats, Floats]:
        of_time, of_location, of_spread = self.split(coefficients)
        log_spread = self.spread @ of_spread
        deviation = (self.time @ of_time - self.location @ of_location) * np.exp(-log_spread)
        return self.pivot + deviation, log_spread, self.slope @ of_time


def maximise(
    likelihood: Likelihood, prior: Shrinkage, subjects: Integers, folds: Integers, n_folds: int
) -> Floats:
    """Rows of coefficients: one without each fold, and last the one for all the data."""
    coefficients = np.eye(1, len(prior.term))[0]
    for _ in range(T["steps"]):
        scores, information = likelihood.expand(coefficients)
        dispersion = _dispersion(scores, likelihood.weight, subjects)
        information, score = information / dispersion, scores.sum(axis=0) / dispersion
        prior.update(information, score + information @ coefficients)
        precision = prior.precision
        step = cho_solve(cho_factor(information + np.diag(precision)), score - precision * coefficients)

        def objective(b: Floats) -> float:
            return likelihood.value(b) / dispersion - precision @ b**2 / 2

        current = objective(coefficients)
        for _ in range(20):
            if objective(coefficients + step) >= current:
                coefficients = coefficients + step
                break
            step /= 2
        if step @ information @ step * dispersion < T["tol"] ** 2 * likelihood.event.sum():
            break
    # One Newton step from the full fit stands in for a refit without each fold.
    held_out = (folds == np.arange(n_folds)[:, None]) @ scores / dispersion - information @ step / n_folds
    remaining = cho_factor(information * (1 - 1 / n_folds) + np.diag(precision))
    return np.vstack([coefficients - cho_solve(remaining, held_out.T).T, coefficients])


def _dispersion(scores: Floats, weight: Floats, subjects: Integers) -> float:
    """How many times more the score varies than it would for independent rows of equal weight."""
    squares = np.einsum("ij,ij->i", scores, scores)
    if subjects.max() + 1 == len(subjects):
        return float(squares.sum() / (squares / weight).sum())
    sums = np.zeros((subjects.max() + 1, scores.shape[1]))
    np.add.at(sums, subjects, scores)
    return float(max((sums**2).sum(), squares.sum()) / (squares / weight).sum())
