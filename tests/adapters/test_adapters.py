"""Peers' models give, as distributions, what they predict themselves."""

import lifelines
import numpy as np
import pandas as pd
import pytest
from exponential_truth import Exponential, draw
from numpy.testing import assert_allclose
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sksurv.ensemble import GradientBoostingSurvivalAnalysis, RandomSurvivalForest
from sksurv.linear_model import CoxnetSurvivalAnalysis, CoxPHSurvivalAnalysis
from sksurv.svm import FastSurvivalSVM
from sksurv.tree import SurvivalTree

from pysurvq import metrics, surv
from pysurvq.adapters import as_distribution, fit_model, seeded
from pysurvq.distributions import ProportionalHazards

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning:lifelines")
TIMES = [30.0, 100.0, 200.0]


@pytest.fixture
def veteran(cohort):
    X, y = cohort("veteran")
    return X.assign(time=y["time"], event=y["event"]).set_axis(np.zeros(len(y), int)), y


def fit_lifelines(fitter, data, **settings):
    return fitter.fit(data.reset_index(drop=True), "time", "event", **settings)


@pytest.mark.parametrize(
    ("model", "compact"),
    [
        (CoxPHSurvivalAnalysis(), True),
        (CoxnetSurvivalAnalysis(fit_baseline_model=True, n_alphas=5), True),
        (GradientBoostingSurvivalAnalysis(n_estimators=5, random_state=0), True),
        (RandomSurvivalForest(5, random_state=0), False),
        (SurvivalTree(max_depth=2), False),
    ],
)
def test_scikit_survival(veteran, model, compact):
    data, y = veteran
    X = data[["karno", "age"]]
    model.fit(X, y)
    predicted = as_distribution(model, data[["age", "trt", "karno"]])
    theirs = [curve(TIMES) for curve in model.predict_survival_function(X)]
    assert_allclose(predicted.survival(TIMES), theirs, atol=1e-10)
    assert metrics.concordance(y, predicted) == pytest.approx(model.score(X, y), abs=1e-9)
    assert predicted.max_time == y["time"].max()
    assert isinstance(predicted, ProportionalHazards) == compact
    assert_allclose(as_distribution(model, X[3:4]).survival(TIMES), predicted[3].survival(TIMES))


def test_scikit_survival_with_scores_far_from_zero():
    X, y = draw(200, 0)
    near, far = (as_distribution(CoxPHSurvivalAnalysis().fit(Z, y), Z) for Z in (X, X + 250))
    assert_allclose(far.survival(1), near.survival(1), atol=1e-6)


def test_a_peer_fitted_to_a_time_of_zero_has_no_quantile_of_zero():
    X, y = draw(100, 1)
    y = surv(np.floor(y["time"] * 4), y["event"])
    assert as_distribution(CoxPHSurvivalAnalysis().fit(X, y), X).quantiles(0.01).min() == 0.5


@pytest.mark.parametrize("strata", [None, "celltype", ["celltype", "trt"]])
def test_lifelines_cox(veteran, strata):
    data, _ = veteran
    model = fit_lifelines(lifelines.CoxPHFitter(), data, formula="bs(karno, df=4)", strata=strata)
    predicted, times = as_distribution(model, data), [8.0, 30.0, 52.0]
    theirs = model.predict_survival_function(data.reset_index(drop=True), times)
    assert_allclose(predicted.survival(times), theirs.sort_index(axis=1).T, atol=1e-10)
    ends = data.groupby(strata, observed=True)["time"].transform("max") if strata else 999
    assert_allclose(np.squeeze(predicted.follow_up), ends)


@pytest.mark.parametrize(
    ("fitter", "tolerance"),
    [
        (lifelines.WeibullAFTFitter(), 1e-9),
        (lifelines.LogNormalAFTFitter(), 1e-4),
        (lifelines.CoxPHFitter(baseline_estimation_method="spline", n_baseline_knots=2), 1e-9),
    ],
)
def test_lifelines_parametric(veteran, fitter, tolerance):
    data, _ = veteran
    model = fit_lifelines(fitter, data, formula="karno + celltype")
    theirs = model.predict_survival_function(data.reset_index(drop=True), times=TIMES).T
    assert_allclose(as_distribution(model, data).survival(TIMES), theirs, atol=tolerance)


