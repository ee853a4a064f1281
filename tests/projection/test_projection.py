from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from known_truth import Broken, ExponentialRegression, RatePerGroup, TwoCauses, exponential
from lifelines import CoxPHFitter, WeibullFitter
from scipy.stats import binom
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.tree import SurvivalTree

import pysurvq as sq
from pysurvq.adapters import fit_model
from pysurvq.distributions import Curves, NoPosterior

RATES = np.array([0.05, 0.15])


def trial(n, rng, dropout=0.03):
    """Entry is uniform over 12 months, and everyone is followed until they fail or leave."""
    X = (np.arange(n) % 2.0)[:, None]
    time, left = rng.exponential(1 / RATES[np.arange(n) % 2]), rng.exponential(1 / dropout, n)
    return X, sq.surv(np.minimum(time, left), time <= left), rng.uniform(0, 12, n)


def rows_of(result, model="model"):
    return result.table[result.table["model"] == model]


def test_expected_events_match_the_competing_exponentials():
    rates, entry = np.array([0.1, 0.1, 0.3, 0.2, 0.05, 0.4]), np.array([0, 1, 2, 4, 9, 12])
    y = sq.surv([3, 5, 2, 6, 1, 0], [1, 1, 0, 0, 0, 0])  # the third left; the last is yet to enter
    result = sq.project_events(
        exponential(rates), None, y, [20, 4, 11], cutoff=10, entry=entry, dropout=0.1
    )
    total = rates[3:] + 0.1
    spans = np.array([[10, 10, 8], [0, 0, 0], [1, 1, 0]])
    expected = np.sum(rates[3:] / total * -np.expm1(-total * spans), axis=1) + np.array([2, 1, 2])
    np.testing.assert_allclose(rows_of(result)["expected"], expected, rtol=1e-4)
    assert "2 events, 2 at risk, 1 dropped out, 1 yet to enter" in result.notes[0]


def test_ties_between_events_and_dropout_follow_kaplan_meier():
    # A cohort projected by its own curves, from before anything happens, gives back its events.
    y = sq.surv([1, 1, 2, 2, 2, 3, 3, 4], [1, 0, 1, 1, 0, 1, 0, 0])
    survival = np.cumprod([7 / 8, 4 / 6, 2 / 3])
    curves = Curves(np.array([1.0, 2, 3]), np.tile(survival, (8, 1)), 4.0)
    with pytest.warns(UserWarning, match="Weibull is left out"):
        table = sq.project_events(curves, None, y, [1, 2, 3.5], cutoff=0.5, dropout=y).table
    np.testing.assert_allclose(table["expected"], [1, 3, 4])
    assert table["observed"].tolist() == [1, 3, 4]


def test_the_weibull_is_the_maximum_likelihood_fit_at_the_cutoff():
    rng = np.random.default_rng(0)
    time, weight = 10 * rng.weibull(1.6, 200), rng.integers(1, 4, 200)
    y = sq.surv(time, np.ones(200))
    result = sq.project_events(
        exponential(np.ones(200)), None, y, 12, cutoff=6, sample_weight=weight
    )
    theirs = WeibullFitter().fit(np.minimum(time, 6), time <= 6, weights=weight)
    outlives = theirs.predict(12) / theirs.predict(6)
    expected = weight.sum() - weight[time > 6].sum() * outlives
    assert rows_of(result, "Weibull")["expected"].item() == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("chance", [0.001, 0.02, 0.3, 0.97])
def test_the_interval_of_an_exact_model_is_close_to_binomial(chance):
    y = sq.surv(np.r_[0.3, 0.6, np.ones(100)], np.arange(102) < 2)
    row = sq.project_events(exponential(np.full(102, -np.log1p(-chance))), None, y, 1).table.iloc[0]
    assert row["expected"] == pytest.approx(2 + 100 * chance)
    assert [row["lower"] - 2, row["upper"] - 2] == pytest.approx(
        binom.interval(0.95, 100, chance), abs=1
    )


def test_intervals_cover_with_a_fitted_model_staggered_entry_and_dropout():
    rng, covered = np.random.default_rng(0), []
    for _ in range(150):
        X, y, _ = trial(150, rng)
        model, (X_new, y_new, entry) = RatePerGroup().fit(X, y), trial(300, rng)
        table = sq.project_events(model, X_new, y_new, 24, cutoff=12, entry=entry, training=y).table
        covered.append(table["observed"].between(table["lower"], table["upper"]))
    model_coverage, weibull_coverage = np.mean(covered, axis=0)
    assert 0.91 <= model_coverage <= 0.99
    assert 0.88 <= weibull_coverage <= 0.99  # a mixture of exponentials is only nearly Weibull


