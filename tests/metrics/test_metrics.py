"""Scores against their definitions, worked examples and known truth."""

import tracemalloc

import numpy as np
import pytest
from exponential_truth import Exponential, draw, exponential
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn import config_context
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from pysurvq import metrics, simulate, surv
from pysurvq.distributions import Curves, ProportionalHazards, QuantileGrid
from pysurvq.nonparametric.curves import StepCurve

small = st.integers(1, 6)
rows = st.lists(
    st.tuples(small, st.booleans(), st.floats(0.1, 5), small, small), min_size=1, max_size=40
).map(lambda drawn: np.array(drawn).T)
SCORES = [
    metrics.concordance,
    metrics.uno_concordance,
    metrics.antolini_concordance,
    metrics.pinball_loss,
    metrics.integrated_brier_score,
    metrics.quantile_calibration,
    metrics.interval_coverage,
]


def by_listing_pairs(y, weight, risk_at_each_time):
    """`risk_at_each_time[i, j]` is row j's risk at row i's time."""
    time, event = y["time"], y["event"]
    outlives = (time[:, None] < time) | ((time[:, None] == time) & ~event)
    pairs = event[:, None] * outlives * np.outer(weight, weight)
    agree = (np.sign(np.diag(risk_at_each_time)[:, None] - risk_at_each_time) + 1) / 2
    return (pairs * agree).sum() / pairs.sum() if pairs.any() else np.nan


def crossing_curves(location, spread):
    return QuantileGrid(np.array([0.2, 0.8]), np.c_[location - spread, location + spread], 99.0)


@given(rows)
def test_concordances_equal_a_list_of_all_pairs(drawn):
    time, event, weight, location, spread = drawn
    y, curves = surv(time, event), crossing_curves(location / 3, spread / 2)
    assert_allclose(
        metrics.concordance(y, location, sample_weight=weight),
        by_listing_pairs(y, weight, np.tile(location, (len(y), 1))),
        atol=1e-12,
    )
    assert_allclose(
        metrics.antolini_concordance(y, curves, horizon=time.max(), sample_weight=weight),
        by_listing_pairs(y, weight, -curves.survival(time).T),
        atol=1e-12,
    )


@given(rows)
def test_antolini_of_proportional_hazards_equals_a_list_of_all_pairs(drawn):
    time, event, weight, score, _ = drawn
    baseline = StepCurve(np.array([2.0, 4.0, 6.0]), np.array([0.1, 0.2, 0.3]), 0.0)
    y, curves = surv(time, event), ProportionalHazards([baseline], score / 3)
    assert_allclose(
        metrics.antolini_concordance(y, curves, horizon=time.max(), sample_weight=weight),
        by_listing_pairs(y, weight, -curves.survival(time).T),
        atol=1e-12,
    )


def test_antolini_on_many_times_is_close_to_exact():
    X, y = draw(2000, 0)
    curves, end = crossing_curves(-X[:, 0], np.exp(X[:, 1] / 2)), y["time"].max()
    listed = by_listing_pairs(y, np.ones(len(y)), -curves.survival(y["time"]).T)
    assert_allclose(metrics.antolini_concordance(y, curves, horizon=end, exact=True), listed)
    assert 0 < abs(metrics.antolini_concordance(y, curves, horizon=end) - listed) < 1e-3


@pytest.mark.parametrize("score", SCORES)
def test_a_weight_repeats_a_row_and_order_does_not_matter(score):
    X, y = draw(80, 1, tied=True)
    rng = np.random.default_rng(0)
    weight = rng.integers(0, 4, len(y))
    repeated = rng.permutation(np.repeat(np.arange(len(y)), weight))
    predicted = exponential(X[:, 0])
    weighted = score(y, predicted, sample_weight=weight)
    assert_allclose(weighted, score(y[repeated], predicted[repeated]), atol=1e-12)


def test_worked_pinball_loss():
    # G drops to 2/3 at time 2, so the weights at the horizon 4 are 1, 0, 3/2 and 3/2.
    y, medians = surv([1, 2, 3, 8], [1, 0, 1, 0]), [2, 1, np.inf, 1]
    expected = 0.5 * (np.log(2) + 1.5 * np.log(4 / 3) + 1.5 * np.log(4)) / 4
    assert metrics.pinball_loss(y, medians, 0.5, horizon=4) == pytest.approx(expected)


def test_worked_scores_of_the_paper():
    # In training G is 1, 2/3 and 1/3 just before times 1, 3 and 5.
    y_train, y = surv([1, 2, 4, 6], [1, 0, 0, 1]), surv([1, 2.5, 3, 5], [1, 0, 1, 1])
    predicted = Curves(np.array([2.0, 4.0]), np.tile([0.7, 0.4], (4, 1)), 6.0)
    losses = 0.5 * np.abs(np.log(np.array([1, 3, 5]) / 4))
    scores = metrics.ipcw_scores(y_train, y, predicted, 0.5)
    assert_allclose(scores, [losses @ [1, 1.5, 3] / 5.5, 4.5 / 5.5, 4.5 / 5.5, 5.5**2 / 12.25])
    truncated = metrics.ipcw_scores(y_train, y, predicted, 0.5, truncate=50)
    assert truncated["ipcw_pinball"] == pytest.approx(losses @ [1, 1.5, 1.5] / 4)


@pytest.mark.parametrize("design", ["weibull", "early_end", "cured"])
def test_the_true_quantiles_have_the_lowest_loss(design):
    cohort = simulate.cohort(design, n=20_000, random_state=0)
    true = cohort.truth.quantiles()
    best = metrics.pinball_by_level(cohort.y, true)
    for wrong in (0.8 * true, 1.25 * true, true[::-1]):
        assert metrics.pinball_loss(cohort.y, wrong) > best.mean()


