"""The Brier score: the squared error of predicted risk, weighted to undo censoring."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pysurvq._utils.arrays import Floats, ratio, row_chunks
from pysurvq._utils.checks import check_count, check_times
from pysurvq.distributions import Distribution
from pysurvq.metrics.inputs import check_distribution, prepare
from pysurvq.metrics.observed import Estimate, Observed

N_TIMES = 101


def brier_score(
    y: Any,
    distribution: Distribution,
    times: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    cause: Any = None,
) -> Floats:
    """Compute the mean squared error of the predicted risk at each time.

    Parameters
    ----------
    y : structured array
        The outcomes, from `pysurvq.surv`. With delayed entry, time counts from each row's entry.
    distribution : Distribution
        A prediction for each row, from `predict_distribution` or `pysurvq.as_distribution`.
    times : array-like
        Times within the follow-up of the data and of the model, in any order.
    sample_weight : (n,) array-like, optional
        A weight of 2 counts like two copies of the row.
    cause : optional
        With competing risks, the label of the cause to score.

    Returns
    -------
    (m,) array
        The Brier scores, in the order of `times`. Lower is better.
    """
    points = check_times(times)
    last = points.max() if points.any() else None
    observed, scored, _ = prepare(
        y, check_distribution(distribution), sample_weight, cause, last, "times"
    )
    return brier_curve(observed, scored, points, np.zeros(len(points)), observed.reach)[0]


def integrated_brier_score(
    y: Any,
    distribution: Distribution,
    *,
    horizon: float | None = None,
    sample_weight: ArrayLike | None = None,
    n_times: int = N_TIMES,
    cause: Any = None,
) -> float:
    """Average the Brier score over the times from 0 to the horizon.

    Parameters
    ----------
    y : structured array
        The outcomes, from `pysurvq.surv`. With delayed entry, time counts from each row's entry.
    distribution : Distribution
        A prediction for each row, from `predict_distribution` or `pysurvq.as_distribution`.
    horizon : float, optional
        The time up to which the score looks. By default it is when fewer than a fifth would
        remain uncensored, or else the end of follow-up.
    sample_weight : (n,) array-like, optional
        A weight of 2 counts like two copies of the row.
    n_times : int, default 101
        The number of evenly spaced times in the trapezoid rule.
    cause : optional
        With competing risks, the label of the cause to score.

    Returns
    -------
    float
        The mean Brier score. Lower is better.
    """
    observed, scored, horizon = prepare(
        y, check_distribution(distribution), sample_weight, cause, horizon
    )
    times, shares = trapezoid_grid(horizon, check_count(n_times, "n_times", minimum=2))
    return brier_curve(observed, scored, times, shares, observed.horizons(horizon))[1].value


def trapezoid_grid(horizon: float, n_times: int = N_TIMES) -> tuple[Floats, Floats]:
    """Even times from 0 to the horizon, and each one's share of the mean over that range."""
    shares = np.full(n_times, 1 / (n_times - 1))
    shares[[0, -1]] /= 2
    return np.linspace(0, horizon, n_times), shares


def brier_curve(
    observed: Observed, distribution: Distribution, times: Floats, shares: Floats, horizons: Floats
) -> tuple[Floats, Estimate]:
    """The score at each time among the rows whose horizon is no earlier, and its mean over times.

    An error after a row's event is weighted by 1 / G(Y-), and one before its exit by 1 / G(t-).
    """
    outcome, censoring = observed.outcome, observed.censoring
    totals = np.array([outcome.weight @ (horizons >= time) for time in times])
    # In a small test set, no row may have a late horizon.
    shares = shares * (totals > 0) / (shares @ (totals > 0) or 1)
    per_weight, event_weight = ratio(shares, totals), observed.weights(np.inf)
    inverse = ratio(np.ones(len(times)), censoring.by_stratum(times))
    ended_by_time, followed_by_time = np.zeros(len(times)), np.zeros(inverse.shape)
    ended_by_row, followed_by_row = np.empty(len(outcome)), np.empty(len(outcome))
    for rows in row_chunks(len(outcome), 8 * len(times)):
        time, stratum = outcome.time[rows, None], censoring.stratum[rows]
        ended = outcome.event[rows, None] & (time <= times)
        errors = np.square(
            distribution[rows].survival(times) - ~(ended & observed.case[rows, None])
        )
        errors *= times <= horizons[rows, None]
        followed = errors * (~ended & (time >= times))
        errors *= ended
        members = stratum == np.arange(len(inverse))[:, None]
        ended_by_time += event_weight[rows] @ errors
        followed_by_time += (members * outcome.weight[rows]) @ followed * inverse
        ended_by_row[rows] = event_weight[rows] * (errors @ per_weight)
        followed_by_row[rows] = (((inverse * per_weight) @ followed.T) * members).sum(axis=0)
    curve = ratio(ended_by_time + followed_by_time.sum(axis=0), totals)

    def influence() -> Floats:
        own_mean = np.cumsum(per_weight * curve)[np.searchsorted(times, horizons, "right") - 1]
        strata, points = np.meshgrid(np.arange(len(inverse)), times, indexing="ij")
        followed = (followed_by_time * per_weight).ravel()
        return (
            ended_by_row
            + outcome.weight * (followed_by_row - own_mean)
            + censoring.influence(ended_by_row, outcome.time)
            + censoring.influence(followed, points.ravel(), strata.ravel())
        )

    return np.where(totals > 0, curve, np.nan), Estimate(float(curve @ shares), influence)
