"""What is scored: the levels and the times, which are the same for every model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from pysurvq._utils.arrays import Floats
from pysurvq._utils.checks import check_number, in_days
from pysurvq.analysis.inputs import report, sorted_taus
from pysurvq.data.outcomes import Outcome
from pysurvq.distributions import Distribution
from pysurvq.metrics.inputs import last_time, thin_follow_up
from pysurvq.nonparametric.censoring import default_horizon
from pysurvq.nonparametric.curves import kaplan_meier

# A training fold often ends just before the default horizon, which is not worth a note.
_NOTABLE_CUT = 0.9


@dataclass(frozen=True, eq=False)
class Design:
    taus: Floats
    horizon: float
    time: float  # for the Brier score, observed against expected risk, and the calibration curve


@dataclass(frozen=True, eq=False)
class Request:
    """The caller's settings, checked before any model is fitted."""

    taus: Floats
    horizon: float | None
    time: float | None
    confidence: float

    @classmethod
    def checked(
        cls, taus: ArrayLike, horizon: float | None, time: float | None, confidence: float
    ) -> Self:
        level = check_number(confidence, "confidence", positive=True, below=1)
        return cls(sorted_taus(taus), _check(horizon, "horizon"), _check(time, "time"), level)

    def settle(
        self, outcome: Outcome, predicted: Mapping[str, Sequence[Distribution]], notes: list[str]
    ) -> Design:
        """Choose the times that were left open, and keep the horizon within all follow-up."""
        ends = {"the scored data": last_time(outcome, [])}
        ends |= {f"model {name!r}": last_time(outcome, each) for name, each in predicted.items()}
        shortest = min(ends, key=ends.__getitem__)
        wanted = self.horizon or default_horizon(outcome)
        horizon = min(wanted, ends[shortest])
        cut = f"The horizon is {horizon:g}, not {wanted:g}: follow-up of {shortest} ends there."
        if self.horizon is not None and horizon < wanted:
            report(notes, cut)
        elif horizon < _NOTABLE_CUT * wanted:
            notes.append(cut)
        time = self.time or min(horizon, _median_survival(outcome))
        passed = [whose for whose, end in ends.items() if end < time]
        for whose in passed[:1] if time > ends["the scored data"] else passed:
            report(
                notes,
                f"`time` is {time:g}, but follow-up of {whose} ends at {ends[whose]:g}, so its "
                "scores at that time are NaN.",
            )
        notes += thin_follow_up(outcome, horizon) or thin_follow_up(outcome, time)
        return Design(self.taus, horizon, time)


def _check(time: float | None, name: str) -> float | None:
    return None if time is None else check_number(in_days(time, name), name, positive=True)


def _median_survival(outcome: Outcome) -> float:
    curve = kaplan_meier(outcome)
    return float(curve.times.min(where=curve.values <= 0.5, initial=np.inf))
