"""Scores, validations, comparisons and searches with delayed entry and competing risks."""

import numpy as np
import pytest
from exponential_truth import draw, draw_competing, exponential, incidence
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from r_reference import EXACT, in_r

import pysurvq as sq
from pysurvq import metrics, surv
from pysurvq.distributions import QuantileGrid

SCORES = [
    metrics.concordance,
    metrics.uno_concordance,
    metrics.antolini_concordance,
    metrics.pinball_loss,
    metrics.integrated_brier_score,
    metrics.quantile_calibration,
    metrics.interval_coverage,
]


@pytest.mark.parametrize("score", SCORES)
def test_a_memoryless_model_scores_the_same_from_any_entry(score):
    X, y = draw(200, 0, tied=True)
    entry, model = np.random.default_rng(0).uniform(0, 2, len(y)), exponential(X[:, 0] / 2)
    late = surv(entry + y["time"], y["event"], entry=entry)
    assert_allclose(score(late, model), score(y, model), atol=2e-3)


def test_the_truth_given_entry_is_calibrated_although_late_entrants_outlast_its_follow_up():
    rng = np.random.default_rng(0)
    x, entry = rng.normal(size=6000), rng.uniform(0, 2.5, 6000)
    failure = np.sqrt(entry**2 + rng.exponential(np.exp(1 - x)))
    end = entry + rng.uniform(0, 2, 6000)
    y, levels = surv(np.minimum(failure, end), failure <= end, entry=entry), np.array([0.25, 0.75])
    truth = QuantileGrid(levels, (np.log(-np.log1p(-levels)) + 1 - x[:, None]) / 2, 3.0)
    result = sq.validate_models({"truth": truth, "flat": exponential(x, 3.0)}, None, y)
    best = result.summary().iloc[0]
    assert best["model"] == "truth"
    assert_allclose(best[["observed_expected", "slope"]].astype(float), 1, atol=0.06)
    levels = result.levels.query("model == 'truth'")
    assert_allclose(levels["observed"], levels["expected"], atol=0.02)
    assert "from each row's entry" in " ".join(str(result).split())


def test_scores_with_entry_are_compared_within_risk_sets_as_by_survival():
    X, y = draw(200, 1, tied=True)
    entry = np.random.default_rng(0).integers(0, 8, len(y)) / 8
    late, weight = surv(entry + y["time"], y["event"], entry=entry), np.exp(X[:, 1] / 3)
    call = "concordance(Surv(entry, time, event) ~ x, weights = w, reverse = TRUE)$concordance"
    theirs = in_r(call, late, entry=entry, x=X[:, 0], w=weight)
    assert_allclose(metrics.concordance(late, X[:, 0], sample_weight=weight), theirs, **EXACT)
    with pytest.raises(ValueError, match=r"whole distributions.*delayed entry"):
        metrics.uno_concordance(late, X[:, 0])


@pytest.mark.parametrize("score", SCORES)
def test_without_censoring_a_competing_event_is_one_that_never_comes(score):
    X, y = draw_competing(300, 0)
    X, y = X[y["event"]], y[y["event"]]
    never = surv(np.where(y["cause"] == 1, y["time"], 9), y["cause"] == 1)
    model, settings = incidence(X[:, 0] - 1), {} if score is metrics.concordance else {"horizon": 2}
    taus = ([0.1, 0.3],) if score in (metrics.pinball_loss, metrics.quantile_calibration) else ()
    assert_allclose(
        score(y, model, *taus, cause=1, **settings), score(never, model, *taus, **settings)
    )


def test_wolbers_concordance_matches_a_list_of_weighted_pairs():
    X, y = draw_competing(150, 1)
    time, case, risk = y["time"], y["cause"] == 1, X[:, 0]
    uncensored = in_r(
        "stepfun(sort(time), c(1, survfit(Surv(time, 1 - event) ~ 1)$surv), right = TRUE)(time)", y
    )
    later = (time[:, None] < time) / uncensored[:, None]
    competed = (time[:, None] > time) * (y["cause"] == 2) / uncensored
    pairs = (case * (time <= 2) / uncensored)[:, None] * (later + competed)
    expected = (pairs * (risk[:, None] > risk)).sum() / pairs.sum()
    assert metrics.uno_concordance(y, risk, horizon=2, cause=1) == pytest.approx(expected)


