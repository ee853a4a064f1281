"""The chance that a subject is still followed when their event comes."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pysurvq._utils.arrays import Floats
from pysurvq._utils.checks import check_number
from pysurvq.data.outcomes import Kind, as_outcome
from pysurvq.nonparametric.censoring import censoring_curve
from pysurvq.nonparametric.curves import StepCurve
from pysurvq.projection.interim import Interim


@dataclass(frozen=True)
class ConstantDropout:
    rate: float
    relative_error: float
    description: str
    end: float = np.inf

    def staying(self, follow_up: Floats) -> Floats:
        """(n, m) chances of being followed in each step between the (n, m + 1) times."""
        middle = (follow_up[:, 1:] + follow_up[:, :-1]) / 2
        return np.exp(-self.rate * (middle - follow_up[:, :1]))


@dataclass(frozen=True)
class CohortDropout:
    censoring: StepCurve
    relative_error: float
    description: str

    @property
    def end(self) -> float:
        """The follow-up past which the reference cohort says nothing."""
        return float(self.censoring.times[-1])

    def staying(self, follow_up: Floats) -> Floats:
        # Read at the start of a step, because an event that ties with a censoring comes first.
        later, now = self.censoring(follow_up[:, :-1]), self.censoring.before(follow_up[:, :1])
        return np.divide(later, now, out=np.zeros_like(later), where=now > 0)


Dropout = ConstantDropout | CohortDropout


def as_dropout(dropout: Any, interim: Interim) -> Dropout:
    """Drop-out from a rate, from a reference cohort's outcomes or, for None, from this cohort."""
    if dropout is None:
        left = interim.count(interim.dropped_out)
        rate = left / interim.exposure if left else 0.0
        description = f"Drop-out goes on at the rate seen so far, {rate:.3g} per unit of time."
        return ConstantDropout(rate, _relative_error(left), description)
    if np.ndim(dropout) == 0:
        rate = check_number(dropout, "dropout")
        return ConstantDropout(rate, 0.0, f"Drop-out is set to {rate:.3g} per unit of time.")
    if not getattr(getattr(dropout, "dtype", None), "names", None) or not len(dropout):
        raise ValueError(
            "`dropout` must be one rate, or the survival outcomes of a reference cohort. "
            "To mark those who have already left, use `dropped_out`."
        )
    reference = as_outcome(dropout, takes=tuple(Kind))
    return CohortDropout(
        censoring_curve(reference),
        _relative_error(float((~reference.event).sum())),
        f"Drop-out follows the censoring in a reference cohort of {len(reference)}.",
    )


def _relative_error(n_left: float) -> float:
    return float(n_left**-0.5) if n_left else 0.0
