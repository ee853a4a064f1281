"""The time at which quantiles are capped, so that one that is not reached still counts."""

from collections.abc import Mapping

import numpy as np

from pysurvq._utils.arrays import Booleans, Floats
from pysurvq._utils.checks import check_number, in_days
from pysurvq.analysis.inputs import check_units, report
from pysurvq.data.outcomes import Outcome
from pysurvq.distributions import Distribution
from pysurvq.metrics.inputs import last_time, resolve_horizon, thin_follow_up


def scoring_horizon(
    horizon: float | None, outcome: Outcome, predicted: Mapping[str, Distribution], notes: list[str]
) -> float:
    """The horizon of a loss, by default as in `pysurvq.metrics`."""
    check_units(predicted, outcome, notes)
    if horizon is None:
        return resolve_horizon(outcome, predicted.values(), None)
    horizon = _lowered(horizon, last_time(outcome, predicted.values()), notes)
    notes += thin_follow_up(outcome, horizon)
    return horizon


def capping_horizon(horizon: float | None, predicted: Distribution, notes: list[str]) -> float:
    """The horizon of a mean quantile, by default the end of the model's follow-up."""
    return predicted.max_time if horizon is None else _lowered(horizon, predicted.max_time, notes)


def capped(quantiles: Floats, horizon: float) -> Floats:
    """(2, n, k): the quantiles capped at the horizon, and flags for those that lay past it."""
    return np.array([np.minimum(quantiles, horizon), quantiles > horizon])


def unknown(not_reached: Floats, other_not_reached: Floats) -> Booleans:
    """Where two means are both the horizon itself, so that their difference of 0 says nothing."""
    return np.minimum(not_reached, other_not_reached) > 1 - 1e-12


def describe_capping(horizon: float) -> str:
    return (
        f"A quantile that is not reached by the horizon, {horizon:g}, counts as the horizon. That "
        "hides part of a difference where the table's `not_reached` is above 0, and all of it "
        "where that is 1 on both sides."
    )


def _lowered(horizon: float, limit: float, notes: list[str]) -> float:
    horizon = check_number(in_days(horizon, "horizon"), "horizon", positive=True)
    if horizon > limit:
        report(notes, f"`horizon` is {horizon:g}, past follow-up, so it is lowered to {limit:g}.")
    return min(horizon, limit)
