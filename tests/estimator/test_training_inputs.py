import tracemalloc
from io import StringIO

import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from sksurv.nonparametric import kaplan_meier_estimator

import pysurvq as sq

STORAGE = {
    "narrow": {"age": "int8", "marker": "float32", "treated": "bool", "stage": "category"},
    "nullable": {"age": "Int64", "marker": "Float64", "treated": "boolean", "stage": "string"},
    "objects": object,
}


def assert_sensible(model, X):
    quantiles = model.predict_quantiles(X)
    survival = model.predict_survival(X, np.linspace(0, model.max_time_, 9))
    assert (quantiles > 0).all()
    assert (quantiles[:, :-1] <= quantiles[:, 1:]).all()
    assert ((survival >= 0) & (survival <= 1)).all()
    assert (np.diff(survival) <= 0).all()
    assert np.isfinite(model.predict(X)).all()


def distance_from_kaplan_meier(model, X, y, times, weight=None):
    rows = np.repeat(np.arange(len(y)), 1 if weight is None else weight)
    steps, curve = kaplan_meier_estimator(y["event"][rows], y["time"][rows])
    expected = curve[np.searchsorted(steps, times, side="right") - 1]
    return np.abs(model.predict_survival(X, times)[rows].mean(axis=0) - expected).max()


@pytest.mark.parametrize("dtypes", STORAGE.values(), ids=STORAGE)
def test_how_columns_are_stored_does_not_matter(quick, fitted, data, answers, dtypes):
    X, y = data
    stored = X.astype(dtypes).set_index(np.zeros(len(X)))
    before = stored.copy()
    assert_array_equal(answers(quick().fit(stored, y), stored), answers(fitted, X))
    pd.testing.assert_frame_equal(stored, before)


def test_read_only_and_strided_arrays_give_the_same_fit(quick, fitted, data, answers):
    X, y = data
    matrix = pd.get_dummies(X, drop_first=True).to_numpy(dtype=float)
    awkward = np.asfortranarray(np.repeat(matrix[::-1], 2, axis=1))[::-1, ::2]
    awkward.flags.writeable = y.flags.writeable = False
    assert_array_equal(answers(quick().fit(awkward, y), awkward), answers(fitted, X))


def test_a_fit_changes_neither_the_data_nor_global_state(quick, data):
    X, y = data
    arguments = X[["age", "marker"]].to_numpy(), y, np.linspace(1, 2, len(y))
    copies = [argument.copy() for argument in arguments]
    torch_state = torch.get_rng_state()
    quick(random_state=None).fit(*arguments).predict(arguments[0])
    for argument, copy in zip(arguments, copies, strict=True):
        assert_array_equal(argument, copy)
    assert torch.equal(torch.get_rng_state(), torch_state)
    assert torch.is_grad_enabled()


def test_a_fit_works_where_the_caller_turned_gradients_off(quick, fitted, data, answers):
    with torch.no_grad():
        model = quick().fit(*data)
    assert_array_equal(answers(model, data[0]), answers(fitted, data[0]))


def test_names_come_back_as_typed(quick, fitted, data, answers):
    X, y = data
    names = ["Âge (années)", "marker > $5$", "a=b", "__array__"]
    model = quick().fit(X.set_axis(names, axis="columns"), y)
    assert list(model.feature_names_in_) == names
    assert_array_equal(answers(model, X.set_axis(names, axis="columns")), answers(fitted, X))


def test_other_units_give_the_same_predictions_rescaled(quick, fitted, data):
    X, y = data
    other = X.assign(age=X["age"] * 12 + 1e4, marker=X["marker"] * 1e-9)
    model = quick().fit(other, sq.surv(y["time"] / 365.25, y["event"]))
    assert_allclose(model.predict_rmst(other, 3) * 365.25, fitted.predict_rmst(X, 1095.75), 0.01)


def test_rows_at_time_zero_are_kept(quick, data):
    X, y = data
    y["time"][:6], y["event"][:6] = 0, [True, False] * 3
    model = quick().fit(X, y)
    assert model.n_rows_ == len(y)
    assert_sensible(model, X)
    assert_array_equal(model.predict_survival(X, 0), 1)


