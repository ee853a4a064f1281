import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sksurv.nonparametric import kaplan_meier_estimator

from pysurvq import surv
from pysurvq.data.outcomes import as_outcome
from pysurvq.nonparametric.censoring import Censoring, censoring_curve, default_horizon
from pysurvq.nonparametric.curves import kaplan_meier

WORKED = as_outcome(surv([9, 1, 6, 6, 8, 1, 6], [1, 1, 0, 1, 0, 0, 1]))
rows = st.tuples(st.integers(1, 8), st.booleans(), st.floats(0.1, 5))
outcomes = st.lists(rows, min_size=1, max_size=30).map(
    lambda drawn: as_outcome(surv(*np.array(drawn).T[:2]), np.array(drawn)[:, 2])
)


def test_the_censoring_curve_equals_scikit_survival(cohort):
    _, y = cohort("nwtco")
    times, expected = kaplan_meier_estimator(y["event"], y["time"], reverse=True)
    assert_allclose(censoring_curve(as_outcome(y))(times), expected, atol=1e-12)


def test_the_weights_of_a_worked_example():
    censoring = Censoring.fit(WORKED)
    assert_allclose(censoring.curves[0]([1, 6, 8]), [5 / 6, 5 / 9, 5 / 18])
    assert_allclose(censoring.weights(), [18 / 5, 1, 0, 6 / 5, 0, 0, 6 / 5])
    assert_allclose(censoring.weights(6), [6 / 5, 1, 6 / 5, 6 / 5, 6 / 5, 0, 6 / 5])
    assert censoring.weights(truncate=50).max() == pytest.approx(6 / 5)


def test_the_default_horizon_is_where_follow_up_thins_out():
    assert default_horizon(WORKED) == 9
    assert default_horizon(as_outcome(surv(np.arange(1, 13), np.zeros(12)))) == 10


@given(outcomes, st.integers(1, 8))
def test_weights_keep_the_total_and_rebuild_kaplan_meier(outcome, horizon):
    horizon = min(horizon, outcome.time.max())
    weight = Censoring.fit(outcome).weights(horizon)
    assert_allclose(weight.sum(), outcome.weight.sum())
    share = weight[outcome.time >= horizon].sum() / weight.sum()
    assert_allclose(share, kaplan_meier(outcome).before(horizon))


@given(outcomes)
def test_within_its_horizon_no_stratum_has_a_weight_above_five(outcome):
    stratum = np.arange(len(outcome)) % 3
    censoring = Censoring.fit(outcome, stratum)
    weight = censoring.weights(censoring.ample_until()[stratum])
    assert (weight <= 5.000001 * outcome.weight).all()
    assert_allclose(np.bincount(stratum, weight), np.bincount(stratum, outcome.weight))
