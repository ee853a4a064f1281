"""The marginal Weibull: the reference that ignores covariates."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import brentq

from pysurvq._utils.arrays import Floats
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
        """Maximum likelihood with weights and delayed entry, which SciPy's fit does not take."""
        entry = np.zeros(len(outcome)) if outcome.entry is None else outcome.entry
        outcome, entry = outcome[outcome.time > entry], entry[outcome.time > entry]
        if len(np.unique(outcome.time[outcome.event])) < 2:
            raise ValueError("it needs events at two or more distinct times by the cutoff")
        events = outcome.weight * outcome.event
        event_mean = np.average(np.log(outcome.time), weights=events)
        # A row gathers the hazard up to its exit, less that up to its entry.
        log_time = np.log(np.append(outcome.time, entry[entry > 0]))
        signed, last = np.append(outcome.weight, -outcome.weight[entry > 0]), log_time.max()

        def exposure(shape: float) -> Floats:
            return np.asarray(signed * np.exp(shape * (log_time - last)))

        def profile_score(shape: float) -> float:
            return float(1 / shape + event_mean - np.average(log_time, weights=exposure(shape)))

        if profile_score(_SHAPES[0]) * profile_score(_SHAPES[1]) > 0:
            raise ValueError("the events by the cutoff do not determine its shape")
        shape = brentq(profile_score, *_SHAPES)
        total = exposure(shape).sum()
        share = exposure(shape) / total
        centre = share @ log_time
        level = np.log(events.sum() / total) - shape * (last - centre)
        n_events = events.sum() ** 2 / (events**2 / outcome.count).sum()
        information = n_events * (1 + shape**2 * share @ (log_time - centre) ** 2)
        return cls(centre, level, shape, n_events**-0.5, information**-0.5)

    def cumulative_hazard(self, times: Floats) -> Floats:
        return np.asarray(np.exp(self.level - self.shape * self.centre) * times**self.shape)

    def distribution(self, n_rows: int, level_z: float = 0, shape_z: float = 0) -> QuantileGrid:
        """The same curve for every row, with the parameters moved by so many standard errors."""
        level = self.level + level_z * self.level_error
        shape = self.shape * np.exp(shape_z * self.log_shape_error)
        log_hazards = np.array([-1.0, 0.0])
        log_times = self.centre + (log_hazards - level) / shape
        levels = -np.expm1(-np.exp(log_hazards))
        return QuantileGrid(levels, np.broadcast_to(log_times, (n_rows, 2)), np.inf)
