"""The formulas of each design: its covariates, survival times and censoring."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from scipy import stats
from scipy.special import expit

from pysurvq._utils.arrays import Floats
from pysurvq.simulate.truth import Truth, two_rates

_N_COVARIATES = 10
_N_SITES = 40


@dataclass(frozen=True)
class Design:
    """`x[j]` is covariate j. Censoring times are scaled later to give the share asked for."""

    covariates: Callable[[int, np.random.Generator], Floats]
    truth: Callable[[Floats], Truth]
    censoring: Callable[[Floats, np.random.Generator], Floats]
    # The covariates that hold codes from 0, with the labels of their levels.
    categories: Mapping[int, Sequence[str]] = field(default_factory=dict)


def _mixed_covariates(n: int, rng: np.random.Generator) -> Floats:
    """Eight standard normals, with a correlation of 0.3 between neighbours, and two indicators."""
    x = rng.standard_normal((_N_COVARIATES, n))
    for j in range(1, 8):
        x[j] = 0.3 * x[j - 1] + np.sqrt(1 - 0.3**2) * x[j]
    x[8:] = x[8:] > [[0.0], [0.5]]
    return x


def _uniform_covariates(n: int, rng: np.random.Generator) -> Floats:
    return rng.uniform(-1, 1, (_N_COVARIATES, n))


def _site_covariates(n: int, rng: np.random.Generator) -> Floats:
    """The mixed covariates, with a site in place of the last. The first sites are the largest."""
    x = _mixed_covariates(n, rng)
    size = 1 / np.arange(5, 5 + _N_SITES)
    x[9] = rng.choice(_N_SITES, n, p=size / size.sum())
    return x


def _gaussian(x: Floats) -> Truth:
    location = 0.4 * x[0] - 0.5 * np.tanh(x[1] + x[2]) + 0.3 * x[3] * x[4] + 0.4 * np.cos(x[5])
    location += 0.15 * (x[6] - x[7]) + 0.3 * x[8] - 0.4 * x[9] * np.tanh(x[0])
    mean = np.exp(location)
    variation = 0.3 * np.exp(0.4 * np.tanh(x[1]) - 0.2 * x[6] + 0.3 * x[9])
    bounds = {"a": -1 / variation, "b": np.full_like(mean, np.inf)}
    parameters = {**bounds, "loc": mean, "scale": mean * variation}
    return Truth(stats.truncnorm, parameters, np.zeros_like(mean), -location)


def _gamma(x: Floats) -> Truth:
    location = 0.6 * np.logaddexp(x[0], x[1]) - 0.5 * np.abs(x[2]) + 0.5 * np.tanh(x[3] * x[4])
    location += 0.3 * x[5] * (2 * x[8] - 1) - 0.2 * x[6] + 0.1 * x[7] - 0.4 * x[9]
    shape = 5 * np.exp(0.7 * np.tanh(x[2] - x[7]) - 0.5 * x[8])
    parameters = {"a": shape, "scale": np.exp(location) / shape}
    return Truth(stats.gamma, parameters, np.zeros_like(shape), -location)


def _weibull(x: Floats) -> Truth:
    location = 0.5 * x[0] + 0.5 * np.sin(1.5 * x[1]) - 0.2 * x[2] ** 2 + 0.35 * x[3] * x[4]
    location += 0.3 * np.maximum(x[5], 0) - 0.2 * x[6] + 0.1 * x[7] + x[8] * (0.4 - 0.5 * x[9])
    shape = 2.5 * np.exp(0.4 * np.tanh(x[0] + x[5]) + 0.15 * x[7] - 0.3 * x[9])
    parameters = {"c": shape, "scale": np.exp(location)}
    return Truth(stats.weibull_min, parameters, np.zeros_like(shape), -location)


def _cured(x: Floats) -> Truth:
    return replace(_weibull(x), cured=expit(-1.2 + 0.8 * x[0] - 0.6 * x[6] + 0.5 * x[8]))


def _exponential(log_hazard: Floats) -> Truth:
    parameters = {"scale": 5 * np.exp(-log_hazard)}
    return Truth(stats.expon, parameters, np.zeros_like(log_hazard), log_hazard)


def _linear_hazard(x: Floats) -> Truth:
    return _exponential(x[0] + 2 * x[1])


def _gaussian_hazard(x: Floats) -> Truth:
    return _exponential(np.log(5) * np.exp(-(x[0] ** 2 + x[1] ** 2) / (2 * 0.5**2)))


def _single_index(x: Floats) -> Truth:
    return _exponential(1.2 * np.sin(0.9 * (x[0] - x[2] + x[4] + x[6])))


def _radial(x: Floats) -> Truth:
    return _exponential(3 * np.exp(-((x[0] - 0.3) ** 2 + (x[3] + 0.3) ** 2 + x[6] ** 2) / 2))


def _three_way(x: Floats) -> Truth:
    return _exponential(0.9 * np.tanh(3 * x[0] * x[3] * x[6]) + 0.3 * x[1])


def _threshold(x: Floats) -> Truth:
    return _exponential(1.6 * (x[0] > 0.8) - 1.0 * (x[3] < -0.5) + 0.3 * x[6])


def _crossing(x: Floats) -> Truth:
    location = 0.4 * x[0] - 0.3 * x[3]
    parameters = {"c": np.where(x[8] == 1, 0.7, 2.0), "scale": 5 * np.exp(location)}
    return Truth(stats.weibull_min, parameters, np.zeros_like(location), -location)


def _delayed_effect(x: Floats) -> Truth:
    log_hazard = 0.4 * x[0] - 0.3 * x[3]
    early = 0.3 * np.exp(log_hazard)
    parameters = {"early": early, "late": early * 0.3 ** x[8]}
    return Truth(two_rates, parameters, np.zeros_like(early), log_hazard - 0.6 * x[8])


def _many_levels(x: Floats) -> Truth:
    site = 0.6 * np.sin(2.4 * x[9]) + 1.2 * (x[9] == 0)
    return _exponential(0.4 * x[0] - 0.3 * x[3] + site)


def _uniform(x: Floats, rng: np.random.Generator) -> Floats:
    return 1 - rng.random(len(x[0]))


def _late_uniform(x: Floats, rng: np.random.Generator) -> Floats:
    return rng.uniform(0.25, 1, len(x[0]))


def _staggered_entry(x: Floats, rng: np.random.Generator) -> Floats:
    return rng.uniform(0.7, 1, len(x[0]))


def _dependent(x: Floats, rng: np.random.Generator) -> Floats:
    return rng.exponential(np.exp(-0.6 * x[0] + 0.6 * x[8]))


def _one_last_day(x: Floats, rng: np.random.Generator) -> Floats:
    return np.ones(x.shape[1])


def cause_shares(x: Floats) -> Floats:
    """(n, 2) chances that an event is of cause 1 or of cause 2, in any design."""
    first = expit(1.5 * np.tanh(2 * x[1]) * np.sign(x[2]) + 1.2 * (np.abs(x[4]) - 0.6))
    return np.column_stack([first, 1 - first])


def missing_chances(x: Floats, share: float) -> dict[int, Floats]:
    """The chance that each of three covariates is missing, given its observed neighbour."""
    # Each neighbour is symmetric about 0, so the chances average to `share`.
    swing = 0.8 * min(share, 1 - share)
    return {j: share + swing * np.tanh(x[j + 1]) for j in (0, 3, 6)}


DESIGNS = {
    "gaussian": Design(_mixed_covariates, _gaussian, _uniform),
    "gamma": Design(_mixed_covariates, _gamma, _uniform),
    "weibull": Design(_mixed_covariates, _weibull, _uniform),
    "early_end": Design(_mixed_covariates, _gamma, _staggered_entry),
    "cured": Design(_mixed_covariates, _cured, _uniform),
    "dependent_censoring": Design(_mixed_covariates, _weibull, _dependent),
    "linear_hazard": Design(_uniform_covariates, _linear_hazard, _one_last_day),
    "gaussian_hazard": Design(_uniform_covariates, _gaussian_hazard, _one_last_day),
    "single_index": Design(_mixed_covariates, _single_index, _late_uniform),
    "radial": Design(_mixed_covariates, _radial, _late_uniform),
    "three_way": Design(_mixed_covariates, _three_way, _late_uniform),
    "threshold": Design(_mixed_covariates, _threshold, _late_uniform),
    "crossing": Design(_mixed_covariates, _crossing, _late_uniform),
    "delayed_effect": Design(_mixed_covariates, _delayed_effect, _late_uniform),
    "many_levels": Design(
        _site_covariates,
        _many_levels,
        _late_uniform,
        {9: [f"site {number:02}" for number in range(_N_SITES)]},
    ),
}
