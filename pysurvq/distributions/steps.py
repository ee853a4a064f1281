"""The grid of times on which the hazards of competing causes are combined."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from pysurvq._utils.arrays import Floats, Integers, ratio
from pysurvq._utils.thinning import even_positions
from pysurvq.data.outcomes import Outcome
from pysurvq.nonparametric.risk_sets import RiskSets

# Time grows with the number of steps, and the error of an incidence falls with its square.
# Draws only have to differ from each other rightly, which takes fewer.
_EVENT_STEPS, _EVEN_STEPS, _DRAW_STEPS = 96, 16, 16


@dataclass(frozen=True, eq=False)
class Steps:
    """The grid of times on which causes compete, with what the training outcome says of each step.

    Parameters
    ----------
    ends : (g,) array
        The time at which each step ends. The last is the end of follow-up.
    incidence : (k, g) array
        How much each cause's Aalen-Johansen curve rises in each step.
    ties : (g,) array
        The sum of the products of two different causes' rises at one and the same time.
    """

    ends: Floats
    incidence: Floats
    ties: Floats

    @classmethod
    def of(cls, outcome: Outcome, start: float = 0.0) -> Self:
        """Choose the steps for a cohort.

        Parameters
        ----------
        outcome : Outcome
            The training outcome, with its causes.
        start : float, default 0
            The time from which predictions start.

        Returns
        -------
        Steps
            A step for every event time or, if there are many, for about a hundred of them.
        """
        sets = RiskSets.of(outcome)
        causes = [outcome.of_cause(cause).event for cause in outcome.causes]
        events = np.array([sets.leaving(outcome.weight * event) for event in causes])
        hazards = ratio(events, sets.at_risk(outcome.weight)) * (sets.times > start)
        rises = hazards * np.append(1, np.cumprod(1 - hazards.sum(axis=0))[:-1])
        last = np.flatnonzero(events.any(axis=0))
        if len(last) > _EVENT_STEPS + _EVEN_STEPS:
            # Each cause's events are spread over the steps, however rare that cause is.
            passed = np.cumsum(events / events.sum(axis=1, keepdims=True), axis=1).mean(axis=0)
            by_events = np.searchsorted(passed, np.arange(_EVENT_STEPS) / _EVENT_STEPS + 1e-9)
            even = np.linspace(sets.times[last[0]], sets.times[last[-1]], _EVEN_STEPS)
            last = np.union1d(by_events, last[np.searchsorted(sets.times[last[:-1]], even)])
        return cls(sets.times, rises, _pairs(rises))._merged(np.union1d(last, len(sets) - 1))

    @cached_property
    def _tied_share(self) -> Floats:
        """The chance that two events of different causes in a step share their time."""
        return np.clip(ratio(self.ties, _pairs(self.incidence)), 0, 1)

    @cached_property
    def _coarse(self) -> Self:
        return self._merged(even_positions(len(self.ends), _DRAW_STEPS))

    def _merged(self, last: Integers) -> Self:
        first = np.append(0, last[:-1] + 1)
        sums = (np.add.reduceat(each, first, axis=-1) for each in (self.incidence, self.ties))
        return type(self)(self.ends[last], *sums)


def _pairs(rises: Floats) -> Floats:
    return (rises[1:] * np.cumsum(rises, axis=0)[:-1]).sum(axis=0)
