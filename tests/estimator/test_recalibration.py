import numpy as np
import pandas as pd
import pytest
from lifelines import WeibullAFTFitter
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import norm
from sklearn.base import clone
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.nonparametric import kaplan_meier_estimator

import pysurvq as sq
from pysurvq.estimator import recalibrate
from pysurvq.estimator.saving import from_bytes, to_bytes

TAUS = np.array([0.1, 0.25, 0.5, 0.75])


def cohort(n, seed, factor=1.0):
    """Log-normal times, which no Cox model fits, and follow-up that depends on a covariate."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n, 2)), columns=["a", "b"])
    time = factor * np.exp(0.4 * X["a"] + 0.7 * rng.normal(size=n)).to_numpy()
    censoring = rng.uniform(0.3, np.where(X["b"] > 0, 3, 9))
    return X, sq.surv(np.minimum(time, censoring), time <= censoring)


def shares_failing(model, factor):
    X = cohort(2000, 9)[0]
    log_quantiles = np.log(sq.as_distribution(model, X).quantiles(TAUS) / factor)
    return norm.cdf((log_quantiles - 0.4 * X[["a"]].to_numpy()) / 0.7).mean(axis=0)


@pytest.fixture(scope="module")
def model(quick):
    return quick().fit(*cohort(1500, 0))


def test_quantiles_hold_in_a_cohort_whose_times_are_shorter(model):
    assert np.abs(shares_failing(model, 0.6) - TAUS).min() > 0.1
    updated = recalibrate(model, *cohort(2000, 1, 0.6))
    assert_allclose(shares_failing(updated, 0.6), TAUS, atol=0.03)
    X = cohort(50, 2)[0]
    order = np.argsort(model.predict_survival(X, 1)[:, 0])
    assert (np.diff(updated.predict_survival(X, 1)[order, 0]) >= 0).all()


def test_other_libraries_models_are_recalibrated_but_not_saved(tmp_path):
    X, y = cohort(1500, 0)
    weibull = WeibullAFTFitter().fit(X.assign(time=y["time"], event=y["event"]), "time", "event")
    for model in (CoxPHSurvivalAnalysis().fit(X, y), weibull):
        updated = recalibrate(model, *cohort(2000, 1, 0.6))
        assert_allclose(shares_failing(updated, 0.6), TAUS, atol=0.03)
        with pytest.raises(TypeError, match="Only a CNQ or an NSOTree"):
            updated.save(tmp_path / "model")


def test_a_recalibrated_model_is_saved_and_recalibrated_again(model, answers, tmp_path):
    X, y = cohort(300, 1, 0.6)
    twice = recalibrate(recalibrate(model, *cohort(300, 2, 2)), X, y)
    twice.save(tmp_path / "model")
    loaded = sq.load(tmp_path / "model")
    assert_array_equal(answers(loaded, X), answers(twice, X))
    limits = [each.predict_survival(X, 1, confidence=0.9) for each in (loaded, twice)]
    assert_array_equal(*limits)
    assert_array_equal(answers(clone(loaded).fit(X, y), X), answers(twice, X))


@pytest.mark.parametrize("tied", [False, True])
def test_with_no_covariates_the_curve_and_its_limits_are_kaplan_meiers(quick, tied):
    X, y = cohort(600, 0)
    model = quick().fit(X[[]], y)
    X, y = cohort(400, 1, 0.6)
    time = np.ceil(y["time"] * 2) / 2 if tied else y["time"]
    updated = recalibrate(model, X[[]], sq.surv(time, y["event"]))
    steps, survival, limits = kaplan_meier_estimator(y["event"], time, conf_type="log-log")
    asked = np.searchsorted(steps, [0.5, 1], side="right") - 1
    found = np.squeeze(updated.predict_survival(X[[]][:1], [0.5, 1], confidence=0.95))
    assert_allclose(found, [survival[asked], *limits[:, asked]], atol=0.025)


def test_a_count_equals_copies_and_weight_zero_drops_a_row(model, answers):
    X, y = cohort(200, 1, 0.6)
    count = np.resize([0, 1, 3], 200)
    rows = np.repeat(np.arange(200), count)
    counted = recalibrate(model, X, y, sample_weight=count)
    assert_allclose(answers(counted, X), answers(recalibrate(model, X.iloc[rows], y[rows]), X))


def test_each_cause_is_recalibrated_from_each_rows_entry(quick):
    def draw(n, seed, rate):
        rng = np.random.default_rng(seed)
        entry, times = rng.uniform(0, 1, n), rng.exponential([[1 / rate], [4]], (2, n))
        y = sq.surv(entry + times.min(axis=0), times.argmin(axis=0) + 1, censored=0, entry=entry)
        return pd.DataFrame(index=range(n)), y

    model, (X, y) = quick().fit(*draw(2000, 0, 0.25)), draw(2000, 1, 0.75)
    updated = from_bytes(to_bytes(recalibrate(model, X, y)))
    incidence = updated.predict_incidence(X[:1], 2, cause=1, given=0.5)
    assert incidence == pytest.approx(0.75 * -np.expm1(-1.5), abs=0.04)
    with pytest.raises(
        ValueError, match="one kind of event, but the model predicts the causes 1, 2"
    ):
        recalibrate(model, X, sq.surv(y["time"], y["event"]))


def test_a_cohort_that_cannot_recalibrate_is_refused(model):
    X, y = cohort(50, 1)
    with pytest.raises(ValueError, match="at least 3 events, but has 0"):
        recalibrate(model, X, sq.surv(y["time"], np.zeros(50)))
    with pytest.raises(ValueError, match="Check the unit of time"):
        recalibrate(model, X, sq.surv(365 * y["time"], y["event"]))
    with pytest.raises(ValueError, match="49 rows but `y` has 50"):
        recalibrate(model, X[1:], y)
