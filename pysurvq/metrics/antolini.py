"""Antolini's concordance, which compares each pair's curves at the time of its first event."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pysurvq._utils.arrays import Floats, Integers, row_chunks
from pysurvq.data.outcomes import Outcome
from pysurvq.data.times import just_after
from pysurvq.distributions import Distribution, ProportionalHazards
from pysurvq.metrics.inputs import check_distribution, prepare
from pysurvq.metrics.observed import Estimate, Observed
from pysurvq.metrics.pairs import (
    dense_ranks,
    exit_order,
    risk_ranks,
    share_agreeing,
    weight_after,
    weight_after_and_below,
    weight_before_and_above,
)

# Curves are read at every event time up to this many values, and else at no fewer times than this.
_ANTOLINI_CELLS = 1_000_000
_ANTOLINI_MIN_TIMES = 100


def antolini_concordance(
    y: Any,
    distribution: Distribution,
    *,
    horizon: float | None = None,
    sample_weight: ArrayLike | None = None,
    exact: bool = False,
    cause: Any = None,
) -> float:
    """Compute Antolini's time-dependent concordance, up to the horizon.

    Parameters
    ----------
    y : structured array
        The outcomes, from `pysurvq.surv`. With delayed entry, time counts from each row's entry.
    distribution : Distribution
        A prediction for each row, from `predict_distribution` or `pysurvq.as_distribution`.
    horizon : float, optional
        The time up to which the score looks. By default it is when fewer than a fifth would
        remain uncensored, or else the end of follow-up.
    sample_weight : (n,) array-like, optional
        A weight of 2 counts like two copies of the row.
    exact : bool, default False
        Past a million rows times distinct event times, neighbouring events share one of at least
        100 times at which the curves are read. True reads them at every event time, however slow.
    cause : optional
        With competing risks, the label of the cause to score.

    Returns
    -------
    float
        The share of pairs in which the row that fails first had the higher risk at that time.
        NaN if no pair is comparable.
    """
    observed, scored, horizon = prepare(
        y, check_distribution(distribution), sample_weight, cause, horizon
    )
    return antolini(observed, scored, horizon, exact=exact).value


def antolini(
    observed: Observed, distribution: Distribution, horizon: float, *, exact: bool = False
) -> Estimate:
    outcome = observed.never_failing()
    leading, order = outcome.weight * observed.failed_by(horizon), exit_order(outcome)
    if isinstance(distribution, ProportionalHazards) and distribution.stratum is None:
        first, second = _score_agreement(outcome, distribution, leading)
    else:
        first, second = _curve_agreement(outcome, distribution, leading, exact=exact)
    later = weight_after(order, outcome.weight)
    value = share_agreeing(leading @ first, leading @ later)

    def influence() -> Floats:
        earlier = weight_after(order.max() - order, leading)
        sway = leading * (first - value * later) + outcome.weight * (second - value * earlier)
        return sway / (leading @ later or np.nan)

    return Estimate(value, influence)


def _curve_agreement(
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
    order = exit_order(outcome)
    most = len(times) if exact else max(_ANTOLINI_MIN_TIMES, _ANTOLINI_CELLS // len(outcome))
    periods = np.array_split(times, min(most, len(times)))
    read_at = np.array([period[len(period) // 2] for period in periods])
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


def _score_agreement(
    outcome: Outcome, distribution: ProportionalHazards, leading: Floats
) -> tuple[Floats, Floats]:
    """The same for curves that never cross: they tie until the baseline rises, and then rank."""
    order, ranks = exit_order(outcome), risk_ranks(distribution.risk())
    has_risen = distribution.baselines[0](just_after(outcome.time)) > 0
    first = [weight_after_and_below(order, each, outcome.weight) for each in (ranks, 0 * ranks)]
    second = weight_before_and_above(order, ranks, leading * has_risen)
    second += weight_before_and_above(order, 0 * ranks, leading * ~has_risen)
    return np.where(has_risen, *first), second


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