def test_the_truth_is_calibrated_and_a_shifted_model_is_not():
    X, y = draw(20_000, 2)
    levels = metrics.quantile_calibration(y, exponential(X[:, 0]))
    intervals = metrics.interval_coverage(y, exponential(X[:, 0]))
    assert_allclose(levels["observed"], levels["expected"], atol=0.015)
    assert_allclose(intervals["coverage"], intervals["expected"], atol=0.015)
    assert (intervals["expected"] < intervals["level"]).all()
    shifted = metrics.quantile_calibration(y, exponential(X[:, 0] - 0.5))
    assert (shifted["observed"] > shifted["expected"] + 0.04).all()


def test_width_is_cut_off_at_the_horizon():
    y, predicted = surv([1, 5], [1, 0]), exponential([0.0, 0.0])
    widths = metrics.interval_coverage(y, predicted, horizon=2)["width"]
    assert_allclose(widths, [np.log(3), 2 + np.log(0.9)])


def test_crossing_rate_counts_rows():
    class Crossed(Curves):
        def crossing(self, taus):
            return self.values[:, 0] > 0.5

    assert metrics.crossing_rate(Crossed(np.ones(1), np.c_[[0.1, 0.2, 0.3, 0.9]], 2.0)) == 0.25
    assert metrics.crossing_rate(exponential([0.0, 1.0])) == 0
    assert metrics.crossing_rate([[2, 1], [1, 2], [np.inf, np.inf], [3, 3]], [0.9, 0.1]) == 0.25


def test_scores_reach_a_last_day_on_which_everyone_is_censored():
    y, predicted = surv([1, 2, 5, 5], [1, 1, 0, 0]), exponential(np.log([0.1] * 4))
    survival = np.exp(-0.5)
    expected = (survival**2 + (1 - survival) ** 2) / 2
    assert_allclose(metrics.brier_score(y, predicted, [5, 0]), [expected, 0])
    assert metrics.pinball_loss(y, predicted) == metrics.pinball_loss(y, predicted, horizon=5)


def test_the_default_horizon_stops_at_the_follow_up_of_the_model():
    X, y = draw(200, 3)
    short, long = exponential(X[:, 0], end=1.0), exponential(X[:, 0])
    assert metrics.pinball_loss(y, short) == metrics.pinball_loss(y, long, horizon=1)
    with pytest.raises(ValueError, match="the model's training ends at 1"):
        metrics.pinball_loss(y, short, horizon=2)
    with pytest.raises(ValueError, match=r"`times` is 50.*the scored data"):
        metrics.brier_score(y, long, [1, 50])


@pytest.mark.parametrize(
    ("score", "prediction", "message"),
    [
        (metrics.concordance, [1, 2], "2 predictions but `y` has 3"),
        (metrics.concordance, [1, np.nan, 2], "1 missing"),
        (metrics.concordance, Exponential(), "predict_distribution"),
        (metrics.pinball_loss, np.ones((3, 2)), "`taus` has 5"),
        (metrics.pinball_loss, -np.ones((3, 5)), "not log times"),
        (metrics.integrated_brier_score, np.ones((3, 2)), "whole distributions"),
    ],
)
def test_a_wrong_prediction_is_refused(score, prediction, message):
    with pytest.raises((TypeError, ValueError), match=message):
        score(surv([1, 2, 3], [1, 0, 1]), prediction)


@pytest.mark.parametrize("score", SCORES[:5])
def test_memory_is_linear_in_the_rows(score):
    X, y = draw(30_000, 4)
    tracemalloc.start()
    score(y, exponential(X[:, 0]))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 80e6  # one byte per pair would be 900e6


@pytest.mark.parametrize(
    ("name", "settings"), [("pinball", {"horizon": 1}), ("ibs", {}), ("brier", {"time": 1})]
)
def test_a_search_with_a_loss_finds_the_true_slope(name, settings):
    X, y = draw(1000, 5)
    pipeline = make_pipeline(StandardScaler(), Exponential())
    grid = {"exponential__slope": [0, 1, 2.5]}
    search = GridSearchCV(pipeline, grid, scoring=metrics.scorer(name, **settings), cv=3).fit(X, y)
    assert search.best_params_ == {"exponential__slope": 1}
    assert search.best_score_ < 0


@pytest.mark.parametrize("name", ["concordance", "uno", "antolini"])
def test_a_concordance_scorer_keeps_its_sign(name):
    X, y = draw(300, 6)
    assert 0.65 < metrics.scorer(name)(Exponential().fit(X, y), X, y) < 0.8


def test_a_mistyped_scorer_is_refused_at_once():
    with pytest.raises(TypeError, match="horizen"):
        metrics.scorer("pinball", horizen=3)
    with pytest.raises(TypeError, match="time"):
        metrics.scorer("brier")


@pytest.mark.parametrize("routing", [False, True])
def test_a_search_weights_each_of_a_dict_of_scorers(routing):
    X, y = draw(200, 7)
    weight, (train, test) = np.exp(X[:, 1]), np.split(np.arange(200), 2)
    scoring = {"loss": metrics.scorer("pinball"), "auc": metrics.scorer("auc", time=1)}
    with config_context(enable_metadata_routing=routing):
        model = Exponential().set_fit_request(sample_weight=True) if routing else Exponential()
        search = GridSearchCV(model, {}, scoring=scoring, cv=[(train, test)], refit=False)
        found = search.fit(X, y, sample_weight=weight).cv_results_
    fitted = Exponential().fit(X[train], y[train], weight[train])
    for name, scorer in scoring.items():
        expected = scorer(fitted, X[test], y[test], sample_weight=weight[test])
        assert found[f"mean_test_{name}"][0] == expected != scorer(fitted, X[test], y[test])
