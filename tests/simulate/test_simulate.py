"""Each design's draws follow the truth that it reports."""

import numpy as np
import pytest
from sksurv.nonparametric import kaplan_meier_estimator

import pysurvq as sq
from pysurvq.data.landmarks import landmark


@pytest.mark.parametrize("design", sq.simulate.DESIGNS)
def test_true_hazards_at_the_observed_times_are_a_censored_unit_exponential(design):
    drawn = sq.simulate.cohort(design, 8000, random_state=0)
    assert drawn.y["event"].mean() == pytest.approx(0.5, abs=0.03)
    hazards = -np.log(drawn.truth.survival_at(drawn.y["time"]))
    times, survival = kaplan_meier_estimator(drawn.y["event"], hazards)
    early = times < np.quantile(times, 0.9)
    np.testing.assert_allclose(survival[early], np.exp(-times[early]), atol=0.03)


@pytest.mark.parametrize("design", sq.simulate.DESIGNS)
def test_true_quantiles_invert_true_survival(design):
    truth = sq.simulate.cohort(design, 100, random_state=0).truth
    quantiles = truth.quantiles(0.3)[:, 0]
    reached = np.isfinite(quantiles)
    np.testing.assert_allclose(truth[reached].survival_at(quantiles[reached]), 0.7)


def test_the_papers_settings_censor_what_they_say():
    assert len(sq.simulate.PAPER_SETTINGS) == 27
    for setting in sq.simulate.PAPER_SETTINGS[2::3]:
        censored = ~sq.simulate.cohort(**setting, random_state=0).y["event"]
        assert censored.mean() == pytest.approx(setting["censoring"], abs=0.04)


def test_the_error_is_the_log_ratio_of_exponential_quantiles():
    drawn = sq.simulate.cohort("linear_hazard", 20, random_state=0)
    log_hazard = (drawn.X["x0"] + 2 * drawn.X["x1"]).to_numpy()
    error = sq.simulate.quantile_error(drawn.truth[:10], drawn.truth[10:], 1e6)
    assert error == pytest.approx(np.abs(log_hazard[:10] - log_hazard[10:]).mean())


def test_less_censoring_than_the_cured_share_is_refused():
    with pytest.raises(ValueError, match="never fails"):
        sq.simulate.cohort("cured", censoring=0.1)


def test_each_cause_occurs_as_often_as_its_true_incidence():
    drawn = sq.simulate.cohort("crossing", 20_000, censoring=0, random_state=0, competing=True)
    for cause in drawn.truth.causes:
        truth = drawn.truth.of_cause(cause)
        risk = truth.incidence(4)[:, 0]
        observed = (drawn.y["cause"] == cause) & (drawn.y["time"] <= 4)
        for rows in np.split(np.argsort(risk), 4):
            assert observed[rows].mean() == pytest.approx(risk[rows].mean(), abs=0.02)
        later = drawn.y["time"] > 2
        given = truth[later].given(2).incidence(4).mean()
        assert observed[later].mean() == pytest.approx(given, abs=0.015)
        quantiles = truth[:100].quantiles(0.3)[:, 0]
        reached = np.isfinite(quantiles)
        assert 10 < reached.sum() < 100
        np.testing.assert_allclose(truth[:100][reached].survival_at(quantiles[reached]), 0.7)


def test_late_entrants_fail_at_their_true_hazard():
    drawn = sq.simulate.cohort("weibull", 20_000, random_state=0, entry=True)
    at_exit, at_entry = (
        drawn.truth.cumulative_hazard_at(drawn.y[end]) for end in ("time", "entry")
    )
    assert len(drawn) == 20_000
    assert (at_exit - at_entry).sum() == pytest.approx(drawn.y["event"].sum(), rel=0.03)
    assert at_exit.sum() > 1.1 * drawn.y["event"].sum()


def test_values_are_missing_at_random_and_change_nothing_else():
    whole, holed = (sq.simulate.cohort(n=5000, random_state=0, missing=share) for share in (0, 0.3))
    np.testing.assert_array_equal(whole.y, holed.y)
    gaps = holed.X.isna()
    np.testing.assert_allclose(gaps.mean(), [0.3, 0, 0, 0.3, 0, 0, 0.3, 0, 0, 0], atol=0.02)
    assert whole.X["x1"][gaps["x0"]].mean() > 0.3


def test_landmark_rows_fail_as_their_true_forecasts_say():
    visits = sq.simulate.repeated_measurements(10_000, random_state=0)
    X, y, _ = landmark(visits.X, visits.y, visits.groups, at=[0, 1], window=3)
    risk = visits.truth[X.index.to_numpy()].incidence(3)[:, 0]
    for rows in np.array_split(np.argsort(risk), 4):
        assert y["event"][rows].mean() == pytest.approx(risk[rows].mean(), abs=0.02)
