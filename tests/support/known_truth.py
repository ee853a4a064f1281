"""Models whose quantiles have a closed form, and cohorts drawn from them."""

import numpy as np
import pandas as pd
from scipy.stats import norm
from sklearn.base import BaseEstimator

import pysurvq as sq
from pysurvq.distributions import QuantileGrid

LEVELS = np.array([0.01, 0.1, 0.25, 0.5, 0.75, 0.9, 0.99])


class Truth:
    """log T = shift + 0.5 [arm is treated] + z / 2, with z normal; `tail` stretches z above 0."""

    def __init__(self, end=np.inf):
        self.end = float(end)

    @staticmethod
    def log_time(X, z):
        centre = X["shift"] + 0.5 * (X["arm"] == "treated")
        stretch = np.exp(X["tail"].to_numpy())[:, None]
        return centre.to_numpy()[:, None] + np.where(z > 0, stretch * z, z) / 2

    def predict_distribution(self, X):
        return QuantileGrid(LEVELS, self.log_time(X, norm.ppf(LEVELS)), self.end)


def draw(n, seed=0, censoring_mean=np.inf):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "shift": rng.normal(0, 0.4, n),
            "tail": rng.uniform(-1, 1, n),
            "noise": rng.normal(size=n),
            "arm": pd.Categorical.from_codes(np.arange(n) % 2, ["control", "treated"]),
        }
    )
    time = np.exp(Truth.log_time(X, rng.normal(size=(n, 1))))[:, 0]
    censored = censoring_mean * rng.exponential(size=n)
    return X, sq.surv(np.minimum(time, censored), time <= censored)


def exponential(rates, end=np.inf):
    levels = np.array([0.25, 0.75])
    return QuantileGrid(levels, np.log(-np.log1p(-levels) / np.asarray(rates)[:, None]), float(end))


class RatePerGroup(BaseEstimator):
    """Exponential times by maximum likelihood, with a rate for each value of a 0/1 column."""

    def fit(self, X, y, sample_weight=None):
        group, weight = X[:, 0].astype(int), 1 if sample_weight is None else sample_weight
        events, time = (np.bincount(group, weight * y[field]) for field in ("event", "time"))
        if not events.all():
            raise ValueError("a group has no events")
        self.rates_ = events / time
        return self

    def predict_distribution(self, X):
        return exponential(self.rates_[X[:, 0].astype(int)])


class Broken:
    def predict_distribution(self, X):
        raise RuntimeError("out of order")
