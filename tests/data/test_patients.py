"""All ways to write down the same patients give the same rows, and real patients count in full."""

from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from pysurvq import surv
from pysurvq.data.outcomes import Kind, as_outcome
from pysurvq.data.patients import canonical_rows, patient_rows
from pysurvq.nonparametric.curves import aalen_johansen

COVARIATES = {
    "continuous": lambda rng, n: rng.normal(size=(n, 4)),
    "two flags": lambda rng, n: rng.integers(0, 2, (n, 2)),
    "ten flags": lambda rng, n: rng.integers(0, 2, (n, 10)),
    "mostly zero": lambda rng, n: rng.exponential(size=(n, 1)) * (rng.random((n, 1)) < 0.3),
    "sites": lambda rng, n: np.eye(30)[rng.integers(0, 30, n)],
    "none": lambda rng, n: np.empty((n, 0)),
}


def draw(covariates, n, *, step=None, rate=0.2, seed=0):
    """Follow-up ends for all at 5, and `step` rounds times up."""
    rng = np.random.default_rng(seed)
    X = COVARIATES[covariates](rng, n).astype(float)
    time = rng.exponential(size=n) / (rate * np.exp(0.7 * X[:, :2].sum(axis=1)))
    time = np.ceil(time / step) * step if step else time
    return X, surv(np.minimum(time, 5), time <= 5)


def canonical(X, y, weight=None, groups=None):
    return canonical_rows(X, as_outcome(y, weight, groups, takes=Kind))


def assert_same(first, second):
    assert_array_equal(first[0], second[0])
    np.testing.assert_equal(*(asdict(each[1]) | {"labelled": None} for each in (first, second)))


def with_entry_and_causes(y, step=None):
    rng = np.random.default_rng(1)
    entry = y["time"] * rng.random(len(y)) * (rng.random(len(y)) < 0.5)
    status = np.where(y["event"], rng.choice(["a", "b"], len(y)), "none")
    return surv(y["time"], status, entry=np.floor(entry) if step else entry, censored="none")


@pytest.mark.parametrize("step", [None, 1])
@pytest.mark.parametrize("grouped", [False, True])
@pytest.mark.parametrize("covariates", COVARIATES)
def test_order_units_and_signs_change_nothing(covariates, grouped, step):
    X, y = draw(covariates, 400, step=step)
    groups = np.arange(400) // (2 if grouped else 1)
    rng = np.random.default_rng(0)
    rows, columns = rng.permutation(400), rng.permutation(X.shape[1])
    scale = rng.choice([-1e-6, 12.0], X.shape[1])
    matrix, outcome = canonical(X, y, groups=groups)
    other = surv(y["time"][rows] * 365.25, y["event"][rows])
    moved, same = canonical(((X + 3) * scale)[rows][:, columns], other, groups=-groups[rows])
    assert_array_equal(moved, ((matrix + 3) * scale)[:, columns])
    assert_allclose(same.time, outcome.time * 365.25)
    assert_array_equal(same.subject, outcome.subject)


@pytest.mark.parametrize("step", [None, 1])
@pytest.mark.parametrize("covariates", COVARIATES)
def test_counts_equal_copies_and_keep_every_curve(covariates, step):
    X, y = draw(covariates, 300, step=step)
    y = with_entry_and_causes(y, step)
    count = np.random.default_rng(0).integers(1, 5, len(y))
    rows = np.repeat(np.arange(len(y)), count)
    counted = canonical(X, y, count)
    assert_same(counted, canonical(X[rows], y[rows]))
    expected = aalen_johansen(as_outcome(y, count, takes=Kind), "b")
    assert_allclose(aalen_johansen(counted[1], "b")(expected.times), expected.values)


