"""Covariates that cannot be meant as such: the outcome itself, and row identifiers."""

import re
from collections.abc import Sequence

import numpy as np

from pysurvq._utils.arrays import Floats
from pysurvq._utils.callers import warn_caller
from pysurvq.data.outcomes import Outcome

# "id", "pid", "patient_id", "PatientID", and the row numbers that pandas writes to a file.
_IDENTIFIER = re.compile(r"(?i:(.*[\W_]|p|pat|patient|u?subj|subject)?id|unnamed: 0)|.*[a-z]I[dD]")
_FIRST_ROWS = slice(64)
# With this many distinct values, no column follows the order of the times by chance.
_MANY_VALUES = 10


def check_leakage(matrix: Floats, columns: Sequence[str], outcome: Outcome) -> None:
    """Refuse the time as a covariate. Warn of the event or an identifier, which may be chance."""
    _refuse_time(matrix, columns, outcome.time)
    _refuse_order_of_time(matrix, columns, outcome.time)
    for column in _copies_of_event(matrix, outcome):
        warn_caller(
            f"Column {columns[column]!r} equals the event indicator in every row. "
            "If it is the outcome, remove it from the covariates."
        )
    for name, values in zip(columns, matrix.T, strict=True):
        if _IDENTIFIER.fullmatch(name) and _counts_rows(values):
            warn_caller(
                f"Column {name!r} looks like an identifier, with values such as {values[0]:.0f}. "
                "If it is one, remove it from the covariates."
            )


def check_observed(values: Floats, names: Sequence[str], time: Floats) -> None:
    """Refuse a column with gaps that is the time wherever it is known, such as days to death."""
    is_known = ~np.isnan(values)
    n_known = is_known.sum(axis=0)
    for j in np.flatnonzero((n_known > _MANY_VALUES) & (n_known < len(values))).tolist():
        rows = is_known[:, j]
        _refuse_time(values[rows, j, None], [names[j]], time[rows])
        _refuse_order_of_time(values[rows, j, None], [names[j]], time[rows])


def _refuse_time(matrix: Floats, columns: Sequence[str], time: Floats) -> None:
    last = time.argmax()
    for column in np.flatnonzero(matrix[last] == time[last]).tolist():
        values = matrix[:, column]
        was_zero = (values == 0) & (time == time.min())
        if np.ptp(time) and np.ptp(values) and ((values == time) | was_zero).all():
            raise ValueError(
                f"Column {columns[column]!r} is the follow-up time itself. "
                "Remove the outcome from the covariates."
            )


def _refuse_order_of_time(matrix: Floats, columns: Sequence[str], time: Floats) -> None:
    """The time in another unit, rounded or logged, and the row numbers of data sorted by time."""
    distinct, first_rows = np.unique(time, return_index=True)
    if len(distinct) < _MANY_VALUES:
        return
    steps = np.diff(matrix[first_rows[:: len(distinct) // _MANY_VALUES]], axis=0)
    for column in np.flatnonzero((steps >= 0).all(axis=0) & steps.any(axis=0)).tolist():
        values = matrix[:, column]
        steps_in_full = np.diff(values[np.lexsort((values, time))])
        if (steps_in_full >= 0).all() and np.count_nonzero(steps_in_full) >= _MANY_VALUES:
            raise ValueError(
                f"Column {columns[column]!r} rises with the follow-up time in every row, as that "
                "time in another unit would. Remove it from the covariates."
            )


def _copies_of_event(matrix: Floats, outcome: Outcome) -> list[int]:
    """The columns that hold one value for every event and another for every censored row."""
    event = outcome.event
    if event.all():
        return []
    if_event, if_censored = matrix[event.argmax()], matrix[event.argmin()]
    expected = np.where(event[_FIRST_ROWS, None], if_event, if_censored)
    likely = (if_event != if_censored) & (matrix[_FIRST_ROWS] == expected).all(axis=0)
    return [
        int(j)
        for j in np.flatnonzero(likely)
        if np.array_equal(matrix[:, j], np.where(event, if_event[j], if_censored[j]))
    ]


def _counts_rows(values: Floats) -> bool:
    return bool((values == values.round()).all()) and len(np.unique(values)) > len(values) / 3
