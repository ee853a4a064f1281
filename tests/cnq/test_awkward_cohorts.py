"""Small, tied and lopsided cohorts, drawn at random."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from sksurv.nonparametric import kaplan_meier_estimator

import pysurvq as sq


@given(
    seed=st.integers(0, 2**32),
    n=st.sampled_from([12, 30, 100, 400]),
    effect=st.sampled_from([0, 1, 6]),
    rounding=st.sampled_from([1e-9, 0.1, 1]),
    follow_up=st.sampled_from([0.05, 1, 100]),
)
def test_the_fit_is_a_distribution_that_fails_about_as_often_as_the_cohort(
    seed, n, effect, rounding, follow_up
):
    rng = np.random.default_rng(seed)
    X = np.column_stack([rng.normal(size=n), rng.random(n) < 0.1, rng.standard_cauchy(n)])
    time, end = rng.exponential(np.exp(effect * X[:, 0])), rng.uniform(0, 2 * follow_up, n)
    event = (time <= end) | (np.arange(n) < 3)
    y = sq.surv(np.ceil(np.minimum(time, end) / rounding) * rounding, event)
    model = sq.CNQ(max_steps=10, random_state=0).fit(X, y)

    times, survival = kaplan_meier_estimator(y["event"], y["time"])
    predicted = model.predict_survival(X, times)
    assert (np.diff(predicted) <= 1e-12).all()
    assert (np.diff(model.predictor_.axis.values) >= 0).all()
    well_followed = times <= np.median(y["time"])
    assert np.abs(predicted.mean(axis=0) - survival)[well_followed].max() < 0.03 + 1 / np.sqrt(n)
