"""The Brier score: the squared error of predicted survival, weighted to undo censoring."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pysurvq._utils.arrays import Floats, row_chunks
from pysurvq._utils.checks import check_count, check_times
from pysurvq.data.outcomes import Outcome
from pysurvq.distributions import Distribution
from pysurvq.metrics.inputs import check_distribution, failed_by, resolve_horizon, scored_outcome
from pysurvq.nonparametric.censoring import censoring_curve, censoring_weights
from pysurvq.nonparametric.curves import StepCurve

N_TIMES = 101


@dataclass(frozen=True)
class BrierTerms:
    """Squared errors, summed over rows for each time and over times for each row."""

    curve: Floats  # (m,) the score at each time
    alive_by_time: Floats  # (m,) what the rows still alive at each time add to the mean over times
    failed: Floats  # (n,) errors after a row's event, to be weighted by 1 / G(Y-)
    alive: Floats  # (n,) errors while a row is alive, already weighted by 1 / G(t-)


def brier_score(
    y: Any, distribution: Distribution, times: ArrayLike, *, sample_weight: ArrayLike | None = None
) -> Floats:
    """(m,) Brier scores at `times`, in the order asked. Lower is better."""
    outcome = scored_outcome(y, check_distribution(distribution), sample_weight)
    points = check_times(times)
    if points.any():
        resolve_horizon(outcome, [distribution], points.max(), "times")
    censoring = censoring_curve(outcome)
    return brier_terms(outcome, distribution, censoring, points, np.zeros(len(points))).curve


def integrated_brier_score(
    y: Any,
    distribution: Distribution,
    *,
    horizon: float | None = None,
    sample_weight: ArrayLike | None = None,
    n_times: int = N_TIMES,
) -> float:
    """The mean Brier score from 0 to `horizon`, by the trapezoid rule on `n_times` even times."""
    outcome = scored_outcome(y, check_distribution(distribution), sample_weight)
    horizon = resolve_horizon(outcome, [distribution], horizon)
    times, shares = trapezoid_grid(horizon, check_count(n_times, "n_times", minimum=2))
    return float(brier_score(outcome, distribution, times) @ shares)


def trapezoid_grid(horizon: float, n_times: int = N_TIMES) -> tuple[Floats, Floats]:
    """Even times from 0 to the horizon, and each one's share of the mean over that range."""
    shares = np.full(n_times, 1 / (n_times - 1))
    shares[[0, -1]] /= 2
    return np.linspace(0, horizon, n_times), shares


def brier_terms(
    outcome: Outcome,
    distribution: Distribution,
    censoring: StepCurve,
    times: Floats,
    shares: Floats,
) -> BrierTerms:
    """Sum the errors in chunks of rows. `shares` weights the times in each row's sums."""
    event_weight = censoring_weights(outcome, censoring)
    failed_curve, alive_curve = np.zeros(len(times)), np.zeros(len(times))
    failed_sums, alive_sums = np.empty(len(outcome)), np.empty(len(outcome))
    uncensored = censoring.before(times)
    for rows in row_chunks(len(outcome), len(times)):
        part, survival = outcome[rows], distribution[rows].survival(times)
        failed = failed_by(part, times)
        failed_errors = failed * survival**2
        alive_errors = (~failed & (part.time[:, None] >= times)) * (1 - survival) ** 2 / uncensored
        failed_curve += event_weight[rows] @ failed_errors
        alive_curve += part.weight @ alive_errors
        failed_sums[rows], alive_sums[rows] = failed_errors @ shares, alive_errors @ shares
    total = outcome.weight.sum()
    curve = (failed_curve + alive_curve) / total
    return BrierTerms(curve, shares * alive_curve / total, failed_sums, alive_sums)
