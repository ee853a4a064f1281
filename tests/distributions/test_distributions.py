import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate, stats

from pysurvq._utils.interpolation import interpolate
from pysurvq.distributions import (
    Curves,
    LinearQuantiles,
    ProportionalHazards,
    QuantileGrid,
    ResponseAxis,
    TimeScale,
)
from pysurvq.nonparametric.curves import StepCurve

LEVELS = np.array([0.05, 0.3, 0.5, 0.9])
WEIBULL = stats.weibull_min(np.array([[0.6], [1], [4]]), scale=np.array([[2], [5], [7]]))
BASELINE = StepCurve(np.array([1.0, 2, 4, 10]), np.array([0.1, 0.5, 0.9, 0.9]), 0.0)
SHORT = StepCurve(np.array([3.0, 5]), np.array([1.0, 2]), 0.0)
LOG_RISK = np.array([-1.0, 0, 1.5])
KINDS = {
    "grid": QuantileGrid(LEVELS, np.log(WEIBULL.ppf(LEVELS)), 10.0),
    "hazards": ProportionalHazards([BASELINE], LOG_RISK),
    "curves": Curves(BASELINE.times, np.exp(-np.outer(np.exp(LOG_RISK), BASELINE.values)), 10.0),
}
every_kind = pytest.mark.parametrize("distribution", KINDS.values(), ids=KINDS)


def increasing(size):
    return st.lists(st.integers(-20, 20), min_size=size, max_size=size).map(
        lambda values: np.sort(values) / 7
    )


def test_a_grid_of_weibull_quantiles_is_that_weibull():
    taus, times = np.array([0.001, 0.2, 0.7, 0.99]), np.array([0.01, 3, 10])
    truth = WEIBULL.ppf(taus)
    assert_allclose(KINDS["grid"].quantiles(taus), np.where(truth > 10, np.inf, truth))
    assert_allclose(KINDS["grid"].survival(times), WEIBULL.sf(times))
    means = integrate.quad_vec(WEIBULL.sf, 0, 6)[0][:, 0]
    assert_allclose(KINDS["grid"].rmst(6), means, rtol=1e-4)


def test_a_step_curve_on_paper():
    curve = Curves(np.array([1.0, 3]), np.array([[0.9, 0.9 * 5 / 9]]), 4.0)
    assert_array_equal(curve.quantiles([0.1, 0.11, 0.5, 0.51]), [[1, 3, 3, np.inf]])
    assert_allclose(curve.survival([0, 0.9, 1, 2.9, 3, 4]), [[1, 1, 0.9, 0.9, 0.5, 0.5]])
    assert_allclose(curve.rmst(4), 1 + 2 * 0.9 + 0.5)


def test_curves_with_no_steps_stay_at_one():
    flat = Curves(np.empty(0), np.empty((2, 0)), 4.0)
    assert_array_equal(flat.survival([2]), [[1], [1]])
    assert_array_equal(flat.rmst(3), [3, 3])
    assert np.isinf(flat.quantiles()).all()


def test_compact_curves_equal_the_same_curves_written_out():
    compact, full = KINDS["hazards"], KINDS["curves"]
    assert_array_equal(compact.quantiles(), full.quantiles())
    assert_allclose(compact.survival([0, 1, 3, 10]), full.survival([0, 1, 3, 10]))
    assert_allclose(compact.rmst(7), full.rmst(7))


def test_restricted_means_of_many_rows_equal_the_sum_over_steps():
    log_risk = np.append(np.random.default_rng(0).normal(0, 3, 5000), [-1e6, 1e6])
    survival = np.exp(-np.outer(np.exp(log_risk.clip(-300, 300)), BASELINE.values))
    expected = 1 + survival[:, :3] @ [1, 2, 3]
    assert_allclose(ProportionalHazards([BASELINE], log_risk).rmst(7), expected, rtol=1e-8)


def test_each_stratum_has_its_own_baseline_and_follow_up():
    both = ProportionalHazards([BASELINE, SHORT], np.zeros(3), np.array([1, 0, 1]))
    with pytest.warns(UserWarning, match="ends at 5"):
        survival = both.survival([4, 8])
    assert_allclose(survival, np.exp([[-1, np.nan], [-0.9, -0.9], [-1, np.nan]]))
    assert_array_equal(both.quantiles([0.5])[:, 0], [3, 4, 3])
    assert_allclose(both.survival_at([5, 1, 2]), np.exp([-2, -0.1, 0]))


