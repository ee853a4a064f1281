"""Outcomes with their weights and subjects, checked in one place."""

import logging
from collections.abc import Collection
from dataclasses import dataclass, replace
from enum import Enum
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from pysurvq._utils.arrays import Booleans, Floats, Integers
from pysurvq._utils.checks import as_vector, check_choice, check_same_index, in_days
from pysurvq.data.splits import group_codes
from pysurvq.data.times import tie_rounding_errors

_COMPETING_ADVICE = "give the label of censoring as `censored`."


class Kind(Enum):
    """What an outcome may have beyond one kind of right-censored event."""

    ENTRY = "delayed entry or (start, stop] rows"
    CAUSES = "competing risks"


@dataclass(frozen=True)
class Outcome:
    """Checked outcomes. Subset it by indexing, and change it with `dataclasses.replace`.

    Parameters
    ----------
    time : (n,) array
        Positive exit times.
    event : (n,) array of bool
        Whether each row ended in an event, of any cause.
    weight : (n,) array
        Each row's whole weight, 0 or more.
    count : (n,) array
        How many independent patients share that weight: the weight itself if weights are
        frequencies, and otherwise 1. A row adds `weight**2 / count` to a variance.
    subject : (n,) array of int
        A code that the rows of one subject share. A subset keeps its codes.
    entry : (n,) array or None
        The time after which each row is at risk, if any row enters late.
    cause : (n,) array or None
        With competing risks, each row's label. It means nothing where `event` is false.
    labelled : bool
        Whether the user named the subjects, which shows that identical rows are not copies.
    """

    time: Floats
    event: Booleans
    weight: Floats
    count: Floats
    subject: Integers
    entry: Floats | None = None
    cause: NDArray[Any] | None = None
    labelled: bool = False

    def __len__(self) -> int:
        return len(self.time)

    def __getitem__(self, rows: Any) -> Self:
        columns = {name: value for name, value in vars(self).items() if np.ndim(value)}
        return replace(self, **{name: column[rows] for name, column in columns.items()})

    @property
    def kinds(self) -> list[Kind]:
        parts = {Kind.ENTRY: self.entry, Kind.CAUSES: self.cause}
        return [kind for kind, values in parts.items() if values is not None]

    @property
    def causes(self) -> list[Any]:
        """The labels of the causes that occur, sorted. Empty with one kind of event."""
        return [] if self.cause is None else np.unique(self.cause[self.event]).tolist()

    @property
    def n_subjects(self) -> int:
        return len(pd.unique(self.subject))

    @property
    def n_patients(self) -> int:
        """The number of subjects, or the sum of the counts if each row is a subject."""
        n_subjects = self.n_subjects
        return round(self.count.sum()) if n_subjects == len(self) else n_subjects

    def require(self, takes: Collection[Kind], user: str) -> Self:
        """Refuse the kinds of outcome that `user`, a model or a score, does not take."""
        for kind in self.kinds:
            if kind not in takes:
                raise ValueError(f"{user} does not take an outcome with {kind.value}.")
        return self

    def of_cause(self, cause: Any) -> Self:
        """The outcome of a cause-specific hazard, in which the other causes censor."""
        if cause not in self.causes:
            choices = ", ".join(map(repr, self.causes)) or "none: there is one kind of event"
            raise ValueError(f"`cause` is {cause!r}, but the causes are {choices}.")
        return replace(self, event=self.event & (self.cause == cause), cause=None)

    def given(self, time: float) -> tuple[Self, Booleans]:
        """The follow-up after `time`, and which rows have any."""
        kept = self.time > time
        entry = np.full(len(self), time) if self.entry is None else np.maximum(self.entry, time)
        return replace(self, entry=entry if entry.any() else None)[kept], kept

    def without_zero_weights(self) -> tuple[Self, Booleans]:
        """The rows that count, with their subjects numbered from 0, and which rows they are."""
        kept = self.weight > 0
        return replace(self[kept], subject=pd.factorize(self.subject[kept])[0]), kept

    def to_surv(self) -> NDArray[np.void]:
        """The `y` that holds these times, events, entries and causes."""
        return _pack(event=self.event, time=self.time, entry=self.entry, cause=self.cause)


