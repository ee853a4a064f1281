"""The defaults against Kaplan-Meier curves from scikit-survival."""

import numpy as np
import pytest
from sksurv.nonparametric import kaplan_meier_estimator

import pysurvq as sq
from pysurvq.data.outcomes import as_outcome
from pysurvq.nonparametric.censoring import default_horizon


@pytest.fixture(scope="module")
def flchain(cohort):
    X, y = cohort("flchain")
    return X, y, sq.CNQ(random_state=0).fit(X, y)


def largest_gap_from_kaplan_meier(model, X, y):
    times, survival = kaplan_meier_estimator(y["event"], y["time"])
    picked = np.flatnonzero((times > 0) & (times <= default_horizon(as_outcome(y))))
    picked = picked[:: len(picked) // 200 + 1]
    return np.abs(model.predict_survival(X, times[picked]).mean(axis=0) - survival[picked]).max()


def test_the_young_do_not_reach_their_median(flchain):
    X, _, model = flchain
    assert np.isinf(model.predict_quantiles(X[X["age"] <= 55], 0.5)).mean() > 0.95


def test_the_median_of_the_old_is_near_their_kaplan_meier_median(flchain):
    X, y, model = flchain
    old = (X["age"] >= 85).to_numpy()
    times, survival = kaplan_meier_estimator(y["event"][old], y["time"][old])
    predicted = np.median(model.predict_quantiles(X[old], 0.5))
    assert predicted == pytest.approx(times[survival <= 0.5][0], rel=0.15)


@pytest.mark.parametrize("name", ["flchain", "nwtco", "gbsg", "lung"])
def test_the_mean_curve_follows_kaplan_meier(cohort, name):
    X, y = cohort(name)
    assert largest_gap_from_kaplan_meier(sq.CNQ(random_state=0).fit(X, y), X, y) < 0.03


def test_the_papers_loss_gives_the_young_a_median_that_few_of_them_die_by(flchain):
    X, y, _ = flchain
    young = (X["age"] <= 55).to_numpy()
    medians = sq.CNQ(loss="ipcw", random_state=0).fit(X, y).predict_quantiles(X[young], 0.5)
    assert kaplan_meier_estimator(y["event"][young], y["time"][young])[1][-1] > 0.85
    assert np.isfinite(medians).mean() > 0.95


def test_equal_rows_get_equal_scores(cohort):
    X, y = cohort("lung")
    X = X[["age", "sex", "ph.ecog"]]
    scores = sq.CNQ(random_state=0).fit(X, y).predict(X)
    assert X.assign(score=scores).groupby(list(X))["score"].nunique().max() == 1
