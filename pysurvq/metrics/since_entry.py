"""Predictions from each row's own entry, on one axis of time since entry."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from pysurvq._utils.arrays import Booleans, Floats
from pysurvq._utils.checks import DEFAULT_TAUS
from pysurvq.distributions import Distribution

_RANKING_TIMES = 16


@dataclass(frozen=True, eq=False)
class SinceEntry(Distribution):
    """The remaining time `inner`, up to `span`, although a late entrant's follow-up ends sooner.

    Past its own follow-up a row keeps its mean hazard. That only ranks it against other rows: its
    losses stop at its own horizon.
    """

    inner: Distribution
    span: float

    def __len__(self) -> int:
        return len(self.inner)

    def __getitem__(self, rows: Any) -> Self:
        return replace(self, inner=self.inner[rows])

    @property
    def follow_up(self) -> float:
        return np.inf

    def risk(self) -> Floats:
        times = (np.arange(_RANKING_TIMES) + 0.5) * self.span / _RANKING_TIMES
        return -self.survival(times).mean(axis=1)

    def crossing(self, taus: ArrayLike = DEFAULT_TAUS) -> Booleans:
        return self.inner.crossing(taus)

    def estimated(self, taus: ArrayLike = DEFAULT_TAUS) -> Booleans:
        return self.inner.estimated(taus)

    def _quantiles(self, taus: Floats) -> Floats:
        return self.inner.quantiles(taus)

    def _survival(self, times: Floats) -> Floats:
        reach = self.inner.follow_up
        survival = self.inner.survival_at(np.minimum(times, reach))
        return np.asarray(survival ** np.maximum(times / reach, 1))
