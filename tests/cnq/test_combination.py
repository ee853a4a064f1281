"""The default is as good as the better of its parts, and its answer does not rest on chance."""

import numpy as np
import pandas as pd
import pytest
from hazards import censored, draw, error
from numpy.testing import assert_allclose, assert_array_equal

import pysurvq as sq

SURFACES = {
    "single index": lambda x: np.log(0.15) + 1.2 * np.sin(x[:4].sum(axis=0)),
    "radial": lambda x: np.log(0.15) + 3 * np.exp(-np.square(x[:3] - 0.3).sum(axis=0) / 2),
    "folded index": lambda x: np.log(0.1) + np.minimum(np.abs(x[:6].sum(axis=0)) / 1.5, 3),
}


def linear(x):
    return np.log(0.15) + 0.6 * x[0] - 0.4 * x[1] + 0.3 * x[2]


@pytest.mark.parametrize("name", SURFACES)
def test_the_default_keeps_up_with_plain_networks_where_they_are_better(name):
    X, y, _ = draw(SURFACES[name], 2000, 8)
    default, networks = (sq.CNQ(b, random_state=0).fit(X, y) for b in ("auto", "mlp"))
    assert error(default, SURFACES[name]) < 1.15 * error(networks, SURFACES[name])
    assert default.network_share_ > 0.5
    assert f"{default.network_share_:.0%}" in str(default) or "whole prediction" in str(default)


def test_a_product_of_three_with_no_simpler_part_is_learned():
    def log_hazard(x):
        return np.log(0.15) + 0.75 * np.sign(x[:3].prod(axis=0))

    model = sq.CNQ(random_state=0).fit(*draw(log_hazard, 10_000, 8)[:2])
    assert error(model, log_hazard) < 0.12


def test_no_time_goes_to_networks_where_the_regression_fits():
    X, y, _ = draw(linear, 2000, 8)
    default, alone = sq.CNQ().fit(X, y), sq.CNQ("regression").fit(X, y)
    assert default.n_steps_ == default.network_share_ == 0
    assert_array_equal(default.predict_quantiles(X), alone.predict_quantiles(X))


def test_networks_whose_steps_are_set_by_hand_are_trained_but_must_earn_their_weight():
    model = sq.CNQ(max_steps=100, random_state=0).fit(*draw(linear, 2000, 8)[:2])
    assert model.n_steps_ > 0
    assert model.network_share_ < 0.05


@pytest.mark.parametrize("name", ["nwtco", "flchain", "rotterdam"])
def test_the_seed_and_the_order_of_rows_and_columns_hardly_move_a_patient(cohort, name):
    X, y = cohort(name)
    first = sq.CNQ(random_state=0).fit(X, y)
    second = sq.CNQ(random_state=1).fit(X.iloc[::-1, ::-1], y[::-1])
    times = np.quantile(y["time"], [0.25, 0.5, 0.75])
    moved = np.abs(first.predict_survival(X, times) - second.predict_survival(X, times))
    assert np.quantile(moved.max(axis=1), 0.99) < 0.03


def test_tied_times_leave_nothing_to_chance(cohort):
    X, y = cohort("lung")
    y = sq.surv(np.ceil(y["time"] / 183), y["event"])
    first, second = sq.CNQ(random_state=0).fit(X, y), sq.CNQ(random_state=1).fit(X[::-1], y[::-1])
    assert_allclose(first.predict_survival(X, [1, 2, 3]), second.predict_survival(X, [1, 2, 3]))


@pytest.mark.parametrize("backbone", ["auto", "mlp"])
def test_a_narrow_grid_of_levels_is_calibrated_within_and_beyond_it(backbone):
    X, y, survival = draw(linear, 2000, 3)
    model = sq.CNQ(backbone, levels=np.linspace(0.4, 0.6, 101), random_state=0).fit(X, y)
    quantiles = model.predict_quantiles(X[survival < 0.5], [0.1, 0.4, 0.6])
    failed = 1 - survival[survival < 0.5, None] ** (quantiles / 3)
    assert_allclose(failed.mean(axis=0), [0.1, 0.4, 0.6], atol=0.03)


@pytest.mark.parametrize("backbone", ["auto", "mlp"])
def test_networks_learn_from_delayed_entry_and_whole_years(backbone):
    log_hazard, rng = SURFACES["single index"], np.random.default_rng(0)
    X = rng.normal(size=(6000, 4))
    y = censored(rng.exponential(np.exp(-log_hazard(X.T))), rng)
    time, entry = (
        np.where(y["event"], np.ceil(y["time"]), np.floor(y["time"])),
        rng.integers(0, 3, 6000),
    )
    seen = time > entry
    y = sq.surv(time[seen], y["event"][seen], entry=entry[seen])
    assert error(sq.CNQ(backbone, random_state=0).fit(X[seen], y), log_hazard) < 0.05


def test_networks_do_not_shrink_an_unpenalized_effect():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(600, 6))).add_prefix("x").assign(arm=np.arange(600) % 2)
    y = censored(rng.exponential(np.exp(2 + 0.5 * X["arm"] - 0.5 * X["x0"])), rng)
    model = sq.CNQ("mlp", unpenalized=["arm"], max_steps=10, random_state=0).fit(X, y)
    expected = model.predict_distribution(X).cumulative_hazard_at(y["time"])
    assert_allclose(np.bincount(X["arm"], expected), np.bincount(X["arm"], y["event"]), rtol=0.02)


@pytest.mark.parametrize("backbone", ["kan", "transformer", "transkan"])
def test_the_papers_backbones_leave_their_first_curve_on_a_small_cohort(backbone):
    X, y, _ = draw(linear, 100, 8)
    model = sq.CNQ(backbone, loss="ipcw", random_state=0).fit(X, y)
    assert np.ptp(model.predict(X)) > 0
