"""The outcome that travels whole, and how it is read from `y`, weights and subjects."""

import logging
from collections.abc import Collection
from dataclasses import dataclass, replace
from enum import Enum
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from pysurvq._utils.arrays import Booleans, Floats, Integers
from pysurvq._utils.checks import check_choice, check_same_index
from pysurvq.data.outcome_checks import (
    as_labels,
    as_numbers,
    as_weights,
    check_entry,
    check_events,
    check_histories,
    refuse_invalid,
)
from pysurvq.data.splits import group_codes
from pysurvq.data.times import tie_rounding_errors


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
        cause = as_labels(event, censored)
        event = cause != censored
    flags = as_numbers(event, "event")
    if len(times) != len(flags):
        raise ValueError(f"`time` has {len(times)} values but `event` has {len(flags)}.")
    check_events(flags, times)
    refuse_invalid(times, "time")
    entries = None if entry is None else check_entry(as_numbers(entry, "entry"), times)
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
        check_histories(outcome.subject, entry, time, outcome.event, weight > 0)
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
        return time, check_entry(entry, time) if entry.any() else None
    time = tie_rounding_errors(y["time"])
    if len(time) and not time[counted].any():
        raise ValueError(f"All {counted.sum()} values of `time` are 0: there is no follow-up.")
    time[time == 0] = time.min(where=(time > 0) & counted, initial=np.inf) / 2
    return time, None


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


def _counts(weight: Floats, weight_type: str | None) -> Floats:
    """As in `coxph`, whole numbers are counts unless `weight_type` says otherwise."""
    if weight_type is None:
        weight_type = "sampling" if (weight % 1).any() else "frequency"
    check_choice(weight_type, "weight_type", ("frequency", "sampling"))
    return np.where((weight > 0) & (weight_type == "frequency"), weight, 1.0)


def _is_flag(values: NDArray[Any]) -> bool:
    return values.dtype.kind in "biuf" and bool(((values == 0) | (values == 1)).all())
