"""Competing risks, delayed entry, conditioning and intervals, as every model gets them."""

import pickle

import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from sksurv.nonparametric import cumulative_incidence_competing_risks, kaplan_meier_estimator

import pysurvq as sq
from pysurvq.data.outcomes import as_outcome
from pysurvq.estimator.saving import from_bytes, to_bytes


def nobody_differs(n):
    return pd.DataFrame(index=range(n))


def two_causes(n, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"x": rng.normal(size=n), "z": rng.normal(size=n)})
    rates = np.array([0.15 * np.exp(0.7 * X["x"]), 0.25 * np.exp(-0.5 * X["z"])])
    times = np.vstack([rng.uniform(2, 9, n), rng.exponential(1 / rates)])
    return X, times.min(axis=0), times.argmin(axis=0), rates


@pytest.fixture(scope="module")
def competing(quick):
    X, time, status, rates = two_causes(1500)
    y = sq.surv(time, np.array(["none", "relapse", "death"])[status], censored="none")
    return quick(max_steps=None).fit(X, y), X, y, rates


@pytest.mark.parametrize("tied", [False, True])
def test_with_no_covariates_incidences_follow_aalen_johansen(quick, tied):
    _, time, status, _ = two_causes(1000)
    time = np.ceil(time) if tied else time
    model = quick().fit(nobody_differs(1000), sq.surv(time, status, censored=0))
    steps, expected = cumulative_incidence_competing_risks(status, time)
    asked = np.searchsorted(steps, [1, 2, 3, 5], side="right") - 1
    assert model.causes_ == [1, 2]
    for cause in model.causes_:
        incidence = model.predict_incidence(nobody_differs(1), [1, 2, 3, 5], cause=cause)
        assert_allclose(incidence[0], expected[cause, asked], atol=0.005 if tied else 0.015)
        levels = expected[cause, -1] * np.array([0.1, 0.25, 0.5, 0.75, 0.9])
        assert_allclose(model.cause_taus_[cause], levels, rtol=0.05)


def test_incidences_are_near_the_truth_and_add_up(competing):
    model, X, _, rates = competing
    times, total = np.array([1, 4.0]), rates.sum(axis=0)[:, None]
    relapse, death = (model.predict_incidence(X, times, cause=c) for c in ("relapse", "death"))
    truth = rates[0, :, None] / total * -np.expm1(-total * times)
    assert np.abs(relapse - truth).mean() < 0.025
    assert_allclose(relapse + death + model.predict_survival(X, times), 1)
    _, lower, upper = model.predict_incidence(X[:300], times, cause="relapse", confidence=0.99)
    assert ((lower < truth[:300]) & (truth[:300] < upper)).mean() > 0.8
    assert (upper - lower).mean() < 0.15


def test_a_cause_has_quantiles_at_levels_that_it_reaches(competing):
    model, X, y, _ = competing
    quantiles = model.predict_quantiles(X, cause="relapse")
    assert_array_equal(
        quantiles, model.predict_quantiles(X, model.cause_taus_["relapse"], cause="relapse")
    )
    assert np.isfinite(quantiles).mean() > 0.6
    assert model.score(X, y, cause="relapse") > 0.65
    for cause in (None, "Relapse"):
        with pytest.raises(ValueError, match="Choose one of 'death', 'relapse'"):
            model.predict_incidence(X, 1, cause=cause)


def test_with_one_kind_of_event_the_incidence_is_one_minus_survival(fitted, data):
    X = data[0]
    assert_array_equal(fitted.predict_incidence(X, 300), 1 - fitted.predict_survival(X, 300))
    with pytest.raises(ValueError, match="fitted to one kind of event"):
        fitted.predict_incidence(X, 300, cause=2)


def test_a_refit_forgets_the_causes_or_gains_them(quick, competing):
    _, X, y, _ = competing
    X, y = X[:200], y[:200]
    plain = sq.surv(y["time"], y["event"])
    model = quick().fit(X, plain)
    assert to_bytes(model.fit(X, y)) == to_bytes(quick().fit(X, y))
    assert model.fit(X, plain).causes_ == []


def late_entry(n, seed=0):
    rng = np.random.default_rng(seed)
    entry = rng.uniform(50, 80, n)
    time = 80 * ((entry / 80) ** 6 + rng.exponential(size=n)) ** (1 / 6)
    return entry, np.minimum(time, entry + 15), time < entry + 15


@pytest.mark.parametrize("tied", [False, True])
def test_with_no_covariates_curves_follow_kaplan_meier_with_entry(quick, tied):
    entry, time, event = late_entry(1500)
    entry, time = (np.floor(entry), np.ceil(time)) if tied else (entry, time)
    model = quick().fit(nobody_differs(1500), sq.surv(time, event, entry=entry))
    steps, expected = kaplan_meier_estimator(event, time, entry + 1e-9, time_min=60.001)
    asked = np.searchsorted(steps, [65, 75, 85], side="right") - 1
    survival = model.predict_survival(nobody_differs(1), [65, 75, 85], given=60)
    assert_allclose(survival[0], expected[asked], atol=0.02)