def surv(
    time: ArrayLike, event: ArrayLike, *, entry: ArrayLike | None = None, censored: Any = None
) -> NDArray[np.void]:
    """Combine follow-up times and events into the `y` that every model takes.

    Parameters
    ----------
    time : (n,) array-like
        The time at which follow-up ended. Timedeltas become days.
    event : (n,) array-like
        1 or True for an event, and 0 or False for censoring. With `censored`, a label.
    entry : (n,) array-like, optional
        The time after which each row is at risk, on the same axis as `time`.
    censored : optional
        For competing risks, the label in `event` that means censoring. Every other is a cause.

    Returns
    -------
    structured array
        With fields `event` and `time`, as in scikit-survival, then `entry` and `cause` if given.

    Examples
    --------
    >>> surv([5, 8], [1, 0])["event"].tolist()
    [True, False]
    """
    check_same_index(time=time, event=event, entry=entry)
    times, cause = as_numbers(time, "time"), None
    if censored is not None:
        cause = _labels(event, censored)
        event = cause != censored
    flags = as_numbers(event, "event")
    if len(times) != len(flags):
        raise ValueError(f"`time` has {len(times)} values but `event` has {len(flags)}.")
    _check_events(flags, times)
    _refuse_invalid(times, "time")
    entries = None if entry is None else _check_entry(as_numbers(entry, "entry"), times)
    return _pack(event=flags == 1, time=times, entry=entries, cause=cause)


def as_outcome(
    y: Any,
    sample_weight: ArrayLike | None = None,
    groups: Any = None,
    weight_type: str | None = None,
    *,
    takes: Collection[Kind] = (),
    user: str = "This function",
    announce: bool = False,
) -> Outcome:
    """Check `y` with its weights and subjects, and refuse any kind that is not in `takes`.

    An `Outcome` is returned as it is. Times that differ by rounding error are tied, and a time of
    0 becomes half the smallest positive time. With `announce`, a message says so when whole
    weights are read as counts.
    """
    if isinstance(y, Outcome):
        return y.require(takes, user)
    check_same_index(sample_weight=sample_weight, groups=groups)
    event_field, time_field = _main_fields(y)
    entry = y["entry"] if "entry" in y.dtype.names[2:] else None
    checked = surv(y[time_field], y[event_field], entry=entry)
    weight = as_weights(sample_weight, len(checked))
    time, entry = _positive_times(checked, weight > 0)
    outcome = Outcome(
        time,
        checked["event"].copy(),
        weight,
        _counts(weight, weight_type),
        group_codes(groups, len(time)),
        entry,
        np.array(y["cause"], ndmin=1) if "cause" in y.dtype.names[2:] else None,
        labelled=groups is not None,
    ).require(takes, user)
    if entry is not None and groups is not None:
        _check_histories(outcome, entry)
    if announce and weight_type is None and (outcome.count > 1).any():
        logging.getLogger("pysurvq").warning(
            "The weights are whole numbers, so they were read as counts of identical rows. If they "
            'are sampling weights, set weight_type="sampling". "frequency" silences this message.'
        )
    return outcome


def _positive_times(y: NDArray[np.void], counted: Booleans) -> tuple[Floats, Floats | None]:
    """The exits and, if any row enters late, the entries."""
    if "entry" in (y.dtype.names or ()):
        entry, time = np.split(tie_rounding_errors(np.append(y["entry"], y["time"])), 2)
        return time, _check_entry(entry, time) if entry.any() else None
    time = tie_rounding_errors(y["time"])
    if len(time) and not time[counted].any():
        raise ValueError(f"All {counted.sum()} values of `time` are 0: there is no follow-up.")
    time[time == 0] = time.min(where=(time > 0) & counted, initial=np.inf) / 2
    return time, None


