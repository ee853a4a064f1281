"""A fitted CNQ: its regression, its networks, and how they combine (see docs/cnq.md)."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from pysurvq._utils.arrays import Floats, Integers, row_chunks
from pysurvq._utils.interpolation import interpolate
from pysurvq.cnq.ensemble import Ensemble
from pysurvq.cnq.inputs import Inputs
from pysurvq.cnq.settings import Settings
from pysurvq.distributions import TimeScale
from pysurvq.distributions.grid import log_hazard
from pysurvq.regression import Regression
from pysurvq.regression.model import LEVELS
from pysurvq.regression.normal_scores import NormalScores


@dataclass(frozen=True, eq=False)
class Shift:
    """A move of all of a row's quantiles: a constant, and a slope for each of some columns."""

    columns: Integers = field(default_factory=lambda: np.arange(0))
    coefficients: Floats = field(default_factory=lambda: np.zeros(1))

    def regressors(self, scores: np.ndarray) -> Floats:
        return np.column_stack([np.ones(len(scores)), scores[:, self.columns]])

    def __call__(self, scores: np.ndarray) -> Floats:
        return (self.regressors(scores) * self.coefficients).sum(axis=1, keepdims=True)


@dataclass(frozen=True, eq=False)
class Predictor:
    """Quantiles are the regression's and the ensemble's, averaged with the ensemble's `weight`.

    With a backbone that stands alone, the regression serves only to measure uncertainty.
    """

    settings: Settings
    axis: TimeScale
    scores: NormalScores
    regression: Regression | None
    inputs: Inputs | None = None
    ensemble: Ensemble | None = None
    shift: Shift = field(default_factory=Shift)

    @property
    def levels(self) -> Floats:
        return LEVELS if self.settings.uses_regression else np.array(self.settings.levels)

    @property
    def network_weight(self) -> float:
        return self.ensemble.weight if self.ensemble else 0.0

    def quantiles(self, matrix: Floats) -> Floats:
        """(n, levels) quantiles on the time axis."""
        quantiles = np.empty((len(matrix), len(self.levels)))
        for rows in row_chunks(len(matrix), 100 + min(matrix.shape[1], 400)):
            quantiles[rows] = self.from_scores(self.scores.transform(matrix[rows]))
        return quantiles

    def from_scores(self, scores: Floats) -> Floats:
        quantiles, weight = self.shift(scores), self.network_weight
        if weight > 0:
            quantiles = quantiles + weight * self.on_grid(self.members(scores).mean(axis=0))
        if self.regression and weight < 1:
            parameters = self.regression.parameters(self.regression.regressors(scores))
            own = self.regression.quantiles(parameters, log_hazard(self.levels))
            quantiles = quantiles + (1 - weight) * own
        return quantiles

    def members(self, scores: Floats) -> Floats:
        """(members, n, trained levels) quantiles."""
        assert self.ensemble is not None
        assert self.inputs is not None
        return self.ensemble(self.inputs(scores))

    def on_grid(self, quantiles: Floats) -> Floats:
        """From the levels that the networks were trained on to those of the prediction."""
        if not self.settings.uses_regression:
            return quantiles
        return interpolate(log_hazard(LEVELS), log_hazard(self.settings.levels), quantiles)

    def export(self) -> dict[str, Any]:
        inputs = self.inputs
        return {
            "axis": {"times": self.axis.times, "values": self.axis.values},
            "scores": {"knots": self.scores.knots, "values": self.scores.values},
            "regression": self.regression and self.regression.export(),
            "inputs": inputs
            and {"columns": inputs.columns, "signs": inputs.signs, "triples": inputs.triples},
            "ensemble": self.ensemble and self.ensemble.export(),
            "shift": {"columns": self.shift.columns, "coefficients": self.shift.coefficients},
        }

    @classmethod
    def restore(cls, state: dict[str, Any], settings: Settings) -> Self:
        axis, scores = TimeScale(**state["axis"]), NormalScores(**state["scores"])
        regression = state["regression"] and Regression.restore(state["regression"], axis, scores)
        inputs = state["inputs"] and Inputs(**state["inputs"])
        ensemble = state["ensemble"] and Ensemble.restore(state["ensemble"], settings, inputs.size)
        return cls(settings, axis, scores, regression, inputs, ensemble, Shift(**state["shift"]))
