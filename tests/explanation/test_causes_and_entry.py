import numpy as np
import pytest
from known_truth import TwoCauses, exponential

import pysurvq as sq

MODEL = TwoCauses()
X, Y = TwoCauses.draw(300, np.random.default_rng(0))
X["high"] = X["x"] > 0
ANALYSES = {
    "importance": lambda **more: sq.quantile_importance(MODEL, X, Y, **more),
    "effects": lambda **more: sq.quantile_effects(MODEL, X, "x", **more),
    "contrast": lambda **more: sq.group_contrast(MODEL, X, "high", **more),
    "profiles": lambda **more: sq.patient_profiles(MODEL, X, Y, **more),
    "terciles": lambda **more: sq.width_terciles(MODEL, X, Y, **more),
    "residuals": lambda **more: sq.residuals(MODEL, X, Y, **more),
    "projection": lambda **more: sq.project_events(MODEL, X, Y, cutoff=1, **more),
}


@pytest.mark.parametrize("name", ANALYSES)
@pytest.mark.parametrize("cause", [None, "transplant"])
def test_a_cause_that_is_not_named_or_unknown_is_refused(name, cause):
    with pytest.raises(ValueError, match=r"`cause`.*'death', 'relapse'"):
        ANALYSES[name](cause=cause)


def test_a_few_patients_need_not_include_an_event_of_the_cause():
    rows = np.flatnonzero(Y["cause"] == "death")[:3]
    table = sq.patient_profiles(MODEL, X.iloc[rows], Y[rows], cause="relapse").table
    assert (table["competing"] & ~table["event"]).all()
    recoded = sq.surv([1, 2, 3], [0, 1, 2], censored=0)
    with pytest.raises(ValueError, match="the causes are 1, 2"):
        sq.residuals(MODEL, X[:3], recoded, cause="relapse")


def test_a_contrast_of_risks_is_one_of_incidences_given_survival():
    row = ANALYSES["contrast"](cause="relapse", measure="risk", horizon=3, given=1).table.iloc[0]
    low, high = (TwoCauses.incidence(X["x"][X["high"] == side], 2).mean() for side in (0, 1))
    assert (row["risk"], row["risk_reference"]) == pytest.approx((high, low))


def test_effects_are_quantiles_of_the_incidence_at_low_levels():
    table = ANALYSES["effects"](values=[1.0], cause="relapse").table
    assert table["tau"].max() < 0.4
    np.testing.assert_allclose(TwoCauses.incidence(1, table["quantile"]), table["tau"])


@pytest.mark.parametrize("late", [False, True])
def test_residuals_use_the_hazard_of_the_cause_since_entry(late):
    X, y = TwoCauses.draw(200, np.random.default_rng(0), late)
    table = sq.residuals(MODEL, X, y, cause="relapse")
    hazard = 0.2 * np.exp(X["x"]) * (y["time"] - (y["entry"] if late else 0))
    np.testing.assert_allclose(table["martingale"], (y["cause"] == "relapse") - hazard, atol=1e-6)


def test_a_profile_starts_at_entry():
    y = sq.surv([5, 9], [1, 0], entry=[0, 4])
    table = sq.patient_profiles(exponential([1, 1]), None, y, taus=0.5).table
    np.testing.assert_allclose(table["quantile"], np.log(2) + np.array([0, 4]))


@pytest.mark.parametrize("late", [False, True])
def test_importance_belongs_to_the_cause_that_a_variable_acts_on(late):
    X, y = TwoCauses.draw(1500, np.random.default_rng(0), late)
    relapse, death = (
        sq.quantile_importance(MODEL, X, y, cause=cause, taus=0.1, random_state=0).table.iloc[0]
        for cause in ("relapse", "death")
    )
    assert relapse["variable"] == "x"
    assert relapse["lower"] > death["upper"]


@pytest.mark.parametrize("late", [False, True])
def test_true_intervals_of_a_cause_cover_what_is_expected(late):
    X, y = TwoCauses.draw(6000, np.random.default_rng(0), late)
    table = sq.width_terciles(MODEL, X, y, cause="relapse").table
    assert table["events"].sum() == np.sum(y["cause"] == "relapse")
    np.testing.assert_allclose(table["coverage"], table["expected"], atol=0.03)


def test_incomplete_rows_reach_a_model_that_imputes():
    cohort = sq.simulate.cohort("weibull", n=200, random_state=0, missing=0.3)
    X, y = cohort.X, cohort.y
    model = sq.CNQ("regression", missing="impute").fit(X, y)
    effects = sq.quantile_effects(model, X, "x0", taus=0.1).table
    assert effects[["value", "lower"]].notna().all(axis=None)
    whole = sq.simulate.cohort("weibull", n=200, random_state=0).X

    def widths(X):
        tables = (
            sq.quantile_effects(model, X, "x1", [0], taus=0.25).table,
            sq.project_events(model, X, y, 1, cutoff=0.3).table,
        )
        return [table["upper"][0] - table["lower"][0] for table in tables]

    # What is unknown of each patient averages out over the cohort.
    assert widths(X) == pytest.approx(widths(whole), rel=0.2)
    importance = sq.quantile_importance(model, X, y, variables="x0", n_repeats=1).table
    assert importance["importance"].notna().all()
    assert sq.residuals(model, X, y)["martingale"].notna().all()
