"""Newton's method for a likelihood whose prior is learned along the way."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pysurvq._utils.arrays import Floats
from pysurvq.cnq.start.likelihood import Expansion
from pysurvq.cnq.start.shrinkage import Shrinkage

_MAX_STEPS = 15
_MAX_HALVINGS = 20
_TOLERANCE = 4e-4  # of the squared length of a step, per event


class Posterior(NamedTuple):
    mode: Floats
    covariance: Floats
    without_folds: Floats  # the mode with each fold left out


def maximise(
    expand: Callable[[Floats], Expansion], prior: Shrinkage, start: Floats, n_events: int
) -> Posterior:
    vector, here = start, expand(start)
    for _ in range(_MAX_STEPS):
        score, information = here.fold_scores.sum(axis=0), here.information
        prior.update(
            information / here.dispersion, (score + information @ vector) / here.dispersion
        )
        penalty = prior.precision * here.dispersion
        step = np.linalg.solve(information + np.diag(penalty), score - penalty * vector)
        settled = step @ information @ step < _TOLERANCE * min(n_events, 10_000)
        vector, here = _climb(expand, penalty, vector, here, step)
        if settled:
            break
    covariance = np.linalg.inv(here.information + np.diag(penalty)) * here.dispersion
    # One Newton step from the full fit stands in for a refit without each fold.
    remaining = here.information * (1 - 1 / len(here.fold_scores)) + np.diag(penalty)
    return Posterior(vector, covariance, vector - np.linalg.solve(remaining, here.fold_scores.T).T)


def _climb(
    expand: Callable[[Floats], Expansion],
    penalty: Floats,
    vector: Floats,
    here: Expansion,
    step: Floats,
) -> tuple[Floats, Expansion]:
    for halvings in range(_MAX_HALVINGS):
        trial = vector + step / 2**halvings
        # A step too far overflows or makes time run backward, and its value then fails the test.
        with np.errstate(all="ignore"):
            there = expand(trial)
        if there.value - penalty @ trial**2 / 2 >= here.value - penalty @ vector**2 / 2:
            return trial, there
    return vector, here
