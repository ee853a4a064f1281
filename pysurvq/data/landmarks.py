"""From repeated measurements to rows from which a model learns forecasts."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from pysurvq._utils.arrays import Booleans, Floats, Integers
from pysurvq._utils.checks import check_duration, check_same_index, check_times
from pysurvq.data.frames import as_frame
from pysurvq.data.outcomes import Kind, Outcome, as_outcome
from pysurvq.data.times import just_after, tie_rounding_errors

COLUMN = "landmark"


class Landmarks(NamedTuple):
    """A row for each subject at each landmark at which they are at risk.

    Parameters
    ----------
    X : DataFrame
        The covariates last known, and the landmark time in the column `landmark`. Each row keeps
        the index label of the row that it came from.
    y : structured array
        The time from the landmark to the event, censored at the window.
    groups : array
        Each row's subject, to pass as `groups`.
    """

    X: pd.DataFrame
    y: NDArray[np.void]
    groups: NDArray[Any]


def landmark(X: Any, y: Any, groups: Any, *, at: ArrayLike, window: float) -> Landmarks:
    """Stack the subjects at risk at each landmark time, with what was known of them then.

    A model fitted to these rows forecasts from a patient's latest values. Nothing measured after
    a landmark enters its rows, and a missing value is filled from the subject's earlier rows.

    Parameters
    ----------
    X : DataFrame or (n, p) array
        The covariates as they were at the start of each row's interval.
    y : structured array
        The intervals, from ``surv(stop, event, entry=start)``. It may have competing causes.
    groups : (n,) array-like or None
        The subject of each row. None means that each row is a subject.
    at : float or array-like
        The landmark times, on the axis of `y`.
    window : float
        How far ahead of each landmark to follow its subjects.

    Returns
    -------
    Landmarks
        The named tuple ``(X, y, groups)``, in order of landmark and then subject.

    Examples
    --------
    >>> import pysurvq as sq
    >>> visits = sq.surv([2, 6, 3], [0, 1, 0], entry=[0, 2, 0])
    >>> X, y, groups = landmark({"bili": [1.0, 4.0, 0.8]}, visits, [1, 1, 2], at=[0, 3], window=5)
    >>> X.assign(time=y["time"], event=y["event"], subject=groups)
       bili  landmark  time  event  subject
    0   1.0       0.0   5.0  False        1
    2   0.8       0.0   3.0  False        2
    1   4.0       3.0   3.0   True        1
    """
    check_same_index(X=X, groups=groups)
    frame, outcome = _check_rows(X, y, groups)
    landmarks = np.unique(check_times(at, "at"))
    if not len(landmarks):
        raise ValueError("`at` must hold at least one landmark time.")
    window = check_duration(window, "window")

    order = np.lexsort((outcome.time, outcome.subject))
    outcome = outcome[order]
    entry = np.zeros(len(outcome)) if outcome.entry is None else outcome.entry
    at_risk = [_at_risk(entry, outcome.time, time) for time in landmarks]
    rows, start = np.concatenate(at_risk), np.repeat(landmarks, list(map(len, at_risk)))

    known = _carried_forward(frame.iloc[order], outcome.subject).iloc[rows]
    ending = outcome[_end_of_spell(outcome, entry)[rows]]
    labels = order if groups is None else pd.Series(groups).to_numpy()[order]
    return Landmarks(
        known.assign(**{COLUMN: start}), _remaining(ending, start, window), labels[rows]
    )


def _check_rows(X: Any, y: Any, groups: Any) -> tuple[pd.DataFrame, Outcome]:
    frame, outcome = as_frame(X), as_outcome(y, groups=groups, takes=tuple(Kind))
    if len(frame) != len(outcome):
        raise ValueError(f"`X` has {len(frame)} rows but `y` has {len(outcome)}.")
    if COLUMN in frame.columns:
        raise ValueError(f"`X` already has a column named {COLUMN!r}. Rename it.")
    if n_repeats := pd.MultiIndex.from_arrays([outcome.subject, outcome.time]).duplicated().sum():
        raise ValueError(
            f"{n_repeats} row(s) end at the same time as another row of the same subject. "
            "Give each row its own (start, stop] interval."
        )
    if outcome.entry is None and outcome.n_subjects < len(outcome):
        raise ValueError(
            "Some subjects have several rows, but the outcome has no entry times. "
            "Give each row its own (start, stop] interval."
        )
    if frame.columns.equals(pd.RangeIndex(frame.shape[1])):
        frame = frame.add_prefix("x")
    return frame, outcome


def _at_risk(entry: Floats, exit_time: Floats, time: float) -> Integers:
    """The rows in force just after `time`: a visit at that very time is known."""
    rows = np.flatnonzero((entry <= just_after(time)) & (exit_time > just_after(time)))
    if not len(rows):
        raise ValueError(
            f"`at` holds {time:g}, when nobody is at risk. Follow-up runs from {entry.min():g} "
            f"to {exit_time.max():g}."
        )
    return rows


def _carried_forward(frame: pd.DataFrame, subject: Integers) -> pd.DataFrame:
    return frame.groupby(subject).ffill() if frame.isna().to_numpy().any() else frame


def _end_of_spell(outcome: Outcome, entry: Floats) -> Integers:
    """For each sorted row, the last row before a gap in its subject's follow-up, or its end."""
    goes_on: Booleans = (outcome.subject[1:] == outcome.subject[:-1]) & (
        entry[1:] == outcome.time[:-1]
    )
    ends = np.flatnonzero(np.append(~goes_on, True))
    return ends[np.searchsorted(ends, np.arange(len(outcome)))]


def _remaining(ending: Outcome, start: Floats, window: float) -> NDArray[np.void]:
    time = tie_rounding_errors(ending.time - start)
    in_window = time <= just_after(window)
    cut = replace(ending, time=np.minimum(time, window), event=ending.event & in_window, entry=None)
    if ending.cause is not None and not ending.event.all():
        cut = replace(cut, cause=np.where(cut.event, ending.cause, ending.cause[~ending.event][0]))
    return cut.to_surv()
