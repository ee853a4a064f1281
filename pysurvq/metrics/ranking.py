"""Concordances and the AUC: how often the row that fails first was given the higher risk score."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pysurvq._utils.arrays import Floats, Integers, ratio
from pysurvq.data.outcomes import Outcome
from pysurvq.distributions import Distribution
from pysurvq.metrics.inputs import as_risk, prepare, scored_outcome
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


def concordance(
    y: Any, prediction: Any, *, sample_weight: ArrayLike | None = None, cause: Any = None
) -> float:
    """Compute Harrell's concordance, over all of follow-up.

    With delayed entry, a distribution is scored on the time since each row's entry. Plain scores
    are compared within each event's risk set, as by R's `survival::concordance`.

    Parameters
    ----------
    y : structured array
        The outcomes, from `pysurvq.surv`.
    prediction : Distribution or (n,) array
        A prediction for each row, or a score that is higher for riskier rows.
    sample_weight : (n,) array-like, optional
        A weight of 2 counts like two copies of the row.
    cause : optional
        With competing risks, the label of the cause to score. As in Wolbers' concordance, a row
        with another cause outlives every row with this one.

    Returns
    -------
    float
        The share of pairs in which the row that fails first had the higher risk. NaN if no pair
        is comparable.

    Examples
    --------
    >>> from pysurvq import surv
    >>> concordance(surv([1, 2, 3], [1, 1, 0]), [0.9, 0.5, 0.1])
    1.0
    """
    outcome = scored_outcome(y, prediction, sample_weight)
    if isinstance(prediction, Distribution):
        observed = Observed.of(outcome, cause, [prediction])
        return harrell(
            observed.never_failing(), risk_ranks(as_risk(observed.view(prediction)))
        ).value
    exits = Observed.of(replace(outcome, entry=None), cause).never_failing()
    return harrell(replace(exits, entry=outcome.entry), risk_ranks(as_risk(prediction))).value


def uno_concordance(
    y: Any,
    prediction: Any,
    *,
    horizon: float | None = None,
    sample_weight: ArrayLike | None = None,
    cause: Any = None,
) -> float:
    """Compute Uno's concordance: that of the events by the horizon, weighted to undo censoring.

    Parameters
    ----------
    y : structured array
        The outcomes, from `pysurvq.surv`. With delayed entry, time counts from each row's entry.
    prediction : Distribution or (n,) array
        A prediction for each row, which is ranked by its risk at the horizon, or a score that is
        higher for riskier rows.
    horizon : float, optional
        The time up to which the score looks. By default it is when fewer than a fifth would
        remain uncensored, or else the end of follow-up.
    sample_weight : (n,) array-like, optional
        A weight of 2 counts like two copies of the row.
    cause : optional
        With competing risks, the label of the cause to score.

    Returns
    -------
    float
        The concordance. NaN if no pair is comparable.
    """
    observed, scored, horizon = prepare(y, prediction, sample_weight, cause, horizon)
    return uno(observed, risk_ranks(as_risk(scored, horizon)), horizon).value


def auc(
    y: Any,
    prediction: Any,
    time: float,
    *,
    sample_weight: ArrayLike | None = None,
    cause: Any = None,
) -> float:
    """Compute the area under the ROC curve for having the event by a time.

    Parameters
    ----------
    y : structured array
        The outcomes, from `pysurvq.surv`. With delayed entry, time counts from each row's entry.
    prediction : Distribution or (n,) array
        A prediction for each row, which is ranked by its risk at `time`, or a score that is higher
        for riskier rows.
    time : float
        The time by which cases have had the event. The other rows are controls, including those
        with a competing event.
    sample_weight : (n,) array-like, optional
        A weight of 2 counts like two copies of the row.
    cause : optional
        With competing risks, the label of the cause to score.

    Returns
    -------
    float
        The chance that a case had a higher risk than a control. NaN if either kind is absent.
    """
    observed, scored, time = prepare(y, prediction, sample_weight, cause, time, "time")
    ranks = risk_ranks(as_risk(scored, time))
    return area_under_roc(observed.among(observed.scorable_at(time)), ranks, time).value


def harrell(outcome: Outcome, ranks: Integers) -> Estimate:
    rows, partner = np.arange(len(outcome)), outcome.weight
    if outcome.entry is not None:
        # A row that has yet to enter is no partner: a copy that exits at its entry cancels it.
        rows, partner = np.tile(rows, 2), np.append(partner, -partner)
        event = np.append(outcome.event, np.zeros_like(outcome.event))
        outcome = replace(outcome, time=np.append(outcome.time, outcome.entry), event=event)
    pairs = _Pairs(rows, exit_order(outcome), ranks, partner * outcome.event, partner)
    return _concordance([pairs], lambda pairs, first, second: 0.0)


def uno(observed: Observed, ranks: Integers, horizon: float) -> Estimate:
    """A pair's weight is 1 / G of each member, just before the time at which it is last needed."""
    outcome, censoring, horizons = observed.outcome, observed.censoring, observed.horizons(horizon)
    rows, stratum = np.arange(len(outcome)), censoring.stratum
    at_event = observed.weights(np.inf)
    leading = at_event * observed.failed_by(horizons)
    order, sets = exit_order(replace(outcome, event=observed.case)), []
    ends = censoring.ample_until() if censoring.is_conditional else [np.inf]
    for number, (curve, end) in enumerate(zip(censoring.curves, ends, strict=True)):
        both = ratio(leading * (outcome.time <= end), curve.before(outcome.time))
        sets.append(_Pairs(rows, order, ranks, both, outcome.weight * (stratum == number)))
    competing = at_event * ~observed.case
    if competing.any():
        sets.append(_Pairs(rows, dense_ranks(-outcome.time), ranks, leading, competing))

    def through_censoring(pairs: _Pairs, first: Floats, second: Floats) -> Floats:
        number = sets.index(pairs)
        if number == len(censoring.curves):
            return censoring.influence(first + second, outcome.time)
        partners = np.full(len(first), number)
        return censoring.influence(first, outcome.time) + censoring.influence(
            first, outcome.time, partners
        )

    return _concordance(sets, through_censoring)


