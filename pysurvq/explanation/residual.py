"""How far each subject's outcome lies from their prediction."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import xlogy

from pysurvq._utils.arrays import Floats, ratio, row_chunks
from pysurvq.analysis.rows import Rows, events_of
from pysurvq.data.outcomes import Kind
from pysurvq.distributions import Distribution
from pysurvq.explanation.estimand import since_entry

# Within a step, the causes are taken to keep their shares of the hazard.
_HAZARD_STEPS = 64


def residuals(model: Any, X: Any, y: Any, *, cause: Any = None) -> pd.DataFrame:
    """Compute four residuals for each subject.

    Parameters
    ----------
    model : fitted model or Distribution
        Anything that `as_distribution` takes.
    X : data frame or (n, p) array
        The covariates. It may be None for a distribution.
    y : structured array
        The outcomes, from `surv`. With delayed entry, predictions are given survival to entry.
    cause : optional
        With competing risks, the cause whose events and cause-specific hazard are compared.

    Returns
    -------
    DataFrame
        `time`, `event`, the predicted `median`, and `residual`, which is log time - log median: a
        lower bound for a censored subject, and -inf where the median is not reached. `cox_snell`,
        `martingale` and `deviance` allow for censoring. They are NaN for a subject whose exit lies
        outside the times for which the model predicts.

    Examples
    --------
    >>> import pysurvq as sq
    >>> cohort = sq.simulate.cohort("weibull", n=300, random_state=0)
    >>> model = sq.CNQ("regression").fit(cohort.X, cohort.y)
    >>> sq.residuals(model, cohort.X, cohort.y).shape
    (300, 7)
    """
    rows = Rows.of(X, y, takes=tuple(Kind))
    outcome, predicted = rows.outcome, rows.predict(model)
    distribution = since_entry(predicted.of_cause(cause), outcome)
    event = events_of(outcome, cause, predicted)
    too_early = np.where(outcome.time <= np.ravel(predicted.start), np.nan, 1)
    median = distribution.quantiles(0.5)[:, 0] * too_early
    hazard = distribution.event_free.cumulative_hazard_at(outcome.time) * too_early
    if cause is not None:
        hazard = np.where(np.isnan(hazard), np.nan, _hazard_of_cause(distribution, outcome.time))
    with np.errstate(divide="ignore", invalid="ignore"):
        residual = np.log(outcome.time) - np.log(median)
        martingale = event.astype(np.float64) - hazard
        squared = np.where(np.isinf(hazard), np.inf, -2 * (martingale + xlogy(event, hazard)))
    columns = {
        "time": outcome.time,
        "event": event,
        "median": median,
        "residual": residual,
        "cox_snell": hazard + 0.0,
        "martingale": martingale,
        "deviance": np.sign(martingale) * np.sqrt(np.maximum(squared, 0)),
    }
    return pd.DataFrame(columns, index=rows.frame.index)


def _hazard_of_cause(incidence: Distribution, time: Floats) -> Floats:
    """The integral of dF / S, for the cause's incidence F and survival S free of every cause."""
    hazard = np.empty(len(time))
    for rows in row_chunks(len(time), 8 * _HAZARD_STEPS):
        part = incidence[rows]
        stop = np.minimum(time[rows, None], part.follow_up)
        times = part.start + (stop - part.start) * np.linspace(0, 1, _HAZARD_STEPS + 1)
        times = np.minimum(times, stop)
        total = part.event_free.cumulative_hazard_at(times).clip(max=700)
        shares = ratio(-np.diff(part.survival_at(times)), -np.diff(np.exp(-total))).clip(0, 1)
        hazard[rows] = (shares * np.diff(total)).sum(axis=1)
    return hazard
