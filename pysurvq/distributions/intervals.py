"""Confidence limits from a distribution's draws. The formulas are in docs/predictions.md."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy.special import ndtri

from pysurvq._utils.arrays import Floats, ratio
from pysurvq._utils.checks import check_confidence
from pysurvq.distributions.areas import gauss_legendre

if TYPE_CHECKING:
    from pysurvq.distributions.base import Distribution

# Beyond these cumulative hazards survival is 1 or 0 to rounding.
_LEAST_HAZARD, _MOST_HAZARD = 1e-15, 700.0
# A draw counts as at most this many times the estimate, or as this fraction of it. One draw with
# no hazard then cannot decide an interval, and only intervals that say nothing anyway are cut.
MOST_RATIO = 20.0
HIGHEST_LEVEL = 1 - 1e-15
# Only the spread of the draws' restricted means is needed, which a few nodes give.
_MEAN_NODES = 8


class Interval(NamedTuple):
    """Predictions with their pointwise confidence limits, as three arrays of one shape.

    Parameters
    ----------
    estimate : array
        The predictions, as they are without `confidence`.
    lower, upper : array
        Their limits.
    """

    estimate: Floats
    lower: Floats
    upper: Floats


def normal_quantile(confidence: Any) -> float:
    """How many standard errors a two-sided interval reaches."""
    return float(ndtri((1 + check_confidence(confidence)) / 2))


def survival_limits(distribution: "Distribution", times: Floats, z: float) -> Floats:
    """(2, n, m) limits that are symmetric on the log cumulative hazard."""
    hazards = distribution._cumulative_hazard(times) * distribution._centre_of_draws(times)
    return hazard_limits(hazards, distribution._hazard_draws(times), z)


def hazard_limits(hazards: Floats, draws: Iterable[Floats], z: float) -> Floats:
    """The lower and upper survival, from a cumulative hazard and its draws."""
    return np.exp(-hazards * _factors(-z, _log_error(hazards, draws)))


def quantile_limits(distribution: "Distribution", taus: Floats, z: float) -> Floats:
    """(2, n, k) limits by Woodruff's method: the quantiles at the limits of each level."""
    times = np.minimum(distribution._quantiles(taus), distribution.follow_up)
    centre = distribution._centre_of_draws(times)
    hazards = distribution._cumulative_hazard(times) * centre
    errors = _log_error(hazards, distribution._hazard_draws(times))
    levels = -np.expm1(np.log1p(-taus) * _factors(z, errors) / centre)
    limits = [distribution._quantiles(np.minimum(side, HIGHEST_LEVEL)) for side in levels]
    return np.where(np.array(limits) > distribution.follow_up, np.inf, limits)


def rmst_limits(distribution: "Distribution", means: Floats, horizon: float, z: float) -> Floats:
    """(2, n, 1) limits, from those of the mean survival between the start and the horizon."""
    start = np.minimum(distribution.start, horizon)
    # The nodes stop where a row's curve has fallen, so that a steep curve is resolved too.
    stop = np.minimum(distribution._quantiles(np.array([0.995])), horizon)
    nodes, weights = gauss_legendre(_MEAN_NODES)
    span = np.broadcast_to(horizon - start, stop.shape)
    covered = np.where(stop > start, ratio(stop - start, span), 1)
    draws = distribution._hazard_draws(start + span * covered * nodes)
    with np.errstate(divide="ignore"):
        hazards = -np.log(np.clip(ratio(means - start, span), 0, 1))
        of_draws = (-np.log(covered * (np.exp(-each) @ weights[:, None])) for each in draws)
        return start + span * hazard_limits(hazards, of_draws, z)


def _log_error(hazards: Floats, draws: Iterable[Floats]) -> Floats:
    """The standard deviation of the draws' log cumulative hazards, holding one draw at a time."""
    hazards = np.clip(hazards, _LEAST_HAZARD, _MOST_HAZARD)
    count, total, squares = 0, np.zeros(hazards.shape), np.zeros(hazards.shape)
    for draw in draws:
        deviation = np.log(np.clip(draw / hazards, 1 / MOST_RATIO, MOST_RATIO))
        total += deviation
        squares += deviation * deviation
        count += 1
    return np.sqrt(np.maximum(squares / count - (total / count) ** 2, 0))


def _factors(z: float, errors: Floats) -> Floats:
    return np.exp(np.multiply.outer([-z, z], errors))
