"""The fitted regression: its predictions, and its saved state."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from pysurvq._utils.arrays import Floats, Integers, ratio, row_chunks
from pysurvq.distributions import TimeScale
from pysurvq.regression.discrepancy import Discrepancy
from pysurvq.regression.link import from_log_hazard
from pysurvq.regression.normal_scores import NormalScores
from pysurvq.regression.ridge import Ridge
from pysurvq.regression.spline import TimeSpline
from pysurvq.regression.terms import Parameters, Regressors, Terms

# The log cumulative hazards at which quantiles are worked out. Between them a curve is
# interpolated, to within about 0.003.
LOG_HAZARDS = np.r_[-12, -8.5, -6.5, -5.25, -4.4, -3.7, -3.1, -2.6, -2.2:1.5:0.3, 1.9, 2.5]
LEVELS = -np.expm1(-np.exp(LOG_HAZARDS))


@dataclass(frozen=True, eq=False)
class Regression:
    axis: TimeScale
    scores: NormalScores
    ridge: Ridge
    terms: Terms
    coefficients: Floats
    covariance_root: Floats  # its product with its transpose is the posterior covariance
    discrepancy: Discrepancy
    axis_events: Floats  # the effective number behind each segment of the axis
    end: float

    def regressors(self, scores: np.ndarray) -> Regressors:
        return self.terms.regressors(scores, scores @ self.ridge.coefficients)

    def parameters(self, regressors: Regressors, coefficients: Floats | None = None) -> Parameters:
        chosen = self.coefficients if coefficients is None else coefficients
        return self.terms.parameters(chosen, regressors)

    def quantiles(self, parameters: Parameters, log_hazards: Floats) -> Floats:
        """(n, k) points of the axis at which rows reach log cumulative hazards, (k,) or (n, k)."""
        spline, (location, inverse_spread, slopes, log_frailty) = self.terms.spline, parameters
        deviation = from_log_hazard(log_hazards, log_frailty) - spline.pivot
        return spline.invert(location[:, None] + deviation / inverse_spread[:, None], slopes)

    def strengths(self, positions: Integers) -> Floats:
        """How far each row's coefficients lie from 0 together, in posterior standard deviations."""
        root, estimates = self.covariance_root[positions], self.coefficients[positions]
        solved = np.vecdot(np.linalg.pinv(root @ root.mT), estimates[:, None])
        # Each coefficient past the first could add 1 by chance.
        return np.sqrt(np.maximum(np.vecdot(estimates, solved) - (positions.shape[1] - 1), 0))

    def perturbed_axis(self, normals: Floats) -> TimeScale:
        """The axis with the sampling error of its segments, which are finer than the spline's.

        The rises within each segment of that spline keep their sum, whose error the spline has.
        """
        values, rises = self.axis.values, np.diff(self.axis.values)
        error = np.where(self.axis_events > 0, 1 / np.sqrt(np.maximum(self.axis_events, 1)), 0)
        moved = rises * np.exp(error * normals)
        segment = self.terms.spline.segment(values[:-1] + rises / 2)
        same = np.equal.outer(segment, segment)
        moved *= ratio(same @ rises, same @ moved)
        return TimeScale(self.axis.times, values[0] + np.append(0, np.cumsum(moved)))

    def risk_score(self, matrix: Floats) -> Floats:
        """(n,) minus the location: higher is riskier, in units near those of a log hazard."""
        chunks = row_chunks(len(matrix), min(self.terms.size + matrix.shape[1], 500))
        regressors = (self.regressors(self.scores.transform(matrix[rows])) for rows in chunks)
        return -np.concatenate([self.parameters(each).location for each in regressors])

    def export(self) -> dict[str, Any]:
        terms = self.terms
        return {
            "skews": terms.skews.values,
            "ridge": {"coefficients": self.ridge.coefficients, "error": self.ridge.error},
            "spline": {"pivot": terms.spline.pivot, "knots": terms.spline.knots},
            "terms": terms.export(),
            "coefficients": self.coefficients,
            "covariance_root": self.covariance_root.astype(np.float32),
            "discrepancy": {"size": self.discrepancy.size, "columns": self.discrepancy.columns},
            "axis_events": self.axis_events,
            "end": self.end,
        }

    @classmethod
    def restore(cls, state: dict[str, Any], axis: TimeScale, scores: NormalScores) -> Self:
        spline = TimeSpline(state["spline"]["pivot"], state["spline"]["knots"])
        terms = Terms(spline, NormalScores(scores.values, state["skews"]), **state["terms"])
        return cls(
            axis,
            scores,
            Ridge(state["ridge"]["coefficients"], state["ridge"]["error"]),
            terms,
            state["coefficients"],
            state["covariance_root"].astype(np.float64),
            Discrepancy(**state["discrepancy"]),
            state["axis_events"],
            state["end"],
        )
