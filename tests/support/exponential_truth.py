"""Exponential times whose distribution is known, and a quick model of them."""

import numpy as np

from pysurvq import surv
from pysurvq.distributions import QuantileGrid
from pysurvq.estimator import SurvivalEstimator

LEVELS = np.array([0.25, 0.75])


def exponential(log_rate, end=100.0):
    return QuantileGrid(LEVELS, np.log(-np.log1p(-LEVELS)) - np.asarray(log_rate)[:, None], end)


def draw(n, seed, *, tied=False, censor_by=3.0):
    """(X, y): the log hazard is the first column, and the second is noise."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 2))
    failure, censoring = rng.exponential(np.exp(-X[:, 0])), rng.uniform(0, censor_by, n)
    if tied:
        X, failure, censoring = X.round(1), np.ceil(failure * 8) / 8, np.ceil(censoring * 8) / 8
    return X, surv(np.minimum(failure, censoring), failure <= censoring)


class Exponential(SurvivalEstimator):
    """The log hazard is `slope` times the first column, plus a constant fitted to the events."""

    def __init__(self, slope=1.0, noise=0.0, random_state=None):
        self.slope = slope
        self.noise = noise
        self.random_state = random_state

    def _fit(self, cohort):
        if self.slope > 10:
            raise ValueError("The slope is too steep.")
        outcome, self.n_subjects_ = cohort.outcome, cohort.outcome.subject.max() + 1
        exposure = outcome.weight @ (outcome.time * np.exp(self.slope * cohort.matrix[:, 0]))
        jitter = self.noise * np.random.default_rng(self.random_state).normal()
        self.constant_ = np.log(outcome.weight @ outcome.event / exposure) + jitter

    def _distribution(self, matrix):
        return exponential(self.constant_ + self.slope * matrix[:, 0], self.max_time_)
