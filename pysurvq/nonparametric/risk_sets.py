"""Who is at risk when: the one implementation behind every curve, likelihood and test."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csc_array

from pysurvq._utils.arrays import Floats, Integers
from pysurvq.data.outcomes import Outcome


@dataclass(frozen=True)
class RiskSets:
    """One set for each distinct exit time of each stratum, in order of stratum and then time.

    A row is at risk on (entry, exit], which is the run of sets from `first` to `last`. Sums go
    through these positions, so none depends on the order of the rows.
    """

    times: Floats
    first: Integers
    last: Integers

    @classmethod
    def of(cls, outcome: Outcome, stratum: Integers | None = None) -> Self:
        times, last = np.unique(outcome.time, return_inverse=True)
        first = np.zeros_like(last)
        if outcome.entry is not None:
            first = np.searchsorted(times, outcome.entry, side="right")
        if stratum is None:
            return cls(times, first, last)
        keys, last = np.unique(stratum * len(times) + last, return_inverse=True)
        first = np.searchsorted(keys, stratum * len(times) + first)
        return cls(times[keys % len(times)], first, last)

    def __len__(self) -> int:
        return len(self.times)

    def leaving(self, values: ArrayLike) -> Floats:
        """For each set, sum a value (or a row of values) over the rows that exit at its time."""
        return self._exits @ np.asarray(values, dtype=np.float64)

    def at_risk(self, values: ArrayLike) -> Floats:
        """For each set, sum a value (or a row of values) over its rows."""
        change = self.leaving(values)
        if self._entries is not None:
            change[:-1] -= (self._entries @ np.asarray(values, dtype=np.float64))[1:]
        return np.cumsum(change[::-1], axis=0)[::-1]

    def while_at_risk(self, values: Floats) -> Floats:
        """For each row, sum a value (or a row of values) over the sets that it is in."""
        totals = np.zeros((len(self) + 1, *values.shape[1:]))
        np.cumsum(values, axis=0, out=totals[1:])
        return totals[self.last + 1] - totals[self.first]

    @cached_property
    def _exits(self) -> csc_array:
        return self._indicators(self.last)

    @cached_property
    def _entries(self) -> csc_array | None:
        return self._indicators(self.first) if self.first.any() else None

    def _indicators(self, sets: Integers) -> csc_array:
        """(sets, rows), with a 1 at each row's set."""
        n_rows = len(sets)
        return csc_array((np.ones(n_rows), sets, np.arange(n_rows + 1)), shape=(len(self), n_rows))


def stratum_rows(stratum: Integers | None, n_rows: int) -> list[Integers]:
    """The rows of each stratum, in increasing order of their codes."""
    if stratum is None:
        return [np.arange(n_rows)]
    order = np.argsort(stratum, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(stratum[order])) + 1)
