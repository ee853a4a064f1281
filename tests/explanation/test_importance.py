import numpy as np
import pandas as pd
import pytest
from known_truth import Broken, ExponentialRegression, Truth, draw
from scipy.stats import norm
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sksurv.linear_model import CoxPHSurvivalAnalysis

import pysurvq as sq
from pysurvq.distributions import QuantileGrid


class Sum:
    """The sum of the columns, plus standard normal noise, is log time."""

    def predict_distribution(self, X):
        levels = np.array([0.25, 0.5, 0.75])
        return QuantileGrid(levels, np.sum(np.asarray(X), 1)[:, None] + norm.ppf(levels), np.inf)


def wide(result, column="importance"):
    return result.table.pivot(index="variable", columns="tau", values=column)


def test_finds_a_covariate_that_acts_on_one_tail():
    X, y = draw(4000, censoring_mean=20)
    before = X.copy()
    result = sq.quantile_importance(Truth(), X, y, random_state=0)
    assert (wide(result).loc["tail", [0.1, 0.25, 0.5]] == 0).all()
    assert wide(result, "lower").loc["tail", 0.9] > 0.01
    assert (wide(result, "lower").loc[["shift", "arm"]] > 0).all(axis=None)
    assert list(result.table["variable"].unique()) == ["shift", "arm", "tail", "noise"]
    pd.testing.assert_frame_equal(X, before)


def test_a_fitted_cnq_shows_that_covariate_in_that_tail():
    model = sq.CNQ(random_state=0).fit(*draw(3000, seed=1, censoring_mean=20))
    X, y = draw(3000, censoring_mean=20)
    importance = wide(
        sq.quantile_importance(model, X, y, variables=["tail", "noise"], random_state=0)
    )
    elsewhere = [*importance.loc["noise"], *importance.loc["tail", [0.1, 0.25]]]
    assert importance.loc["tail", 0.9] > 5 * np.abs(elsewhere).max()


def test_intervals_cover_the_closed_form_importance():
    # The median's loss is E|error| / 2, and permuting adds twice the covariate's variance.
    truth, rng, covered = (np.sqrt(3) - 1) / np.sqrt(2 * np.pi), np.random.default_rng(0), []
    for _ in range(200):
        X = rng.normal(size=(300, 1))
        y = sq.surv(np.exp(X[:, 0] + rng.normal(size=300)), np.ones(300))
        row = sq.quantile_importance(Sum(), X, y, taus=0.5, random_state=rng).table.iloc[0]
        covered.append(row["lower"] <= truth <= row["upper"])
    assert 0.92 <= np.mean(covered) <= 0.99


def test_columns_of_one_variable_move_together():
    x = np.random.default_rng(0).normal(size=200)
    X, y = pd.DataFrame({"a": x, "b": -x}), draw(200)[1]
    variables = {"both": ["a", "b"], "one": "a"}
    result = wide(sq.quantile_importance(Sum(), X, y, variables=variables, random_state=0))
    assert (result.loc["both"] == 0).all()
    assert (result.loc["one"] > 0).all()


def test_a_row_of_weight_zero_is_dropped():
    X, y = draw(200)
    kept = np.arange(200) % 3 > 0
    X.loc[~kept, "shift"] = np.nan
    weighted = sq.quantile_importance(Truth(), X, y, sample_weight=kept * 2.5, random_state=0)
    dropped = sq.quantile_importance(Truth(), X[kept], y[kept], random_state=0)
    pd.testing.assert_frame_equal(weighted.table, dropped.table)


def test_weights_act_as_repeated_rows_and_repeats_of_a_subject_add_no_precision():
    X, y = draw(1500)
    weight = np.where(X["shift"] > 0.4, 6, 1)
    rows = np.repeat(np.arange(1500), weight)
    settings = {"variables": "shift", "taus": 0.5, "n_repeats": 30, "random_state": 0}
    weighted = sq.quantile_importance(
        Truth(), X, y, sample_weight=weight, weight_type="sampling", **settings
    ).table
    repeated = sq.quantile_importance(Truth(), X.iloc[rows], y[rows], groups=rows, **settings).table
    columns = ["importance", "lower", "upper"]
    np.testing.assert_allclose(weighted[columns], repeated[columns], rtol=0.03)


def test_counts_are_as_many_patients():
    X, y = draw(100, censoring_mean=5)
    count = 1 + np.arange(100) % 7
    rows = np.repeat(np.arange(100), count)
    counted = sq.quantile_importance(Truth(), X, y, sample_weight=count, random_state=0)
    expanded = sq.quantile_importance(Truth(), X.iloc[rows], y[rows], random_state=0)
    pd.testing.assert_frame_equal(counted.table, expanded.table)


def test_uneven_follow_up_does_not_hide_a_variable():
    rng, n = np.random.default_rng(0), 4000
    X = pd.DataFrame({"x": rng.normal(size=n), "g": rng.integers(2, size=n)})
    time = rng.exponential(1 / (0.25 * np.exp(0.5 * X["x"] - 1.2 * X["g"])))
    censored = np.where(X["g"], rng.uniform(0.5, 2.5, n), rng.uniform(3, 8, n))
    y = sq.surv(np.minimum(time, censored), time <= censored)
    model = ExponentialRegression().fit(X, y)
    settings = {"variables": "g", "taus": [0.25, 0.5], "random_state": 0}
    result = sq.quantile_importance(model, X, y, **settings)
    assert (result.table["lower"] > 0).all()
    assert "depends on the covariates" in " ".join(result.notes)
    marginal = sq.quantile_importance(model, X, y, censoring="kaplan-meier", **settings)
    assert marginal.table["importance"].min() < 0


def test_a_level_that_few_reach_has_no_interval():
    X, y = draw(150)
    result = sq.quantile_importance(Truth(), X, y, variables="shift", horizon=1, random_state=0)
    assert result.table.set_index("tau")["lower"].isna()[[0.25, 0.9]].tolist() == [False, True]
    assert "too few patients reach that level" in result.notes[-1]


def test_a_failing_model_and_a_late_horizon_leave_the_rest():
    X, y = draw(200)
    with pytest.warns(UserWarning, match="'bad' failed.*out of order|is 3, not 9") as caught:
        result = sq.quantile_importance({"bad": Broken(), "good": Truth(3)}, X, y, horizon=9)
    assert set(result.table["model"]) == {"good"}
    assert [str(warning.message) for warning in caught] == list(result.notes[:2])
    with pytest.raises(RuntimeError, match="out of order"):
        sq.quantile_importance(Broken(), X, y)


def test_a_peer_in_a_pipeline_gets_the_array_that_it_was_fitted_to():
    X, y = draw(200)
    X = X[["noise", "shift"]].to_numpy()
    model = make_pipeline(FunctionTransformer(lambda a: a[:, 1:]), CoxPHSurvivalAnalysis())
    result = wide(sq.quantile_importance(model.fit(X, y), X, y, random_state=0))
    assert (result.loc["x0"] == 0).all()
    assert (result.loc["x1"] > 0).all()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"variables": ["age"]}, "names 'age', but `X` has no column"),
        ({"variables": []}, "no column to permute"),
        ({"n_repeats": 0}, "`n_repeats`"),
        ({"confidence": 95}, "`confidence`"),
        ({"taus": []}, "`taus` is empty"),
        ({"y": draw(9)[1]}, "20 rows but `y` has 9"),
    ],
)
def test_bad_arguments_are_named(change, message):
    X, y = draw(20)
    with pytest.raises(ValueError, match=message):
        sq.quantile_importance(Truth(), **{"X": X, "y": y, **change})
