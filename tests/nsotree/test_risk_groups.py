import re

import numpy as np
import pandas as pd
import pytest
from sksurv.datasets import load_gbsg2

import pysurvq as sq
from benchmarks.cohorts import shipped_cohort


def groups(**settings):
    return sq.NSOTree(leaves="constant", **settings)


def follow_up(log_hazard, rng):
    time = rng.exponential(5 / np.exp(np.asarray(log_hazard, dtype=float)))
    return sq.surv(np.minimum(time, 8), time < 8)


def test_true_groups_are_found_with_their_round_cuts():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "age": rng.uniform(30, 90, 3000),
            "nodes": rng.integers(10, size=3000),
            "noise": rng.normal(size=3000),
        }
    )
    truth = np.where(X["age"] >= 60, 1.5, np.where(X["nodes"] >= 4, 0, -1))
    rules = groups(max_leaves=3).fit(X, follow_up(truth, rng)).rules()
    assert list(rules["split"].dropna()) == ["age >= 60", "nodes >= 4"]
    scores = rules["log_hazard"].dropna().astype(float).to_numpy()
    assert scores - scores[2] == pytest.approx([1.5, -1, 0], abs=0.15)


@pytest.mark.parametrize(("max_leaves", "max_terms"), [(2, 1), (3, 2), (4, 3)])
def test_a_small_cohort_gets_as_many_groups_and_terms_as_it_is_allowed(max_leaves, max_terms):
    X, y = shipped_cohort("pbc")
    model = groups(max_leaves=max_leaves, max_terms=max_terms).fit(X[:200], y[:200])
    splits = model.coefficients().query("role == 'split' and term != '(constant)'")
    assert model.n_leaves_ == len(set(model.predict(X))) == max_leaves
    assert splits.groupby("node").size().max() == max_terms
    assert model.rules()["patients"].min() >= model.min_leaf
    assert model.score(X[200:], y[200:]) > 0.6 + 0.025 * max_leaves


def test_rules_have_short_numbers_and_sides_that_differ():
    rules = groups(max_leaves=6).fit(*load_gbsg2()).rules().dropna(subset="split")
    numbers = re.findall(r"\d[\d.]*", re.sub(r"\[.*?\]", "", " ".join(rules["split"])))
    assert max(len(number.replace(".", "").strip("0")) for number in numbers) <= 3
    assert rules["p_value"].max() < 0.25


def test_noise_gives_no_group_unless_some_are_asked_for():
    rng = np.random.default_rng(0)
    assert groups().fit(rng.normal(size=(500, 8)), follow_up(np.zeros(500), rng)).n_leaves_ == 1


@pytest.mark.parametrize(
    ("ordered", "expected"),
    [
        (True, ["stage=I or II or III", "stage=IV or V"]),
        (False, ["stage=I or III", "stage=II or IV or V"]),
    ],
)
def test_an_ordered_category_splits_as_a_range_and_another_as_any_set(ordered, expected):
    rng = np.random.default_rng(0)
    codes = rng.integers(5, size=2000)
    stage = pd.Categorical.from_codes(codes, ["I", "II", "III", "IV", "V"], ordered=ordered)
    y = follow_up(np.array([0, 1, 0, 1.4, 1.4])[codes], rng)
    model = groups(max_leaves=2).fit(pd.DataFrame({"stage": stage}), y)
    assert sorted(model.rules()["condition"][1:]) == sorted(expected)


@pytest.mark.parametrize(
    "wrong",
    [{"max_leaves": 0}, {"max_terms": 1.5}, {"max_leaves": 4, "penalty": 1}],
    ids=str,
)
def test_a_limit_that_cannot_hold_is_named(patients, wrong):
    with pytest.raises(ValueError, match=f"`{next(iter(wrong))}`"):
        groups(**wrong).fit(*patients(50)[:2])
