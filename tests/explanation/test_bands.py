import numpy as np
import pandas as pd
import pytest
from known_truth import ExponentialRegression, Truth, draw, trial
from lifelines import CoxPHFitter
from scipy.optimize import brentq
from scipy.stats import norm
from sksurv.linear_model import CoxPHSurvivalAnalysis

import pysurvq as sq

AGES = norm.ppf((np.arange(2000) + 0.5) / 2000)
SETTINGS = {"quantile": {"taus": 0.5}, "risk": {"horizon": 2}, "rmst": {"horizon": 4}}


def standardised(measure, rates):
    if measure == "quantile":
        return brentq(lambda time: np.exp(-rates * time).mean() - 0.5, 0, 100)
    return np.mean(-np.expm1(-2 * rates) if measure == "risk" else -np.expm1(-4 * rates) / rates)


def contrast(model, X, measure, **settings):
    settings = {"adjusted": True, **SETTINGS[measure], **settings}
    return sq.group_contrast(model, X, "arm", measure=measure, **settings).table.iloc[0]


@pytest.mark.parametrize("measure", SETTINGS)
def test_an_adjusted_contrast_is_read_from_the_mean_curves(measure):
    X, y = trial(300, np.random.default_rng(0), effect=-0.5)
    model = ExponentialRegression().fit(X, y)
    level, arm, age = model.beta_
    control, treated = (
        standardised(measure, np.exp(level + arm * value + age * X["age"])) for value in (0, 1)
    )
    row = contrast(model, X, measure)
    assert (row[measure], row["difference"]) == pytest.approx((treated, treated - control), 1e-4)


def test_an_adjusted_quantile_of_step_curves_is_a_step():
    X, y = trial(200, np.random.default_rng(0), effect=-0.5)
    cox = CoxPHFitter().fit(X.assign(time=y["time"], event=y["event"]), "time", "event")
    curve = cox.predict_survival_function(X.assign(arm=1)).mean(axis=1)
    assert contrast(cox, X, "quantile")["quantile"] == pytest.approx(curve.index[curve <= 0.5][0])


@pytest.mark.parametrize("measure", SETTINGS)
def test_adjusted_bands_cover_the_true_contrast(measure):
    rng, rates = np.random.default_rng(1), 0.3 * np.exp(0.8 * AGES)
    truth = standardised(measure, rates * np.exp(-0.5)) - standardised(measure, rates)
    cohorts = (trial(200, rng, effect=-0.5) for _ in range(40))
    rows = pd.DataFrame(contrast(ExponentialRegression().fit(X, y), X, measure) for X, y in cohorts)
    assert np.mean((rows["lower"] <= truth) & (truth <= rows["upper"])) >= 0.9
    margin = np.mean(rows["upper"] - rows["difference"])
    assert margin == pytest.approx(1.96 * rows["difference"].std(), rel=0.25)


def test_a_default_band_seldom_finds_an_effect_that_is_not_there():
    rng, found = np.random.default_rng(0), []
    for X, y in (trial(200, rng) for _ in range(100)):
        row = contrast(ExponentialRegression().fit(X, y), X, "quantile", adjusted=False)
        found.append(not row["lower"] <= 0 <= row["upper"])
    assert np.mean(found) <= 0.07


def test_bands_of_effects_have_the_width_of_the_delta_method():
    X, y = trial(600, np.random.default_rng(0))
    model = ExponentialRegression().fit(X, y)
    row = sq.quantile_effects(model, X[:1], "arm", [0, 1], taus=0.05).table.iloc[1]
    design = np.array([[1, 0, X["age"][0]], [1, 1, X["age"][0]]])
    gradients = -np.log(0.95) * np.exp(-design @ model.beta_)[:, None] * design
    own, gap = (
        1.96 * np.sqrt(each @ model.covariance_ @ each)
        for each in (gradients[1], gradients[1] - gradients[0])
    )
    assert (row["upper"] - row["lower"]) / 2 == pytest.approx(own, rel=0.03)
    assert row["difference_upper"] - row["difference"] == pytest.approx(gap, rel=0.03)


