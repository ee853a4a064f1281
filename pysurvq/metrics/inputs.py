"""The checks that every score makes, and the horizon up to which it looks."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pysurvq._utils.arrays import Booleans, Floats
from pysurvq._utils.checks import as_vector, check_number, in_days
from pysurvq.data.outcomes import Outcome, as_outcome
from pysurvq.distributions import Distribution
from pysurvq.nonparametric.censoring import censoring_curve, default_horizon

_FEW_AT_RISK = 20
_LARGE_SHARE = 0.1


def scored_outcome(y: Any, prediction: Any, sample_weight: ArrayLike | None) -> Outcome:
    """Check `y`, which may be an `Outcome` already, against the rows that were predicted."""
    outcome = as_outcome(y, sample_weight, user="This score")
    if not len(outcome):
        raise ValueError("`y` has no rows, so there is nothing to score.")
    if not hasattr(prediction, "__len__") or hasattr(prediction, "fit"):
        raise TypeError(
            f"A score takes predictions, not a {type(prediction).__name__}. "
            "Pass model.predict_distribution(X)."
        )
    if len(prediction) != len(outcome):
        raise ValueError(
            f"There are {len(prediction)} predictions but `y` has {len(outcome)} rows."
        )
    return outcome


def check_distribution(prediction: Any) -> Distribution:
    if not isinstance(prediction, Distribution):
        raise TypeError(
            f"This score needs whole distributions, not a {type(prediction).__name__}. "
            "Pass model.predict_distribution(X)."
        )
    return prediction


def as_risk(prediction: Any) -> Floats:
    if isinstance(prediction, Distribution):
        prediction = prediction.risk()
    risk = as_vector(prediction, "prediction")
    if missing := int(np.isnan(risk).sum()):
        raise ValueError(f"`prediction` has {missing} missing value(s). Drop those rows.")
    return risk


def as_quantiles(prediction: Any, taus: Floats) -> Floats:
    if isinstance(prediction, Distribution):
        return prediction.quantiles(taus)
    quantiles = np.asarray(prediction, dtype=np.float64).reshape(len(prediction), -1)
    if quantiles.shape[1] != len(taus):
        raise ValueError(
            f"`prediction` has {quantiles.shape[1]} column(s) but `taus` has {len(taus)} level(s). "
            "Pass the levels that were predicted."
        )
    if invalid := int((~(quantiles > 0)).sum()):
        raise ValueError(
            f"`prediction` has {invalid} quantile(s) that are missing or not above 0. "
            "Pass times, not log times, and inf for a quantile that was not reached."
        )
    return quantiles


def last_time(outcome: Outcome, predictions: Iterable[Any]) -> float:
    """The last time covered both by the scored data and by every predicted distribution."""
    ends = [each.max_time for each in predictions if isinstance(each, Distribution)]
    return float(min([outcome.time[outcome.weight > 0].max(), *ends]))


def resolve_horizon(
    outcome: Outcome, predictions: Iterable[Any], horizon: float | None, name: str = "horizon"
) -> float:
    """Check a horizon or choose the default, which is never past anyone's follow-up."""
    limit = last_time(outcome, predictions)
    if horizon is None:
        return min(default_horizon(outcome), limit)
    horizon = check_number(in_days(horizon, name), name, positive=True)
    if horizon > limit:
        whose = "the scored data" if limit == last_time(outcome, []) else "the model's training"
        raise ValueError(
            f"`{name}` is {horizon:g}, but follow-up in {whose} ends at {limit:g}. "
            "Choose a time up to that."
        )
    return horizon


def thin_follow_up(outcome: Outcome, time: float) -> list[str]:
    """A note if, at a late time, the censoring weights let a few rows speak for many."""
    at_risk, default = outcome.weight[outcome.time >= time], default_horizon(outcome)
    if time <= default or not 0 < len(at_risk) < _FEW_AT_RISK:
        return []
    share = float(at_risk.sum() / censoring_curve(outcome).before(time) / outcome.weight.sum())
    note = (
        f"Only {len(at_risk)} row(s) are followed to time {time:g}. They stand for {share:.0%} of "
        f"the cohort, so scores there are unreliable. Follow-up is ample up to {default:g}."
    )
    return [note] if share > _LARGE_SHARE else []


def failed_by(outcome: Outcome, times: float | Floats) -> Booleans:
    """Whose event was seen by a time. Times of shape (m,) or (n, m) give a column each."""
    if np.ndim(times):
        return outcome.event[:, None] & (outcome.time[:, None] <= times)
    return outcome.event & (outcome.time <= times)


def weighted_mean(weight: Floats, values: Floats) -> Floats:
    """Average the rows of `values` under each row of `weight`; NaN where there is no weight."""
    total = weight.sum(axis=-1)
    with np.errstate(invalid="ignore"):
        return np.asarray(weight @ values / (total[..., None] if values.ndim > 1 else total))
