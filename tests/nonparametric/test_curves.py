import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from rpy2 import robjects

from pysurvq import surv
from pysurvq.data.outcomes import as_outcome
from pysurvq.distributions import Curves, ProportionalHazards
from pysurvq.nonparametric.curves import baseline_hazard, kaplan_meier

WORKED = as_outcome(surv([9, 1, 6, 6, 8, 1, 6], [1, 1, 0, 1, 0, 0, 1]))
rows = st.tuples(st.integers(1, 8), st.booleans(), st.floats(0.1, 5))
outcomes = st.lists(rows, min_size=1, max_size=30).map(
    lambda drawn: as_outcome(surv(*np.array(drawn).T[:2]), np.array(drawn)[:, 2])
)


def in_r(body, outcome, x):
    function = robjects.r(f"function(time, event, w, x) {{ library(survival); {body} }}")
    columns = (outcome.time, outcome.event, outcome.weight, x)
    return [np.array(part) for part in function(*map(robjects.FloatVector, columns))]


@pytest.fixture(params=["unweighted", "weighted"])
def lung(request, cohort):
    """Whole months, so that nearly every time is tied."""
    X, y = cohort("lung")
    weight = np.random.default_rng(0).uniform(0.2, 3, len(y))
    y = surv(np.ceil(y["time"] / 30), y["event"])
    return as_outcome(y, weight if request.param == "weighted" else None), X["age"].to_numpy() - 60


def test_kaplan_meier_its_quantiles_and_its_mean_equal_survfit(lung):
    # The curve lands exactly on none of these levels; there, R would take a midpoint.
    times, survival, quantiles, mean = in_r(
        """fit <- survfit(Surv(time, event) ~ 1, weights = w)
        list(fit$time, fit$surv, quantile(fit, c(0.15, 0.5, 0.9))$quantile,
             summary(fit, rmean = 20.5)$table[["rmean"]])""",
        *lung,
    )
    curve = kaplan_meier(lung[0])
    assert_allclose(curve.times, times)
    assert_allclose(curve.values, survival, rtol=1e-12)
    distribution = Curves(curve.times, curve.values[None], curve.times[-1])
    assert_allclose(distribution.quantiles([0.15, 0.5, 0.9])[0], quantiles)
    assert_allclose(distribution.rmst(20.5), mean, rtol=1e-12)


@pytest.mark.parametrize("ties", ["efron", "breslow"])
def test_the_baseline_and_its_curves_equal_coxph(lung, ties):
    beta, times, hazard, survival, means = in_r(
        f"""fit <- coxph(Surv(time, event) ~ x, weights = w, ties = "{ties}")
        base <- basehaz(fit, centered = FALSE)
        curves <- survfit(fit, data.frame(x = c(-20, 15)))
        list(coef(fit), base$time, base$hazard, t(curves$surv),
             summary(curves, rmean = 20.5)$table[, "rmean"])""",
        *lung,
    )
    baseline = baseline_hazard(lung[0], beta * lung[1], ties=ties)
    assert_allclose(baseline.times, times)
    assert_allclose(baseline.values, hazard, rtol=1e-9)
    distribution = ProportionalHazards([baseline], beta * np.array([-20, 15]))
    assert_allclose(distribution.survival(times), survival, rtol=1e-9)
    assert_allclose(distribution.rmst(20.5), means, rtol=1e-9)


def test_kaplan_meier_of_a_worked_example():
    assert_allclose(kaplan_meier(WORKED)([0, 1, 6, 8.5, 9]), [1, 6 / 7, 18 / 35, 18 / 35, 0])


@given(outcomes, st.integers(0, 99))
def test_row_order_and_rows_of_no_weight_change_nothing(outcome, seed):
    rng = np.random.default_rng(seed)
    score = rng.normal(size=len(outcome) + 1)
    padded = as_outcome(
        surv([*outcome.time, outcome.time[0]], [*outcome.event, True]), [*outcome.weight, 0]
    )
    order = rng.permutation(len(padded))
    assert_allclose(kaplan_meier(padded[order]).values, kaplan_meier(outcome).values, atol=1e-12)
    expected = baseline_hazard(outcome, score[:-1]).values
    assert_allclose(baseline_hazard(padded[order], score[order]).values, expected)
