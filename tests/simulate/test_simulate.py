"""Each design's draws follow the truth that it reports."""

import numpy as np
import pytest
from sksurv.nonparametric import kaplan_meier_estimator

import pysurvq as sq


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