@every_kind
def test_nothing_is_made_up_past_follow_up(distribution):
    with pytest.warns(UserWarning, match="ends at 10") as caught:
        survival = distribution.survival([11, 10, np.inf])
    assert len(caught) == 1
    assert_array_equal(np.isnan(survival), [[True, False, True]] * 3)
    with pytest.warns(UserWarning, match="ends at 10"):
        assert np.isnan(distribution.rmst(10.1)).all()
    assert np.isinf(distribution.quantiles([1 - 1e-9])).all()


@every_kind
def test_rows_can_be_picked_and_given_their_own_times(distribution):
    times = np.array([[1, 2.5], [0, 10], [4, 3]])
    alone = np.vstack([distribution[row].survival(times[row]) for row in range(3)])
    assert_allclose(distribution.survival_at(times), alone)
    assert_allclose(distribution.survival_at(times[:, 1]), alone[:, 1])
    with pytest.raises(ValueError, match="2 rows, but there are 3"):
        distribution.survival_at([1, 2])


@every_kind
def test_no_rows_and_no_times_keep_the_shape(distribution):
    none = distribution[:0]
    assert none.quantiles().shape == (0, 5)
    assert none.survival([1, 2]).shape == (0, 2)
    assert none.rmst(3).shape == none.risk().shape == none.survival_at([]).shape == (0,)
    assert distribution.survival([]).shape == (3, 0)
    assert_array_equal(distribution.rmst(0), 0)


@every_kind
def test_timedeltas_are_days_and_dates_are_refused(distribution):
    spans = pd.to_timedelta([36, 96], unit="h")
    assert_allclose(distribution.survival(spans), distribution.survival([1.5, 4]))
    assert_allclose(distribution.survival(spans[1]), distribution.survival(4))
    assert_allclose(distribution.rmst(spans[1]), distribution.rmst(4))
    with pytest.raises(ValueError, match="dates"):
        distribution.survival(pd.to_datetime(["2024-01-31"]))


@given(increasing(4), increasing(3), st.lists(st.floats(1e-9, 1 - 1e-9), min_size=2, max_size=8))
def test_any_grid_on_any_scale_is_a_distribution(values, log_times, taus):
    scale = TimeScale(np.exp([-4, *log_times, 4]), np.arange(-2.0, 3))
    grid = QuantileGrid(LEVELS, values[None], 100.0, scale)
    taus = np.sort(taus)
    quantiles = grid.quantiles(taus)[0]
    assert (quantiles[:-1] <= quantiles[1:]).all()
    reached = np.isfinite(quantiles) & (quantiles > 1e-300)
    assert (1 - grid.survival(quantiles[reached] * (1 + 1e-12))[0] >= taus[reached] - 1e-9).all()
    assert (np.diff(grid.survival(np.linspace(0, 100, 50))) <= 0).all()
    assert 0 <= grid.rmst(2)[0] <= 2


@given(increasing(5), st.lists(st.floats(0, 4), min_size=1, max_size=8))
def test_interpolation_equals_numpy_between_the_knots(values, x):
    knots = np.arange(5.0)
    expected = np.interp(x, knots, values)
    assert_allclose(interpolate(x, knots, values), expected, atol=1e-12)
    assert_allclose(interpolate([x], knots[None], values)[0], expected, atol=1e-12)


def test_a_jump_of_the_time_scale_maps_back_to_its_exact_time():
    scale = TimeScale(np.array([1, 7.3, 7.3, 20]), np.array([0.0, 1, 2, 3]))
    assert_array_equal(scale.to_time(np.array([1, 1.5, 2])), 7.3)
    assert scale(7.3) == 2


def test_a_linear_quantile_does_not_depend_on_the_other_levels_asked():
    rng, levels = np.random.default_rng(0), np.linspace(0, 0.95, 40)
    coefficients = np.array([3 * levels, rng.normal(0, 0.8, 40)])
    design = np.column_stack([np.ones(50), rng.normal(size=50)])
    model = LinearQuantiles(design, levels, coefficients, ResponseAxis(True, 0.01, 1e4))
    taus = np.linspace(0.01, 0.94, 32)
    together = model.quantiles(taus)
    assert model.crossing().any()
    assert (np.diff(together) >= 0).all()
    assert_array_equal(np.hstack([model.quantiles(tau) for tau in taus]), together)
    own = np.exp(design @ [np.interp(0.25, levels, row) for row in coefficients])
    assert_allclose(model.quantiles(0.25)[~model.crossing(), 0], own[~model.crossing()])


def test_a_broken_grid_gives_nan_and_no_made_up_number():
    broken = QuantileGrid(LEVELS, np.full((1, 4), np.nan), 10.0)
    assert np.isnan([broken.quantiles(0.5)[0], broken.survival(3)[0], broken.rmst(3)]).all()
