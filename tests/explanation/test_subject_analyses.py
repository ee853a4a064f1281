import numpy as np
import pandas as pd
import pytest
from known_truth import Truth, draw, exponential
from lifelines import CoxPHFitter

import pysurvq as sq


def test_profiles_list_each_patient_and_mark_what_is_not_reached():
    predicted, y = exponential([1, 0.1], end=10), sq.surv([2, 7], [1, 0])
    table = sq.patient_profiles(predicted, None, y, taus=[0.9, 0.5], labels=["A", "A"]).table
    assert table["patient"].tolist() == ["A", "A", "A (2)", "A (2)"]
    np.testing.assert_allclose(table["quantile"], [np.log(2), np.log(10), 10 * np.log(2), np.inf])
    assert table["time"].tolist() == [2, 2, 7, 7]
    assert table["event"].tolist() == [True, True, False, False]


def test_profiles_print_with_a_column_per_level():
    result = sq.patient_profiles(exponential([1, 0.1], end=10), None, taus=[0.5, 0.9])
    assert [line.split() for line in repr(result).splitlines()[2:5]] == [
        ["patient", "tau=0.5", "tau=0.9"],
        ["0", "0.6931", "2.303"],
        ["1", "6.931", "inf"],
    ]


def test_residuals_of_a_worked_example():
    y = sq.surv([2, 3, 12], [1, 0, 0])
    with pytest.warns(UserWarning, match="ends at 10"):
        table = sq.residuals(exponential([1, 0.01, 1], end=10), None, y)
    np.testing.assert_allclose(table["residual"], np.log([2, 1, 12] / np.log(2)) - [0, np.inf, 0])
    np.testing.assert_allclose(table["cox_snell"], [2, 0.03, np.nan])
    np.testing.assert_allclose(
        table["deviance"], [-((2 - 2 * np.log(2)) ** 0.5), -(0.06**0.5), np.nan]
    )


def test_residuals_of_a_cox_model_equal_those_of_lifelines():
    X, y = draw(100, censoring_mean=4)
    data = X[["shift", "tail"]].assign(time=y["time"], event=y["event"])
    cox = CoxPHFitter().fit(data, "time", "event")
    ours = sq.residuals(cox, X[["shift", "tail"]], y)
    for kind in ("martingale", "deviance"):
        theirs = cox.compute_residuals(data, kind)[kind].sort_index()
        np.testing.assert_allclose(ours[kind], theirs, atol=1e-6)


def test_true_intervals_cover_in_every_tercile_and_wider_ones_lose_more():
    X, y = draw(9000, censoring_mean=30)
    table = sq.width_terciles(Truth(), X, y).table
    assert table["n"].tolist() == [3000] * 3
    assert table["events"].sum() == y["event"].sum()
    assert table["width"].is_monotonic_increasing
    assert table["pinball"].is_monotonic_increasing
    np.testing.assert_allclose(table["coverage"], 0.8, atol=0.025)


def test_cut_off_intervals_cover_what_is_expected_of_them():
    X, y = draw(9000, censoring_mean=10)
    table = sq.width_terciles(Truth(end=2), X, y).table
    assert table["not_reached"].mean() > 0.5
    assert table["expected"].min() < 0.7
    np.testing.assert_allclose(table["coverage"], table["expected"], atol=0.025)


def test_tercile_weights_act_as_repeated_rows():
    X, y = draw(90, censoring_mean=4)
    weight = np.arange(90) % 4
    rows, scores = np.repeat(np.arange(90), weight), ["width", "pinball", "coverage", "expected"]
    weighted = sq.width_terciles(Truth(), X, y, sample_weight=weight).table
    repeated = sq.width_terciles(Truth(), X.iloc[rows], y[rows]).table
    pd.testing.assert_frame_equal(weighted[scores], repeated[scores])


def test_equal_widths_are_not_split_by_row_order():
    with pytest.warns(UserWarning, match="tercile has no score: equal widths"):
        table = sq.width_terciles(exponential(np.ones(30)), None, draw(30)[1]).table
    assert table["n"].tolist() == [30, 0, 0]


def test_effects_recover_the_true_multiplier_on_time():
    X, _ = draw(300)
    weight = np.arange(300) % 3
    table = sq.quantile_effects(Truth(), X, "arm", taus=0.5, sample_weight=weight).table
    control = np.average(np.exp(X["shift"]), weights=weight)
    assert table["value"].tolist() == ["control", "treated"]
    np.testing.assert_allclose(table["quantile"], control * np.exp([0, 0.5]))
    np.testing.assert_allclose(table["difference"], control * np.expm1([0, 0.5]))


def test_effects_show_a_covariate_that_acts_on_one_tail():
    table = sq.quantile_effects(Truth(), draw(1000)[0], "tail", taus=[0.1, 0.9]).table
    low, high = (rows for _, rows in table.groupby("tau"))
    assert (low["difference"] == 0).all()
    assert (np.diff(high["quantile"]) > 0).all()
    assert high["value"].iloc[[0, -1]].tolist() == pytest.approx([-0.9, 0.9], abs=0.03)


def test_effects_are_open_about_extrapolation_and_the_horizon():
    result = sq.quantile_effects(Truth(end=5), draw(50)[0], "shift", [4, 0, 5], taus=0.5)
    assert result.table["not_reached"].tolist() == [1, 0, 1]
    assert result.table["difference"].isna().tolist() == [True, False, True]
    assert "4 lies outside" in repr(result)