@pytest.mark.parametrize("step", [None, 1])
@pytest.mark.parametrize("grouped", [False, True])
@pytest.mark.parametrize("covariates", COVARIATES)
def test_intervals_that_only_split_follow_up_are_joined(covariates, grouped, step):
    X, y = draw(covariates, 300, step=step)
    y = with_entry_and_causes(y, step)
    split = np.flatnonzero((y["entry"] < 2) & (y["time"] > 2))
    rows = np.append(np.arange(len(y)), split)
    parts = y[rows]
    parts["time"][split], parts["event"][split], parts["entry"][len(y) :] = 2, False, 2
    assert_same(canonical(X[rows], parts, groups=rows if grouped else None), canonical(X, y))


def test_intervals_with_a_changed_covariate_or_a_gap_stay_apart():
    y = surv([2, 5, 2, 5], [0, 1, 0, 1], entry=[0, 2, 0, 3])
    _, outcome = canonical(np.array([[0.0], [1], [7], [7]]), y, groups=[0, 0, 1, 1])
    assert (len(outcome), outcome.n_patients) == (4, 2)


@pytest.mark.parametrize("step", [None, 1])
@pytest.mark.parametrize("rate", [0.2, 0.01])
def test_copies_are_as_if_groups_named_them(rate, step):
    X, y = draw("continuous", 400, step=step, rate=rate)
    rng = np.random.default_rng(0)
    few = np.append(np.arange(400), np.arange(40))
    for rows in (np.repeat(np.arange(400), 3), rng.integers(0, 400, 400), few):
        found = canonical(X[rows], y[rows])
        assert_same(found, canonical(X[rows], y[rows], groups=rows))
        assert found[1].count.sum() == len(set(rows))
        assert found[1].weight.sum() == len(rows)


def test_rows_with_labels_of_their_own_are_no_copies():
    X, y = draw("continuous", 400)
    rows = np.repeat(np.arange(400), 3)
    assert canonical(X[rows], y[rows], groups=np.arange(1200))[1].n_patients == 1200


def test_copies_are_found_among_coarse_covariates_by_their_times():
    X, y = draw("ten flags", 1000)
    rows = np.repeat(np.arange(1000), 3)
    assert canonical(X[rows], y[rows])[1].count.sum() == pytest.approx(1000, rel=0.1)


def test_whole_weights_of_sampled_controls_are_no_patients():
    X, y = draw("continuous", 400)
    assert canonical(X, y, np.where(y["event"], 1, 100))[1].count.sum() == 400


@pytest.mark.parametrize("n", [200, 2000, 20_000])
@pytest.mark.parametrize("rate", [0.2, 0.01])
@pytest.mark.parametrize("covariates", COVARIATES)
def test_patients_who_agree_by_chance_count_in_full(covariates, rate, n):
    for step in (None, 1 / 365, 1, 5):
        _, outcome = canonical(*draw(covariates, n, step=step, rate=rate))
        assert len(outcome) == n
        assert (outcome.weight == 1).all()


def test_huge_counts_make_a_bounded_number_of_rows():
    X, y = draw("two flags", 2000, step=1)
    _, outcome = canonical(X, y, np.full(2000, 10**6))
    assert 50_000 < len(outcome) < 101_000
    assert outcome.n_patients == 2 * 10**9


def test_rows_for_folds_keep_copies_together_and_take_counts_apart():
    X, y = draw("continuous", 200)
    drawn = np.random.default_rng(0).integers(0, 200, 200)
    frame = pd.DataFrame(X).assign(text="a", gap=np.nan).iloc[drawn]
    outcome, rows = patient_rows([frame], as_outcome(y[drawn]))
    assert_array_equal(rows, np.arange(200))
    assert_array_equal(outcome.subject, pd.factorize(drawn)[0])

    X, y = draw("two flags", 3000, step=1)
    _, first, count = np.unique(
        np.c_[X, y["time"], y["event"]], axis=0, return_index=True, return_counts=True
    )
    outcome, rows = patient_rows([pd.DataFrame(X[first])], as_outcome(y[first], count))
    assert outcome.n_subjects == outcome.weight.sum() == 3000
    assert_array_equal(np.bincount(rows), count)
