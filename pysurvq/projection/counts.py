"""The mean, variance and prediction interval of the number of events still to come."""

import numpy as np
from scipy.stats import beta

from pysurvq._utils.arrays import Floats, row_chunks
from pysurvq.distributions import Distribution
from pysurvq.projection.dropout import Dropout
from pysurvq.projection.evidence import EXACT, Evidence
from pysurvq.projection.interim import Interim

_STEPS = 200


def future_events(
    distribution: Distribution,
    interim: Interim,
    dropout: Dropout,
    times: Floats,
    evidence: Evidence = EXACT,
) -> tuple[Floats, Floats]:
    """The mean and variance of the count of new events by each time.

    `distribution` has a row per subject at risk, and every time is past the cutoff.
    """
    if not len(times) or not interim.at_risk.any():
        return np.zeros(len(times)), np.zeros(len(times))
    steps = np.union1d(np.linspace(interim.cutoff, times.max(), _STEPS + 1), times)
    subjects, entry = interim.outcome[interim.at_risk], interim.entry[interim.at_risk]
    n_bins = len(evidence.events)
    by_bin = np.zeros((n_bins, len(steps)))
    chance_variance, dropout_shift = np.zeros(len(steps)), np.zeros(len(steps))
    for rows in row_chunks(len(subjects), 4 * len(steps)):
        so_far, weight = subjects.time[rows, None], subjects.weight[rows]
        # The first step runs from the last contact to the cutoff, and is often empty.
        ends = np.minimum(steps - entry[rows, None], distribution[rows].follow_up)
        follow_up = np.hstack([so_far, np.maximum(ends, so_far)])
        failing = _failing(distribution[rows], follow_up)
        staying = dropout.staying(follow_up)
        seen = failing * staying
        chance = np.cumsum(seen, axis=1)
        chance_variance += weight @ (chance * (1 - chance))
        dropout_shift += weight @ (failing * staying ** (1 + dropout.relative_error) - seen)
        cells = np.searchsorted(evidence.edges, follow_up[:, 1:]) * len(steps)
        cells += np.arange(len(steps))
        events = np.bincount(cells.ravel(), (weight[:, None] * seen).ravel(), by_bin.size)
        by_bin += events.reshape(by_bin.shape)
    by_bin = np.cumsum(by_bin, axis=1)
    mean = by_bin.sum(axis=0)
    # A hazard learnt from d events is off by a share 1/sqrt(d). Where m events are expected, that
    # adds m / d of the variance that chance gives them.
    inflation = (1 / evidence.events) @ by_bin**2 / np.where(mean > 0, mean, 1)
    variance = chance_variance * (1 + inflation) + np.cumsum(dropout_shift) ** 2
    asked = np.searchsorted(steps, times)
    return mean[asked], variance[asked]


def count_interval(
    mean: Floats, variance: Floats, most: float, level: float
) -> tuple[Floats, Floats]:
    """Whole-number limits from the beta distribution on [0, `most`] with these moments."""
    lower, upper = mean.copy(), mean.copy()
    random = (variance > 0) & (mean > 0) & (mean < most)
    share = mean[random] / most
    size = np.maximum(share * (1 - share) * most**2 / variance[random] - 1, 1e-6)
    lower[random], upper[random] = beta.interval(level, share * size, (1 - share) * size, 0, most)
    return np.minimum(lower.round(), most), np.minimum(upper.round(), most)


def _failing(distribution: Distribution, follow_up: Floats) -> Floats:
    """The chance of failing in each step, given survival to the first time."""
    survival = distribution.survival_at(follow_up)
    # Someone who has outlived their whole curve fails as soon as follow-up goes on.
    overdue = (follow_up == follow_up[:, :1]).astype(np.float64)
    conditional = np.divide(survival, survival[:, :1], out=overdue, where=survival[:, :1] > 0)
    return -np.diff(conditional, axis=1)
