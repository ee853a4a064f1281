"""Models whose quantiles have a closed form, and cohorts drawn from them."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.stats import norm
from sklearn.base import BaseEstimator

import pysurvq as sq
from pysurvq.distributions import CompetingRisks, Posterior, QuantileGrid, Steps, standard_normals

LEVELS = np.array([0.01, 0.1, 0.25, 0.5, 0.75, 0.9, 0.99])


@dataclass(frozen=True)
class Shifted(Posterior):
    """Each draw adds `loadings` times standard normals to the log quantiles."""

    grid: QuantileGrid
    loadings: np.ndarray

    def __getitem__(self, rows):
        return Shifted(self.grid[rows], self.loadings[rows])

    def draw(self, index):
        shift = self.loadings @ standard_normals(index, self.loadings.shape[1])
        return replace(self.grid, values=self.grid.values + shift[:, None])


def with_error(grid, loadings=None):
    """By default the error is known to be 0."""
    loadings = np.zeros((len(grid), 1)) if loadings is None else loadings
    return replace(grid, posterior=Shifted(grid, loadings))


class Truth:
    """log T = shift + 0.5 [arm is treated] + z / 2, with z normal; `tail` stretches z above 0."""

    shrinks = False

    def __init__(self, end=np.inf):
        self.end = float(end)

    @staticmethod
    def log_time(X, z):
        centre = X["shift"] + 0.5 * (X["arm"] == "treated")
        stretch = np.exp(X["tail"].to_numpy())[:, None]
        return centre.to_numpy()[:, None] + np.where(z > 0, stretch * z, z) / 2

    def predict_distribution(self, X):
        return with_error(QuantileGrid(LEVELS, self.log_time(X, norm.ppf(LEVELS)), self.end))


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


class ExponentialRegression(BaseEstimator):
    """A log-linear rate by maximum likelihood, whose draws have the inverse information."""

    shrinks = False

    def fit(self, X, y, sample_weight=None):
        design, weight = self._design(X), 1 if sample_weight is None else sample_weight
        self.beta_ = np.zeros(design.shape[1])
        self.beta_[0] = np.log(y["event"].sum() / y["time"].sum())
        for _ in range(8):
            expected = weight * y["time"] * np.exp(design @ self.beta_)
            self.covariance_ = np.linalg.inv((design.T * expected) @ design)
            self.beta_ += self.covariance_ @ design.T @ (weight * y["event"] - expected)
        self.end_ = y["time"].max()
        return self

    def predict_distribution(self, X):
        design = self._design(X)
        grid = exponential(np.exp(design @ self.beta_), self.end_)
        return with_error(grid, design @ np.linalg.cholesky(self.covariance_))

    @staticmethod
    def _design(X):
        return np.column_stack([np.ones(len(X)), np.asarray(X, dtype=float)])


def trial(n, rng, effect=0.0):
    """The hazard is 0.3 exp(0.8 age + effect arm), and censoring is uniform on 2 to 8."""
    X = pd.DataFrame({"arm": rng.integers(2, size=n), "age": rng.normal(size=n)})
    time = rng.exponential(1 / (0.3 * np.exp(0.8 * X["age"] + effect * X["arm"])))
    censored = rng.uniform(2, 8, n)
    return X, sq.surv(np.minimum(time, censored), time <= censored)


@dataclass(frozen=True)
class TwoCauses:
    """Constant hazards: 0.2 exp(x) of a relapse, and 0.3 of death."""

    shrinks = False

    def predict_distribution(self, X):
        rates = 0.2 * np.exp(X["x"].to_numpy()), np.full(len(X), 0.3)
        parts = tuple(with_error(exponential(each, 10)) for each in rates[::-1])
        ends = np.linspace(0.25, 10, 40)
        steps = Steps(ends, np.full((2, 40), 0.01), np.zeros(40))
        return CompetingRisks(("death", "relapse"), parts, steps)

    @staticmethod
    def incidence(x, time):
        rate = 0.2 * np.exp(np.asarray(x))
        return rate / (rate + 0.3) * -np.expm1(-(rate + 0.3) * time)

    @staticmethod
    def draw(n, rng, late=False):
        """With `late`, subjects enter between 0 and 2, which constant hazards make simple."""
        X = pd.DataFrame({"x": rng.normal(size=n), "noise": rng.normal(size=n)})
        relapse, death = rng.exponential(5 / np.exp(X["x"])), rng.exponential(1 / 0.3, n)
        spans = np.column_stack([rng.uniform(3, 8, n), relapse, death])
        entry = rng.uniform(0, 2, n) if late else None
        status = np.array(["alive", "relapse", "death"])[spans.argmin(axis=1)]
        time = spans.min(axis=1) + (entry if late else 0)
        return X, sq.surv(time, status, entry=entry, censored="alive")


class Broken:
    def predict_distribution(self, X):
        raise RuntimeError("out of order")
