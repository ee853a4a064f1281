"""Draws of a CNQ's prediction that differ by the error of its fit (see docs/cnq.md)."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from pysurvq._utils.arrays import Floats
from pysurvq.cnq.predictor import Predictor
from pysurvq.distributions import Posterior, QuantileGrid, standard_normals
from pysurvq.distributions.grid import log_hazard
from pysurvq.regression import Regression
from pysurvq.regression.terms import Regressors

# A draw is this short a step from the estimate, scaled up: the delta method. A full step would
# leave the curved ridge along which the frailty trades off against the slopes.
_STEP = 0.2
# Members share most of their rows and all of their form, so their spread understates their error.
_MEMBER_SPREAD = 1.0


@dataclass(frozen=True, eq=False)
class CNQPosterior(Posterior):
    predictor: Predictor
    regression: Regression
    matrix: Floats

    def __getitem__(self, rows: Any) -> Self:
        return replace(self, matrix=self.matrix[rows])

    def draw(self, index: int) -> QuantileGrid:
        predictor, regression = self.predictor, self.regression
        n_members = predictor.settings.n_members if predictor.ensemble else 0
        normals = standard_normals(index, n_members + regression.n_normals)
        moved = regression.perturbed(self._regressors, self._scores, _STEP * normals[n_members:])
        change = regression.quantiles(moved, self._log_hazards) - self._by_regression
        quantiles = self._estimate + change / _STEP
        if n_members > 1:
            quantiles += np.tensordot(normals[:n_members], self._member_deviations, 1)
        np.maximum.accumulate(quantiles, axis=1, out=quantiles)
        return QuantileGrid(predictor.levels, quantiles, regression.end, predictor.axis)

    @cached_property
    def _scores(self) -> Floats:
        return self.predictor.scores.transform(self.matrix)

    @cached_property
    def _log_hazards(self) -> Floats:
        return log_hazard(self.predictor.levels)

    @cached_property
    def _regressors(self) -> Regressors:
        return self.regression.regressors(self._scores)

    @cached_property
    def _by_regression(self) -> Floats:
        parameters = self.regression.parameters(self._regressors)
        return self.regression.quantiles(parameters, self._log_hazards)

    @cached_property
    def _estimate(self) -> Floats:
        return self.predictor.from_scores(self._scores)

    @cached_property
    def _member_deviations(self) -> Floats:
        predictor = self.predictor
        members = np.array([predictor.on_grid(each) for each in predictor.members(self._scores)])
        scale = _MEMBER_SPREAD * predictor.network_weight / np.sqrt(len(members) - 1)
        return scale * (members - members.mean(axis=0))