def test_whole_years_follow_kaplan_meier_in_any_row_order(kind, simulate):
    X, y = simulate(500)
    y["time"] = np.ceil(y["time"] / 365)
    for order in (np.argsort(y["event"]), np.argsort(~y["event"])):
        model = kind(random_state=0).fit(X.iloc[order], y[order])
        assert distance_from_kaplan_meier(model, X, y, [1, 2, 3, 4]) < 0.04


@pytest.mark.parametrize(("n_rows", "n_events"), [(10, 3), (30, 10), (500, 5)])
def test_small_cohorts_and_rare_events_fit(kind, simulate, n_rows, n_events):
    X, y = simulate(n_rows)
    y["event"] = np.arange(n_rows) < n_events
    assert_sensible(kind(random_state=0).fit(X, y), X)


@pytest.mark.parametrize(
    ("n_rows", "n_events", "message"),
    [(200, 0, "no event"), (200, 2, "at least 3 events"), (9, 9, "10 rows"), (0, 0, "10 rows")],
)
def test_too_little_data_is_refused(quick, simulate, n_rows, n_events, message):
    X, y = simulate(n_rows)
    y["event"] = np.arange(n_rows) < n_events
    with pytest.raises(ValueError, match=message):
        quick().fit(X, y)


@pytest.mark.parametrize("last_day", [np.inf, 400])
def test_no_censoring_or_all_on_the_last_day_can_be_scored_to_the_end(quick, data, last_day):
    X, y = data
    y = sq.surv(np.minimum(y["time"], last_day), y["time"] < last_day)
    model = quick().fit(X, y)
    assert model.max_time_ == y["time"].max()
    predicted = model.predict_distribution(X)
    assert 0 <= sq.metrics.brier_score(y, predicted, [model.max_time_])[0] < 0.26
    assert sq.metrics.pinball_loss(y, predicted, horizon=model.max_time_) > 0


def test_every_event_at_one_time_fits(quick, data):
    X, y = data
    model = quick().fit(X, sq.surv(np.full(len(y), 30), y["event"]))
    assert_sensible(model, X)


def test_constant_repeated_and_outlying_columns_still_rank_patients(kind, simulate):
    (X, y), (X_new, y_new) = simulate(300), simulate(500, seed=1)
    X.loc[0, "age"] *= 1e6
    X, X_new = (part.assign(site="A", dose=5.0, again=part["age"]) for part in (X, X_new))
    model = kind(random_state=0).fit(X, y)
    assert_sensible(model, X)
    assert model.score(X_new, y_new) > 0.68


def test_far_more_columns_than_rows_fit(quick, simulate):
    X, y = np.random.default_rng(0).normal(size=(80, 600)), simulate(40)[1]
    assert_sensible(quick().fit(X[:40], y), X)


@pytest.mark.parametrize("n_columns", [0, 1])
def test_no_information_gives_kaplan_meier(kind, data, n_columns):
    _, y = data
    X = np.ones((len(y), n_columns))
    model = kind(random_state=0).fit(X, y)
    assert distance_from_kaplan_meier(model, X, y, [100, 300, 700, 1400]) < 0.03


def test_weight_zero_equals_dropping_the_row(quick, data, answers):
    X, y = data
    kept = (y["time"] < 1200) & (X["stage"] != "II")
    weighted, dropped = quick().fit(X, y, kept.astype(float)), quick().fit(X[kept], y[kept])
    assert weighted.max_time_ == dropped.max_time_
    assert_array_equal(answers(weighted, X[kept]), answers(dropped, X[kept]))


def test_weights_count_as_repeated_rows(kind, simulate):
    X, y = simulate(400)
    weight = np.where(y["time"] < 300, 4, 1)
    model = kind(random_state=0).fit(X, y, weight)
    assert distance_from_kaplan_meier(model, X, y, [150, 300, 700], weight) < 0.05


@pytest.mark.parametrize("scale", [1e-6, 1e6])
def test_the_scale_of_the_weights_does_not_matter(quick, fitted, data, scale):
    X, y = data
    model = quick().fit(X, y, np.full(len(y), scale))
    assert_allclose(model.predict_rmst(X, 1000), fitted.predict_rmst(X, 1000), rtol=0.01)


