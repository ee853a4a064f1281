"""The marginal Weibull: the reference that ignores covariates."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import brentq
from scipy.special import logsumexp, softmax

from pysurvq.data.outcomes import Outcome
from pysurvq.distributions import QuantileGrid

_SHAPES = (0.01, 100.0)


@dataclass(frozen=True)
class Weibull:
    """The log cumulative hazard is `level + shape * (log time - centre)`.

    At this `centre` the estimates of `level` and `shape` are uncorrelated.
    """

    centre: float
    level: float
    shape: float
    level_error: float
    log_shape_error: float

    @classmethod
    def fit(cls, outcome: Outcome) -> Self:
        """Maximum likelihood, with weights, which SciPy's censored fit does not take."""
        outcome = outcome[outcome.time > 0]
        log_time, log_weight = np.log(outcome.time), np.log(outcome.weight)
        if len(np.unique(log_time[outcome.event])) < 2:
            raise ValueError("it needs events at two or more distinct times by the cutoff")
        events = outcome.weight * outcome.event
        event_mean = np.average(log_time, weights=events)

        def profile_score(shape: float) -> float:
            return 1 / shape + event_mean - softmax(log_weight + shape * log_time) @ log_time

        if profile_score(_SHAPES[0]) * profile_score(_SHAPES[1]) > 0:
            raise ValueError("the events by the cutoff do not determine its shape")
        shape = brentq(profile_score, *_SHAPES)
        share = softmax(log_weight + shape * log_time)
        centre = share @ log_time
        level = np.log(events.sum()) - logsumexp(log_weight + shape * (log_time - centre))
        information = events.sum() * (1 + shape**2 * share @ (log_time - centre) ** 2)
        return cls(centre, level, shape, events.sum() ** -0.5, information**-0.5)

    def distribution(self, n_rows: int, level_z: float = 0, shape_z: float = 0) -> QuantileGrid:
        """The same curve for every row, with the parameters moved by so many standard errors."""
        level = self.level + level_z * self.level_error
        shape = self.shape * np.exp(shape_z * self.log_shape_error)
        log_hazards = np.array([-1.0, 0.0])
        log_times = self.centre + (log_hazards - level) / shape
        levels = -np.expm1(-np.exp(log_hazards))
        return QuantileGrid(levels, np.broadcast_to(log_times, (n_rows, 2)), np.inf)