def test_lifelines_is_fitted_with_its_strata_but_never_without_its_formula(veteran):
    X, y = veteran
    fitted = fit_model(lifelines.CoxPHFitter(strata="celltype"), X[["karno", "celltype"]], y)
    assert len(as_distribution(fitted, X).baselines) == 4
    with pytest.raises(TypeError, match="already fitted"):
        fit_model(fitted[-1], X, y)


def test_lifelines_percentiles_are_turned_into_levels(veteran):
    data, _ = veteran
    model = fit_lifelines(lifelines.LogLogisticAFTFitter(), data, formula="karno")
    theirs = model.predict_percentile(data.reset_index(drop=True), p=0.9)
    assert_allclose(as_distribution(model, data).quantiles(0.1)[:, 0], theirs)


def test_lifelines_additive_curves_never_rise(veteran):
    data, _ = veteran
    model = fit_lifelines(lifelines.AalenAdditiveFitter(), data, formula="karno")
    theirs = model.predict_survival_function(data.reset_index(drop=True)).clip(upper=1).cummin()
    ours = as_distribution(model, data).survival(theirs.index)
    assert_allclose(ours, theirs.T, atol=1e-10)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda data: data.assign(karno=data["karno"].mask(data["age"] > 70)), "missing.*'karno'"),
        (lambda data: data.assign(celltype="LARGE"), "not seen in training.*LARGE"),
        (lambda data: data.assign(trt=7), "stratum.*7.*'trt'"),
        (lambda data: data.drop(columns="karno"), "lacks.*'karno'"),
    ],
)
def test_lifelines_on_untidy_new_data(veteran, spoil, message):
    data, _ = veteran
    model = fit_lifelines(lifelines.CoxPHFitter(), data, formula="karno + celltype", strata="trt")
    with pytest.raises(ValueError, match=message):
        as_distribution(model, spoil(data))


def test_pipelines_and_searches_are_seen_through():
    X, y = draw(200, 2)
    pipeline = make_pipeline(StandardScaler(), CoxPHSurvivalAnalysis())
    search = GridSearchCV(pipeline, {"coxphsurvivalanalysis__alpha": [0]}, cv=2).fit(X, y)
    plain = as_distribution(CoxPHSurvivalAnalysis().fit(X, y), X)
    assert_allclose(as_distribution(search, X).survival(1), plain.survival(1), atol=1e-6)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (FastSurvivalSVM(), "no survival curves"),
        (CoxPHSurvivalAnalysis(), "not fitted"),
        (lifelines.CoxPHFitter(), "not fitted"),
        (lifelines.KaplanMeierFitter(), "regression model"),
        (StandardScaler(), "Cannot predict survival"),
    ],
)
def test_a_model_without_curves_is_refused(model, message):
    with pytest.raises((TypeError, ValueError), match=message):
        as_distribution(model, pd.DataFrame({"x": [1.0]}))


def test_weights_and_groups_reach_the_model_inside_a_pipeline():
    X, y = draw(100, 3)
    weight = np.exp(X[:, 1])
    fitted = fit_model(
        make_pipeline("passthrough", Exponential()), X, y, weight, np.arange(100) // 4
    )
    assert fitted[-1].constant_ == Exponential().fit(X, y, weight).constant_
    assert fitted[-1].n_subjects_ == 25
    with pytest.raises(TypeError, match="CoxPHSurvivalAnalysis takes no `sample_weight`"):
        fit_model(CoxPHSurvivalAnalysis(), X, y, weight)


def test_only_unset_seeds_are_filled():
    pipeline = make_pipeline(StandardScaler(), Exponential())
    assert seeded(pipeline, 7)[-1].random_state == 7
    assert pipeline[-1].random_state is None
    assert seeded(Exponential(random_state=1), 7).random_state == 1
