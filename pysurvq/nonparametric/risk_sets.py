"""Who is at risk when: the one implementation behind every curve, likelihood and test."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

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
        """For each set, sum a value per row over the rows that exit at its time."""
        return self._sum_by(self.last, values)

    def at_risk(self, values: ArrayLike) -> Floats:
        """For each set, sum a value per row over its rows."""
        change = self.leaving(values)
        if self.first.any():
            change[:-1] -= self._sum_by(self.first, values)[1:]
        return np.cumsum(change[::-1])[::-1]

    def while_at_risk(self, values: Floats) -> Floats:
        """For each row, sum a value per set over the sets that it is in."""
        totals = np.append(0, np.cumsum(values))
        return totals[self.last + 1] - totals[self.first]

    def _sum_by(self, positions: Integers, values: ArrayLike) -> Floats:
        sums = np.bincount(positions, np.asarray(values), minlength=len(self))
        return sums.astype(np.float64, copy=False)