def test_intervals_from_draws_cover_in_a_cohort_unlike_that_of_training():
    rng, covered = np.random.default_rng(0), []

    def cohort(n, mean):
        X = rng.normal(mean, 1, (n, 1))
        return X, sq.surv(rng.exponential(10 / np.exp(0.5 * X[:, 0])), np.ones(n))

    for _ in range(40):
        model, (X, y) = ExponentialRegression().fit(*cohort(100, 0)), cohort(300, 2)
        row = sq.project_events(model, X, y, 3, cutoff=1).table.iloc[0]
        covered.append(row["lower"] <= row["observed"] <= row["upper"])
    assert np.mean(covered) >= 0.9


def test_a_fit_to_whole_years_has_the_interval_that_its_events_give():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(5300, 1))
    time = np.ceil(rng.exponential(3 / np.exp(0.5 * X[:, 0])))
    y = sq.surv(np.minimum(time, 30), time <= 30)
    model = sq.CNQ(random_state=0).fit(X[:300], y[:300])
    bare = replace(model.predict_distribution(X[300:]), posterior=NoPosterior("It is exact."))
    by_draws, by_outcome, by_model = (
        sq.project_events(each, X[300:], y[300:], 5, cutoff=2, training=training).table.iloc[0]
        for each, training in ((model, None), (bare, y[:300]), (bare, model))
    )
    for row in (by_draws, by_model):
        told = by_outcome["upper"] - by_outcome["lower"]
        assert row["upper"] - row["lower"] == pytest.approx(told, rel=0.25)


@pytest.mark.parametrize("seen_at_the_cutoff", [0, 0.5])
def test_patients_between_visits_are_not_taken_for_dropouts(seen_at_the_cutoff):
    rng = np.random.default_rng(0)
    X, y, entry = trial(600, rng, dropout=0.005)
    lag = rng.uniform(0, 3, 600) * (rng.random(600) >= seen_at_the_cutoff)
    ended = entry + y["time"] <= 16
    cut = sq.surv(np.where(ended, y["time"], 16 - entry - lag), y["event"] & ended)
    model = exponential(RATES[X[:, 0].astype(int)])
    with pytest.raises(ValueError, match=r"who is between visits.*`dropped_out`"):
        sq.project_events(model, X, cut, 24, cutoff=16, entry=entry)
    result = sq.project_events(model, X, cut, 24, cutoff=16, entry=entry, dropped_out=ended)
    assert result.table["expected"][0] > cut["event"].sum() + 50


@pytest.mark.parametrize("late", [False, True])
def test_one_cause_is_counted_and_the_others_compete(late):
    X, y = TwoCauses.draw(3000, np.random.default_rng(0), late)
    table = sq.project_events(TwoCauses(), X, y, 3, cutoff=1, cause="relapse", dropout=0).table
    relapsed, at_risk = y["cause"] == "relapse", y["time"] > 1
    span = 3 - np.maximum(y["entry"][at_risk], 1) if late else 2
    expected = (relapsed & ~at_risk).sum() + TwoCauses.incidence(X["x"][at_risk], span).sum()
    assert table["expected"][0] == pytest.approx(expected, rel=1e-4)
    assert table["observed"][0] == (relapsed & (y["time"] <= 3)).sum()
    alike = np.abs(X["x"]) < 0.5
    table = sq.project_events(TwoCauses(), X[alike], y[alike], 3, cutoff=1, cause="relapse").table
    assert table["lower"][1] < table["expected"][0] < table["upper"][1]


def test_splitting_follow_up_changes_no_projection():
    X, y, entry = trial(200, np.random.default_rng(0))
    model, twice = RatePerGroup().fit(X, y), np.tile(np.arange(200), 2)
    half = y["time"] / 2
    split = sq.surv(
        np.r_[half, y["time"]], np.r_[0 * half, y["event"]], entry=np.r_[0 * half, half]
    )
    whole = sq.project_events(model, X, y, 20, cutoff=8, entry=entry)
    parts = sq.project_events(
        model, X[twice], split, 20, cutoff=8, entry=entry[twice], groups=twice
    )
    pd.testing.assert_frame_equal(parts.table, whole.table)
    assert parts.notes == whole.notes


def test_nothing_past_the_cutoff_is_used_and_both_clocks_agree():
    X, y, entry = trial(200, np.random.default_rng(0))
    model, ended = RatePerGroup().fit(X, y), entry + y["time"] <= 12
    so_far = sq.surv(np.where(ended, y["time"], 12 - entry), y["event"] & ended)
    whole = sq.project_events(model, X, y, 20, cutoff=12, entry=entry).table
    cut = sq.project_events(model, X, so_far, 20, cutoff=12, entry=entry).table
    now = sq.project_events(model, X, so_far, 8, dropped_out=ended).table
    columns = ["expected", "lower", "upper"]
    np.testing.assert_allclose(cut[columns], whole[columns])
    np.testing.assert_allclose(now[columns], whole[columns])
    assert whole["observed"].iloc[0] == (y["event"] & (entry + y["time"] <= 20)).sum()
    assert cut["observed"].isna().all()


