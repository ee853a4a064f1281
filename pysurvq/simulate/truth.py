"""The exact distribution of simulated survival times."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.stats import rv_continuous

from pysurvq._utils.arrays import Floats
from pysurvq.distributions import Distribution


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
