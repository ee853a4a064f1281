"""The exact distribution of simulated survival times."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.stats import rv_continuous

from pysurvq._utils.arrays import Floats
from pysurvq.distributions import Distribution
from pysurvq.distributions.base import find_cause
from pysurvq.distributions.derived import Derived


class _TwoRates(rv_continuous):
    """A hazard that is `early` up to time 1, and `late` after it."""

    def _cdf(self, time: Floats, early: Floats, late: Floats) -> Floats:
        return -np.expm1(-early * np.minimum(time, 1) - late * np.maximum(time - 1, 0))

    def _ppf(self, share: Floats, early: Floats, late: Floats) -> Floats:
        hazard = -np.log1p(-share)
        return np.minimum(hazard / early, 1) + np.maximum(hazard - early, 0) / late


two_rates = _TwoRates(a=0, name="two_rates")


@dataclass(frozen=True, eq=False)
class Truth(Distribution):
    """A scipy family with a row of `parameters` per subject; a share `cured` never fails."""

    family: rv_continuous
    parameters: dict[str, Floats]
    cured: Floats
    log_risk: Floats

    def __len__(self) -> int:
        return len(self.cured)

    def __getitem__(self, rows: Any) -> Self:
        parameters = {name: values[rows] for name, values in self.parameters.items()}
        return replace(
            self, parameters=parameters, cured=self.cured[rows], log_risk=self.log_risk[rows]
        )

    @property
    def follow_up(self) -> float:
        return np.inf

    def risk(self) -> Floats:
        return self.log_risk.copy()

    def sample(self, rng: np.random.Generator) -> Floats:
        return self._quantiles(rng.random((len(self), 1)))[:, 0]

    def _quantiles(self, taus: Floats) -> Floats:
        shares = np.minimum(taus / (1 - self.cured[:, None]), 1)
        return self.family.ppf(shares, **self._columns())

    def _survival(self, times: Floats) -> Floats:
        return 1 - (1 - self.cured[:, None]) * self.family.cdf(times, **self._columns())

    def _columns(self) -> dict[str, Floats]:
        return {name: values[:, None] for name, values in self.parameters.items()}


@dataclass(frozen=True, eq=False)
class CompetingTruth(Derived):
    """Events at the times of `base`, each of cause 1 or 2 by its row of `shares`, (n, 2).

    With a `position`, it is the time to an event of that one cause.
    """

    shares: Floats
    position: int | None = None

    def __getitem__(self, rows: Any) -> Self:
        return replace(self, base=self.base[rows], shares=self.shares[rows])

    @property
    def causes(self) -> tuple[Any, ...]:
        return (1, 2) if self.position is None else ()

    @property
    def event_free(self) -> Distribution:
        return replace(self, position=None)

    def of_cause(self, cause: Any) -> Distribution:
        position = find_cause(cause, self.causes)
        return self if position is None else replace(self, position=position)

    def risk(self) -> Floats:
        return self.base.risk() + np.log(self._share()).ravel()

    def _given(self, since: Floats) -> Distribution:
        return replace(self, base=self.base._given(since))

    def _quantiles(self, taus: Floats) -> Floats:
        levels = np.broadcast_to(taus / self._share(), (len(self), taus.shape[-1]))
        return np.where(levels < 1, self.base._quantiles(np.where(levels < 1, levels, 0.5)), np.inf)

    def _survival(self, times: Floats) -> Floats:
        return 1 - self._share() * (1 - self.base._survival(times))

    def _share(self) -> Floats | float:
        return 1.0 if self.position is None else self.shares[:, [self.position]]
