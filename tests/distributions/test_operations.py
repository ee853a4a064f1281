"""Conditioning, intervals, competing risks and mixtures, against formulas for known hazards."""

import tracemalloc
from dataclasses import dataclass, replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate, stats

import pysurvq as sq
from pysurvq.data.outcomes import Kind, as_outcome
from pysurvq.distributions import (
    OLD_FILE,
    CompetingRisks,
    Curves,
    NoDrawsError,
    Posterior,
    ProportionalHazards,
    QuantileGrid,
    Steps,
    TimeScale,
    standard_normals,
)
from pysurvq.distributions.mixture import Mixture
from pysurvq.nonparametric.curves import StepCurve

LEVELS = np.array([0.05, 0.3, 0.5, 0.9])
RATES, OTHER_RATES = np.array([0.05, 0.2, 0.6]), np.array([0.3, 0.1, 0.02])
BASELINE = StepCurve(np.array([1.0, 2, 4, 10]), np.array([0.1, 0.5, 0.9, 1.2]), 0.0)
Z = stats.norm.ppf(0.975)


@dataclass(frozen=True)
class UnsureRates(Posterior):
    rates: np.ndarray
    shape: float

    def __getitem__(self, rows):
        return replace(self, rates=self.rates[rows])

    def draw(self, index):
        return weibull(self.rates * np.exp(0.1 * standard_normals(index, 1)), self.shape)


def weibull(rates, shape=1.0):
    """The cumulative hazard is `rates * t**shape`, and the log rate has a standard error of 0.1."""
    values = np.log(-np.log1p(-LEVELS) / rates[:, None]) / shape
    return QuantileGrid(LEVELS, values, 10.0, posterior=UnsureRates(rates, shape))


def competing(first=RATES, second=OTHER_RATES, shape=1.0):
    time = np.linspace(0, 10, 501)[1:]
    y = sq.surv(time, np.resize(["a", "b", "none"], 500), censored="none")
    steps = Steps.of(as_outcome(y, takes=Kind))
    return CompetingRisks(("a", "b"), (weibull(first, shape), weibull(second)), steps)


def mixed(base):
    return Mixture.of(base[np.array([0, 0, 1, 2, 1, 2])], np.array([0, 1, 1, 1, 2, 2]))


STEPS = ProportionalHazards([BASELINE], np.log(5 * RATES))
KINDS = {
    "smooth": weibull(RATES, 1.5),
    "steps": STEPS,
    "curves": Curves(BASELINE.times, STEPS.survival(BASELINE.times), 10.0),
    "any event": competing(shape=1.5),
    "one cause": competing(shape=1.5).of_cause("a"),
    "mixed steps": mixed(STEPS),
    "mixed cause": mixed(competing()).of_cause("b"),
}
every_kind = pytest.mark.parametrize("distribution", KINDS.values(), ids=KINDS)
SINCE = pytest.mark.parametrize("since", [0, 1.5, np.array([2, 0, 0.5])], ids=str)


@every_kind
@SINCE
def test_conditioning_follows_the_rule_of_probability(distribution, since):
    times, since = [2, 3.3, 10], np.broadcast_to(since, 3)
    lost = distribution.survival_at(since)[:, None] - distribution.survival(times)
    expected = lost / distribution.event_free.survival_at(since)[:, None]
    assert_allclose(distribution.given(since).incidence(times), expected, atol=1e-12)
    assert_allclose(distribution.given(since).survival_at(since), 1)
    twice = distribution.given(since).given(1).survival(times)
    assert_allclose(twice, distribution.given(np.maximum(since, 1)).survival(times))


@every_kind
@SINCE
def test_quantiles_and_means_agree_with_the_curve(distribution, since):
    distribution, taus = distribution.given(since), np.array([0.03, 0.2, 0.6, 0.99])
    quantiles = distribution.quantiles(taus)
    reached, capped = np.isfinite(quantiles), np.minimum(quantiles, 10)
    assert reached.any()
    assert_array_equal(1 - distribution.survival_at(capped) >= taus - 1e-7, reached)
    assert (1 - distribution.survival_at(capped * (1 - 1e-6)) < taus).all()
    middles = np.arange(0.0005, 7, 0.001)
    assert_allclose(distribution.rmst(7), distribution.survival(middles).sum(1) / 1000, rtol=3e-4)


