import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import pysurvq as sq


def test_a_row_alone_equals_that_row_in_a_batch(fitted, data, answers):
    X, _ = data
    alone = np.vstack([answers(fitted, X[row : row + 1]) for row in range(5)])
    assert_allclose(alone, answers(fitted, X)[:5], rtol=1e-5)


@pytest.mark.parametrize("n", [0, 1, 3])
def test_results_keep_their_shape(fitted, data, n):
    X = data[0][:n]
    assert fitted.predict_quantiles(X).shape == (n, 5)
    assert fitted.predict_quantiles(X, 0.5).shape == fitted.predict_survival(X, 9).shape == (n, 1)
    assert fitted.predict_rmst(X, 9).shape == fitted.predict(X).shape == (n,)
    assert fitted.predict_survival_function(X).shape == (n,)
    assert fitted.predict_quantiles(X).dtype == fitted.predict(X).dtype == np.float64


def test_columns_are_matched_by_name(fitted, data, answers):
    X, _ = data
    untidy = X[X.columns[::-1]].assign(notes=None, seen=pd.Timestamp("2024-01-31"))
    assert_array_equal(answers(fitted, untidy), answers(fitted, X))
    with pytest.raises(ValueError, match=r"lacks.*'marker'"):
        fitted.predict(X.drop(columns="marker"))


def test_fewer_or_reordered_levels_keep_the_coding_of_training(fitted, data, answers):
    X, _ = data
    reordered = X.astype({"stage": pd.CategoricalDtype(["IV", "III", "II", "I"])})
    assert_array_equal(answers(fitted, reordered), answers(fitted, X))
    late = X["stage"] == "III"
    assert_allclose(answers(fitted, X[late]), answers(fitted, X)[late], rtol=1e-5)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"stage": "II "}, "'stage'.*'II '"),
        ({"stage": "ii"}, "'stage'.*'ii'"),
        ({"stage": 2}, "'stage' was a category"),
        ({"age": pd.Categorical([50, 60])}, "'age' was numeric"),
        ({"marker": [1.5, "<0.1"]}, "'marker' was numeric.*'<0.1'"),
        ({"marker": [1, np.nan]}, "missing.*'marker'"),
        ({"stage": ["I", None]}, "missing.*'stage'"),
        ({"age": np.inf}, "infinite.*'age'"),
    ],
)
def test_an_unusable_value_is_named(fitted, data, change, message):
    with pytest.raises(ValueError, match=message):
        fitted.predict(data[0][:2].assign(**change))


def test_values_far_outside_training_give_no_nan(fitted, data, answers):
    X = data[0][:4].assign(age=[1e9, -1e9, 1e300, 50], marker=[1, 1, -1e300, 1e40])
    with pytest.warns(sq.ExtrapolationWarning, match="'age' has -1e.09, but ran from 40 to 89"):
        assert not np.isnan(answers(fitted, X)).any()


def test_times_and_levels_come_back_in_the_order_asked(fitted, data):
    X, _ = data
    survival = fitted.predict_survival(X, [500, 0, 100, 500])
    assert_array_equal(survival, fitted.predict_survival(X, [0, 100, 500])[:, [2, 0, 1, 2]])
    assert_array_equal(survival[:, 1], 1)
    ordered = fitted.predict_quantiles(X, [0.2, 0.6])
    assert_array_equal(fitted.predict_quantiles(X, [0.6, 0.2]), ordered[:, ::-1])


@pytest.mark.parametrize("tau", [0, 1, 50, -0.1, np.nan])
def test_a_level_outside_the_unit_interval_is_refused(fitted, data, tau):
    with pytest.raises(ValueError, match=r"`taus`.*between 0 and 1"):
        fitted.predict_quantiles(data[0], [0.5, tau])


def test_past_follow_up_is_nan_with_one_warning(fitted, data):
    X, _ = data
    with pytest.warns(UserWarning, match="ends at 1500") as caught:
        survival = fitted.predict_survival(X, [1500, 1501, 9000])
    assert [warning.filename for warning in caught] == [__file__]
    assert (np.isnan(survival) == [False, True, True]).all()
    with pytest.warns(UserWarning, match="ends at 1500"):
        assert np.isnan(fitted.predict_rmst(X, 1501)).all()


def test_quantiles_survival_and_means_describe_one_distribution(fitted, data):
    predicted = fitted.predict_distribution(data[0])
    median = predicted.quantiles(0.5)[:, 0]
    reached = np.isfinite(median)
    assert_array_equal(reached, predicted.survival(1500)[:, 0] <= 0.5)
    assert (predicted[reached].survival_at(median[reached]) <= 0.5 + 1e-9).all()
    assert (predicted[reached].survival_at(median[reached] * 0.999) > 0.5).all()
    area = predicted.survival(np.arange(1000) + 0.5).sum(axis=1)
    assert_allclose(predicted.rmst(1000), area, rtol=0.005)


def test_subjects_who_outlive_training_are_scored(fitted, simulate):
    X, y = simulate(seed=1)
    y["time"] *= 2
    assert fitted.score(X, y) > 0.65
    assert sq.metrics.pinball_loss(y, fitted.predict_distribution(X)) > 0
    y["event"] = False
    assert np.isnan(fitted.score(X, y))
