"""What the regression's form leaves out, as a random surface that widens its intervals."""

from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np

from pysurvq._utils.arrays import Booleans, Floats, Integers
from pysurvq.regression.lack_of_fit import LackOfFit

# A truth that bends is expected to bend in unmodelled ways too, with this share of the variance.
# More makes intervals cover a complicated truth more often, and widens them for a simpler one.
_UNMODELLED_SHARE = 0.5
# Unmodelled variance of so many standard errors could have escaped the test of fit.
_UNDETECTED = 1.8
# The standard deviation of the log spread's surface, over that of the location's.
_OF_SPREAD = 0.3
# The mean squared frequency. A rougher surface averages out sooner over a group of patients.
_ROUGHNESS = 9
_N_FREQUENCIES = 8
N_NORMALS = 4 * _N_FREQUENCIES


@dataclass(frozen=True, eq=False)
class Discrepancy:
    """A function of `columns`, whose standard deviation is `size` in every row (equation 11)."""

    size: float
    columns: Integers

    @classmethod
    def of(cls, test: LackOfFit, nonlinear_variance: float, unpenalized: Booleans) -> Self:
        """The data settle an unpenalized variable's mean effect, so the surface ignores it."""
        expected, limit = _UNMODELLED_SHARE * nonlinear_variance, _UNDETECTED * test.resolution
        undetected = expected * limit / (expected + limit)
        return cls(
            float(np.sqrt(test.variance + undetected)), test.columns[~unpenalized[test.columns]]
        )

    def features(self, scores: Floats) -> Floats:
        """(n, 2 * frequencies) random Fourier features, whose squares sum to `size` squared."""
        phases = scores[:, self.columns] @ _frequencies(len(self.columns))
        return np.hstack([np.cos(phases), np.sin(phases)]) * (self.size / np.sqrt(_N_FREQUENCIES))

    @staticmethod
    def draw(features: Floats, normals: Floats) -> tuple[Floats, Floats]:
        """The errors of the location and of the log spread."""
        of_location, of_spread = normals.reshape(2, -1) @ features.T
        return of_location, _OF_SPREAD * of_spread


@cache
def _frequencies(n_columns: int) -> Floats:
    # RandomState's streams never change, so a saved model keeps its intervals.
    normals = np.random.RandomState(0).standard_normal((n_columns, _N_FREQUENCIES))
    return normals * np.sqrt(_ROUGHNESS / max(1, n_columns))
