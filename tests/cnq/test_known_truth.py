"""Errors against the true quantiles of simulated cohorts."""

import numpy as np
import pytest

import pysurvq as sq
from pysurvq.data.outcomes import as_outcome
from pysurvq.nonparametric.censoring import default_horizon


def error(model, design, n):
    drawn = sq.simulate.cohort(design, n + 500, random_state=11)
    training, test = drawn[:n], drawn[n:]
    predicted = model.fit(training.X, training.y).predict_distribution(test.X)
    horizon = default_horizon(as_outcome(training.y))
    return sq.simulate.quantile_error(predicted, test.truth, horizon)


def exponential_cohort(log_hazard, rng):
    time, end = rng.exponential(np.exp(-log_hazard)), rng.exponential(2, len(log_hazard))
    return sq.surv(np.minimum(time, end), time <= end)


@pytest.mark.parametrize("design", ["weibull", "early_end", "cured", "dependent_censoring"])
def test_the_error_falls_as_the_cohort_grows(design):
    small, medium, large = (error(sq.CNQ(random_state=0), design, n) for n in (200, 1000, 5000))
    assert medium < 0.8 * small
    assert large < 0.8 * medium


@pytest.mark.parametrize("design", ["early_end", "dependent_censoring"])
def test_the_papers_loss_is_worse_with_the_same_network(design):
    ipcw, portnoy = (
        error(sq.CNQ("mlp", loss=loss, random_state=0), design, 4000)
        for loss in ("ipcw", "portnoy")
    )
    assert ipcw > 1.2 * portnoy


def test_the_papers_loss_finds_the_quantiles_of_those_who_fail_in_follow_up():
    time = np.random.default_rng(0).exponential(size=4000)
    X, y = np.empty((4000, 0)), sq.surv(np.minimum(time, 1), time <= 1)
    ipcw, portnoy = (
        sq.CNQ(loss=loss, random_state=0).fit(X, y).predict_quantiles(X[:1], [0.5, 0.9])[0]
        for loss in ("ipcw", "portnoy")
    )
    among_failures = -np.log1p(np.array([0.5, 0.9]) * np.expm1(-1))
    np.testing.assert_allclose(ipcw, among_failures, rtol=0.08)
    np.testing.assert_allclose(portnoy, [np.log(2), np.inf], rtol=0.08)


@pytest.mark.parametrize("backbone", ["mlp", "kan", "transformer", "transkan"])
def test_each_backbone_learns_a_curve_and_an_interaction(backbone):
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (1500, 2))
    log_hazard = 2 * X[:, 0] ** 2 + 2 * X[:, 0] * X[:, 1]
    model = sq.CNQ(backbone, n_members=2, random_state=0)
    model.fit(X, exponential_cohort(log_hazard, rng))
    log_quantiles = np.log(model.predict_quantiles(X, 0.25)[:, 0])
    assert np.corrcoef(log_quantiles, -log_hazard)[0, 1] > 0.9


def test_the_networks_learn_what_the_regression_cannot():
    rng = np.random.default_rng(0)
    X = rng.choice([-1.0, 1.0], (2000, 3))
    log_hazard = X.prod(axis=1)
    model = sq.CNQ(random_state=0).fit(X, exponential_cohort(log_hazard, rng))
    true = np.log(np.log(2)) - log_hazard
    assert np.abs(np.log(model.predict_quantiles(X, 0.5)[:, 0]) - true).mean() < 0.2


def test_noise_gives_everyone_nearly_the_same_curve():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 5))
    model = sq.CNQ(random_state=0).fit(X[:300], exponential_cohort(np.zeros(300), rng))
    assert model.predict_survival(X[300:], 0.7).std() < 0.08


def test_three_columns_are_found_among_thousands():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 2000))
    log_hazard = X[:, [5, 500, 1500]] @ [1, -1, 0.8]
    model = sq.CNQ(random_state=0).fit(X[:200], exponential_cohort(log_hazard[:200], rng))
    assert np.corrcoef(model.predict(X[200:]), log_hazard[200:])[0, 1] > 0.8


def test_weights_undo_a_sample_that_favours_events():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(6000, 1))
    y = exponential_cohort(X[:, 0] - 2, rng)
    kept = y["event"] | (rng.random(6000) < 0.25)
    model = sq.CNQ(random_state=0).fit(X[kept], y[kept], np.where(y["event"][kept], 1, 4))
    true = np.exp(-2 * np.exp(np.array([-1, 0, 1]) - 2))
    np.testing.assert_allclose(model.predict_survival([[-1], [0], [1]], 2)[:, 0], true, atol=0.04)


def test_whole_years_cost_little_accuracy_at_whole_years():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 2))
    hazard, end = np.exp(2 * X[:, 0]), rng.integers(1, 8, 2000)
    years = np.ceil(rng.exponential(1 / hazard))
    model = sq.CNQ(random_state=0).fit(X, sq.surv(np.minimum(years, end), years <= end))
    true = np.exp(-np.outer(hazard, [1, 2, 3]))
    assert np.abs(model.predict_survival(X, [1, 2, 3]) - true).mean() < 0.02
