"""Exponential times whose distribution is known, and a quick model of them."""

import numpy as np

from pysurvq import surv
from pysurvq.distributions import Curves, QuantileGrid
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


def draw_uneven(n, seed):
    """(X, y, log hazard): a newer treatment, in the second column, is followed much less long."""
    rng = np.random.default_rng(seed)
    X = np.c_[rng.normal(size=n), rng.random(n) < 0.5]
    log_rate = np.log(0.25) + X @ [0.5, -1.2]
    failure = rng.exponential(np.exp(-log_rate))
    censoring = np.where(X[:, 1], rng.uniform(0.5, 2.5, n), rng.uniform(3, 8, n))
    return X, surv(np.minimum(failure, censoring), failure <= censoring), log_rate


def draw_competing(n, seed, *, tied=False):
    """(X, y): cause 1 has the log hazard of the first column, less 1, and cause 2 has 0.4."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 2))
    ends = np.c_[
        rng.uniform(0, 4, n), rng.exponential(np.exp(1 - X[:, 0])), rng.exponential(2.5, n)
    ]
    time = ends.min(axis=1)
    if tied:
        X, time = X.round(1), np.ceil(time * 8) / 8
    return X, surv(time, ends.argmin(axis=1), censored=0)


def incidence(log_rate, other_rate=0.4):
    """The distribution of the time to a cause with this log hazard, beside a competing one."""
    times, rate = np.arange(1, 161) / 40, np.exp(log_rate)[:, None]
    total = rate + other_rate
    return Curves(times, 1 + rate / total * np.expm1(-total * times), 4.0)
