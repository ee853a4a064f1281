"""The predicted quantiles and curves of chosen subjects."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from pysurvq._utils.checks import check_times
from pysurvq.analysis.results import Analysis
from pysurvq.analysis.rows import Rows, events_of
from pysurvq.data.outcomes import Kind
from pysurvq.distributions import Distribution, NoDrawsError
from pysurvq.explanation.estimand import Estimand, levels_for, since_entry

MAX_CURVES = 1000
NAMED_CURVES = 10  # more than this cannot be told apart, so they get no names and no bands
_CURVE_POINTS = 400


def patient_profiles(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    taus: ArrayLike | None = None,
    labels: Any = None,
    cause: Any = None,
    given: ArrayLike | None = None,
    confidence: float | None = None,
) -> Analysis:
    """List chosen subjects' predicted quantiles, beside what happened to them.

    Parameters
    ----------
    model : fitted model or Distribution
        Anything that `as_distribution` takes.
    X : data frame or (n, p) array
        A row per subject. It may be None for a distribution.
    y : structured array, optional
        Their outcomes. With delayed entry, each subject's quantiles are given survival to entry.
    taus : array-like, optional
        Quantile levels: by default 0.1, 0.25, 0.5, 0.75 and 0.9, or lower ones for a `cause`.
    labels : (n,) array-like, optional
        A name for each subject; by default the index of `X`.
    cause : optional
        With competing risks, the cause whose cumulative incidence is read.
    given : float or (n,) array-like, optional
        A time to which each subject is known to have survived.
    confidence : float, optional
        A level such as 0.95, to add a confidence interval for each quantile.

    Returns
    -------
    Analysis
        Its table has `patient`, `tau`, `quantile` and the end of the model's `follow_up`. With
        `confidence` it has `lower` and `upper`. With `y` it has the observed `time` and `event`
        and, with competing risks, `competing` for an event of another cause.

    Examples
    --------
    >>> import pysurvq as sq
    >>> cohort = sq.simulate.cohort("weibull", n=300, random_state=0)
    >>> model = sq.CNQ("regression").fit(cohort.X, cohort.y)
    >>> sq.patient_profiles(model, cohort.X[:2], taus=0.5, labels=["A", "B"]).table.shape
    (2, 4)
    """
    rows = Rows.without_outcome(model, X) if y is None else Rows.of(X, y, takes=tuple(Kind))
    estimand, predicted = Estimand(cause, given), rows.predict(model)
    distribution = since_entry(estimand(predicted), rows.outcome)
    levels = levels_for(taus, distribution)
    columns: dict[str, Any] = {"patient": _names(rows, labels)[:, None], "tau": levels}
    if confidence is None:
        columns["quantile"] = distribution.quantiles(levels)
    else:
        limits = distribution.quantiles(levels, confidence=confidence)
        columns |= dict(zip(("quantile", "lower", "upper"), limits, strict=True))
    columns["follow_up"] = distribution.follow_up
    outcomes: dict[str, Any] = {}
    if y is not None:
        outcomes = {"time": rows.outcome.time, "event": events_of(rows.outcome, cause, predicted)}
        if cause is not None:
            outcomes["competing"] = rows.outcome.event & ~outcomes["event"]
    table = _long(columns | {name: values[:, None] for name, values in outcomes.items()})
    notes = estimand.notes(distribution)
    if np.isinf(table["quantile"]).any():
        notes.append("An infinite quantile is not reached within the model's follow-up.")
    by_level = ("patient", *outcomes, "quantile") if confidence is None else ()
    return Analysis("Predicted survival-time quantiles by patient", table, tuple(notes), by_level)


def survival_table(
    model: Any,
    X: Any,
    times: ArrayLike | None,
    labels: Any,
    estimand: Estimand,
    confidence: float | None,
) -> pd.DataFrame:
    """The `survival` of each `patient` at each `time`, with `lower` and `upper` if known."""
    rows = Rows.without_outcome(model, X)
    if len(rows) > MAX_CURVES:
        raise ValueError(f"`X` has {len(rows)} rows, but a plot holds {MAX_CURVES}. Choose fewer.")
    distribution = estimand(rows.predict(model), any_event=True)
    points = np.unique(check_times(_all_of_follow_up(distribution) if times is None else times))
    curves = {"survival": distribution.survival(points)}
    if confidence is not None and len(rows) <= NAMED_CURVES:
        with suppress(NoDrawsError):
            _, curves["lower"], curves["upper"] = distribution.survival(
                points, confidence=confidence
            )
    unknown = points < distribution.start
    curves = {name: np.where(unknown, np.nan, values) for name, values in curves.items()}
    return _long({"patient": _names(rows, labels)[:, None], "time": points, **curves})


def _all_of_follow_up(distribution: Distribution) -> np.ndarray:
    if np.isinf(distribution.max_time):
        raise ValueError("This model's follow-up has no end. Give `times`.")
    return np.linspace(np.min(distribution.start), distribution.max_time, _CURVE_POINTS)


def _long(columns: dict[str, Any]) -> pd.DataFrame:
    """A row for each cell of arrays that broadcast to a row per subject."""
    cells = np.broadcast_arrays(*columns.values())
    return pd.DataFrame({name: each.ravel() for name, each in zip(columns, cells, strict=True)})


def _names(rows: Rows, labels: Any) -> NDArray[Any]:
    names = pd.Series(rows.frame.index.to_flat_index() if labels is None else labels).map(str)
    names = rows.keep(names, "labels")
    # Rows that share a label are still separate profiles.
    repeat = names.groupby(names.to_numpy()).cumcount() + 1
    return np.where(repeat == 1, names, names + " (" + repeat.astype(str) + ")")
