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
from pysurvq.nonparametric.censoring import Censoring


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
    """Compute the CNQ paper's pinball loss and interval coverage, among observed events.

    Use these scores to reproduce the paper, not to rank models: when subjects outlive follow-up,
    they reward quantiles that are too short. They take neither delayed entry nor competing risks.

    Parameters
    ----------
    y_train : structured array
        The outcomes of training. Each event is weighted by 1 / G(Y-), with G from these.
    y : structured array
        The outcomes to score, from `pysurvq.surv`.
    distribution : Distribution
        A prediction for each row, from `predict_distribution` or `pysurvq.as_distribution`.
    taus : array-like, default (0.1, 0.25, 0.5, 0.75, 0.9)
        The quantile levels of the loss.
    truncate : float, optional
        A percentile, such as 99, at which to cap the censoring weights.
    sample_weight, train_weight : array-like, optional
        The weights of the rows of `y` and of `y_train`.

    Returns
    -------
    Series
        `ipcw_pinball`, `ipcw_coverage_50`, `ipcw_coverage_80` and `effective_sample_size`.
    """
    training = as_outcome(y_train, train_weight, user="This score")
    outcome = scored_outcome(y, check_distribution(distribution), sample_weight, takes=())
    percentile = None if truncate is None else check_percentile(truncate, "truncate")
    weight = Censoring.fit(training).applied_to(outcome).weights(truncate=percentile)

    levels, end = check_taus(taus), training.time[training.weight > 0].max()
    quantiles = np.minimum(distribution.quantiles(levels), end)
    losses = pinball_terms(outcome.time, quantiles, levels, np.inf)
    scores = {"ipcw_pinball": weighted_mean(weight, losses).mean()}
    for level in INTERVAL_LEVELS:
        lower, upper = np.minimum(distribution.quantiles(interval_ends(level)), end).T
        covered = ((lower <= outcome.time) & (outcome.time <= upper)).astype(np.float64)
        scores[f"ipcw_coverage_{100 * level:.0f}"] = weighted_mean(weight, covered)
    scores["effective_sample_size"] = weight.sum() ** 2 / (weight**2 @ (1 / outcome.count) or 1)
    return pd.Series(scores, dtype=np.float64)
