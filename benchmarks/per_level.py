"""One network per level, as in DeepQuantreg: the model whose quantiles can cross."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

import pysurvq as sq
from pysurvq._utils.arrays import Booleans, Floats
from pysurvq._utils.checks import DEFAULT_TAUS
from pysurvq.distributions import QuantileGrid
from pysurvq.estimator import Cohort, SurvivalEstimator


@dataclass(frozen=True, eq=False, kw_only=True)
class SortedGrid(QuantileGrid):
    """Quantiles that were sorted for scoring, with the rows in which they had crossed."""

    crossed: Booleans

    def __getitem__(self, rows: Any) -> Self:
        return replace(self, values=self.values[rows], crossed=self.crossed[rows])

    def crossing(self, taus: ArrayLike = DEFAULT_TAUS) -> Booleans:
        return self.crossed


class NetworkPerLevel(SurvivalEstimator):
    def __init__(self, random_state: int | None = None) -> None:
        self.random_state = random_state

    def _fit(self, cohort: Cohort) -> None:
        rng = np.random.default_rng(self.random_state)
        # CNQ trains at least two levels; two that nearly coincide act as one.
        self.networks_ = [
            sq.CNQ(
                "mlp", loss="ipcw", n_members=1, levels=[tau - 1e-3, tau + 1e-3], random_state=rng
            ).fit(cohort.matrix, cohort.outcome)
            for tau in DEFAULT_TAUS
        ]

    def _distribution(self, matrix: Floats) -> SortedGrid:
        pairs = zip(self.networks_, DEFAULT_TAUS, strict=True)
        quantiles = np.hstack([network.predict_quantiles(matrix, tau) for network, tau in pairs])
        values = np.log(np.minimum(quantiles, self.max_time_))
        crossed = np.asarray((np.diff(values) < 0).any(axis=1))
        return SortedGrid(np.array(DEFAULT_TAUS), np.sort(values), self.max_time_, crossed=crossed)