@every_kind
def test_the_remaining_time_is_the_conditional_one_shifted(distribution):
    since = np.array([2, 0.1 + 0.2, 0.7])
    given, remaining = distribution.given(since), distribution.remaining(since)
    assert_allclose(remaining.survival_at(4 - since), given.survival(4)[:, 0])
    assert_allclose(remaining.quantiles(0.1), given.quantiles(0.1) - since[:, None])
    assert_allclose(remaining.follow_up[:, 0], 10 - since)
    assert_allclose(remaining.rmst(5)[2], given.rmst(5.7)[2] - 0.7, rtol=1e-4)


@every_kind
def test_a_row_alone_and_no_rows_keep_their_values_and_shape(distribution):
    given = distribution.given([1, 2, 3])
    for row in range(3):
        assert_allclose(given[row].quantiles(), given.quantiles()[[row]])
        assert_allclose(given[row].rmst(6), given.rmst(6)[[row]], rtol=1e-4)
    none = given[:0]
    assert none.quantiles().shape == (0, 5)
    assert none.survival([4, 5]).shape == (0, 2)
    assert none.rmst(3).shape == none.risk().shape == (0,)


@every_kind
def test_a_time_that_cannot_be_given_is_refused(distribution):
    with pytest.raises(ValueError, match="`given` holds 11, but follow-up in training ends at 10"):
        distribution.given([1, 11, 2])
    with pytest.raises(ValueError, match="2 times, but there are 3 rows"):
        distribution.given([1, 2])
    with pytest.raises(ValueError, match="`given` must be 0 or more"):
        distribution.given(np.nan)


def test_a_subject_who_was_very_unlikely_to_live_so_long_is_predicted_exactly():
    rates = np.array([20.0])
    assert_allclose(weibull(rates).given(9).quantiles(0.5), 9 + np.log(2) / 20)
    incidence = competing(rates, rates / 4).of_cause("b").given(9).incidence(9.05)
    assert_allclose(incidence, 0.2 * -np.expm1(-25 * 0.05))


def test_the_restricted_mean_of_tied_times_is_the_exact_area():
    years = np.arange(1.0, 6)
    scale = TimeScale(np.repeat(years, 2), np.repeat(np.linspace(-3, 1, 6), 2)[1:-1])
    grid = QuantileGrid(LEVELS, np.log(-np.log1p(-LEVELS)) - np.array([[0], [1]]), 5.0, scale)
    assert_allclose(grid.rmst(4.5), grid.survival([0.5, 1, 2, 3, 4]) @ [1, 1, 1, 1, 0.5])


@pytest.mark.parametrize("name", ["steps", "curves"])
def test_a_time_short_of_a_step_by_rounding_has_reached_it(name):
    rounded = KINDS[name].survival([2 - 1e-12, 10 + 1e-12])
    assert_array_equal(rounded, KINDS[name].survival([2, 10]))


def test_draws_are_balanced_and_do_not_depend_on_how_many_numbers_are_asked():
    normals = np.array([standard_normals(index, 70) for index in range(64, 128)])
    assert_allclose(normals.mean(axis=0), 0, atol=1e-12)
    assert_allclose(normals[:, :63].T @ normals[:, :63] / 64, np.eye(63), atol=1e-12)
    assert_array_equal(standard_normals(64, 5), normals[0, :5])


@pytest.mark.parametrize("since", [0, 1])
def test_intervals_are_those_of_an_exponential_rate(since):
    distribution = weibull(RATES).given(since)
    high, low = RATES * np.exp(0.1 * Z), RATES * np.exp(-0.1 * Z)
    rates = np.array([RATES, high, low])
    survival = distribution.survival(3, confidence=0.95)
    assert_allclose(np.squeeze(survival), np.exp(-rates * (3 - since)))
    incidence = distribution.incidence(3, confidence=0.95)
    assert_allclose(incidence.lower, 1 - survival.upper)
    medians = since + np.log(2) / rates
    limits = distribution.quantiles(0.5, confidence=0.95)
    assert_allclose(np.squeeze(limits), np.where(medians > 10, np.inf, medians))
    means = since - np.expm1(-rates * (6 - since)) / rates
    assert_allclose(distribution.rmst(6, confidence=0.95), means, rtol=0.01)


