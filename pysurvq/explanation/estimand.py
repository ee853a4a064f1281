"""Which distribution an explanation reads: of which cause, and given survival to when."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from pysurvq._utils.arrays import Floats
from pysurvq._utils.checks import check_duration
from pysurvq.analysis.levels import sorted_taus
from pysurvq.data.outcomes import Outcome
from pysurvq.distributions import Distribution


@dataclass(frozen=True, eq=False)
class Estimand:
    cause: Any = None
    given: Any = None

    @classmethod
    def shared(cls, cause: Any, given: Any) -> Self:
        """For a mean over patients, who all survive to one time."""
        return cls(
            cause, given if given is None else check_duration(given, "given", positive=False)
        )

    def __call__(self, predicted: Distribution, *, any_event: bool = False) -> Distribution:
        """With competing risks a cause must be named, unless `any_event` will do."""
        unnamed = any_event and self.cause is None
        distribution = predicted if unnamed else predicted.of_cause(self.cause)
        return distribution if self.given is None else distribution.given(self.given)

    def notes(self, distribution: Distribution) -> list[str]:
        notes = []
        if self.cause is not None:
            notes.append(
                f"These are read from the cumulative incidence of {self.cause!r}, which allows "
                "for the other causes. A level that it does not reach may never be reached."
            )
        if (latest := float(np.max(distribution.start, initial=0))) > 0:
            shared = np.min(distribution.start) == latest
            when = f"time {latest:g}" if shared else f"each patient's own start, at most {latest:g}"
            notes.append(f"Predictions are given survival to {when}.")
        return notes


def levels_for(taus: ArrayLike | None, distribution: Distribution) -> Floats:
    """The levels asked for, or else the defaults, which are lower for one of several causes."""
    return sorted_taus(distribution.default_taus if taus is None else taus)


def since_entry(distribution: Distribution, outcome: Outcome) -> Distribution:
    """Each row's distribution given survival to its own entry, as far as follow-up goes."""
    if outcome.entry is None:
        return distribution
    return distribution.given(np.minimum(outcome.entry, np.ravel(distribution.follow_up)))
