"""Each subject's predicted quantiles, set against what happened to them."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import xlogy

from pysurvq._utils.checks import DEFAULT_TAUS, check_times
from pysurvq.analysis.inputs import Analysis, Rows, sorted_taus

MAX_CURVES = 1000
_CURVE_POINTS = 400


def patient_profiles(
    model: Any, X: Any, y: Any = None, *, taus: ArrayLike = DEFAULT_TAUS, labels: Any = None
) -> Analysis:
    """The quantiles of the subjects in `X`, named by `labels` or else by its index.

    The table has `patient`, `tau`, `quantile`, the end of the model's `follow_up` and, if `y` is
    given, the observed `time` and `event`.
    """
    rows, levels = Rows.of(model, X), sorted_taus(taus)
    distribution = rows.predict(model)
    table = pd.DataFrame(
        {
            "patient": np.repeat(_names(rows, labels), len(levels)),
            "tau": np.tile(levels, len(rows)),
            "quantile": distribution.quantiles(levels).ravel(),
            "follow_up": np.broadcast_to(distribution.follow_up, (len(rows), len(levels))).ravel(),
        }
    )
    if y is not None:
        outcome = rows.outcome(y)
        table["time"] = np.repeat(outcome.time, len(levels))
        table["event"] = np.repeat(outcome.event, len(levels))
    note = "An infinite quantile is not reached: it lies past the model's follow-up."
    notes = (note,) if np.isinf(table["quantile"]).any() else ()
    shown = ("patient", "quantile") if y is None else ("patient", "time", "event", "quantile")
    return Analysis("Predicted survival-time quantiles by patient", table, notes, shown)


def survival_table(
    model: Any, X: Any, times: ArrayLike | None = None, labels: Any = None
) -> pd.DataFrame:
    """The `survival` of each `patient` at each `time`, by default over all of follow-up."""
    rows = Rows.of(model, X)
    if len(rows) > MAX_CURVES:
        raise ValueError(f"`X` has {len(rows)} rows, but a plot holds {MAX_CURVES}. Choose fewer.")
    distribution = rows.predict(model)
    if times is None:
        if np.isinf(distribution.max_time):
            raise ValueError("This model's follow-up has no end. Give `times`.")
        times = np.linspace(0, distribution.max_time, _CURVE_POINTS)
    points = np.unique(check_times(times))
    return pd.DataFrame(
        {
            "patient": np.repeat(_names(rows, labels), len(points)),
            "time": np.tile(points, len(rows)),
            "survival": distribution.survival(points).ravel(),
        }
    )


def residuals(model: Any, X: Any, y: Any) -> pd.DataFrame:
    """A row per subject: `time`, `event`, the predicted `median` and four residuals.

    `residual` is log time - log median: a lower bound for a censored subject, and -inf where the
    median is not reached. `cox_snell`, `martingale` and `deviance` allow for censoring, and are NaN
    for a subject who outlives the model's follow-up.
    """
    rows = Rows.of(model, X)
    outcome, distribution = rows.outcome(y), rows.predict(model)
    median = distribution.quantiles(0.5)[:, 0]
    with np.errstate(divide="ignore", invalid="ignore"):
        residual = np.log(outcome.time) - np.log(median)
        hazard = np.abs(np.log(distribution.survival_at(outcome.time)))
        martingale = outcome.event.astype(np.float64) - hazard
        squared = np.where(
            np.isinf(hazard), np.inf, -2 * (martingale + xlogy(outcome.event, hazard))
        )
    columns = {
        "time": outcome.time,
        "event": outcome.event,
        "median": median,
        "residual": residual,
        "cox_snell": hazard,
        "martingale": martingale,
        "deviance": np.sign(martingale) * np.sqrt(np.maximum(squared, 0)),
    }
    return pd.DataFrame(columns, index=rows.frame.index)


def _names(rows: Rows, labels: Any) -> NDArray[Any]:
    names = pd.Series(rows.frame.index.to_flat_index() if labels is None else labels).map(str)
    rows.check_length(len(names), "labels")
    # Rows that share a label are still separate profiles.
    repeat = names.groupby(names.to_numpy()).cumcount() + 1
    return np.where(repeat == 1, names, names + " (" + repeat.astype(str) + ")")
