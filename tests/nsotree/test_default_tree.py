"""The default tree: the same every time, and right on samples that are not simple."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sksurv.datasets import load_gbsg2

import pysurvq as sq
from benchmarks.cohorts import shipped_cohort

GROUPS = {"leaves": "constant", "max_leaves": 6}


def follow_up(hazard, rng):
    time, censoring = rng.exponential(1 / np.asarray(hazard)), rng.uniform(2, 8, len(hazard))
    return sq.surv(np.minimum(time, censoring), time <= censoring)


@pytest.mark.parametrize("settings", [{}, GROUPS], ids=["default", "groups"])
@pytest.mark.parametrize("name", ["gbsg2", "rotterdam", "veteran"])
def test_the_seed_and_the_order_of_rows_columns_and_levels_change_nothing(name, settings):
    X, y = load_gbsg2() if name == "gbsg2" else shipped_cohort(name)
    rows = np.random.default_rng(0).permutation(len(y))
    other = X.iloc[rows, ::-1].copy()
    for column in other.select_dtypes("category"):
        other[column] = other[column].cat.reorder_categories(other[column].cat.categories[::-1])
    first = sq.NSOTree(random_state=0, **settings).fit(X, y)
    second = sq.NSOTree(random_state=1, **settings).fit(other, y[rows])
    assert len(set(zip(first.apply(X), second.apply(X), strict=True))) == first.n_leaves_
    assert first.n_leaves_ == second.n_leaves_
    time = first.max_time_ / 3
    assert_allclose(second.predict_survival(X, time), first.predict_survival(X, time), atol=1e-3)


def test_a_linear_truth_seldom_gives_a_split():
    cohorts = (sq.simulate.cohort("linear_hazard", 500, random_state=seed) for seed in range(20))
    assert sum(sq.NSOTree().fit(each.X, each.y).n_leaves_ > 1 for each in cohorts) <= 1


def test_the_first_level_of_a_factor_keeps_its_effect():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"age": rng.normal(size=10_000), "site": rng.integers(40, size=10_000)})
    y = follow_up(0.1 * np.exp(0.4 * X["age"] + 1.4 * (X["site"] == 0)), rng)
    X["site"] = X["site"].map("s{:02}".format)
    model = sq.NSOTree().fit(X, y)
    assert "[site=s00]" in model.to_text()
    survival = model.predict_survival(pd.DataFrame({"age": [0.0], "site": ["s00"]}), 3)
    assert survival[0, 0] == pytest.approx(0.30, abs=0.04)


def test_copies_of_rows_are_no_further_evidence(patients):
    X, y, _ = patients(400)
    copies = np.tile(np.arange(len(y)), 3)
    once = sq.NSOTree(ties="breslow").fit(X, y)
    thrice = sq.NSOTree(ties="breslow").fit(X.iloc[copies], y[copies])
    assert_allclose(thrice.predict_survival(X, 30), once.predict_survival(X, 30), atol=1e-3)
    assert "400 patients, in 1200 rows" in thrice.to_text()


def test_counts_give_the_fit_of_the_patients_that_they_stand_for():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"a": rng.choice(list("xyz"), 20_000), "b": rng.integers(2, size=20_000)})
    y = follow_up(0.1 * np.exp(0.9 * (table["a"] == "z") + 0.6 * table["b"]), rng)
    table = table.assign(time=np.ceil(y["time"]), event=y["event"])
    counted = table.value_counts().reset_index()
    whole, short = (
        sq.NSOTree().fit(rows[["a", "b"]], sq.surv(rows["time"], rows["event"]), rows.get("count"))
        for rows in (table, counted)
    )
    assert_allclose(short.predict_survival(counted, 3), whole.predict_survival(counted, 3))
    assert short.rules()["patients"][0] == 20_000


@pytest.mark.parametrize("seed", range(4))
def test_a_case_cohort_sample_gives_no_split_and_no_wild_risk(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(50_000, 6))
    y = follow_up(0.002 * np.exp(X[:, :3] @ [0.6, -0.4, 0.3]), rng)
    drawn = y["event"] | (rng.uniform(size=len(y)) < 0.0101)
    model = sq.NSOTree().fit(X[drawn], y[drawn], np.where(y["event"], 1, 1 / 0.0101)[drawn])
    assert model.n_leaves_ == 1
    assert model.predict_incidence(X[drawn], 5).max() < 0.3


def test_a_few_effects_are_found_among_thousands_of_correlated_columns():
    rng = np.random.default_rng(0)
    X = (rng.normal(size=(1000, 20)).repeat(250, axis=1) + rng.normal(size=(1000, 5000))) / 2**0.5
    y = follow_up(0.15 * np.exp(0.45 * X[:, :1250:250].sum(axis=1)), rng)
    # glmnet's cross-validated lasso reaches 0.687 on these rows.
    assert sq.NSOTree().fit(X[:400], y[:400]).score(X[400:], y[400:]) > 0.67


def test_a_bend_with_no_linear_trend_is_found_among_many_columns():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 60))
    y = follow_up(0.1 * np.exp(np.abs(X[:, 41]) + 0.2 * X[:, :30].sum(axis=1) / 2), rng)
    assert sq.NSOTree().fit(X, y).rules()["split"][0].startswith("x41 >=")


def test_the_top_grade_of_a_short_scale_is_no_outlier_but_a_wild_value_is():
    X, y = shipped_cohort("pbc")
    assert "*edema" in sq.NSOTree(unpenalized="edema").fit(X, y).to_text()
    X.loc[0, "edema"] = 99
    assert "*min(edema, " in sq.NSOTree(unpenalized="edema").fit(X, y).to_text()


@pytest.mark.parametrize("settings", [{}, GROUPS, {"penalty": 3}], ids=str)
def test_an_unpenalized_term_is_in_every_leaf(patients, settings):
    X, y, _ = patients(500)
    shrunk, kept = (
        sq.NSOTree(unpenalized=names, random_state=0, **settings).fit(X, y).coefficients()
        for names in (None, ["site"])
    )
    leaves = kept.query("role == 'leaf'")
    assert (leaves["term"] == "site").sum() == leaves["node"].nunique()
    assert "site" not in set(shrunk.query("role == 'leaf'")["term"])


def test_limits_on_leaves_and_terms_hold_for_linear_leaves():
    drawn = sq.simulate.cohort("single_index", 2000, random_state=0)

    def size(**limits):
        model = sq.NSOTree(**limits).fit(drawn.X, drawn.y)
        splits = model.coefficients().query("role == 'split' and term != '(constant)'")
        return model.n_leaves_, splits.groupby("node").size().max()

    leaves, terms = size()
    assert 1 < size(max_leaves=2)[0] <= 2 < leaves
    assert size(max_terms=2)[1] <= 2 < terms


def test_several_columns_make_strata_as_their_combination_does(patients):
    X, y, _ = patients(600)
    joined = X.assign(site=X["site"].astype(str) + X["size"].astype(str)).drop(columns="size")
    two, one = sq.NSOTree(strata=["site", "size"]).fit(X, y), sq.NSOTree(strata="site")
    expected = one.fit(joined, y).predict_survival(joined, 20)
    assert_allclose(two.predict_survival(X, 20), expected)
    assert "site=1, size=<=20" in two.to_text()
    seen = (X["site"] > 1) | (X["size"] == ">20")
    with pytest.raises(ValueError, match="'site', 'size' has the stratum site=1, size=<=20"):
        sq.NSOTree(strata=["site", "size"]).fit(X[seen], y[seen]).predict_survival(X, 20)


def test_a_stratum_is_never_imputed(patients):
    X, y, _ = patients(100)
    with pytest.raises(ValueError, match="`strata` column 'site' has missing values"):
        sq.NSOTree(strata="site", missing="impute").fit(X.assign(site=X["site"][5:]), y)


@pytest.mark.parametrize(("design", "least"), [("linear_hazard", 0.92), ("gaussian_hazard", 0.87)])
def test_intervals_cover_the_true_survival(design, least):
    new, covered = sq.simulate.cohort(design, 100, random_state=99), []
    for seed in range(12):
        drawn = sq.simulate.cohort(design, 600, random_state=seed)
        times = np.quantile(drawn.y["time"][drawn.y["event"]], [0.25, 0.75])
        model, truth = sq.NSOTree().fit(drawn.X, drawn.y), new.truth.survival(times)
        _, lower, upper = model.predict_survival(new.X, times, confidence=0.95)
        covered.append((lower <= truth) & (truth <= upper))
    assert least < np.mean(covered) < 0.995


def test_a_saved_tree_keeps_its_intervals(stratified, patients, tmp_path):
    stratified.save(tmp_path / "tree")
    X = patients(20, seed=1)[0]
    loaded, fitted = (
        model.predict_survival(X, 20, confidence=0.9)
        for model in (sq.load(tmp_path / "tree"), stratified)
    )
    assert_array_equal(loaded, fitted)
    assert "intervals leave out" in " ".join(stratified.to_text().split())