def test_groups_keep_a_fit_from_learning_repeated_rows_by_heart(kind, simulate):
    _, y = simulate(80)
    noise = np.random.default_rng(0).normal(size=(80, 10))
    subject = np.repeat(np.arange(80), 6)
    model = kind(random_state=0).fit(noise[subject], y[subject], groups=subject.astype(str))
    assert model.score(noise, y) < 0.7


@pytest.mark.parametrize(
    ("column", "message"),
    [
        (lambda n: [np.nan] + [1.0] * (n - 1), r"missing.*'extra' \(1\)"),
        (lambda n: pd.array([None, None] + [1] * (n - 2)), r"missing.*'extra' \(2\)"),
        (lambda n: pd.array([None] + [True] * (n - 1)), r"missing.*'extra' \(1\)"),
        (lambda n: [None] + ["a"] * (n - 1), r"missing.*'extra' \(1\)"),
        (lambda n: [-np.inf] + [1.0] * (n - 1), r"infinite.*'extra' \(1\)"),
        (lambda n: ["1,5", "2"] * (n // 2), "'extra'.*'1,5'"),
        (lambda n: ["<0.1", "2", "3", "4"] * (n // 4), "'extra'.*'<0.1'"),
        (lambda n: ["n/a", "2.5"] * (n // 2), "'extra'.*'n/a'"),
        (lambda n: [f"PT-{row:03}" for row in range(n)], "'extra'.*'PT-000'.*identifier"),
    ],
)
def test_an_unusable_column_is_named(quick, data, column, message):
    X, y = data
    with pytest.raises(ValueError, match=message):
        quick().fit(X.assign(extra=column(len(X))), y)


def test_the_outcome_left_among_the_covariates_is_noticed(quick, data):
    X, y = data
    y["time"][0] = 0
    with pytest.raises(ValueError, match="'days' is the follow-up time"):
        quick().fit(X.assign(days=y["time"]), y)
    with pytest.warns(UserWarning, match="'status' equals the event"):
        quick().fit(X.assign(status=y["event"] + 1), y)


@pytest.mark.parametrize("convert", [lambda days: (days / 30.4).round(), np.log])
def test_the_time_in_another_unit_is_refused(quick, data, convert):
    X, y = data
    with pytest.raises(ValueError, match="'followed' rises with the follow-up time"):
        quick().fit(X.assign(followed=convert(y["time"])), y)


def test_a_strong_predictor_is_not_taken_for_the_time(quick, data):
    X, y = data
    nearly = np.log(y["time"]) + np.random.default_rng(0).normal(0, 0.05, len(y))
    assert quick().fit(X.assign(nearly=nearly), y).n_features_in_ == 5


def test_one_subject_cannot_be_split(quick, data):
    with pytest.raises(ValueError, match="same subject"):
        quick().fit(*data, groups=np.zeros(200))


def test_a_rare_trait_of_survivors_is_not_taken_for_the_time(quick, data):
    X, y = data
    y["time"] /= y["time"].max()
    assert quick().fit(X.assign(rare=y["time"] == 1), y).n_features_in_ == 5


def test_row_numbers_from_a_file_are_noticed(quick, data):
    X, y = data
    with pytest.warns(UserWarning, match="'Unnamed: 0' looks like an identifier"):
        quick().fit(pd.read_csv(StringIO(X.to_csv())), y)


def test_rows_and_outcomes_must_match(quick, data):
    X, y = data
    with pytest.raises(ValueError, match="199 rows but `y` has 200"):
        quick().fit(X[1:], y)


def test_a_failed_fit_leaves_the_model_as_it_was(quick, data, answers):
    X, y = data
    model = quick().fit(X, y)
    before = answers(model, X)
    with pytest.raises(ValueError, match="max_steps"):
        model.set_params(max_steps=-1).fit(X[["age"]], y)
    assert_array_equal(answers(model, X), before)


def test_memory_does_not_follow_the_number_of_distinct_times(quick):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100_000, 1))
    y = sq.surv(rng.exponential(np.exp(X[:, 0])), np.ones(len(X)))
    model = quick(max_steps=5).fit(X, y)
    tracemalloc.start()
    means = model.predict_rmst(X[:20_000], 2.0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.isfinite(means).all()
    assert peak < 100e6
