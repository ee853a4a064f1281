"""Distributions given survival to a time."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from pysurvq._utils.arrays import Floats, of_rows
from pysurvq.distributions.base import Distribution
from pysurvq.distributions.curves import ProportionalHazards
from pysurvq.distributions.derived import Derived


@dataclass(frozen=True, eq=False)
class Conditional(Derived):
    """S(t) / S(since), where `since` is a column of one time or n."""

    since: Floats

    def __getitem__(self, rows: Any) -> Self:
        return replace(self, base=self.base[rows], since=of_rows(self.since, rows))

    @property
    def start(self) -> float | Floats:
        return one_or_column(self.since)

    def risk(self) -> Floats:
        compact = self._compact()
        return super().risk() if compact is None else compact.risk()

    def _rmst(self, horizon: float) -> Floats:
        compact = self._compact()
        return super()._rmst(horizon) if compact is None else compact._rmst(horizon)

    def _compact(self) -> ProportionalHazards | None:
        """Hazards stay proportional from one shared time, and then have quicker exact means."""
        if isinstance(self.base, ProportionalHazards) and len(self.since) == 1:
            return self.base._from_time(self.since.item())
        return None

    def _given(self, since: Floats) -> Distribution:
        return replace(self, since=since)

    def _quantiles(self, taus: Floats) -> Floats:
        hazards = self.base._cumulative_hazard(self.since) - np.log1p(-taus)
        return np.maximum(self.base._time_of_hazard(hazards), self.since)

    def _survival(self, times: Floats) -> Floats:
        return np.exp(-self._cumulative_hazard(times))

    def _cumulative_hazard(self, times: Floats) -> Floats:
        past = self.base._cumulative_hazard(self.since)
        return self._gathered(times, self.base._cumulative_hazard(times), past)

    def _hazard_draws(self, times: Floats) -> Iterator[Floats]:
        rows = len(self) if max(len(times), len(self.since)) > 1 or not len(self) else 1
        both = [np.broadcast_to(part, (rows, part.shape[1])) for part in (self.since, times)]
        for hazards in self.base._hazard_draws(np.hstack(both)):
            yield self._gathered(times, hazards[:, 1:], hazards[:, :1])

    def _gathered(self, times: Floats, hazards: Floats, past: Floats) -> Floats:
        # A subject who has outlived a curve that fell to 0 is predicted to fail at once.
        with np.errstate(invalid="ignore"):
            gathered = np.where(np.isinf(past), np.inf, np.maximum(hazards - past, 0))
        return np.where(times > self.since, gathered, 0.0)


@dataclass(frozen=True, eq=False)
class Remaining(Derived):
    """The time from `origin`, a column of one time or n, which `base` is known to outlive."""

    origin: Floats

    def __getitem__(self, rows: Any) -> Self:
        return replace(self, base=self.base[rows], origin=of_rows(self.origin, rows))

    @property
    def follow_up(self) -> float | Floats:
        return one_or_column(self.base.follow_up - self.origin)

    @property
    def start(self) -> float | Floats:
        return one_or_column(self.base.start - self.origin)

    @property
    def _breaks(self) -> Floats | None:
        breaks = self.base._breaks
        return None if breaks is None else breaks - self.origin

    def _given(self, since: Floats) -> Distribution:
        return replace(self, base=self.base._given(since + self.origin))

    def _quantiles(self, taus: Floats) -> Floats:
        return self.base._quantiles(taus) - self.origin

    def _survival(self, times: Floats) -> Floats:
        return self.base._survival(times + self.origin)

    def _cumulative_hazard(self, times: Floats) -> Floats:
        return self.base._cumulative_hazard(times + self.origin)


def one_or_column(times: Floats) -> float | Floats:
    return times.item() if times.size == 1 else times
