"""Newton's method for a likelihood whose prior is learned along the way."""

from collections.abc import Callable

import numpy as np

from pysurvq._utils.arrays import Floats
from pysurvq.regression.likelihood import Expansion
from pysurvq.regression.shrinkage import Shrinkage

_MAX_TRIES = 20
# The information understates the curvature in the frailty, so full steps can swing about the top.
# One is cut back if it ends on a downward slope this steep, beside the upward one at its start.
_OVERSHOOT = 0.3


def maximise(
    expand: Callable[[Floats], Expansion],
    shrinkage: Shrinkage,
    coefficients: Floats,
    *,
    dispersion: float,
    max_steps: int,
    tolerance: float,
) -> tuple[Floats, Expansion]:
    """Climb until a step's squared length, measured by the information, is within `tolerance`.

    `dispersion` divides the evidence, for weights and clusters (equation 8).
    """
    here = expand(coefficients)
    for _ in range(max_steps):
        score, information = here.score, here.information
        shrinkage.update(*here.as_normal(coefficients, dispersion))
        penalty = dispersion / shrinkage.variances
        step = np.linalg.solve(information + np.diag(penalty), score - penalty * coefficients)
        coefficients, here = _climb(expand, penalty, coefficients, here, step)
        if step @ information @ step < tolerance:
            break
    return coefficients, here


def without_each_fold(
    coefficients: Floats, fold_scores: Floats, information: Floats, penalty: Floats
) -> Floats:
    """(folds, coefficients): one Newton step stands in for each refit (equation 10)."""
    remaining = information * (1 - 1 / len(fold_scores)) + np.diag(penalty)
    return coefficients - np.linalg.solve(remaining, fold_scores.T).T


def _climb(
    expand: Callable[[Floats], Expansion],
    penalty: Floats,
    coefficients: Floats,
    here: Expansion,
    step: Floats,
) -> tuple[Floats, Expansion]:
    """Take the step, or as much of it as reaches the top of the penalised likelihood along it."""

    def height_and_slope(at: Floats, expansion: Expansion) -> tuple[float, float]:
        gradient = expansion.score - penalty * at
        return expansion.value - float(penalty @ at**2) / 2, float(gradient @ step)

    height, slope = height_and_slope(coefficients, here)
    share = 1.0
    for _ in range(_MAX_TRIES):
        trial = coefficients + share * step
        # A step too far overflows, and its value then fails the test.
        with np.errstate(all="ignore"):
            there = expand(trial)
            new_height, new_slope = height_and_slope(trial, there)
        if not (new_height >= height and np.isfinite(there.information).all()):
            share /= 2
        elif new_slope < -_OVERSHOOT * slope:
            share *= max(0.2, slope / (slope - new_slope))
        else:
            return trial, there
    return coefficients, here
