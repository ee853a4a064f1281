"""Cohorts of standard normal covariates and exponential times, censored between 2 and 8."""

import numpy as np

import pysurvq as sq


def censored(time, rng):
    end = rng.uniform(2, 8, len(time))
    return sq.surv(np.minimum(time, end), time <= end)


def draw(log_hazard, n_rows, n_columns, seed=0):
    """`log_hazard` takes the columns as rows. Gives X, y and each row's true survival at 3."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_columns))
    hazard = np.exp(log_hazard(X.T))
    return X, censored(rng.exponential(1 / hazard), rng), np.exp(-3 * hazard)


def error(model, log_hazard):
    """The mean error of survival at 3, in new rows."""
    X, _, true = draw(log_hazard, 2000, model.n_features_in_, seed=99)
    return np.abs(model.predict_survival(X, 3)[:, 0] - true).mean()