def test_draws_and_refits_agree():
    X, y = trial(400, np.random.default_rng(0), effect=-0.5)
    model = ExponentialRegression().fit(X, y)
    refit = {"refit": True, "y": y, "n_bootstrap": 100, "random_state": 0}
    drawn, refitted = (contrast(model, X, "risk", **more) for more in ({}, refit))
    assert refitted["difference"] == drawn["difference"]
    assert refitted["upper"] - refitted["lower"] == pytest.approx(
        drawn["upper"] - drawn["lower"], rel=0.2
    )
    drawn, refitted = (
        sq.quantile_effects(model, X, "arm", taus=0.25, **more).table for more in ({}, refit)
    )
    np.testing.assert_allclose(refitted[["lower", "upper"]], drawn[["lower", "upper"]], rtol=0.05)


@pytest.mark.parametrize("adjusted", [False, True])
def test_counts_give_the_band_of_as_many_rows_in_any_order(adjusted):
    rng = np.random.default_rng(0)
    (X, y), count = trial(100, rng), rng.integers(1, 60, 100)
    model = ExponentialRegression().fit(X, y, count)
    rows = rng.permutation(np.repeat(np.arange(100), count))
    counted = contrast(model, X, "rmst", adjusted=adjusted, sample_weight=count)
    expanded = contrast(model, X.iloc[rows], "rmst", adjusted=adjusted)
    columns = ["difference", "lower", "upper"]
    assert counted[columns].tolist() == pytest.approx(expanded[columns].tolist(), rel=0.005)
    sampled = contrast(
        model, X, "rmst", adjusted=adjusted, sample_weight=count, weight_type="sampling"
    )
    assert sampled["upper"] > counted["upper"]


def test_refits_resample_the_patients_behind_counts():
    rng = np.random.default_rng(0)
    (X, y), count = trial(60, rng), rng.integers(20, 60, 60)
    model = ExponentialRegression().fit(X, y, count)
    drawn = contrast(model, X, "risk", sample_weight=count)
    refitted = contrast(model, X, "risk", sample_weight=count, refit=True, y=y, random_state=0)
    assert refitted["upper"] - refitted["lower"] == pytest.approx(
        drawn["upper"] - drawn["lower"], rel=0.3
    )


@pytest.mark.parametrize("kind", [sq.CNQ, sq.NSOTree])
def test_our_models_give_an_adjusted_contrast_only_of_a_variable_that_is_not_shrunk(kind):
    X, y = trial(300, np.random.default_rng(0), effect=-0.3)
    with pytest.raises(ValueError, match="'arm' in the setting `unpenalized`"):
        contrast(kind(random_state=0).fit(X, y), X, "rmst")
    ours = contrast(kind(unpenalized=["arm"], random_state=0).fit(X, y), X, "rmst")
    reference = contrast(ExponentialRegression().fit(X, y), X, "rmst")
    margin = reference["upper"] - reference["difference"]
    for column in ("difference", "lower", "upper"):
        assert ours[column] == pytest.approx(reference[column], abs=0.3 * margin)


def test_arms_that_are_strata_need_no_sparing():
    X, y = trial(300, np.random.default_rng(0), effect=-0.8)
    assert contrast(sq.NSOTree(strata="arm").fit(X, y), X, "risk")["upper"] < 0


def test_a_peer_that_shrinks_or_omits_the_variable_is_not_taken_at_its_word():
    X, y = trial(100, np.random.default_rng(0))
    with pytest.warns(UserWarning, match="biased towards 0"):
        contrast(CoxPHSurvivalAnalysis(alpha=10).fit(X, y), X, "risk")
    X = draw(50)[0].assign(sign=lambda frame: frame["noise"] > 0)
    with pytest.raises(ValueError, match="do not depend on 'sign'"):
        sq.group_contrast(Truth(), X, "sign", adjusted=True)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"by": [0, 1] * 20, "adjusted": True}, "must be the name of a column"),
        ({"measure": "hazard"}, "`measure` must be one of"),
        ({"measure": "risk", "taus": 0.5}, "`taus` is for quantiles"),
        ({"measure": "rmst", "horizon": []}, "one or more times"),
        ({"given": 2, "horizon": 1}, "given survival to 2"),
        ({"given": 9}, "follow-up in training ends at 5"),
        ({"given": [1] * 40}, "`given` must be one"),
        ({"confidence": 95}, "`confidence`"),
        ({"cause": "death"}, "one kind of event"),
    ],
)
def test_bad_arguments_are_named(settings, message):
    with pytest.raises(ValueError, match=message):
        sq.group_contrast(Truth(5), draw(40)[0], **{"by": "arm", **settings})
