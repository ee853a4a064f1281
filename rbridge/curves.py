"""Entry points behind R's `survfit()` and its plots of a fit: counts at risk, and curves."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pysurvq._utils.arrays import Floats
from pysurvq.data.outcomes import Kind, Outcome, as_outcome
from pysurvq.distributions import Distribution, NoDrawsError
from pysurvq.distributions.average import mean_survival, mean_survival_interval
from pysurvq.estimator.entry import at_risk_at
from pysurvq.estimator.training_summary import thinned_times


def counts_at_risk(
    model: Any, y: Any, weight: Floats | None, stratum: Floats, n_strata: int, causes: list[Any]
) -> list[dict[str, Any]]:
    """For each stratum, the numbers at risk, failed and censored at the steps of its curves."""
    outcome, kept = as_outcome(y, weight, takes=tuple(Kind)).given(model.start_time_)
    outcome = replace(outcome, event=outcome.event & (outcome.time <= model.max_time_))
    codes = np.broadcast_to(stratum, kept.shape)[kept].astype(np.intp) - 1
    ends = np.cumsum(np.bincount(codes, minlength=n_strata))
    members = np.split(np.argsort(codes, kind="stable"), ends[:-1])
    return [_counts(outcome[rows], model.unique_times_, causes) for rows in members]


def _counts(outcome: Outcome, times: Floats, causes: list[Any]) -> dict[str, Any]:
    end = min(outcome.time.max(initial=0), times[-1])
    times = np.union1d(times, thinned_times(outcome.time[~outcome.event]))
    steps = np.append(times[times < end], end)
    step = np.searchsorted(steps[:-1], outcome.time)
    endings = [
        ~outcome.event,
        outcome.event,
        *(outcome.event & (outcome.cause == c) for c in causes),
    ]
    censored, failed, *by_cause = (
        np.bincount(step, outcome.weight * ending, len(steps)) for ending in endings
    )
    kept = censored + failed > 0
    return {
        "n": len(outcome),
        "time": steps[kept],
        "n.risk": at_risk_at(outcome, outcome.weight, steps[kept]),
        "n.event": np.column_stack(by_cause)[kept] if causes else failed[kept],
        "n.censor": censored[kept],
    }


def state_curves(
    distribution: Distribution,
    causes: list[Any],
    times: ArrayLike,
    confidence: float | None,
    *,
    required: bool,
    weight: Floats | None = None,
) -> dict[str, Floats]:
    """The probabilities of no event and of each cause, as (times, rows, states) arrays.

    With `weight` there is one row, their mean. Limits that are not `required` are left out for a
    model that has none.
    """
    states = [distribution, *map(distribution.of_cause, causes)]
    points = np.atleast_1d(np.asarray(times, dtype=np.float64))
    try:
        curves = np.array([_curves(state, points, confidence, weight) for state in states])
    except NoDrawsError:
        if required:
            raise
        return state_curves(distribution, causes, times, None, required=False, weight=weight)
    curves[1:] = 1 - curves[1:, [0, 2, 1][: curves.shape[1]]]
    names = ("estimate", "lower", "upper")
    return dict(zip(names, curves.transpose(1, 3, 2, 0), strict=False))


def _curves(
    distribution: Distribution, times: Floats, confidence: float | None, weight: Floats | None
) -> Floats:
    curves: Any
    if weight is None:
        curves = distribution.survival(times, confidence=confidence)
    elif confidence is None:
        curves = mean_survival(distribution, times, weight)
    else:
        curves = mean_survival_interval(distribution, times, weight, confidence)
    return np.reshape(curves, (1 if confidence is None else 3, -1, len(times)))
