"""Scores of predicted quantiles, restricted to a horizon so that censoring cannot bias them."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pysurvq._utils.arrays import Floats
from pysurvq._utils.checks import DEFAULT_TAUS, check_taus
from pysurvq.data.outcomes import Outcome
from pysurvq.distributions import Distribution
from pysurvq.metrics.inputs import (
    as_quantiles,
    check_distribution,
    failed_by,
    resolve_horizon,
    scored_outcome,
    weighted_mean,
)
from pysurvq.nonparametric.censoring import censoring_curve, censoring_weights

INTERVAL_LEVELS = (0.5, 0.8)
# A quantile that underflows to 0 gets a very large loss, not an infinite one.
_SMALLEST_TIME = np.finfo(np.float64).tiny


def pinball_loss(
    y: Any,
    prediction: Any,
    taus: ArrayLike = DEFAULT_TAUS,
    *,
    horizon: float | None = None,
    sample_weight: ArrayLike | None = None,
) -> float:
    """The restricted pinball loss on log time, averaged over `taus`. Lower is better.

    `prediction` is a distribution, or an (n, k) matrix of its quantiles at `taus`. Times and
    quantiles are capped at `horizon`, so a quantile that was not reached has a loss too.
    """
    losses = pinball_by_level(y, prediction, taus, horizon=horizon, sample_weight=sample_weight)
    return float(losses.mean())


def pinball_by_level(
    y: Any,
    prediction: Any,
    taus: ArrayLike = DEFAULT_TAUS,
    *,
    horizon: float | None = None,
    sample_weight: ArrayLike | None = None,
) -> Floats:
    """(k,) restricted pinball losses, one for each of `taus`."""
    outcome, horizon, known = _restrict(y, prediction, horizon, sample_weight)
    levels = check_taus(taus)
    losses = pinball_terms(outcome.time, as_quantiles(prediction, levels), levels, horizon)
    return weighted_mean(known, losses)


def quantile_calibration(
    y: Any,
    distribution: Distribution,
    taus: ArrayLike = DEFAULT_TAUS,
    *,
    horizon: float | None = None,
    sample_weight: ArrayLike | None = None,
) -> pd.DataFrame:
    """The share `observed` to fail by each quantile or the horizon, and the share `expected`."""
    outcome, horizon, known = _restrict(y, check_distribution(distribution), horizon, sample_weight)
    levels = check_taus(taus)
    failed, expected = calibration_terms(outcome, distribution, levels, horizon)
    return pd.DataFrame(
        {
            "tau": levels,
            "observed": weighted_mean(known, failed),
            "expected": weighted_mean(outcome.weight, expected),
        }
    )


def interval_coverage(
    y: Any,
    distribution: Distribution,
    levels: ArrayLike = INTERVAL_LEVELS,
    *,
    horizon: float | None = None,
    sample_weight: ArrayLike | None = None,
) -> pd.DataFrame:
    """The `coverage` and mean `width` of central intervals, cut off at the horizon.

    Compare the coverage with `expected`: an interval that is cut off holds less than its level.
    """
    outcome, horizon, known = _restrict(y, check_distribution(distribution), horizon, sample_weight)
    levels = check_taus(levels, "levels")
    covered, expected, width = interval_terms(outcome, distribution, levels, horizon)
    return pd.DataFrame(
        {
            "level": levels,
            "coverage": weighted_mean(known, covered),
            "expected": weighted_mean(outcome.weight, expected),
            "width": weighted_mean(outcome.weight, width),
        }
    )


def crossing_rate(prediction: Any, taus: ArrayLike = DEFAULT_TAUS) -> float:
    """The share of rows whose quantiles at `taus`, as the model gave them, are out of order."""
    if isinstance(prediction, Distribution):
        crossed = prediction.crossing(taus)
    else:
        levels = check_taus(taus)
        quantiles = as_quantiles(prediction, levels)[:, np.argsort(levels)]
        crossed = np.asarray((quantiles[:, 1:] < quantiles[:, :-1]).any(axis=1))
    return float(weighted_mean(np.ones(len(crossed)), crossed.astype(np.float64)))


def pinball_terms(time: Floats, quantiles: Floats, taus: Floats, horizon: float) -> Floats:
    """(n, k) losses, which mean nothing for a row that was censored before the horizon."""
    capped = np.clip(quantiles, _SMALLEST_TIME, horizon)
    errors = np.log(np.minimum(time, horizon))[:, None] - np.log(capped)
    return errors * (taus - (errors < 0))


def calibration_terms(
    outcome: Outcome, distribution: Distribution, taus: Floats, horizon: float
) -> tuple[Floats, Floats]:
    """(n, k) flags for failing by each capped quantile, and their predicted probabilities."""
    failed = failed_by(outcome, np.minimum(distribution.quantiles(taus), horizon))
    return failed.astype(np.float64), np.minimum(taus, 1 - distribution.survival(horizon))


def interval_terms(
    outcome: Outcome, distribution: Distribution, levels: ArrayLike, horizon: float
) -> tuple[Floats, Floats, Floats]:
    """(n, k) flags for failing within each capped interval, their probabilities, and its widths."""
    ends = interval_ends(levels)
    failed, expected = calibration_terms(outcome, distribution, ends, horizon)
    capped = np.minimum(distribution.quantiles(ends), horizon)
    covered, expected, width = (end[:, 1::2] - end[:, ::2] for end in (failed, expected, capped))
    return np.maximum(covered, 0), expected, np.maximum(width, 0)


def interval_ends(levels: ArrayLike) -> Floats:
    """The lower and then the upper level of each central interval."""
    ends: Floats = 0.5 + check_taus(levels, "levels")[:, None] * [-0.5, 0.5]
    return ends.round(12).ravel()


def _restrict(
    y: Any, prediction: Any, horizon: float | None, sample_weight: ArrayLike | None
) -> tuple[Outcome, float, Floats]:
    outcome = scored_outcome(y, prediction, sample_weight)
    horizon = resolve_horizon(outcome, [prediction], horizon)
    return outcome, horizon, censoring_weights(outcome, censoring_curve(outcome), horizon)
