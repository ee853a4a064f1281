"""The CNQ paper's scores, which count observed events only."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pysurvq._utils.checks import DEFAULT_TAUS, check_percentile, check_taus
from pysurvq.data.outcomes import as_outcome
from pysurvq.distributions import Distribution
from pysurvq.metrics.inputs import check_distribution, scored_outcome, weighted_mean
from pysurvq.metrics.quantiles import INTERVAL_LEVELS, interval_ends, pinball_terms
from pysurvq.nonparametric.censoring import censoring_curve, censoring_weights, truncate_weights


def ipcw_scores(
    y_train: Any,
    y: Any,
    distribution: Distribution,
    taus: ArrayLike = DEFAULT_TAUS,
    *,
    truncate: float | None = None,
    sample_weight: ArrayLike | None = None,
    train_weight: ArrayLike | None = None,
) -> pd.Series:
    """The paper's pinball loss and interval coverage, and the effective sample size.

    Each event is weighted by 1 / G(Y-), with G from `y_train`. `truncate=99` caps these weights
    at their 99th percentile. Use the scores to reproduce the paper, not to rank models: when
    subjects outlive follow-up, they reward quantiles that are too short.
    """
    training = as_outcome(y_train, train_weight)
    outcome = scored_outcome(y, check_distribution(distribution), sample_weight)
    weight = censoring_weights(outcome, censoring_curve(training))
    if truncate is not None:
        weight = truncate_weights(weight, outcome, check_percentile(truncate, "truncate"))

    levels, end = check_taus(taus), training.time[training.weight > 0].max()
    quantiles = np.minimum(distribution.quantiles(levels), end)
    losses = pinball_terms(outcome.time, quantiles, levels, np.inf)
    scores = {"ipcw_pinball": weighted_mean(weight, losses).mean()}
    for level in INTERVAL_LEVELS:
        lower, upper = np.minimum(distribution.quantiles(interval_ends(level)), end).T
        covered = ((lower <= outcome.time) & (outcome.time <= upper)).astype(np.float64)
        scores[f"ipcw_coverage_{100 * level:.0f}"] = weighted_mean(weight, covered)
    scores["effective_sample_size"] = weight.sum() ** 2 / (weight @ weight) if weight.any() else 0
    return pd.Series(scores, dtype=np.float64)
