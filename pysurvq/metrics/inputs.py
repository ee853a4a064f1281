"""The checks that every score makes, and the horizon up to which it looks."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pysurvq._utils.arrays import Floats
from pysurvq._utils.checks import as_vector, check_duration
from pysurvq.data.outcomes import Kind, Outcome, as_outcome
from pysurvq.distributions import Distribution
from pysurvq.metrics.observed import Observed


def scored_outcome(
    y: Any, prediction: Any, sample_weight: ArrayLike | None, takes: Any = Kind
) -> Outcome:
    """Check `y`, which may be an `Outcome` already, against the rows that were predicted."""
    outcome = as_outcome(y, sample_weight, takes=tuple(takes), user="This score")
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


def prepare(
    y: Any,
    prediction: Any,
    sample_weight: ArrayLike | None,
    cause: Any,
    horizon: float | None,
    name: str = "horizon",
) -> tuple[Observed, Any, float]:
    """What is observed, the prediction of it, and the horizon: checked, or else the default."""
    outcome = scored_outcome(y, prediction, sample_weight)
    if not isinstance(prediction, Distribution):
        outcome.require([Kind.CAUSES], "Without whole distributions, this score")
    observed = Observed.of(outcome, cause, [prediction])
    limit = observed.limit([prediction])
    if horizon is None:
        horizon = min(observed.default_horizon(), limit)
    horizon = check_duration(horizon, name)
    if horizon > limit:
        whose = "the scored data" if limit == observed.last_time else "the model's training"
        raise ValueError(
            f"`{name}` is {horizon:g}, but follow-up in {whose} ends at {limit:g}. "
            "Choose a time up to that."
        )
    is_whole = isinstance(prediction, Distribution)
    return observed, observed.view(prediction) if is_whole else prediction, horizon


def check_distribution(prediction: Any) -> Distribution:
    if not isinstance(prediction, Distribution):
        raise TypeError(
            f"This score needs whole distributions, not a {type(prediction).__name__}. "
            "Pass model.predict_distribution(X)."
        )
    return prediction


def as_risk(prediction: Any, time: float | None = None) -> Floats:
    """Scores that rank the rows: for a distribution and a `time`, by their risk at that time."""
    if isinstance(prediction, Distribution):
        prediction = prediction.risk() if time is None else -prediction.survival(time)[:, 0]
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


def weighted_mean(weight: Floats, values: Floats) -> Floats:
    """Average the rows of `values` under each row of `weight`; NaN where there is no weight."""
    total = weight.sum(axis=-1)
    with np.errstate(invalid="ignore"):
        return np.asarray(weight @ values / (total[..., None] if values.ndim > 1 else total))