def test_a_subject_last_seen_before_the_cutoff_is_projected_from_then():
    y = sq.surv([1, 2, 7], [1, 1, 0])
    result = sq.project_events(
        exponential([0.1] * 3), None, y, 12, cutoff=10, dropped_out=[0, 0, 0]
    )
    assert rows_of(result)["expected"].item() == pytest.approx(3 - np.exp(-0.5))


def test_no_projection_passes_follow_up_and_a_failing_model_leaves_the_rest():
    X, y, entry = trial(100, np.random.default_rng(0))
    models = {"bad": Broken(), "short": exponential(np.full(100, 0.1), end=20)}
    end = 20 + entry[entry + y["time"] > 12].min()
    with pytest.warns(UserWarning, match=f"'bad' failed|only up to time {end:g}"):
        result = sq.project_events(models, X, y, [end, end + 0.01], cutoff=12, entry=entry)
    assert rows_of(result, "short")["expected"].isna().tolist() == [False, True]
    assert rows_of(result, "Weibull")["expected"].notna().all()


def test_our_models_know_the_size_of_their_training():
    rng = np.random.default_rng(0)
    (X, y, _), (X_new, y_new, _) = trial(150, rng), trial(1000, rng)
    model = sq.CNQ(random_state=0).fit(X, y)

    def width(model, **more):
        row = sq.project_events(model, X_new, y_new, 15, cutoff=5, **more).table.iloc[0]
        return row["upper"] - row["lower"]

    assert width(model) == pytest.approx(width(model, training=y), rel=0.05)
    predicted = model.predict_distribution(X_new)
    assert width(model) == width(predicted)
    assert width(model) > 2 * width(replace(predicted, posterior=NoPosterior("It is exact.")))


@pytest.mark.parametrize(
    "model", [CoxPHFitter(), CoxPHSurvivalAnalysis(), SurvivalTree()], ids=type
)
def test_a_peer_allows_for_the_error_of_its_fit_unaided(model):
    rng = np.random.default_rng(0)
    (X, y, _), (X_new, y_new, _) = trial(150, rng), trial(400, rng)
    fitted = fit_model(model, X, y)
    unaided, told = (
        sq.project_events(fitted, X_new, y_new, 15, cutoff=5, training=training).table
        for training in (None, y)
    )
    pd.testing.assert_frame_equal(unaided, told)


def test_censoring_after_the_cutoff_is_pointed_out():
    y = sq.surv([1, 2, 3, 6, 7, 8, 20], [1, 1, 0, 0, 1, 0, 0])
    result = sq.project_events(exponential(np.ones(7)), None, y, 10, cutoff=5)
    assert "lowered by 2 subjects" in result.notes[2]


@settings(max_examples=15)
@given(seed=st.integers(0, 1000), cutoff=st.floats(8, 30), rate=st.floats(1e-3, 1e3))
def test_counts_never_fall_and_weights_act_as_repeated_rows(seed, cutoff, rate):
    rng = np.random.default_rng(seed)
    (_, y, entry), weight = trial(80, rng), rng.integers(0, 3, 80)
    rows = np.repeat(np.arange(80), weight)
    weighted, repeated = (
        sq.project_events(
            exponential(np.full(len(y[r]), rate)),
            None,
            y[r],
            cutoff=cutoff,
            entry=entry[r],
            sample_weight=w,
        ).table
        for r, w in ((slice(None), weight), (rows, None))
    )
    pd.testing.assert_frame_equal(weighted, repeated)
    assert (weighted.groupby("model")["expected"].diff().dropna() >= -1e-9).all()
    assert (weighted["lower"] <= weighted["upper"]).all()
    assert weighted["upper"].max() <= weight.sum()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"entry": np.zeros(20)}, "`entry` needs `cutoff`"),
        ({"cutoff": 5, "entry": np.zeros(3)}, "20 rows but `entry` has 3"),
        ({"cutoff": 5, "entry": np.full(20, np.nan)}, "`entry` has 20 missing"),
        ({"cutoff": 5, "entry": pd.date_range("2020", periods=20)}, "`entry` holds dates"),
        ({"dropout": np.zeros(20)}, "use `dropped_out`"),
        ({"dropout": -1}, "`dropout`"),
        ({"dropped_out": np.arange(20)}, "`dropped_out` must be true or 1"),
        ({"times": np.inf}, "finite times"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    X, y, _ = trial(20, np.random.default_rng(0))
    with pytest.raises(ValueError, match=message):
        sq.project_events(exponential(np.ones(20)), X, y, **arguments)