def area_under_roc(observed: Observed, ranks: Integers, time: float) -> Estimate:
    known, failed = observed.weights(time), observed.failed_by(time)
    cases, controls = np.bincount(ranks, known * failed), np.bincount(ranks, known * ~failed)
    below, above = np.cumsum(controls) - controls / 2, np.cumsum(cases[::-1])[::-1] - cases / 2
    n_pairs = cases.sum() * controls.sum()
    value = share_agreeing(cases @ below, n_pairs)

    def influence() -> Floats:
        as_case, as_control = below - value * controls.sum(), above - value * cases.sum()
        terms = known * np.where(failed, as_case[ranks], as_control[ranks]) / (n_pairs or np.nan)
        return terms + observed.censoring.influence(terms, np.minimum(observed.outcome.time, time))

    return Estimate(value, influence)


class _Pairs:
    """The pairs of a leading row with each partner that is higher in `order`."""

    def __init__(
        self, rows: Integers, order: Integers, ranks: Integers, leading: Floats, partner: Floats
    ) -> None:
        used = (leading != 0) | (partner != 0)
        used[0] = True
        self.n_rows, self.rows, self.order = len(ranks), rows[used], order[used]
        self.ranks, self.leading, self.partner = ranks[self.rows], leading[used], partner[used]
        self.agreeing = weight_after_and_below(self.order, self.ranks, self.partner)
        self.comparable = weight_after(self.order, self.partner)

    def excess(self, value: float) -> list[Any]:
        """Each row's agreement beyond the share `value`: as a leading row, and as a partner."""
        agreeing = weight_before_and_above(self.order, self.ranks, self.leading)
        comparable = weight_after(self.order.max() - self.order, self.leading)
        first = self.leading * (self.agreeing - value * self.comparable)
        second = self.partner * (agreeing - value * comparable)
        return [np.bincount(self.rows, each, self.n_rows) for each in (first, second)]


def _concordance(
    sets: list[_Pairs], through_censoring: Callable[[_Pairs, Floats, Floats], Any]
) -> Estimate:
    n_pairs = sum(pairs.leading @ pairs.comparable for pairs in sets)
    value = share_agreeing(sum(pairs.leading @ pairs.agreeing for pairs in sets), n_pairs)

    def influence() -> Floats:
        sway = np.zeros(sets[0].n_rows)
        for pairs in sets:
            first, second = pairs.excess(value)
            sway += first + second + through_censoring(pairs, first, second)
        return sway / (n_pairs or np.nan)

    return Estimate(value, influence)
