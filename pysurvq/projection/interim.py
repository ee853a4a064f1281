"""What is known about each subject at the cutoff."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from pysurvq._utils.arrays import Booleans, Floats, Integers
from pysurvq._utils.checks import check_duration, check_same_index
from pysurvq.analysis.rows import Rows
from pysurvq.data.outcome_checks import as_numbers
from pysurvq.data.outcomes import Outcome
from pysurvq.nonparametric.curves import StepCurve
from pysurvq.projection.last_contact import refuse_late_contacts

# `cutoff - entry` misses a follow-up time that was worked out another way by rounding.
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Interim:
    """A cohort cut at the cutoff. A subject's follow-up at a time is that time less `entry`."""

    cutoff: float
    entry: Floats
    outcome: Outcome
    counted: Booleans  # the events so far that are of the cause asked for
    dropped_out: Booleans
    at_risk: Booleans  # may yet have an observed event, which includes those yet to enter
    observed: StepCurve  # the count of events in the uncut data, up to the last time seen there
    censored_at: Floats  # when the uncut data censor each subject; inf for any other row

    @classmethod
    def of(
        cls,
        rows: Rows,
        cutoff: float | None,
        entry: ArrayLike | None,
        dropped_out: Any,
        counted: Booleans,
    ) -> Self:
        """`counted` marks the events to count, in the uncut data."""
        outcome = rows.outcome
        cutoff, entries = _clock(rows, cutoff, entry)
        ends = entries + outcome.time
        ends[np.isclose(ends, cutoff, rtol=_ROUNDING, atol=0)] = cutoff
        starts = entries + (0 if outcome.entry is None else outcome.entry)
        last = _latest(outcome.subject, starts)
        # Of a subject's (start, stop] rows: the last to begin by the cutoff, or else the first.
        begun = starts < cutoff
        current = _latest(
            outcome.subject, np.where(begun, starts - starts.min(), cutoff - starts - 1)
        )
        censored_at = np.where(outcome.event | ~last, np.inf, ends)
        if dropped_out is None:
            refuse_late_contacts(outcome, starts, ends, censored_at, cutoff)
        left = (ends < cutoff) if dropped_out is None else _flags(dropped_out, rows)
        left = left & (censored_at <= cutoff)
        known = replace(
            outcome,
            time=np.where(ends <= cutoff, outcome.time, np.maximum(cutoff - entries, 0)),
            event=outcome.event & (ends <= cutoff),
        )
        seen = outcome.event | (starts < cutoff)
        dates, position = np.unique(np.append(ends[seen], cutoff), return_inverse=True)
        events = np.bincount(position, np.append((outcome.weight * counted)[seen], 0))
        observed = StepCurve(dates, np.cumsum(events), 0.0)
        at_risk = current & ~known.event & ~left
        return cls(
            cutoff, entries, known, counted & known.event, left, at_risk, observed, censored_at
        )

    @property
    def competing(self) -> Booleans:
        return self.outcome.event & ~self.counted

    @property
    def so_far(self) -> Floats:
        """The follow-up that each subject has survived, or will have if they enter later."""
        outcome = self.outcome
        return outcome.time if outcome.entry is None else np.maximum(outcome.time, outcome.entry)

    @property
    def exposure(self) -> float:
        """The time at risk up to the cutoff, summed over subjects."""
        late = 0 if self.outcome.entry is None else self.outcome.entry
        return float(self.outcome.weight @ (self.so_far - late))

    @property
    def planned(self) -> Booleans:
        return self.at_risk & (self.entry + self.so_far > self.cutoff * (1 + _ROUNDING))

    def count(self, rows: Booleans) -> float:
        return float(self.outcome.weight[rows].sum())

    def censored_later(self, time: float) -> float:
        """How many of those followed past the cutoff are censored before `time`."""
        followed = self.censored_at > np.maximum(self.cutoff, self.entry)
        return self.count(followed & (self.censored_at < time))


def _clock(rows: Rows, cutoff: float | None, entry: ArrayLike | None) -> tuple[float, Floats]:
    """The cutoff, and each row's time 0 on the study's clock."""
    if cutoff is not None:
        entries = _per_row(0 if entry is None else entry, "entry", rows)
        return check_duration(cutoff, "cutoff", positive=False), entries
    if entry is not None:
        raise ValueError("`entry` needs `cutoff`, the time of the analysis on the same clock.")
    # The data stand as of now: time 0 is the end of everyone's follow-up so far.
    followed = np.zeros(rows.n_subjects)
    np.maximum.at(followed, rows.outcome.subject, rows.outcome.time)
    return 0.0, -followed[rows.outcome.subject]


def _latest(subject: Integers, key: Floats) -> Booleans:
    """Each subject's row with the highest key."""
    highest = np.full(subject.max() + 1, -np.inf)
    np.maximum.at(highest, subject, key)
    return np.asarray(key == highest[subject])


def _per_row(values: Any, name: str, rows: Rows) -> Floats:
    check_same_index(X=rows.X, **{name: values})
    numbers = as_numbers(values, name)
    if len(numbers) != 1:
        numbers = rows.keep(numbers, name)
    if invalid := int((~np.isfinite(numbers)).sum()):
        raise ValueError(f"`{name}` has {invalid} missing or infinite value(s). Correct them.")
    return np.broadcast_to(numbers, len(rows))


def _flags(dropped_out: Any, rows: Rows) -> Booleans:
    numbers = _per_row(dropped_out, "dropped_out", rows)
    if not np.isin(numbers, (0, 1)).all():
        raise ValueError("`dropped_out` must be true or 1 for those who left, else false or 0.")
    return np.asarray(numbers == 1)
