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
N_NORMALS = 4 * _N_FREQUENCIES + 1
# Below this log cumulative hazard, few events show the shape of a patient's curve. Its error grows
# with the distance, at this multiple of the surface's size. Starting higher widens every interval.
_TAIL, _OF_TAIL = -3.0, 1.5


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

    def draw(self, features: Floats, log_hazards: Floats, normals: Floats) -> tuple[Floats, ...]:
        """The errors of each row's location and log spread, and of those log cumulative hazards."""
        of_location, of_spread = normals[1:].reshape(2, -1) @ features.T
        in_tail = np.minimum(log_hazards - _TAIL, 0)
        return of_location, _OF_SPREAD * of_spread, _OF_TAIL * self.size * normals[0] * in_tail


@cache
def _frequencies(n_columns: int) -> Floats:
    # RandomState's streams never change, so a saved model keeps its intervals.
    normals = np.random.RandomState(0).standard_normal((n_columns, _N_FREQUENCIES))
    return normals * np.sqrt(_ROUGHNESS / max(1, n_columns))
