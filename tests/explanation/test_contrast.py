import numpy as np
import pandas as pd
import pytest
from known_truth import RatePerGroup, Truth, draw, exponential, with_error
from lifelines import CoxPHFitter
from sksurv.linear_model import CoxPHSurvivalAnalysis

import pysurvq as sq


def two_arms(n, rng):
    """Exponential times with medians log 2 and 2 log 2."""
    X = (np.arange(n) % 2.0)[:, None]
    time, censored = rng.exponential(1 + X[:, 0]), rng.exponential(4, n)
    return X, sq.surv(np.minimum(time, censored), time <= censored)


def test_worked_example_with_weights_and_a_quantile_not_reached():
    predicted = exponential(np.log(2) / np.array([1, 3, 4, 50]), end=10)
    result = sq.group_contrast(predicted, None, list("aabb"), taus=0.5, sample_weight=[3, 1, 2, 1])
    row = result.table.iloc[0]
    assert (row["group"], row["reference"], row["n"]) == ("b", "a", 2)
    assert row["difference"] == pytest.approx((2 * 4 + 10) / 3 - (3 * 1 + 3) / 4)
    assert (row["not_reached"], row["not_reached_reference"]) == pytest.approx((1 / 3, 0))
    assert "not refitted" in repr(result)
    assert result.table[["lower", "upper"]].isna().all(axis=None)


def test_no_difference_is_claimed_where_nobody_reaches_the_quantile():
    predicted = exponential([0.02, 0.03, 0.04, 0.05], end=10)
    table = sq.group_contrast(predicted, None, [0, 0, 1, 1], taus=[0.1, 0.9]).table
    assert table["difference"].iloc[0] < 0
    assert table[["difference", "lower", "upper"]].iloc[1].isna().all()


def test_no_difference_is_claimed_where_the_horizon_decides_it():
    predicted = with_error(exponential([0.3, 0.31, 0.04, 0.05], end=10))
    result = sq.group_contrast(predicted, None, [0, 0, 1, 1], taus=[0.1, 0.5])
    assert result.table["not_reached"].tolist() == [0, 1]
    for column in ("difference", "lower", "upper"):
        assert result.table[column].isna().tolist() == [False, True]
    assert "compare risks or restricted" in " ".join(result.notes)


def test_no_difference_is_claimed_where_the_horizon_cuts_off_its_band():
    medians = np.repeat([2, 9.5], 20)
    predicted = with_error(exponential(np.log(2) / medians, end=10), np.full((40, 1), 0.2))
    table = sq.group_contrast(predicted, None, medians, taus=[0.1, 0.5]).table
    assert table["not_reached"].tolist() == [0, 0]
    assert table["difference"].isna().tolist() == [False, True]


@pytest.mark.parametrize("copies", [1, 4])
def test_bands_cover_when_subjects_have_one_row_or_several(copies):
    rng, covered = np.random.default_rng(copies), []
    by, subject = np.repeat(np.arange(80) % 2, copies), np.repeat(np.arange(80), copies)
    for _ in range(200):
        medians = np.repeat(rng.uniform(1, 3, 80), copies) * (1 + by)
        row = sq.group_contrast(
            with_error(exponential(np.log(2) / medians)), None, by, taus=0.5, groups=subject
        ).table.iloc[0]
        covered.append(row["lower"] <= 2 <= row["upper"])
    assert 0.92 <= np.mean(covered) <= 0.98


def test_refitted_bands_cover_the_true_difference():
    rng, covered = np.random.default_rng(0), []
    for _ in range(150):
        X, y = two_arms(300, rng)
        row = sq.group_contrast(
            RatePerGroup().fit(X, y),
            X,
            0,
            taus=0.5,
            refit=True,
            y=y,
            n_bootstrap=5,
            random_state=rng,
        ).table.iloc[0]
        covered.append(row["lower"] <= np.log(2) <= row["upper"])
    assert np.mean(covered) >= 0.91


