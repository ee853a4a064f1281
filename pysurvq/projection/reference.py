"""The projection that ignores covariates, from Weibull hazards fitted as of the cutoff."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from pysurvq._utils.arrays import Floats
from pysurvq.projection.counts import future_events
from pysurvq.projection.dropout import Dropout
from pysurvq.projection.interim import Interim
from pysurvq.projection.weibull import Weibull


@dataclass(frozen=True)
class _WithOtherCauses:
    """Another cause hides an event as drop-out does."""

    dropout: Dropout
    others: Weibull

    @property
    def relative_error(self) -> float:
        return self.dropout.relative_error

    def staying(self, follow_up: Floats) -> Floats:
        middle = (follow_up[:, 1:] + follow_up[:, :-1]) / 2
        hazard = self.others.cumulative_hazard
        return self.dropout.staying(follow_up) * np.exp(hazard(follow_up[:, :1]) - hazard(middle))


def fit_reference(interim: Interim) -> Weibull:
    """The hazard of the events that are counted."""
    return Weibull.fit(replace(interim.outcome, event=interim.counted, cause=None))


def reference_events(
    weibull: Weibull, interim: Interim, dropout: Dropout, times: Floats
) -> tuple[Floats, Floats]:
    """The mean and variance of the count of new events, with the error of both parameters."""
    leaving: Dropout | _WithOtherCauses = dropout
    with suppress(ValueError):  # too few events of other causes to matter, or none
        others = replace(interim.outcome, event=interim.competing, cause=None)
        leaving = _WithOtherCauses(dropout, Weibull.fit(others))

    def moments(*errors: float) -> tuple[Floats, Floats]:
        distribution = weibull.distribution(int(interim.at_risk.sum()), *errors)
        return future_events(distribution, interim, leaving, times)

    mean, variance = moments(0, 0)
    for errors in np.eye(2):
        variance += ((moments(*errors)[0] - moments(*-errors)[0]) / 2) ** 2
    return mean, variance
