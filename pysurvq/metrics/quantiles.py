"""Scores of predicted quantiles, restricted to a horizon so that censoring cannot bias them."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pysurvq._utils.arrays import Floats
from pysurvq._utils.checks import DEFAULT_TAUS, check_taus
from pysurvq.distributions import Distribution, out_of_order
from pysurvq.metrics.inputs import as_quantiles, check_distribution, prepare, weighted_mean
from pysurvq.metrics.observed import Observed

INTERVAL_LEVELS = (0.5, 0.8)
# A quantile that underflows to 0 gets a very large loss, not an infinite one.
_SMALLEST_TIME = np.finfo(np.float64).tiny


def pinball_loss(
    y: Any,
    prediction: Any,
    taus: ArrayLike | None = None,
    *,
    horizon: float | None = None,
    sample_weight: ArrayLike | None = None,
    cause: Any = None,
) -> float:
    """Compute the restricted pinball loss on log time, averaged over the levels.

    Times and quantiles are capped at the horizon, so a quantile that was not reached has a loss
    too. The true quantiles minimise it.

    Parameters
    ----------
    y : structured array
        The outcomes, from `pysurvq.surv`. With delayed entry, time counts from each row's entry.
    prediction : Distribution or (n, k) array
        A prediction for each row, or its quantiles at `taus`, with `inf` for one not reached.
    taus : array-like, optional
        The quantile levels. The default is 0.1, 0.25, 0.5, 0.75 and 0.9 or, for the distribution
        of one cause, low levels that its incidence reaches.
    horizon : float, optional
        The time up to which the score looks. By default it is when fewer than a fifth would
        remain uncensored, or else the end of follow-up.
    sample_weight : (n,) array-like, optional
        A weight of 2 counts like two copies of the row.
    cause : optional
        With competing risks, the label of the cause to score.

    Returns
    -------
    float
        The loss. Lower is better, but only losses at the same horizon compare.

    Examples
    --------
    >>> from pysurvq import surv
    >>> round(pinball_loss(surv([1, 4], [1, 1]), [2, 2], taus=0.5), 4)
    0.3466
    """
    settings = {"horizon": horizon, "sample_weight": sample_weight, "cause": cause}
    return float(pinball_by_level(y, prediction, taus, **settings).mean())


def pinball_by_level(
    y: Any,
    prediction: Any,
    taus: ArrayLike | None = None,
    *,
    horizon: float | None = None,
    sample_weight: ArrayLike | None = None,
    cause: Any = None,
) -> Floats:
    """Compute the restricted pinball loss at each level.

    Parameters
    ----------
    y : structured array
        The outcomes, from `pysurvq.surv`. With delayed entry, time counts from each row's entry.
    prediction : Distribution or (n, k) array
        A prediction for each row, or its quantiles at `taus`, with `inf` for one not reached.
    taus : array-like, optional
        The quantile levels. The default is 0.1, 0.25, 0.5, 0.75 and 0.9 or, for the distribution
        of one cause, low levels that its incidence reaches.
    horizon : float, optional
        The time up to which the score looks. By default it is when fewer than a fifth would
        remain uncensored, or else the end of follow-up.
    sample_weight : (n,) array-like, optional
        A weight of 2 counts like two copies of the row.
    cause : optional
        With competing risks, the label of the cause to score.

    Returns
    -------
    (k,) array
        A loss for each of `taus`. Lower is better.
    """
    observed, scored, horizon = prepare(y, prediction, sample_weight, cause, horizon)
    levels, horizons = _levels(taus, observed, scored, horizon), observed.horizons(horizon)
    losses = pinball_terms(observed.failure_time, as_quantiles(scored, levels), levels, horizons)
    return weighted_mean(observed.weights(horizons), losses)


def quantile_calibration(
    y: Any,
    distribution: Distribution,
    taus: ArrayLike | None = None,
    *,
    horizon: float | None = None,
    sample_weight: ArrayLike | None = None,
    cause: Any = None,
) -> pd.DataFrame:
    """Compare the share who fail by each predicted quantile with the share expected to.

    Parameters
    ----------
    y : structured array
        The outcomes, from `pysurvq.surv`. With delayed entry, time counts from each row's entry.
    distribution : Distribution
        A prediction for each row, from `predict_distribution` or `pysurvq.as_distribution`.
    taus : array-like, optional
        The quantile levels. The default is 0.1, 0.25, 0.5, 0.75 and 0.9 or, for the distribution
        of one cause, low levels that its incidence reaches.
    horizon : float, optional
        The time up to which the score looks. By default it is when fewer than a fifth would
        remain uncensored, or else the end of follow-up.
    sample_weight : (n,) array-like, optional
        A weight of 2 counts like two copies of the row.
    cause : optional
        With competing risks, the label of the cause to score.

    Returns
    -------
    DataFrame
        For each `tau`, the shares `observed` and `expected` to fail by the quantile or the
        horizon, whichever is earlier. They agree for a calibrated model.
    """
    observed, scored, horizon = prepare(
        y, check_distribution(distribution), sample_weight, cause, horizon
    )
    levels, horizons = _levels(taus, observed, scored, horizon), observed.horizons(horizon)
    failed, expected, _ = calibration_terms(observed, scored, levels, horizons)
    return pd.DataFrame(
        {
            "tau": levels,
            "observed": weighted_mean(observed.weights(horizons), failed),
            "expected": weighted_mean(observed.outcome.weight, expected),
        }
    )


def interval_coverage(
    y: Any,
    distribution: Distribution,
    levels: ArrayLike = INTERVAL_LEVELS,
    *,
    horizon: float | None = None,
    sample_weight: ArrayLike | None = None,
    cause: Any = None,
) -> pd.DataFrame:
    """Measure how often central prediction intervals, cut off at the horizon, hold the event.

    Parameters
    ----------
    y : structured array
        The outcomes, from `pysurvq.surv`. With delayed entry, time counts from each row's entry.
    distribution : Distribution
        A prediction for each row, from `predict_distribution` or `pysurvq.as_distribution`.
    levels : array-like, default (0.5, 0.8)
        The probability of each interval before it is cut off.
    horizon : float, optional
        The time up to which the score looks. By default it is when fewer than a fifth would
        remain uncensored, or else the end of follow-up.
    sample_weight : (n,) array-like, optional
        A weight of 2 counts like two copies of the row.
    cause : optional
        With competing risks, the label of the cause to score.

    Returns
    -------
    DataFrame
        For each `level`, the `coverage`, the `expected` coverage and the mean `width`. An interval
        that is cut off holds less than its level, so compare the coverage with `expected`.
    """
    observed, scored, horizon = prepare(
        y, check_distribution(distribution), sample_weight, cause, horizon
    )
    levels, horizons = check_taus(levels, "levels"), observed.horizons(horizon)
    covered, expected, width = interval_terms(observed, scored, levels, horizons)
    return pd.DataFrame(
        {
            "level": levels,
            "coverage": weighted_mean(observed.weights(horizons), covered),
            "expected": weighted_mean(observed.outcome.weight, expected),
            "width": weighted_mean(observed.outcome.weight, width),
        }
    )


def crossing_rate(prediction: Any, taus: ArrayLike = DEFAULT_TAUS) -> float:
    """Compute the share of rows whose quantiles, as the model gave them, are out of order.

    Parameters
    ----------
    prediction : Distribution or (n, k) array
        A prediction for each row, or its quantiles at `taus`, with `inf` for one not reached.
    taus : array-like, default (0.1, 0.25, 0.5, 0.75, 0.9)
        The quantile levels.

    Returns
    -------
    float
        The share, which is 0 for a model whose quantiles cannot cross.
    """
    if isinstance(prediction, Distribution):
        crossed = prediction.crossing(taus)
    else:
        levels = check_taus(taus)
        crossed = out_of_order(as_quantiles(prediction, levels)[:, np.argsort(levels)])
    return float(weighted_mean(np.ones(len(crossed)), crossed.astype(np.float64)))


def pinball_terms(time: Floats, quantiles: Floats, taus: Floats, horizon: float | Floats) -> Floats:
    """(n, k) losses, which mean nothing for a row that was censored before its horizon."""
    capped = np.clip(quantiles, _SMALLEST_TIME, np.reshape(horizon, (-1, 1)))
    errors = np.log(np.minimum(time, horizon))[:, None] - np.log(capped)
    return errors * (taus - (errors < 0))


def calibration_terms(
    observed: Observed, distribution: Distribution, taus: Floats, horizons: Floats
) -> tuple[Floats, Floats, Floats]:
    """(n, k) flags for failing by each capped quantile, their probabilities, and the quantiles."""
    capped = np.minimum(distribution.quantiles(taus), horizons[:, None])
    risk = 1 - distribution.survival_at(horizons)
    return observed.failed_by(capped).astype(np.float64), np.minimum(taus, risk[:, None]), capped


def interval_terms(
    observed: Observed, distribution: Distribution, levels: ArrayLike, horizons: Floats
) -> tuple[Floats, Floats, Floats]:
    """(n, k) flags for failing within each capped interval, their probabilities, and its widths."""
    at_ends = calibration_terms(observed, distribution, interval_ends(levels), horizons)
    covered, expected, width = (end[:, 1::2] - end[:, ::2] for end in at_ends)
    return np.maximum(covered, 0), expected, np.maximum(width, 0)


def interval_ends(levels: ArrayLike) -> Floats:
    """The lower and then the upper level of each central interval."""
    ends: Floats = 0.5 + check_taus(levels, "levels")[:, None] * [-0.5, 0.5]
    return ends.round(12).ravel()


def _levels(taus: ArrayLike | None, observed: Observed, prediction: Any, horizon: float) -> Floats:
    if taus is None and isinstance(prediction, Distribution):
        return observed.default_taus(horizon)
    return check_taus(DEFAULT_TAUS if taus is None else taus)