def test_refitted_band_has_the_width_of_the_delta_method():
    X, y = two_arms(600, np.random.default_rng(0))
    model = RatePerGroup().fit(X, y)
    row = sq.group_contrast(model, X, 0, taus=0.5, refit=True, y=y, random_state=0).table.iloc[0]
    variances = (np.log(2) / model.rates_) ** 2 / np.bincount(X[:, 0].astype(int), y["event"])
    assert row["upper"] - row["difference"] == pytest.approx(1.96 * variances.sum() ** 0.5, 0.15)


def test_a_refit_needs_the_training_rows():
    X, y = draw(120)
    model = sq.CNQ(max_steps=5, random_state=0).fit(X, y)
    with pytest.raises(ValueError, match="fitted to 120 rows and `X` has 50"):
        sq.group_contrast(model, X[:50], "arm", refit=True, y=y[:50])


def test_a_refit_uses_the_columns_of_the_model_even_inside_a_search():
    X, y = draw(80)
    search = sq.tune(CoxPHSurvivalAnalysis(), X[["shift"]], y, {"alpha": [0, 1]}, n_folds=2)
    settings = {"refit": True, "y": y, "n_bootstrap": 3, "random_state": 0}
    wide = sq.group_contrast(search, X.assign(time=y["time"]), "arm", **settings)
    narrow = sq.group_contrast(search.best_estimator_, X[["shift"]], X["arm"], **settings)
    pd.testing.assert_frame_equal(wide.table, narrow.table)


def test_a_model_with_a_formula_is_refitted_by_its_own_function():
    X, y = draw(80)
    sizes = []

    def fit(X, y):
        sizes.append(len(X))
        return CoxPHFitter().fit(X.assign(time=y["time"]), "time", formula="arm")

    model = fit(X, y)
    table = sq.group_contrast(model, X, "arm", refit=fit, y=y, n_bootstrap=3, random_state=0).table
    assert sizes == [80] * 4
    assert (table["upper"] > table["lower"]).all()
    with pytest.raises(TypeError, match=r"pass as `refit` a function"):
        sq.group_contrast(model, X, "arm", refit=True, y=y)


def test_failed_refits_are_counted():
    X, y = (np.arange(20) % 2.0)[:, None], sq.surv(np.arange(1, 21), np.arange(20) < 4)
    with pytest.warns(UserWarning, match=r"\d+ of 30 refits failed.*a group has no events"):
        result = sq.group_contrast(
            RatePerGroup().fit(X, y), X, 0, refit=True, y=y, n_bootstrap=30, random_state=0
        )
    assert result.table["lower"].notna().all()


def test_empty_and_single_groups_leave_the_others():
    X, _ = draw(40)
    by = pd.Categorical(["one", *["a", "b", "b"] * 13], ["none", "a", "b", "one"])
    with pytest.warns(UserWarning, match="'none' has no rows|'one' has one subject"):
        table = sq.group_contrast(Truth(), X, by, taus=0.5).table.set_index("group")
    assert table["reference"].eq("a").all()
    assert table["difference"].notna().to_dict() == {"none": False, "b": True, "one": True}
    assert table["lower"].notna().to_dict() == {"none": False, "b": True, "one": False}


def test_the_reference_sets_the_sign():
    X, _ = draw(40)
    forward = sq.group_contrast(Truth(), X, "arm").table
    backward = sq.group_contrast(Truth(), X, X["arm"] == "treated", reference=True).table
    np.testing.assert_allclose(forward["difference"], -backward["difference"])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"by": "shift"}, "40 distinct values"),
        ({"by": ["a"] * 40}, "needs two groups"),
        ({"by": ["a", None] * 20}, "20 missing"),
        ({"by": ["male", "MALE"] * 20}, "may be one level"),
        ({"by": [0, 1]}, "40 rows but `by` has 2"),
        ({"by": "arm", "reference": "placebo"}, "Choose one of control, treated"),
        ({"by": "arm", "refit": True}, "training data"),
    ],
)
def test_bad_groups_are_named(settings, message):
    with pytest.raises(ValueError, match=message):
        sq.group_contrast(Truth(), draw(40)[0], **settings)