def test_the_true_incidence_beats_one_that_ignores_the_competing_cause():
    X, y = draw_competing(3000, 2)
    models = {"true": incidence(X[:, 0] - 1), "ignores": incidence(X[:, 0] - 1, 1e-9)}
    result = sq.validate_models(models, None, y, cause=1)
    summary = result.summary().set_index("model")
    assert summary.index[0] == "true"
    assert_allclose(summary.loc[["true", "Aalen-Johansen"], "observed_expected"], 1, atol=0.05)
    assert summary.loc["ignores", "observed_expected"] < 0.8
    assert result.levels["tau"].max() < 0.5
    assert "are scored as the incidence of this one" in result.notes[0]


@pytest.mark.parametrize("cause", [None, 3])
def test_a_cause_must_be_named_and_known_before_anything_is_fitted(cause):
    X, y = draw_competing(100, 0)
    calls = [
        lambda: metrics.brier_score(y, incidence(X[:, 0]), 1, cause=cause),
        lambda: sq.validate_models(incidence(X[:, 0]), None, y, cause=cause),
        lambda: sq.compare_models(pytest.fail, X, y, cause=cause),
    ]
    for call in calls:
        with pytest.raises(ValueError, match=r"`cause`.*1, 2"):
            call()
    with pytest.raises(ValueError, match="competing risks"):
        metrics.ipcw_scores(y, y, incidence(X[:, 0]))


def test_a_comparison_and_a_search_take_entry_and_causes_together():
    cohort = sq.simulate.cohort(n=900, random_state=0, competing=True, entry=True)
    model, settings = sq.CNQ("regression"), {"cause": 1, "n_folds": 2, "random_state": 0}
    result = sq.compare_models({"cnq": model}, cohort.X, cohort.y, **settings)
    assert list(result.summary()["model"]) == ["cnq", "Aalen-Johansen"]
    assert result.summary()["observed_expected"][0] == pytest.approx(1, abs=0.12)
    search = sq.tune(model, cohort.X, cohort.y, {"shrinkage": [1.0]}, **settings)
    assert search.summary()["pinball"][0] == pytest.approx(result.summary()["pinball"][0])


def test_each_landmark_is_a_subgroup():
    X, y = draw(400, 0)
    rows = np.r_[np.arange(400), np.flatnonzero(y["time"] > 0.5)]
    at = np.where(np.arange(len(rows)) < 400, 0, 0.5)
    stacked, model = surv(y["time"][rows] - at, y["event"][rows]), exponential(X[rows, 0])
    settings = {"time": 0.5, "horizon": 1}
    result = sq.validate_models(model, None, stacked, groups=rows, by=at, **settings)
    assert_frame_equal(
        result.by[0].scores, sq.validate_models(model[:400], None, y, **settings).scores
    )


@pytest.mark.parametrize("censoring", ["covariates", "kaplan-meier"])
def test_splitting_follow_up_changes_no_score(censoring):
    X, y = draw(300, 0)
    late = y["time"] > 0.5
    rows = np.r_[np.flatnonzero(late), np.arange(300)]
    is_second = np.arange(len(rows)) < late.sum()
    time = np.where(is_second, y["time"][rows], np.minimum(y["time"][rows], 0.5))
    split = surv(time, y["event"][rows] & (time == y["time"][rows]), entry=0.5 * is_second)
    model = exponential(X[:, 0])
    ours = sq.validate_models(model[rows], None, split, groups=rows, censoring=censoring)
    whole = sq.validate_models(model, None, y)
    for name in ("scores", "levels", "net_benefit"):
        assert_frame_equal(ours.tables()[name], whole.tables()[name], atol=1e-6)
