"""Regressions of the outcome on predicted risk: log(-log(1 - risk)) = design @ coefficients.

The first column of a design is 1. Each fit gives the coefficients and the rows' influence on them.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from pysurvq._utils.arrays import Floats
from pysurvq.metrics.observed import Observed
from pysurvq.nonparametric.partial_likelihood import PartialLikelihood

Fit = tuple[Floats, Floats]
# At some coefficients: the objective, its gradient, and its information.
Derivatives = tuple[float, Floats, Floats]

_MAX_STEPS = 100
_TOLERANCE = 1e-6


class NoFitError(ValueError):
    """The regression has no finite solution."""


def fit_calibration(design: Floats, observed: Observed, time: float) -> Fit:
    """By Cox's model where it applies, and otherwise by pseudo-values."""
    has_competing = (observed.outcome.event & ~observed.case).any()
    if has_competing or observed.censoring.is_conditional or design.shape[1] == 1:
        return _fit_pseudo_values(design, observed, time)
    return _fit_cox(design[:, 1:], observed, time)


def to_risk(log_hazard: Floats) -> tuple[Floats, Floats]:
    """The risks, and their derivatives."""
    hazard = np.exp(np.minimum(log_hazard, 30))
    return -np.expm1(-hazard), hazard * np.exp(-hazard)


def _fit_pseudo_values(design: Floats, observed: Observed, time: float) -> Fit:
    """Least squares on each row's infinitesimal-jackknife value of the observed risk."""
    risk, weight = observed.risk(time), observed.outcome.weight
    pseudo = risk.value + risk.influence() * weight.sum() / weight

    def expand(coefficients: Floats) -> Derivatives:
        fitted, slope = to_risk(design @ coefficients)
        errors, rise = pseudo - fitted, design.T * slope
        return -(weight @ errors**2) / 2, rise @ (weight * errors), (rise * weight) @ rise.T

    start = np.zeros(design.shape[1])
    start[0] = np.log(-np.log1p(-np.clip(risk.value, 1e-9, 1 - 1e-9)))
    coefficients, inverse = _maximise(expand, start)
    fitted, slope = to_risk(design @ coefficients)
    return coefficients, design @ inverse * (weight * slope * (pseudo - fitted))[:, None]


def _fit_cox(covariates: Floats, observed: Observed, time: float) -> Fit:
    """With follow-up cut at the time. Efron's correction counts tied patients, not rows."""
    outcome = observed.outcome
    outcome = replace(outcome, time=np.minimum(outcome.time, time), event=observed.failed_by(time))
    repeated = pd.DataFrame({"subject": outcome.subject, "time": outcome.time}).duplicated()
    likelihood = PartialLikelihood(outcome, patients=outcome.count * ~repeated.to_numpy())

    def expand(coefficients: Floats) -> Derivatives:
        fit = likelihood(covariates @ coefficients)
        return fit.value, covariates.T @ fit.residual, fit.information(covariates)

    coefficients, inverse = _maximise(expand, np.zeros(covariates.shape[1]))
    score = covariates @ coefficients
    fit = likelihood(score)
    influence = fit.score_residuals(covariates) @ inverse
    hazard, own, slope = fit.baseline(covariates)
    of_baseline = (own + influence @ slope) / hazard
    intercept = np.log(hazard) - score.max()
    return np.append(intercept, coefficients), np.column_stack([of_baseline, influence])


def _maximise(
    expand: Callable[[Floats], Derivatives], coefficients: Floats
) -> tuple[Floats, Floats]:
    """The maximum and the inverse information there, by Newton's method with step halving."""
    value, gradient, information = expand(coefficients)
    length = 1.0
    for _ in range(_MAX_STEPS):
        if np.linalg.cond(information) > 1e12:
            break
        inverse = np.linalg.inv(information).astype(np.float64)
        step = length * inverse @ gradient
        if np.abs(step).max() < _TOLERANCE:
            return coefficients + step, inverse
        trial = expand(coefficients + step)
        if trial[0] >= value - 1e-13 * abs(value):
            coefficients, length = coefficients + step, 1.0
            value, gradient, information = trial
        else:
            length /= 2
    raise NoFitError("its calibration model has no finite fit, as happens with few events")
