"""Draws of a CNQ's prediction that differ by the error of its fit (see docs/cnq.md)."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from pysurvq._utils.arrays import Floats, Integers
from pysurvq._utils.thinning import even_positions
from pysurvq.cnq.predictor import Predictor
from pysurvq.distributions import Posterior, QuantileGrid, standard_normals
from pysurvq.distributions.grid import log_hazard
from pysurvq.regression import Regression
from pysurvq.regression.discrepancy import N_NORMALS
from pysurvq.regression.terms import Regressors

# A draw is this short a step from the estimate, scaled up: the delta method. A full step would
# leave the curved ridge along which the frailty trades off against the slopes.
_STEP = 0.2
# More levels cost time in every draw, and hardly change their spread.
_N_LEVELS = 10
# Networks of full weight learn this share of what the regression's form leaves out.
_LEARNED = 0.7
# Networks that stand alone may be the worse fit, so their intervals reach past the regression's
# estimate: this share of the gap is one standard deviation.
_DISAGREEMENT = 0.6


def _moved_in_order(quantiles: Floats, change: Floats) -> Floats:
    """Add a change, but let no gap between levels close to less than a fifth of itself."""
    gaps = np.diff(quantiles)
    lacking = np.maximum(-0.8 * gaps - np.diff(change), 0)
    opened = np.pad(np.cumsum(lacking, axis=1), ((0, 0), (1, 0)))
    return quantiles + change + opened - opened[:, opened.shape[1] // 2, None]


@dataclass(frozen=True, eq=False)
class CNQPosterior(Posterior):
    predictor: Predictor
    regression: Regression
    matrix: Floats
    with_discrepancy: bool = True

    def __getitem__(self, rows: Any) -> Self:
        return replace(self, matrix=self.matrix[rows])

    def draw(self, index: int) -> QuantileGrid:
        predictor, regression, n_terms = self.predictor, self.regression, self.regression.terms.size
        n_ridge = regression.terms.has_ridge * self.matrix.shape[1]
        sizes = [
            n_terms,
            N_NORMALS,
            len(regression.axis_events),
            len(self._network_errors),
            n_ridge,
        ]
        of_terms, of_form, of_axis, of_networks, of_ridge = np.split(
            standard_normals(index, sum(sizes)), np.cumsum(sizes)[:-1]
        )

        coefficients = regression.coefficients + _STEP * regression.covariance_root @ of_terms
        moved = regression.parameters(self._regressors, coefficients)
        location, log_spread, of_tail = regression.discrepancy.draw(
            self._discrepancy_features, self._log_hazards, _STEP * self._unlearned * of_form
        )
        if n_ridge:
            location += (
                self._scores @ of_ridge * (_STEP * regression.ridge.error / np.sqrt(n_ridge))
            )
        moved = moved._replace(
            location=moved.location + location / moved.inverse_spread,
            inverse_spread=moved.inverse_spread * np.exp(-log_spread),
        )
        change = regression.quantiles(moved, self._log_hazards + of_tail) - self._by_regression
        change /= _STEP
        if len(of_networks):
            change += np.tensordot(of_networks, self._network_errors, 1)
        quantiles = _moved_in_order(self._estimate, change)
        return QuantileGrid(
            predictor.levels[self._kept],
            quantiles,
            regression.end,
            regression.perturbed_axis(of_axis),
        )

    @property
    def _unlearned(self) -> float:
        return (1 - _LEARNED * self.predictor.network_weight) * self.with_discrepancy

    @cached_property
    def _discrepancy_features(self) -> Floats:
        return self.regression.discrepancy.features(self._scores)

    @cached_property
    def _scores(self) -> Floats:
        return self.predictor.scores.transform(self.matrix)

    @cached_property
    def _log_hazards(self) -> Floats:
        return log_hazard(self.predictor.levels[self._kept])

    @cached_property
    def _kept(self) -> Integers:
        """Only the draws' spread is used, and a coarser grid of levels gives the same."""
        return even_positions(len(self.predictor.levels), _N_LEVELS)

    @cached_property
    def _regressors(self) -> Regressors:
        return self.regression.regressors(self._scores)

    @cached_property
    def _by_regression(self) -> Floats:
        parameters = self.regression.parameters(self._regressors)
        return self.regression.quantiles(parameters, self._log_hazards)

    @cached_property
    def _estimate(self) -> Floats:
        return self.predictor.from_scores(self._scores)[:, self._kept]

    @cached_property
    def _network_errors(self) -> Floats:
        """(k, n, levels) directions of the networks' error, each of one standard deviation."""
        predictor = self.predictor
        if predictor.ensemble is None:
            return np.empty(0)
        members = np.array([predictor.on_grid(each) for each in predictor.members(self._scores)])
        members = members[..., self._kept]
        errors = (members - members.mean(axis=0)) / np.sqrt(max(1, len(members) - 1))
        if predictor.settings.uses_regression:
            return predictor.network_weight * errors
        return np.concatenate([errors, [_DISAGREEMENT * (self._by_regression - self._estimate)]])
