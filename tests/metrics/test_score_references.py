"""Scores against survival, riskRegression and scikit-survival."""

import numpy as np
import pytest
from exponential_truth import draw, exponential
from numpy.testing import assert_allclose
from r_reference import EXACT, in_r
from sksurv import metrics as reference

from pysurvq import metrics, validate_models


@pytest.fixture(params=["distinct", "tied", "tied and weighted"])
def case(request):
    X, y = draw(300, 0, tied="tied" in request.param)
    rng = np.random.default_rng(1)
    weight = rng.integers(1, 4, len(y)) if "weighted" in request.param else np.ones(len(y), int)
    return X[:, 0], y, weight


def test_harrell_matches_survival(case):
    risk, y, weight = case
    weight = weight**0.5
    call = "concordance(Surv(time, event) ~ x, weights = w, reverse = TRUE)$concordance"
    ours = metrics.concordance(y, risk, sample_weight=weight)
    assert_allclose(ours, in_r(call, y, x=risk, w=weight), **EXACT)


@pytest.mark.parametrize("horizon", [1.5, 1.93])
def test_uno_matches_survival(case, horizon):
    risk, y, weight = case
    call = """concordance(Surv(time, event) ~ x, weights = w, reverse = TRUE, timewt = "n/G2",
                          ymax = horizon)$concordance"""
    ours = metrics.uno_concordance(y, risk, horizon=horizon, sample_weight=weight)
    assert_allclose(ours, in_r(call, y, x=risk, w=weight, horizon=[horizon]), **EXACT)


def test_brier_matches_risk_regression(case):
    """It takes no weights, so a row of weight 3 is given three times."""
    risk, y, weight = case
    times, rows = np.array([0.3, 1.1, 1.9]), np.repeat(np.arange(len(y)), weight)
    call = """riskRegression::Score(
        list(matrix(risk, ncol = 3)), Surv(time, event) ~ 1, data.frame(time, event), times = at,
        metrics = "brier", null.model = FALSE, se.fit = FALSE)$Brier$score$Brier"""
    failed = 1 - exponential(risk[rows]).survival(times)
    theirs = in_r(call, y[rows], risk=failed.T.ravel(), at=times)
    ours = metrics.brier_score(y, exponential(risk), times, sample_weight=weight)
    assert_allclose(ours, theirs, **EXACT)


def test_harrell_matches_scikit_survival_with_ties():
    X, y = draw(300, 2, tied=True)
    theirs = reference.concordance_index_censored(y["event"], y["time"], X[:, 0])[0]
    assert_allclose(metrics.concordance(y, X[:, 0]), theirs, **EXACT)


def test_weighted_scores_match_scikit_survival_without_ties():
    X, y = draw(300, 2)
    predicted, times = exponential(X[:, 0]), np.linspace(0, 2, 101)
    uno = reference.concordance_index_ipcw(y, y, X[:, 0], tau=2)[0]
    assert_allclose(metrics.uno_concordance(y, predicted, horizon=2), uno, **EXACT)
    # It starts at the first observed time; ours starts at 0, where the score is 0.
    brier = reference.brier_score(y, y, predicted.survival(times[1:]), times[1:])[1]
    assert_allclose(metrics.brier_score(y, predicted, times[1:]), brier, **EXACT)
    area = 1.98 * reference.integrated_brier_score(y, y, predicted.survival(times[1:]), times[1:])
    integrated = metrics.integrated_brier_score(y, predicted, horizon=2)
    assert_allclose(integrated, (area + 0.01 * brier[0]) / 2, **EXACT)


def test_pinball_matches_the_redistributed_weights_of_survival(case):
    risk, y, weight = case
    horizon, taus = 1.9, np.array([0.2, 0.6])
    known = in_r("rttright(Surv(time, event) ~ 1, weights = w, times = 1.9)", y, w=weight).ravel()
    quantiles = np.minimum(-np.log1p(-taus) / np.exp(risk)[:, None], horizon)
    error = np.log(np.minimum(y["time"], horizon)[:, None] / quantiles)
    theirs = np.average(np.maximum(taus * error, (taus - 1) * error), axis=0, weights=known)
    ours = metrics.pinball_by_level(
        y, exponential(risk), taus, horizon=horizon, sample_weight=weight
    )
    assert_allclose(ours, theirs, **EXACT)


def test_a_calibration_group_matches_survfit():
    X, y = draw(200, 3, tied=True)
    weight, subject = np.exp(X[:, 1] / 3), np.arange(200) // 2
    call = """fit <- survfit(Surv(time, event) ~ 1, weights = w, cluster = id, robust = TRUE,
                             conf.type = "log-log")
              1 - unlist(summary(fit, times = 1)[c("surv", "upper", "lower")])"""
    flat = {"flat": exponential(np.zeros(200))}
    result = validate_models(
        flat, None, y, sample_weight=weight, groups=subject, time=1, n_bootstrap=0
    )
    ours = result.calibration.iloc[0][["observed", "lower", "upper"]].astype(float)
    assert_allclose(ours, in_r(call, y, w=weight, id=subject), **EXACT)


def test_the_interval_of_concordance_matches_the_standard_error_of_survival():
    X, y = draw(600, 4, tied=True)
    call = "sqrt(concordance(Surv(time, event) ~ x, reverse = TRUE)$var)"
    result = validate_models({"truth": exponential(X[:, 0])}, None, y, random_state=0)
    row = result.scores.set_index(["model", "metric"]).loc["truth", "concordance"]
    assert_allclose((row["upper"] - row["lower"]) / 3.92, in_r(call, y, x=X[:, 0]), rtol=0.1)
