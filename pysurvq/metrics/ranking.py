"""Concordances: how often the subject who fails first was given the higher risk."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pysurvq._utils.arrays import Floats, Integers, row_chunks
from pysurvq.data.outcomes import Outcome
from pysurvq.distributions import Distribution
from pysurvq.metrics.inputs import (
    as_risk,
    check_distribution,
    failed_by,
    resolve_horizon,
    scored_outcome,
)
from pysurvq.metrics.pairs import (
    dense_ranks,
    exit_order,
    risk_ranks,
    weight_after,
    weight_after_and_below,
    weight_before_and_above,
)
from pysurvq.nonparametric.censoring import censoring_curve
from pysurvq.nonparametric.curves import StepCurve

_ANTOLINI_CELLS = 1_000_000
_ANTOLINI_MIN_TIMES = 100


def concordance(y: Any, prediction: Any, *, sample_weight: ArrayLike | None = None) -> float:
    """Harrell's C over all of follow-up; NaN if no pair is comparable.

    `prediction` is a distribution, or a score per row that is higher for riskier subjects.
    """
    outcome = scored_outcome(y, prediction, sample_weight)
    return _concordance(outcome, as_risk(prediction), outcome.weight * outcome.event)


def uno_concordance(
    y: Any, prediction: Any, *, horizon: float | None = None, sample_weight: ArrayLike | None = None
) -> float:
    """Uno's C: pairs whose event comes by `horizon`, weighted to undo censoring."""
    outcome = scored_outcome(y, prediction, sample_weight)
    horizon = resolve_horizon(outcome, [prediction], horizon)
    leading = uno_weights(outcome, censoring_curve(outcome), horizon)
    return _concordance(outcome, as_risk(prediction), leading)


def antolini_concordance(
    y: Any,
    distribution: Distribution,
    *,
    horizon: float | None = None,
    sample_weight: ArrayLike | None = None,
    exact: bool = False,
) -> float:
    """Antolini's C: each pair's curves are compared at its event time, up to `horizon`.

    Past a million rows x distinct event times, neighbouring events share one of at least 100
    times at which the curves are read. `exact` reads them at every event time, however slow.
    """
    outcome = scored_outcome(y, check_distribution(distribution), sample_weight)
    horizon = resolve_horizon(outcome, [distribution], horizon)
    leading = outcome.weight * failed_by(outcome, horizon)
    agreeing, _ = curve_agreement(outcome, distribution, leading, exact=exact)
    return share_agreeing(leading, agreeing, weight_after(exit_order(outcome), outcome.weight))


def uno_weights(outcome: Outcome, censoring: StepCurve, horizon: float) -> Floats:
    uncensored = censoring.before(outcome.time)
    counted = outcome.weight * failed_by(outcome, horizon)
    return np.divide(counted, uncensored**2, out=np.zeros(len(outcome)), where=uncensored > 0)


def share_agreeing(leading: Floats, agreeing: Floats, comparable: Floats) -> float:
    total = leading @ comparable
    return float(np.clip(leading @ agreeing / total, 0, 1)) if total > 0 else np.nan


def curve_agreement(
    outcome: Outcome, distribution: Distribution, leading: Floats, *, exact: bool = False
) -> tuple[Floats, Floats]:
    """Each row's weight of agreeing partners: as a pair's first member, and as its second.

    `leading` is the weight of a row as a first member. Rows are cut into periods, and a pair's
    curves are read at the middle event time of its first member's period.
    """
    as_first, as_second = np.zeros(len(outcome)), np.zeros(len(outcome))
    times = np.unique(outcome.time[leading > 0])
    if not len(times):
        return as_first, as_second
    most = len(times) if exact else max(_ANTOLINI_MIN_TIMES, _ANTOLINI_CELLS // len(outcome))
    periods = np.array_split(times, min(most, len(times)))
    read_at = np.array([period[len(period) // 2] for period in periods])
    order = exit_order(outcome)
    rows = np.argsort(order, kind="stable")
    starts = np.searchsorted(outcome.time[rows], [period[0] for period in periods])
    sizes = np.diff(starts, append=len(rows))
    weight, leading = outcome.weight[rows], leading[rows]
    own_risk = np.zeros(len(rows))
    for start, size, risk in zip(
        starts, sizes, _risks_from(distribution[rows], starts, read_at), strict=True
    ):
        inside, later = slice(start, start + size), slice(start + size, None)
        own_risk[inside] = risk[:size]
        first, second = _across(risk[:size], leading[inside], risk[size:], weight[later])
        as_first[inside] += first
        as_second[later] += second
    # Later periods rank higher, so only the pairs within a period agree here.
    period = np.searchsorted(starts, np.arange(len(rows)), side="right")
    ranks, order = dense_ranks(period * len(rows) + dense_ranks(own_risk)), order[rows]
    as_first += weight_after_and_below(order, ranks, weight)
    as_second += weight_before_and_above(order, ranks, leading)
    back = np.argsort(rows)
    return as_first[back], as_second[back]


def _concordance(outcome: Outcome, risk: Floats, leading: Floats) -> float:
    order = exit_order(outcome)
    agreeing = weight_after_and_below(order, risk_ranks(risk), outcome.weight)
    return share_agreeing(leading, agreeing, weight_after(order, outcome.weight))


def _risks_from(distribution: Distribution, starts: Integers, times: Floats) -> Iterator[Floats]:
    """For each time, the risk of the rows from its start on."""
    for block in row_chunks(len(times), len(distribution)):
        first = starts[block][0]
        risks = -distribution[first:].survival(times[block]).T
        yield from (risk[start - first :] for risk, start in zip(risks, starts[block], strict=True))


def _across(
    risk: Floats, leading: Floats, later_risk: Floats, later_weight: Floats
) -> tuple[Floats, Floats]:
    """Agreement between a period's rows and the rows that outlive all of them."""
    levels, position = np.unique(risk, return_inverse=True)
    below = np.searchsorted(levels, later_risk)
    # Slot 2k + 1 holds a tie with level k, and slot 2k what lies between it and the one before.
    slot = 2 * below + (np.append(levels, np.inf)[below] == later_risk)
    later = np.bincount(slot, later_weight, minlength=2 * len(levels) + 1)
    first = np.bincount(2 * position + 1, leading, minlength=len(later))
    lower, higher = np.cumsum(later) - later / 2, np.cumsum(first[::-1])[::-1] - first / 2
    return lower[2 * position + 1], higher[slot]
