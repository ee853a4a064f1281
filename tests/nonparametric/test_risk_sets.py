"""Risk sets, curves and the log-rank test with entry, strata, causes and counts, against R."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from rpy2 import robjects

from pysurvq import surv
from pysurvq.data.outcomes import Kind, as_outcome
from pysurvq.nonparametric.curves import (
    aalen_johansen,
    baseline_hazard,
    expected_events,
    kaplan_meier,
    nelson_aalen,
)
from pysurvq.nonparametric.log_rank import log_rank
from pysurvq.nonparametric.risk_sets import RiskSets

N = 120
RNG = np.random.default_rng(0)
# Whole times, so that entries, censorings and both causes all tie.
ENTRY = RNG.integers(0, 6, N) * (RNG.random(N) < 0.6)
TIME, STATUS = ENTRY + RNG.integers(1, 9, N), RNG.integers(0, 3, N)
X, STRATUM = RNG.normal(size=N), RNG.integers(0, 3, N)
WEIGHT, COUNT = RNG.uniform(0.2, 3, N), RNG.integers(1, 5, N)
COPIES = np.repeat(np.arange(N), COUNT)


def outcome_of(weight=None, entry=ENTRY):
    return as_outcome(surv(TIME, STATUS, entry=entry, censored=0), weight, takes=Kind)


def in_r(body):
    """`d` has the rows, and `copies` each of them `COUNT` times."""
    function = robjects.r(
        f"""function(entry, time, status, x, stratum, w, count) {{
          library(survival)
          d <- data.frame(entry, time, status, x, stratum, w, id = seq_along(time))
          copies <- d[rep(d$id, count), ]
          {body}
        }}"""
    )
    columns = (ENTRY, TIME, STATUS, X, STRATUM, WEIGHT, COUNT)
    return [np.array(part) for part in function(*map(robjects.FloatVector, columns))]


def test_sums_over_risk_sets_follow_their_definition():
    sets = RiskSets.of(outcome_of(), STRATUM)
    stratum = np.empty(len(sets))
    stratum[sets.last] = STRATUM
    times, same_stratum = sets.times[:, None], stratum[:, None] == STRATUM
    inside = same_stratum & (times > ENTRY) & (times <= TIME)
    for values in (WEIGHT, np.c_[WEIGHT, X]):
        assert_allclose(sets.at_risk(values), inside @ values, atol=1e-12)
        assert_allclose(sets.leaving(values), (same_stratum & (times == TIME)) @ values)
        per_set = values[: len(sets)]
        assert_allclose(sets.while_at_risk(per_set), inside.T @ per_set, atol=1e-12)


def test_curves_with_entry_equal_survfit():
    times, survival, states = in_r(
        """any <- survfit(Surv(entry, time, status > 0) ~ 1, d, weights = w)
        each <- survfit(Surv(entry, time, factor(status)) ~ 1, d, weights = w, id = id)
        list(any$time, any$surv, summary(each, times = any$time)$pstate)"""
    )
    outcome = outcome_of(WEIGHT)
    assert_allclose(kaplan_meier(outcome)(times), survival, atol=1e-12)
    assert_allclose(aalen_johansen(outcome)(times), 1 - survival, atol=1e-12)
    for cause in (1, 2):
        assert_allclose(aalen_johansen(outcome, cause)(times), states[:, cause], atol=1e-12)


@pytest.mark.parametrize("ties", ["efron", "breslow"])
def test_the_baseline_with_entry_equals_coxph(ties):
    beta, times, hazard = in_r(
        f"""fit <- coxph(Surv(entry, time, status == 1) ~ x, d, weights = w, ties = "{ties}")
        base <- basehaz(fit, centered = FALSE)
        list(coef(fit), base$time, base$hazard)"""
    )
    baseline = baseline_hazard(outcome_of(WEIGHT).of_cause(1), beta * X, ties=ties)
    assert_allclose(baseline(times), hazard, rtol=1e-9)


def test_breslow_expects_as_many_events_as_there_are():
    outcome = outcome_of(WEIGHT)
    hazard = baseline_hazard(outcome, np.zeros(N), ties="breslow")
    assert_allclose(WEIGHT @ expected_events(outcome, hazard), WEIGHT @ outcome.event)


def test_counts_give_the_hazard_and_the_log_rank_test_of_their_copies():
    times, hazard, statistic = in_r(
        """fit <- survfit(Surv(entry, time, status > 0) ~ 1, copies, ctype = 2)
        test <- survdiff(Surv(time, status > 0) ~ I(x > 0) + strata(stratum), copies)
        list(fit$time, fit$cumhaz, test$chisq)"""
    )
    for weight, rows in ((COUNT, np.arange(N)), (None, COPIES)):
        assert_allclose(nelson_aalen(outcome_of(weight)[rows])(times), hazard, rtol=1e-9)
        outcome = outcome_of(weight, entry=None)[rows]
        assert_allclose(log_rank(outcome, X[rows] > 0, STRATUM[rows]), statistic)


def test_the_log_rank_test_with_entry_is_the_exact_score_test():
    (statistic,) = in_r(
        """fit <- coxph(Surv(entry, time, status == 1) ~ I(x > 0) + strata(stratum), d,
          ties = "exact", iter.max = 0)
        list(fit$score)"""
    )
    assert_allclose(log_rank(outcome_of().of_cause(1), X > 0, STRATUM), statistic)


def test_a_group_with_nobody_to_compare_has_no_statistic():
    assert np.isnan(log_rank(outcome_of(WEIGHT), STRATUM == 0, STRATUM))


def test_follow_up_after_a_time_gives_the_conditional_curve():
    outcome = outcome_of(WEIGHT)
    whole, later = kaplan_meier(outcome), kaplan_meier(outcome.given(3)[0])
    assert_allclose(later([4, 8]), whole([4, 8]) / whole(3))