def test_predictions_start_where_the_risk_set_is_adequate(quick):
    entry, time, event = late_entry(600)
    entry[0], time[0], event[0] = 20, 21, True
    model = quick().fit(nobody_differs(600), sq.surv(time, event, entry=entry))
    patient = nobody_differs(1)
    assert model.start_time_ == np.sort(entry)[10]
    truth = np.exp((model.start_time_ / 80) ** 6 - (70 / 80) ** 6)
    assert model.predict_survival(patient, 70) == pytest.approx(truth, abs=0.08)
    assert model.predict_quantiles(patient, 0.001) >= model.start_time_
    with pytest.raises(ValueError, match=r"`times` holds 40, .* at risk before 50\."):
        model.predict_survival(patient, [40, 70])
    with pytest.raises(ValueError, match=r"`given` holds 30, .* at risk before 50\."):
        model.predict_quantiles(patient, given=30)


def test_splitting_follow_up_changes_no_prediction(quick):
    X, time, status, _ = two_causes(300)
    entry, cut = time * np.random.default_rng(1).uniform([[0], [0.5]], [[0.5], [1]], (2, 300))
    whole = quick().fit(X, sq.surv(time, status, censored=0, entry=entry))
    y = sq.surv(np.r_[cut, time], np.r_[0 * status, status], censored=0, entry=np.r_[entry, cut])
    split = quick().fit(pd.concat([X, X]), y, groups=np.tile(np.arange(300), 2))
    assert split.start_time_ == whole.start_time_ > 0
    limits = [each.predict_incidence(X[:9], 3, cause=1, confidence=0.9) for each in (split, whole)]
    assert_allclose(*limits)


def test_one_named_cause_is_one_kind_of_event(quick, fitted, data):
    X, y = data
    model = quick().fit(X, sq.surv(y["time"], np.where(y["event"], "dead", ""), censored=""))
    times = [10, 300, 1500]
    found = model.predict_incidence(X, times, cause="dead")
    assert_allclose(found, fitted.predict_incidence(X, times), atol=1e-9)


def test_the_restricted_mean_of_whole_years_is_the_area_under_the_curve(quick, data):
    X, y = data
    model = quick().fit(X, sq.surv(np.ceil(y["time"] / 365), y["event"]))
    area = model.predict_survival(X, np.arange(0.0025, 3.5, 0.005)).sum(axis=1) * 0.005
    assert_allclose(model.predict_rmst(X, 3.5), area, rtol=1e-4)


def test_causes_entry_gaps_and_weights_combine_and_are_saved(quick):
    X, time, status, _ = two_causes(500)
    rng = np.random.default_rng(1)
    entry, weight = time * rng.uniform(0.05, 0.5, 500), rng.uniform(0.5, 2, 500)
    X.loc[::5, "x"] = np.nan
    model = quick(missing="impute").fit(X, sq.surv(time, status, censored=0, entry=entry), weight)

    def answers(model):
        options = {"cause": 1, "given": np.linspace(0.5, 1, 6), "confidence": 0.9}
        return np.concatenate(
            [
                model.predict_incidence(X[:6], [2, 3], **options),
                model.predict_quantiles(X[:6], [0.02], **options),
                np.expand_dims(model.predict_rmst(X[:6], 3, **options), -1),
            ],
            axis=-1,
        )

    estimate, lower, upper = expected = answers(model)
    assert ((lower <= estimate) & (estimate <= upper) & (lower < upper)).all()
    assert_array_equal(answers(from_bytes(to_bytes(model))), expected)
    assert_array_equal(answers(pickle.loads(pickle.dumps(model))), expected)


def test_given_is_checked_against_follow_up_and_the_times_asked(fitted, data):
    X = data[0][:2]
    survival = fitted.predict_survival(X, [100, 200, 700])
    expected = survival[:, 2] / survival[[0, 1], [0, 1]]
    assert_allclose(fitted.predict_survival(X, 700, given=[100, 200])[:, 0], expected)
    with pytest.raises(ValueError, match="`given` holds 200, which is after the time 150"):
        fitted.predict_survival(X, [150, 700], given=[100, 200])
    with pytest.raises(ValueError, match="after the time 150 in `horizon`"):
        fitted.predict_rmst(X, 150, given=200)
    with pytest.raises(ValueError, match="follow-up in training ends at 1500"):
        fitted.predict_quantiles(X, given=2000)


def test_an_interval_is_the_same_alone_in_a_batch_and_from_a_file(fitted, data):
    X = data[0]
    batch = np.array(fitted.predict_survival(X, [200, 700], confidence=0.95))
    alone = from_bytes(to_bytes(fitted)).predict_survival(X[7:8], [200, 700], confidence=0.95)
    assert_allclose(alone, batch[:, 7:8])
    narrower = fitted.predict_survival(X, [200, 700], confidence=0.5)
    assert ((batch[1] < narrower.lower) & (narrower.upper < batch[2])).all()


def test_a_model_knows_its_training_outcomes_in_any_order(fitted, data, simulate):
    loaded = from_bytes(to_bytes(fitted))
    assert loaded.is_training_data(as_outcome(data[1][::-1]))
    assert not loaded.is_training_data(as_outcome(simulate(seed=1)[1]))


def test_the_users_settings_of_torch_change_nothing(quick, fitted, data, answers):
    with torch.inference_mode(), torch.device("meta"):
        found = answers(from_bytes(to_bytes(quick().fit(*data))), data[0])
    assert_array_equal(found, answers(fitted, data[0]))
