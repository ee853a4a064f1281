"""A few rows that stand for many, where a calculation is repeated for every draw of a model."""

from dataclasses import replace

import numpy as np

from pysurvq._utils.arrays import Floats, Integers
from pysurvq.distributions import Distribution
from pysurvq.distributions.derived import Derived
from pysurvq.distributions.mixture import Mixture


def representatives(key: Floats, weight: Floats, most: int) -> tuple[Integers, Floats]:
    """At most `most` rows, evenly spaced by weight in the order of `key`, and their new weights."""
    if len(key) <= most:
        return np.arange(len(key)), weight
    order = np.argsort(key, kind="stable")
    ends = np.cumsum(weight[order])
    picked = order[np.searchsorted(ends, (np.arange(most) + 0.5) * ends[-1] / most)]
    rows, times_picked = np.unique(picked, return_counts=True)
    return rows, times_picked * ends[-1] / most


def one_completion_each(distribution: Distribution) -> Distribution:
    """Rows with missing covariates at one plausible value each, for the draws of a sum over rows.

    A patient's own draws vary what is missing too. That averages out over patients, but those
    draws move every patient the same way at once.
    """
    if isinstance(distribution, Mixture):
        turn = np.arange(len(distribution)) % distribution.size
        return distribution.base[distribution.first + turn]
    if isinstance(distribution, Derived):
        return replace(distribution, base=one_completion_each(distribution.base))
    return distribution
