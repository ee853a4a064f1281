import numpy as np
import pytest
from numpy.testing import assert_allclose
from sksurv.datasets import load_veterans_lung_cancer
from sksurv.metrics import (
    as_concordance_index_ipcw_scorer,
    as_cumulative_dynamic_auc_scorer,
    as_integrated_brier_score_scorer,
    concordance_index_censored,
    integrated_brier_score,
)

TIMES = np.array([100, 300, 600, 900])


def test_its_data_fits_as_it_comes_and_scores_as_it_does(quick):
    X, y = load_veterans_lung_cancer()
    model = quick().fit(X, y)
    risk = model.predict(X)
    expected = concordance_index_censored(y["Status"], y["Survival_in_days"], risk, tied_tol=0)[0]
    assert model.score(X, y) == pytest.approx(expected)
    assert expected > 0.65


def test_curves_are_called_and_plotted_like_its_step_functions(fitted, data):
    X = data[0][:3]
    curves = fitted.predict_survival_function(X)
    assert_allclose([curve(TIMES) for curve in curves], fitted.predict_survival(X, TIMES))
    assert curves[1](300) == pytest.approx(fitted.predict_survival(X, 300)[1, 0])
    assert_allclose(curves[0].x, fitted.unique_times_)
    assert_allclose([c.y for c in curves], fitted.predict_survival_function(X, return_array=True))
    assert curves[0].domain == (0, fitted.max_time_)


def test_its_scorers_wrap_our_models(quick, fitted, data):
    X, y = data
    expected = integrated_brier_score(y, y, fitted.predict_survival(X, TIMES), TIMES)
    brier = as_integrated_brier_score_scorer(quick(), TIMES).fit(X, y)
    assert brier.score(X, y) == pytest.approx(-expected)
    assert as_cumulative_dynamic_auc_scorer(quick(), TIMES).fit(X, y).score(X, y) > 0.7
    assert as_concordance_index_ipcw_scorer(quick(), tau=900).fit(X, y).score(X, y) > 0.65
