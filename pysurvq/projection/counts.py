"""The mean, variance and prediction interval of the number of events still to come.

The formulas are in docs/explanation.md, under "Event projection".
"""

from typing import Protocol

import numpy as np
from scipy.stats import beta

from pysurvq._utils.arrays import Floats, row_chunks
from pysurvq._utils.thinning import representatives
from pysurvq.distributions import N_DRAWS, Distribution
from pysurvq.distributions.mixture import one_completion_each
from pysurvq.projection.evidence import EXACT, Evidence
from pysurvq.projection.interim import Interim

# Steps of the integral over future time, and the fewer steps and rows that size its error.
_STEPS = 200
_STEPS_PER_DRAW = 20
_ROWS_PER_DRAW = 500


class Leaving(Protocol):
    @property
    def relative_error(self) -> float: ...

    def staying(self, follow_up: Floats) -> Floats: ...


def future_events(
    distribution: Distribution,
    interim: Interim,
    dropout: Leaving,
    times: Floats,
    evidence: Evidence = EXACT,
) -> tuple[Floats, Floats]:
    """The mean and variance of the count of new events by each time.

    `distribution` has a row per subject at risk, and every time is past the cutoff.
    """
    if not len(times) or not interim.at_risk.any():
        return np.zeros(len(times)), np.zeros(len(times))
    steps = _steps(interim, times, _STEPS)
    weights = interim.outcome.weight[interim.at_risk]
    by_bin = np.zeros((len(evidence.events), len(steps)))
    chance_variance, dropout_shift = np.zeros(len(steps)), np.zeros(len(steps))
    for rows in row_chunks(len(weights), 4 * len(steps)):
        weight = weights[rows]
        follow_up = _follow_up(distribution, interim, rows, steps)
        failing = _failing(distribution[rows].given(follow_up[:, 0]), follow_up)
        staying = dropout.staying(follow_up)
        seen = failing * staying
        chance = np.cumsum(seen, axis=1)
        chance_variance += weight @ (chance * (1 - chance))
        dropout_shift += weight @ (failing * staying ** (1 + dropout.relative_error) - seen)
        # A step that crosses an edge belongs to the bin before it, where tied events fall.
        cells = np.searchsorted(evidence.edges, follow_up[:, :-1], side="right") * len(steps)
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


def variance_of_fit(
    distribution: Distribution, interim: Interim, dropout: Leaving, times: Floats
) -> Floats:
    """The variance of the expected count over the model's draws; `NoDrawsError` without any."""
    distribution.draws(N_DRAWS)
    if not len(times) or not interim.at_risk.any():
        return np.zeros(len(times))
    subjects, steps = interim.outcome[interim.at_risk], _steps(interim, times, _STEPS_PER_DRAW)
    ends = _follow_up(distribution, interim, slice(None), steps[-1:])
    rows, weight = representatives(
        _failing(distribution.given(ends[:, 0]), ends)[:, 0], subjects.weight, _ROWS_PER_DRAW
    )
    follow_up = _follow_up(distribution, interim, rows, steps)
    staying = dropout.staying(follow_up)
    draws = one_completion_each(distribution[rows]).given(follow_up[:, 0]).draws(N_DRAWS)
    counts = [np.cumsum(weight @ (_failing(draw, follow_up) * staying)) for draw in draws]
    return np.asarray(np.var(counts, axis=0)[np.searchsorted(steps, times)])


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


def _steps(interim: Interim, times: Floats, n_steps: int) -> Floats:
    return np.union1d(np.linspace(interim.cutoff, times.max(), n_steps + 1), times)


def _follow_up(
    distribution: Distribution, interim: Interim, rows: slice | np.ndarray, steps: Floats
) -> Floats:
    """Each subject's follow-up so far, and then at each step of the study's clock."""
    so_far, entry = (each[interim.at_risk][rows, None] for each in (interim.so_far, interim.entry))
    # The first step runs from the last contact to the cutoff, and is often empty.
    times = np.hstack([so_far, np.maximum(steps - entry, so_far)])
    return np.minimum(times, distribution[rows].follow_up)


def _failing(given_so_far: Distribution, follow_up: Floats) -> Floats:
    """The chance of failing in each step."""
    return -np.diff(given_so_far.survival_at(follow_up), axis=1)
