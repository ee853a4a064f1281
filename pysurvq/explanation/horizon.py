"""The time at which quantiles are capped, so that one that is not reached still counts."""

from typing import Any

import numpy as np

from pysurvq._utils.arrays import Booleans, Floats
from pysurvq._utils.checks import check_duration
from pysurvq.analysis.results import report
from pysurvq.distributions import Distribution


def capping_horizon(horizon: Any, predicted: Distribution, notes: list[str]) -> float:
    """The horizon of a mean, by default the end of the model's follow-up."""
    end = predicted.max_time
    if horizon is not None:
        asked = check_duration(horizon, "horizon")
        if asked > end:
            report(notes, f"`horizon` is {asked:g}, past follow-up, so it is lowered to {end:g}.")
        end = min(asked, end)
    if end <= (start := np.max(predicted.start)):
        raise ValueError(
            f"`horizon` is {end:g}, but predictions are given survival to {start:g}. "
            "Choose a later horizon."
        )
    return end


def decided_by_capping(not_reached: Floats) -> Booleans:
    """Where most of a mean is the horizon, and not quantiles."""
    return not_reached > 0.5


def describe_capping(horizon: float) -> str:
    return (
        f"A quantile that is not reached by the horizon, {horizon:g}, counts as the horizon. "
        "`not_reached` is the share for which that happens."
    )
