"""What is known about each subject at the cutoff."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from pysurvq._utils.arrays import Booleans, Floats
from pysurvq._utils.checks import check_number, in_days
from pysurvq.analysis.inputs import Rows
from pysurvq.data.outcomes import Outcome, as_numbers
from pysurvq.nonparametric.curves import StepCurve

# `cutoff - entry` misses a follow-up time that was worked out another way by rounding.
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Interim:
    """A cohort cut at the cutoff. A subject's follow-up at a time is that time less `entry`."""

    cutoff: float
    entry: Floats
    outcome: Outcome
    dropped_out: Booleans
    observed: StepCurve  # the count of events in the uncut data, up to the last time seen there
    censored_at: Floats  # when the uncut data censor each subject; inf for an event

    @classmethod
    def of(
        cls, rows: Rows, y: Any, cutoff: float | None, entry: ArrayLike | None, dropped_out: Any
    ) -> Self:
        outcome = rows.outcome(y)
        if cutoff is not None:
            cutoff = check_number(in_days(cutoff, "cutoff"), "cutoff")
            entries = _per_subject(0 if entry is None else entry, "entry", rows)
        elif entry is None:
            # The data stand as of now: time 0 is the end of everyone's follow-up so far.
            cutoff, entries = 0.0, -outcome.time
        else:
            raise ValueError("`entry` needs `cutoff`, the time of the analysis on the same clock.")
        ends = entries + outcome.time
        ends[np.isclose(ends, cutoff, rtol=_ROUNDING, atol=0)] = cutoff
        left = ends < cutoff if dropped_out is None else _flags(dropped_out, rows)
        known = replace(
            outcome,
            time=np.where(ends <= cutoff, outcome.time, np.maximum(cutoff - entries, 0)),
            event=outcome.event & (ends <= cutoff),
        )
        seen = outcome.event | (entries < cutoff)
        dates, position = np.unique(np.append(ends[seen], cutoff), return_inverse=True)
        events = np.bincount(position, np.append((outcome.weight * outcome.event)[seen], 0))
        observed = StepCurve(dates, np.cumsum(events), 0.0)
        censored_at = np.where(outcome.event, np.inf, ends)
        return cls(cutoff, entries, known, left & (censored_at <= cutoff), observed, censored_at)

    @property
    def at_risk(self) -> Booleans:
        """Those who may yet have an observed event, including any who enter after the cutoff."""
        return ~self.outcome.event & ~self.dropped_out

    def count(self, rows: Booleans) -> float:
        return float(self.outcome.weight[rows].sum())

    def censored_later(self, time: float) -> float:
        """How many of those followed past the cutoff are censored before `time`."""
        followed = self.censored_at > np.maximum(self.cutoff, self.entry)
        return self.count(followed & (self.censored_at < time))


def _per_subject(values: Any, name: str, rows: Rows) -> Floats:
    numbers = as_numbers(values, name)
    if len(numbers) != 1:
        rows.check_length(len(numbers), name)
        numbers = numbers[rows.kept]
    if invalid := int((~np.isfinite(numbers)).sum()):
        raise ValueError(f"`{name}` has {invalid} missing or infinite value(s). Correct them.")
    return np.broadcast_to(numbers, len(rows))


def _flags(dropped_out: Any, rows: Rows) -> Booleans:
    numbers = _per_subject(dropped_out, "dropped_out", rows)
    if not np.isin(numbers, (0, 1)).all():
        raise ValueError("`dropped_out` must be true or 1 for those who left, else false or 0.")
    return np.asarray(numbers == 1)
