"""Right-censored outcomes and their weights, checked in one place."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from pysurvq.checks import Booleans, Floats, as_vector, in_days

SURV_DTYPE = np.dtype([("event", np.bool_), ("time", np.float64)])


@dataclass(frozen=True)
class Outcome:
    """Checked outcomes: positive times, event flags and weights of 0 or more."""

    time: Floats
    event: Booleans
    weight: Floats

    def __len__(self) -> int:
        return len(self.time)

    def __getitem__(self, rows: Any) -> Self:
        return type(self)(self.time[rows], self.event[rows], self.weight[rows])


def surv(time: ArrayLike, event: ArrayLike) -> NDArray[np.void]:
    """Combine follow-up times and event flags into the `y` that every model takes.

    `event` is 1 or True for an event and 0 or False for censoring. Timedeltas become days.
    The result is a structured array with fields `event` and `time`, as in scikit-survival.
    """
    times, flags = as_numbers(time, "time"), as_numbers(event, "event")
    if len(times) != len(flags):
        raise ValueError(f"`time` has {len(times)} values but `event` has {len(flags)}.")
    _check_events(flags, times)
    _refuse_invalid(times, "time")
    y = np.empty(len(times), dtype=SURV_DTYPE)
    y["event"], y["time"] = flags == 1, times
    return y


def as_outcome(y: Any, sample_weight: ArrayLike | None = None) -> Outcome:
    """Check `y` and its weights. A time of 0 becomes half the smallest positive time."""
    fields: tuple[str, ...] = getattr(getattr(y, "dtype", None), "names", None) or ()
    if len(fields) != 2:
        problem = (
            "This requires y to be passed, but the target y is None"  # scikit-learn's wording
            if y is None
            else "`y` must be a structured array of two fields, the events and the times"
        )
        raise ValueError(f"{problem}. Build it with pysurvq.surv(time, event).")
    event_field, time_field = fields
    if event_field == "time" or (_is_flag(y[time_field]) and not _is_flag(y[event_field])):
        event_field, time_field = time_field, event_field
    checked = surv(y[time_field], y[event_field])
    time = checked["time"].copy()
    if len(time) and not time.any():
        raise ValueError(f"All {len(time)} values of `time` are 0: there is no follow-up.")
    time[time == 0] = time.min(where=time > 0, initial=np.inf) / 2
    return Outcome(time, checked["event"].copy(), as_weights(sample_weight, len(time)))


def _is_flag(values: NDArray[Any]) -> bool:
    return values.dtype.kind in "biuf" and bool(((values == 0) | (values == 1)).all())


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
                + (" as 1 for an event and 0 for censoring." if name == "event" else ".")
            )
        series = numbers
    return as_vector(series.to_numpy(dtype=np.float64, na_value=np.nan), name)


def _check_events(flags: Floats, times: Floats) -> None:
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
        remedy = "Recode it, as in `event == code_of_interest`."
    raise ValueError(
        f"`event` must be 0/1 or True/False, but has {len(other)} other value(s), such as "
        f"{other[0]:g}. {remedy}"
    )


def _refuse_invalid(values: Floats, name: str) -> None:
    kinds = {"missing": np.isnan(values), "infinite": np.isinf(values), "negative": values < 0}
    for kind, invalid in kinds.items():
        if invalid.any():
            raise ValueError(
                f"`{name}` has {invalid.sum()} {kind} value(s). Correct or drop those rows."
            )


def as_weights(sample_weight: ArrayLike | None, n_rows: int) -> Floats:
    """One weight of 0 or more per row; by default all are 1."""
    if sample_weight is None:
        return np.ones(n_rows)
    weight = as_numbers(sample_weight, "sample_weight")
    if len(weight) != n_rows:
        raise ValueError(f"`sample_weight` has {len(weight)} values but there are {n_rows} rows.")
    _refuse_invalid(weight, "sample_weight")
    if n_rows and not weight.any():
        raise ValueError("`sample_weight` is zero for every row. Some must be positive.")
    return weight
