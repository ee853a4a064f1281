"""Ways of writing down the same patients give the same predictions, from either model."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import pysurvq as sq

TIMES = np.array([1, 2, 3])


def exponential_cohort(X, log_hazard, rng, step=None):
    time, end = rng.exponential(np.exp(-log_hazard)), rng.uniform(2, 8, len(X))
    observed = np.minimum(time, end)
    return sq.surv(np.ceil(observed / step) * step if step else observed, time <= end)


@pytest.fixture(scope="module", params=[None, 0.5], ids=["exact", "tied"])
def original(request, kind):
    """A cohort with a bend that needs splits or curves, its fit and its predictions."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.normal(size=400), "b": rng.integers(0, 5, 400) * 1.0})
    X["site"] = rng.choice(["north", "south", "west"], 400)
    log_hazard = np.log(0.1) + np.abs(X["a"]) + 0.7 * (X["site"] == "north")
    y = exponential_cohort(X, log_hazard.to_numpy(), rng, request.param)
    return X, y, kind(random_state=0).fit(X, y).predict_survival(X, TIMES)


def test_the_order_of_rows_changes_nothing(kind, original):
    X, y, expected = original
    rows = np.random.default_rng(1).permutation(len(y))
    model = kind(random_state=0).fit(X.iloc[rows], y[rows])
    assert_allclose(model.predict_survival(X, TIMES), expected, atol=1e-9)


@pytest.mark.parametrize("unit", [365.25, 1e-3])
def test_the_unit_of_time_changes_nothing(kind, original, unit):
    X, y, expected = original
    model = kind(random_state=0).fit(X, sq.surv(y["time"] * unit, y["event"]))
    assert_allclose(model.predict_survival(X, TIMES * unit), expected, atol=1e-4)


def test_a_count_equals_as_many_copies(kind, original):
    X, y, _ = original
    count = np.random.default_rng(1).integers(0, 4, len(y))
    rows = np.repeat(np.arange(len(y)), count)
    counted = kind(random_state=0).fit(X, y, count)
    copied = kind(random_state=0).fit(X.iloc[rows], y[rows])
    assert_allclose(
        counted.predict_survival(X, TIMES), copied.predict_survival(X, TIMES), atol=1e-9
    )


def test_repeating_every_row_is_no_further_evidence(kind, original):
    X, y, expected = original
    rows = np.tile(np.arange(len(y)), 3)
    model = kind(random_state=0).fit(X.iloc[rows], y[rows])
    assert_allclose(model.predict_survival(X, TIMES), expected, atol=1e-6)


@pytest.mark.parametrize("grouped", [True, False])
def test_splitting_follow_up_changes_nothing(kind, original, grouped):
    X, y, expected = original
    rows, start = np.nonzero(y["time"][:, None] > [0, 1, 2])
    stop = np.where(start == 2, y["time"][rows], np.minimum(y["time"][rows], start + 1))
    split = sq.surv(stop, y["event"][rows] & (stop == y["time"][rows]), entry=start)
    model = kind(random_state=0).fit(X.iloc[rows], split, groups=rows if grouped else None)
    assert_allclose(model.predict_survival(X, TIMES), expected, atol=1e-9)


def test_a_bootstrap_resample_is_learned_as_well_as_with_its_groups(kind):
    rng = np.random.default_rng(0)
    X, new = rng.normal(size=(2, 400, 8))
    coefficients = np.array([0.6, -0.4, 0.3, 0, 0, 0, 0, 0])
    y = exponential_cohort(X, np.log(0.15) + X @ coefficients, rng)
    rows, true = rng.integers(0, 400, 400), np.exp(-0.45 * np.exp(new @ coefficients))

    def error(groups):
        model = kind(random_state=0).fit(X[rows], y[rows], groups=groups)
        return np.abs(model.predict_survival(new, 3)[:, 0] - true).mean()

    assert error(None) <= 1.25 * error(rows)


def test_a_table_of_counts_is_as_many_patients(kind, caplog):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"sex": rng.integers(0, 2, 20_000), "stage": rng.choice(list("abc"), 20_000)})
    hazard = 0.1 * np.exp(0.5 * X["sex"] + X["stage"].map({"a": 0, "b": 0.5, "c": 1}))
    years = np.ceil(rng.exponential(1 / hazard))
    patients = X.assign(time=np.minimum(years, 5), event=years <= 5)
    table = patients.value_counts().reset_index()
    assert len(table) == 36
    model = kind(random_state=0).fit(
        table[X.columns], sq.surv(table["time"], table["event"]), table["count"]
    )
    assert caplog.text.count("read as counts") == 1
    assert_allclose(model.predict_survival(X[:50], 3)[:, 0], np.exp(-3 * hazard[:50]), atol=0.02)


def test_sampling_weights_are_not_evidence(kind, original, caplog):
    X, y, _ = original
    coarse = X[["b", "site"]]
    weighted = kind(weight_type="sampling", random_state=0).fit(coarse, y, np.full(len(y), 50))
    plain = kind(random_state=0).fit(coarse, y)
    assert not caplog.text
    assert_allclose(*(m.predict_survival(coarse, TIMES) for m in (weighted, plain)), atol=1e-6)


@pytest.mark.parametrize("stored", ["as ages", "as float32"])
def test_times_with_rounding_error_give_the_fit_of_exact_ones(kind, stored):
    rng = np.random.default_rng(0)
    X, age = rng.normal(size=(300, 2)), rng.integers(400, 900, 300) / 10
    tenths = np.ceil(rng.exponential(20 * np.exp(-0.5 * X[:, 0])))
    time, event = np.minimum(tenths, 13) / 10, tenths <= 13
    rough = (age + time) - age if stored == "as ages" else np.float32(time)
    exact, model = (kind(random_state=0).fit(X, sq.surv(t, event)) for t in (time, rough))
    assert_allclose(model.predict_survival(X, [0.1, 1.3]), exact.predict_survival(X, [0.1, 1.3]))


@pytest.mark.parametrize("argument", ["sample_weight", "groups"])
def test_an_index_in_another_order_is_refused(kind, original, argument):
    X, y, _ = original
    with pytest.raises(ValueError, match=f"index of `{argument}`.*`X`"):
        kind().fit(X, y, **{argument: pd.Series(np.arange(len(y)))[::-1]})


def test_a_cause_with_too_few_events_is_named(kind, original):
    X, y, _ = original
    status = np.where(y["event"], "death", "alive").astype(object)
    status[:2] = "transplant"
    with pytest.raises(ValueError, match="'transplant' has 2"):
        kind().fit(X, sq.surv(y["time"], status, censored="alive"))


def test_copies_of_too_few_patients_are_refused(kind, original):
    X, y, _ = original
    first = y[:40].copy()
    first["event"] = np.arange(40) < 2
    with pytest.raises(ValueError, match=r"2 event.* once copies are set aside"):
        kind().fit(X[:40], first, np.full(40, 3))
