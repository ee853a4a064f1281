"""Checks of the vectors that make up an outcome, with errors that say how to mend them."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from pysurvq._utils.arrays import Booleans, Floats, Integers
from pysurvq._utils.checks import as_vector, in_days

_COMPETING_ADVICE = "give the label of censoring as `censored`."


def as_numbers(values: Any, name: str) -> Floats:
    """One number per subject, NaN where missing. Timedeltas become days."""
    if values is None:
        raise ValueError(f"`{name}` is None. Give one value per subject.")
    values = values if hasattr(values, "ndim") else np.atleast_1d(np.asarray(values))
    if np.ndim(values) == 2 and np.shape(values)[1] == 1:
        values = np.asarray(values)[:, 0]
    if np.ndim(values) > 1:
        raise ValueError(f"`{name}` must be a vector, but has shape {np.shape(values)}.")
    series = pd.Series(in_days(values, name))
    if series.dtype.kind not in "biuf":
        numbers = pd.to_numeric(series.astype(object), errors="coerce")
        text = series[numbers.isna() & series.notna()]
        if len(text):
            raise ValueError(
                f"`{name}` has {len(text)} value(s) that are not numbers, such as "
                f"{text.iloc[0]!r}. Recode them"
                + (
                    " as 1 for an event and 0 for censoring or, if they are competing events, "
                    + _COMPETING_ADVICE
                    if name == "event"
                    else "."
                )
            )
        series = numbers
    return as_vector(series.to_numpy(dtype=np.float64, na_value=np.nan), name)


def as_weights(sample_weight: ArrayLike | None, n_rows: int) -> Floats:
    """One weight of 0 or more per row; by default all are 1."""
    if sample_weight is None:
        return np.ones(n_rows)
    weight = as_numbers(sample_weight, "sample_weight")
    if len(weight) != n_rows:
        raise ValueError(f"`sample_weight` has {len(weight)} values but there are {n_rows} rows.")
    refuse_invalid(weight, "sample_weight")
    if n_rows and not weight.any():
        raise ValueError("`sample_weight` is zero for every row. Some must be positive.")
    return weight


def as_labels(status: ArrayLike, censored: Any) -> NDArray[Any]:
    """Each row's label, as a number or as text."""
    series = pd.Series(np.ravel(status) if np.shape(status)[1:] == (1,) else status)
    if missing := int(series.isna().sum()):
        raise ValueError(f"`event` has {missing} missing value(s). Drop those rows.")
    codes, found = pd.factorize(series)
    labels = np.array(found.tolist())
    if labels.dtype.kind == "f" and not (labels % 1).any():
        labels = labels.astype(np.intp)
    # A label that no row has is a mistake, unless it is a declared level or the usual 0.
    known = labels.tolist() + ([0] if labels.dtype.kind != "U" else [])
    if isinstance(series.dtype, pd.CategoricalDtype):
        known += series.cat.categories.tolist()
    if np.ndim(censored) or (len(labels) and censored not in known):
        raise ValueError(
            f"`censored` is {censored!r}, but the labels in `event` are "
            f"{', '.join(map(repr, np.sort(labels)[:10].tolist()))}. Give the one for censoring. "
            "If nobody is censored, make `event` a category that has a level for it."
        )
    return labels[codes]


def check_events(flags: Floats, times: Floats) -> None:
    if missing := int(np.isnan(flags).sum()):
        raise ValueError(f"`event` has {missing} missing value(s). Drop those rows.")
    other = flags[(flags != 0) & (flags != 1)]
    if not len(other):
        return
    if np.isin(times, (0, 1, 2)).all() and len(np.unique(flags)) > 2:
        remedy = "Time and event look swapped: the order is surv(time, event)."
    elif np.isin(flags, (1, 2)).all():
        remedy = "If 2 is an event and 1 is censoring, as R allows, pass `event == 2`."
    else:
        remedy = "Recode it or, if the values are competing events, " + _COMPETING_ADVICE
    raise ValueError(
        f"`event` must be 0/1 or True/False, but has {len(other)} other value(s), such as "
        f"{other[0]:g}. {remedy}"
    )


def check_entry(entry: Floats, time: Floats) -> Floats:
    if len(entry) != len(time):
        raise ValueError(f"`time` has {len(time)} values but `entry` has {len(entry)}.")
    refuse_invalid(entry, "entry")
    if len(rows := np.flatnonzero(time <= entry)):
        raise ValueError(
            f"{len(rows)} row(s) exit no later than they enter, such as {_at(rows[:5])}. "
            "Correct or drop those rows."
        )
    return entry


def check_histories(
    subject: Integers, entry: Floats, time: Floats, event: Booleans, counted: Booleans
) -> None:
    """Each of a subject's rows must follow the last, up to one event. Exact repeats may stay."""
    rows = np.flatnonzero(counted)
    rows = rows[np.lexsort((time[rows], entry[rows], subject[rows]))]
    earlier, later = rows[:-1], rows[1:]
    follows = subject[earlier] == subject[later]
    follows &= (entry[earlier] != entry[later]) | (time[earlier] != time[later])
    problems = {
        "intervals that overlap": (
            entry[later] < time[earlier],
            "With entry times, `groups` must label patients, and each of a patient's rows must "
            "start once the one before has ended.",
        ),
        "follow-up after an event": (
            event[earlier],
            "Recurrent events and several transitions per subject are not supported. Keep each "
            "subject's rows up to their first event.",
        ),
    }
    for problem, (found, remedy) in problems.items():
        if len(pairs := np.flatnonzero(follows & found)):
            shown = np.array([earlier[pairs[0]], later[pairs[0]]])
            intervals = " and ".join(f"({entry[row]:g}, {time[row]:g}]" for row in shown)
            raise ValueError(
                f"{len(np.unique(subject[later[pairs]]))} subject(s) have {problem}, such "
                f"as {intervals} in {_at(shown)}. {remedy}"
            )


def refuse_invalid(values: Floats, name: str) -> None:
    kinds = {"missing": np.isnan(values), "infinite": np.isinf(values), "negative": values < 0}
    for kind, invalid in kinds.items():
        if invalid.any():
            raise ValueError(
                f"`{name}` has {invalid.sum()} {kind} value(s). Correct or drop those rows."
            )


def _at(rows: Integers) -> str:
    """R puts its row names in place of this phrase."""
    return f"the row(s) at position {', '.join(map(str, rows))}, counting from 0"