def _check_histories(outcome: Outcome, entry: Floats) -> None:
    """Each of a subject's rows must follow the last, up to one event. Exact repeats may stay."""
    rows = np.flatnonzero(outcome.weight > 0)
    rows = rows[np.lexsort((outcome.time[rows], entry[rows], outcome.subject[rows]))]
    earlier, later, time = rows[:-1], rows[1:], outcome.time
    follows = outcome.subject[earlier] == outcome.subject[later]
    follows &= (entry[earlier] != entry[later]) | (time[earlier] != time[later])
    problems = {
        "intervals that overlap": (
            entry[later] < time[earlier],
            "With entry times, `groups` must label patients, and each of a patient's rows must "
            "start once the one before has ended.",
        ),
        "follow-up after an event": (
            outcome.event[earlier],
            "Recurrent events and several transitions per subject are not supported. Keep each "
            "subject's rows up to their first event.",
        ),
    }
    for problem, (found, remedy) in problems.items():
        if len(pairs := np.flatnonzero(follows & found)):
            shown = np.array([earlier[pairs[0]], later[pairs[0]]])
            intervals = " and ".join(f"({entry[row]:g}, {time[row]:g}]" for row in shown)
            raise ValueError(
                f"{len(np.unique(outcome.subject[later[pairs]]))} subject(s) have {problem}, such "
                f"as {intervals} in {_at(shown)}. {remedy}"
            )


def _at(rows: Integers) -> str:
    """R puts its row names in place of this phrase."""
    return f"the row(s) at position {', '.join(map(str, rows))}, counting from 0"


def _pack(**columns: NDArray[Any] | None) -> NDArray[np.void]:
    present = {name: values for name, values in columns.items() if values is not None}
    dtype = [(name, values.dtype) for name, values in present.items()]
    y = np.empty(len(present["time"]), dtype=dtype)
    for name, values in present.items():
        y[name] = values
    return y


def _main_fields(y: Any) -> tuple[str, str]:
    """The names of the event and the time, which other libraries let users choose."""
    fields: tuple[str, ...] = getattr(getattr(y, "dtype", None), "names", None) or ()
    if len(fields) < 2 or not {"entry", "cause"}.issuperset(fields[2:]):
        problem = (
            "This requires y to be passed, but the target y is None"  # scikit-learn's wording
            if y is None
            else "`y` must be a structured array of two fields, the events and the times"
        )
        raise ValueError(f"{problem}. Build it with pysurvq.surv(time, event).")
    event, time = fields[:2]
    swapped = event == "time" or (_is_flag(y[time]) and not _is_flag(y[event]))
    return (time, event) if swapped else (event, time)


def _labels(status: ArrayLike, censored: Any) -> NDArray[Any]:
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


def _check_entry(entry: Floats, time: Floats) -> Floats:
    if len(entry) != len(time):
        raise ValueError(f"`time` has {len(time)} values but `entry` has {len(entry)}.")
    _refuse_invalid(entry, "entry")
    if len(rows := np.flatnonzero(time <= entry)):
        raise ValueError(
            f"{len(rows)} row(s) exit no later than they enter, such as {_at(rows[:5])}. "
            "Correct or drop those rows."
        )
    return entry


def _counts(weight: Floats, weight_type: str | None) -> Floats:
    """As in `coxph`, whole numbers are counts unless `weight_type` says otherwise."""
    if weight_type is None:
        weight_type = "sampling" if (weight % 1).any() else "frequency"
    check_choice(weight_type, "weight_type", ("frequency", "sampling"))
    return np.where((weight > 0) & (weight_type == "frequency"), weight, 1.0)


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
                + (
                    " as 1 for an event and 0 for censoring or, if they are competing events, "
                    + _COMPETING_ADVICE
                    if name == "event"
                    else "."
                )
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
        remedy = "Recode it or, if the values are competing events, " + _COMPETING_ADVICE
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