def test_one_draw_with_no_hazard_does_not_decide_an_interval():
    class Glitch(UnsureRates):
        def draw(self, index):
            return weibull(self.rates * 1e-200) if index == 5 else super().draw(index)

    glitchy = replace(weibull(RATES), posterior=Glitch(RATES, 1.0))
    estimate, lower, _ = glitchy.survival(1, confidence=0.95)
    assert (np.log(lower) / np.log(estimate) < 2.2).all()


def test_intervals_at_the_ends_of_time():
    with pytest.warns(UserWarning, match="ends at 10") as caught:
        survival = weibull(RATES).survival([0, 11], confidence=0.9)
    assert len(caught) == 1
    assert_array_equal(survival, np.broadcast_to([1, np.nan], (3, 3, 2)))
    assert_array_equal(weibull(RATES).rmst(0, confidence=0.9), np.zeros((3, 3)))


@pytest.mark.parametrize("confidence", [0, 1, 95, np.nan, "0.95", True, [0.9, 0.95]])
def test_a_confidence_outside_0_and_1_is_refused(confidence):
    with pytest.raises(ValueError, match=r"`confidence` must be one level between 0 and 1"):
        weibull(RATES).quantiles(confidence=confidence)


def test_a_model_without_draws_says_why():
    with pytest.raises(NoDrawsError, match="does not give the error of its fit"):
        STEPS.given(1).draws()
    with pytest.raises(NoDrawsError, match="Refit"):
        replace(STEPS, posterior=OLD_FILE)[:2].survival(1, confidence=0.95)


def test_incidences_are_the_integrals_of_the_hazards_and_add_up():
    whole, times = competing(shape=1.5), np.array([0.01, 0.77, 4, 10])

    def density(t):
        return 1.5 * RATES * t**0.5 * np.exp(-RATES * t**1.5 - OTHER_RATES * t)

    first, second = (whole.of_cause(cause).incidence(times) for cause in whole.causes)
    expected = np.array([integrate.quad_vec(density, 0, time)[0] for time in times]).T
    assert_allclose(first, expected, atol=2e-4)
    assert_allclose(first + second + whole.survival(times), 1)


def test_the_errors_of_the_causes_are_independent():
    rates = np.array([0.1])
    estimate, lower, _ = competing(rates, rates).survival(2, confidence=0.95)
    assert_allclose(np.log(np.log(lower) / np.log(estimate)), Z * 0.1 / np.sqrt(2), rtol=0.1)


@pytest.mark.parametrize("cause", [None, "c", 1])
def test_a_cause_must_be_named_rightly(cause):
    with pytest.raises(ValueError, match="Choose one of 'a', 'b'"):
        competing().of_cause(cause)
    with pytest.raises(ValueError, match="one kind of event"):
        STEPS.of_cause("a")


def test_memory_for_incidences_follows_the_size_of_the_answer():
    rates = np.full(20_000, 0.1)
    cause = competing(rates, rates).of_cause("a")
    tracemalloc.start()
    cause.incidence(5)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 15e6


def test_a_mixture_is_the_mean_of_its_curves_and_less_sure():
    base = weibull(RATES)
    curves, mixture = base.survival([1, 5]), mixed(base)
    assert_allclose(mixture.survival([1, 5]), [curves[0], curves.mean(0), curves[1:].mean(0)])
    _, lower, upper = mixture.survival(1, confidence=0.95)
    _, own_lower, own_upper = base.survival(1, confidence=0.95)
    assert_allclose([lower[0], upper[0]], [own_lower[0], own_upper[0]])
    assert (upper - lower)[1:].min() > (own_upper - own_lower).max()
