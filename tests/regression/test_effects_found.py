"""The regression finds the kinds of effect that medicine has, in truths that are known."""

import numpy as np
import pandas as pd
import pytest
import scipy.linalg
from hazards import censored, draw, error
from numpy.testing import assert_allclose

import pysurvq as sq


def fit(X, y, **settings):
    return sq.CNQ("regression", **settings).fit(X, y)


def two_arms(n, early, late):
    """One arm's hazard is `early` times the other's until time 1, and then `late` times."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"age": rng.normal(size=n), "arm": rng.integers(0, 2, n)})
    time = rng.exponential(np.exp(-0.4 * X["age"]) / 0.3)
    changed = np.where(time < early, time / early, 1 + (time - early) / late)
    model = fit(X, censored(np.where(X["arm"], changed, time), rng))
    survival = model.predict_survival(pd.DataFrame({"age": 0, "arm": [0, 1]}), [0.5, 1, 4])
    true = np.exp(-0.3 * np.array([[0.5, 1, 4], [early / 2, early, early + 3 * late]]))
    return model, np.diff(survival, axis=0)[0], np.diff(true, axis=0)[0]


def test_a_delayed_effect_is_not_seen_before_it_starts():
    model, gap, true = two_arms(20_000, 1, 0.3)
    assert_allclose(gap, true, atol=0.025)
    assert ("arm", "changes with time") in model.summary().terms.set_index(["term", "kind"]).index


def test_curves_may_cross():
    _, gap, true = two_arms(2000, 2, 0.3)
    assert_allclose(gap, true, atol=0.06)


def test_a_threshold_is_found_and_named():
    X, y, _ = draw(lambda x: np.log(0.08) + 2 * (x[0] > 1), 2000, 8)
    model, just_above = fit(X, y), X[(X[:, 0] > 1) & (X[:, 0] < 1.3)]
    assert model.predict_survival(just_above, 3).mean() == pytest.approx(0.17, abs=0.03)
    (term,) = model.summary().terms.query("kind == 'threshold'")["term"]
    assert float(term.removeprefix("x0 > ")) == pytest.approx(1, abs=0.05)


def test_a_u_shape_is_found_among_columns_with_trends():
    def log_hazard(x):
        return np.log(0.07) + 0.7 * np.minimum(x[0] ** 2, 6) + 0.1 * x[1:41].sum(axis=0)

    model = fit(*draw(log_hazard, 2000, 50)[:2])
    assert model.predict_survival(2 * np.eye(1, 50), 3)[0, 0] == pytest.approx(0.03, abs=0.03)


def test_a_pair_with_no_effect_alone_is_found_among_hundreds_of_columns():
    X, y, _ = draw(lambda x: -2 + 0.7 * x[0] * x[1] + 0.1 * x[2:42].sum(axis=0), 1500, 300)
    terms = fit(X, y).summary().terms
    assert terms[terms["kind"] == "interaction"]["term"].tolist() == ["x0 * x1"]


def test_noise_gets_no_flexible_term():
    X, y, _ = draw(lambda x: -2 + 0.6 * x[0] - 0.4 * x[1], 3000, 10)
    assert fit(X, y).summary().terms[["term", "kind"]].to_numpy().tolist() == [
        ["x0", "main effect"],
        ["x1", "main effect"],
    ]


def test_many_weak_effects_of_wide_data_add_up():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1200, 10)).repeat(100, axis=1) + rng.normal(size=(1200, 1000))
    log_hazard = X @ np.repeat(rng.normal(size=10), 100)
    log_hazard *= 0.8 / log_hazard.std()
    y = censored(rng.exponential(np.exp(-log_hazard) / 0.15), rng)
    model = fit(X[:200], y[:200])
    assert np.corrcoef(model.predict(X[200:]), log_hazard[200:])[0, 1] > 0.8
    expected = model.predict_distribution(X[:200]).cumulative_hazard_at(y["time"][:200]).sum()
    assert y["event"][:200].sum() / expected == pytest.approx(1, abs=0.1)


def test_a_saved_fit_to_wide_data_holds_nothing_that_spans_its_rows(tmp_path):
    rng = np.random.default_rng(0)
    X = rng.binomial(2, 0.3, (200, 3000))
    sq.CNQ().fit(X, censored(rng.exponential(5, 200), rng)).save(tmp_path / "model")
    with np.load(tmp_path / "model") as saved:
        arrays = [np.atleast_2d(saved[name]) for name in saved if 3000 in saved[name].shape]
    held = np.vstack([array if array.shape[1] == 3000 else array.T for array in arrays])
    basis = scipy.linalg.orth(np.nan_to_num(held).T)
    rows = X - X.mean(axis=0)
    assert np.square(rows @ basis).sum() < 0.02 * np.square(rows).sum()


def test_more_shrinkage_draws_effects_in_but_leaves_the_unpenalized():
    def log_hazard(x):
        return -2 + 0.5 * x[0] + 0.5 * x[1]

    X, y, _ = draw(log_hazard, 300, 2)
    usual, shrunken = (fit(X, y, shrinkage=s, unpenalized=[0]) for s in (1, 1e4))
    first, second = np.log(shrunken.summary().effects["ratio"] / usual.summary().effects["ratio"])
    assert abs(first) < 0.1 < -second
    assert error(usual, log_hazard) < error(shrunken, log_hazard)


def test_a_strong_early_hazard_leaves_the_mean_risk_that_of_kaplan_meier():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1000, 3))
    frail = rng.gamma(0.15, 1 / 0.15, 1000)
    time = np.ceil(rng.exponential(40 / (np.exp(1.5 * X[:, 0]) * frail + 1e-9)))
    y = sq.surv(np.minimum(time, 180), time <= 180)
    model = fit(X, y)
    assert 1 - model.predict_survival(X, 180).mean() == pytest.approx(y["event"].mean(), abs=0.02)


def test_newtons_steps_settle_where_the_frailty_is_poorly_known():
    drawn = sq.simulate.cohort("weibull", 600, random_state=0, competing=True, entry=True)
    time, entry, event = drawn.y["time"], drawn.y["entry"], drawn.y["cause"] == 1
    X = drawn.X.assign(arm=np.random.default_rng(0).integers(2, size=600))
    model = fit(X, sq.surv(time, event, entry=entry), unpenalized=["arm"])
    expected = model.predict_distribution(X, given=entry).cumulative_hazard_at(time).sum()
    assert event.sum() / expected == pytest.approx(1, abs=0.05)
