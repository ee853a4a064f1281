"""Telling those who left a study from those whose last visit was shortly before its cutoff."""

import numpy as np
from scipy.stats import binom

from pysurvq._utils.arrays import Floats
from pysurvq.data.outcomes import Outcome

# Shares of the study's length: the lag between a visit and a data cut is seldom longer.
_WINDOWS = (1 / 4, 1 / 8, 1 / 16, 1 / 32)
# Last contacts pile up if they come at over this many times the earlier rate, beyond chance.
_RATE_RATIO = 2
_CHANCE = 0.001
# In data that run on past the cutoff, whoever was last seen before it has really left.
_FEW_FOLLOWED = 0.1


def refuse_late_contacts(
    outcome: Outcome, starts: Floats, ends: Floats, censored_at: Floats, cutoff: float
) -> None:
    """Raise if those censored before the cutoff look like patients who are still followed."""
    weight, begun = outcome.weight, starts < cutoff
    n_left = float(weight @ (censored_at < cutoff))
    n_followed = float(weight @ (begun & (ends > cutoff)))
    if not n_left:
        return

    def exposure(until: float) -> float:
        return float(weight @ np.maximum(np.minimum(ends, until) - starts, 0))

    def piled_up(window: float) -> bool:
        since = cutoff - window * (cutoff - starts.min())
        n_recent = float(weight @ ((censored_at >= since) & (censored_at < cutoff)))
        recent = _RATE_RATIO * (exposure(cutoff) - exposure(since))
        chance = binom.sf(round(n_recent) - 1, round(n_left), recent / (recent + exposure(since)))
        return bool(chance < _CHANCE) and n_followed < _FEW_FOLLOWED * n_recent

    if not (begun & (ends >= cutoff)).any() or any(map(piled_up, _WINDOWS)):
        raise ValueError(
            f"{n_left:.10g} censored subject(s) were last seen before the cutoff, and few or none "
            "after it, so the data do not tell who has left and who is between visits. Mark those "
            "who have left with `dropped_out`; the others are projected from their last contact."
        )
