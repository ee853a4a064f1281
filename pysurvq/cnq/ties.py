"""Events that share a heavily tied time: each is given a place within that time's range."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from pysurvq._utils.arrays import Floats, Integers
from pysurvq.data.outcomes import Outcome
from pysurvq.distributions import TimeScale


@dataclass(frozen=True)
class Ties:
    rows: Integers
    knots: Integers  # of the time scale, where each row's range begins
    shares: Floats  # how far through its range each row's event fell, in probability

    @classmethod
    def draw(cls, outcome: Outcome, scale: TimeScale, rng: np.random.Generator) -> Self:
        jumps = scale.times[1:][np.diff(scale.times) == 0]
        rows = np.flatnonzero(outcome.event & np.isin(outcome.time, jumps))
        return cls(rows, np.searchsorted(scale.times, outcome.time[rows]), rng.random(len(rows)))

    def __getitem__(self, part: slice) -> Self:
        return type(self)(self.rows[part], self.knots[part], self.shares[part])

    @property
    def largest(self) -> int:
        """The most events at one time."""
        return int(np.bincount(self.knots).max(initial=0))

    def log_hazards(
        self, scale: TimeScale, to_log_hazard: Callable[[Floats], Floats] = np.asarray
    ) -> Floats:
        """Each event's log cumulative hazard, given that of the two ends of its range."""
        low, high = np.exp(to_log_hazard(scale.values[np.add.outer(self.knots, [0, 1])])).T
        return np.log(low - np.log1p(self.shares * np.expm1(low - high)))
