"""The distribution of a patient whose covariates are only partly known."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from pysurvq._utils.arrays import Booleans, Floats, Integers, as_rows, of_rows
from pysurvq._utils.checks import DEFAULT_TAUS
from pysurvq.distributions.base import Distribution
from pysurvq.distributions.derived import Derived
from pysurvq.distributions.search import ROUNDING, first_time


@dataclass(frozen=True, eq=False)
class Mixture(Derived):
    """Each row is the mean of `size` rows of `base` from `first` on, weighted by `share`."""

    first: Integers
    size: Integers
    share: Floats

    @classmethod
    def of(cls, base: Distribution, patient: Integers) -> Self:
        """Mix the rows of each `patient` equally. Patients are sorted and numbered from 0."""
        size = np.bincount(patient)
        return cls(base, np.cumsum(size) - size, size, 1 / size[patient, None])

    def __len__(self) -> int:
        return len(self.size)

    def __getitem__(self, rows: Any) -> Self:
        rows = as_rows(rows)
        size = self.size[rows]
        first = np.cumsum(size) - size
        members = np.repeat(self.first[rows] - first, size) + np.arange(size.sum())
        return type(self)(self.base[members], first, size, self.share[members])

    @property
    def follow_up(self) -> float | Floats:
        return self._of_patients(self.base.follow_up)

    @property
    def start(self) -> float | Floats:
        return self._of_patients(self.base.start)

    def risk(self) -> Floats:
        return self._mean(self.base.risk()[:, None])[:, 0]

    def crossing(self, taus: ArrayLike = DEFAULT_TAUS) -> Booleans:
        return self.base.crossing(taus)[self.first]

    @property
    def _cells_per_row(self) -> int:
        return 4 * self.base._cells_per_row

    def _given(self, since: Floats) -> Self:
        since = self._of_members(since)
        # Having lived so long makes a patient's milder completions the likelier ones.
        hazard = np.minimum(self.base.event_free._cumulative_hazard(since), 700)
        share = self.share * np.exp(-hazard)
        share /= np.repeat(np.add.reduceat(share, self.first), self.size, axis=0)
        return replace(self, base=self.base._given(since), share=share)

    def _draw(self, index: int) -> Distribution:
        """The model's draw at one completion of each row, so that the spread includes theirs."""
        if len(self.base) < 2 * len(self):
            return self.base._draw(index)[self.first + index % self.size]
        # With many incomplete rows it is quicker to pick first, and reuse what each pick prepares.
        return self._picks[index % len(self._picks)]._draw(index)

    @cached_property
    def _picks(self) -> list[Distribution]:
        period = np.lcm.reduce(self.size, initial=1)
        return [self.base[self.first + pick % self.size] for pick in range(period)]

    def _centre_of_draws(self, times: Floats) -> Floats:
        """The curves spread about their geometric mean hazard, which is not their mean's."""
        members = self.base._cumulative_hazard(self._of_members(times))
        typical = np.exp(self._mean(np.log(np.clip(members, 1e-300, 700))))
        mixed = self._cumulative_hazard(times)
        spreads = (self.size[:, None] > 1) & (mixed > 0) & np.isfinite(mixed)
        return np.divide(typical, mixed, out=np.ones(mixed.shape), where=spreads)

    def _survival(self, times: Floats) -> Floats:
        return np.minimum(self._mean(self.base._survival(self._of_members(times))), 1)

    def _rmst(self, horizon: float) -> Floats:
        return self._mean(self.base._rmst(horizon)[:, None])[:, 0]

    def _quantiles(self, taus: Floats) -> Floats:
        taus = np.broadcast_to(taus, (len(self), taus.shape[-1]))
        members = self.base._quantiles(np.repeat(taus, self.size, axis=0))
        quantiles = np.minimum.reduceat(members, self.first)
        mixed = self.size > 1
        part, left = self[mixed], (1 - taus[mixed]) * (1 + ROUNDING)
        end = np.nextafter(np.broadcast_to(part.follow_up, left.shape), np.inf)
        high = np.minimum(np.maximum.reduceat(members, self.first)[mixed], end)
        low = np.nextafter(np.minimum(quantiles[mixed], high), 0)
        quantiles[mixed] = first_time(lambda times: part._survival(times) <= left, low, high)
        return quantiles

    def _mean(self, values: Floats) -> Floats:
        return np.add.reduceat(values * self.share, self.first)

    def _of_members(self, values: Floats) -> Floats:
        return values if len(values) == 1 else np.repeat(values, self.size, axis=0)

    def _of_patients(self, times: float | Floats) -> float | Floats:
        return of_rows(times, self.first) if isinstance(times, np.ndarray) else times


def one_completion_each(distribution: Distribution) -> Distribution:
    """Rows with missing covariates at one plausible value each, for the draws of a sum over rows.

    A patient's own draws vary what is missing too. That averages out over patients, but those
    draws move every patient the same way at once.
    """
    if isinstance(distribution, Mixture):
        turn = np.arange(len(distribution)) % distribution.size
        return distribution.base[distribution.first + turn]
    if isinstance(distribution, Derived):
        return replace(distribution, base=one_completion_each(distribution.base))
    return distribution
