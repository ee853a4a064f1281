"""How a table happens to be written changes no prediction."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import pysurvq as sq


def cohort(seed, n=400):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "age": rng.normal(60, 10, n).round(),
            "marker": rng.lognormal(size=n),
            "noise": rng.normal(size=n),
            "sex": rng.choice(["female", "male"], n, p=[0.3, 0.7]),
            "site": rng.choice(list("abcde"), n),
        }
    )
    log_hazard = 0.04 * (X["age"] - 60) * (1 + (X["sex"] == "male")) + (X["site"] == "a")
    time = rng.exponential(5 / np.exp(log_hazard + 1.2 * (X["marker"] > 1.5)))
    censoring = rng.uniform(2, 8, n)
    return X, np.minimum(time, censoring), time <= censoring


def other_columns(X, rng):
    return X.iloc[:, rng.permutation(X.shape[1])].set_axis(list("vwxyz"), axis=1)


def other_levels(X, rng):
    site = dict(zip("abcde", rng.permutation(list("vwxyz")), strict=True))
    return X.assign(site=X["site"].map(site), sex=X["sex"].map({"male": "man", "female": "woman"}))


def other_units(X, rng):
    return X.assign(age=X["age"] * 365.25, marker=X["marker"] / 17.1, noise=X["noise"] * 1.8 + 32)


@pytest.mark.parametrize(("seed", "missing"), [(0, "error"), (1, "error"), (2, "impute")])
def test_columns_levels_and_units_change_no_prediction(kind, seed, missing):
    rng = np.random.default_rng(seed)
    X, time, event = cohort(seed)
    X = X.mask(rng.random(X.shape) < 0.1) if missing == "impute" else X

    def survival(X, unit=1.0):
        model = kind(missing=missing, random_state=0).fit(X, sq.surv(time * unit, event))
        return model.predict_survival(X, np.array([1, 3]) * unit)

    expected = survival(X)
    for change in (other_columns, other_levels, other_units):
        found = survival(change(X, rng), 365.25 if change is other_units else 1)
        assert_allclose(found, expected, atol=0.01, err_msg=change.__name__)


def test_the_first_of_many_levels_keeps_its_effect(kind):
    rng = np.random.default_rng(0)
    age, site = rng.normal(size=10_000), rng.integers(0, 40, 10_000)
    time = rng.exponential(10 / np.exp(0.4 * age + 1.4 * (site == 0)))
    censoring = rng.uniform(2, 8, len(time))
    X = pd.DataFrame({"age": age, "site": pd.Categorical(site)})
    model = kind(random_state=0).fit(X, sq.surv(np.minimum(time, censoring), time <= censoring))
    survival = model.predict_survival({"age": [0, 0], "site": pd.Categorical([0, 1])}, 3)
    assert_allclose(survival[:, 0], np.exp(-0.3 * np.exp([1.4, 0])), atol=0.06)
