"""Putting covariates on one scale, so that neither units nor a wild value changes the fit."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from pysurvq._utils.arrays import Floats, Integers

_DIGITS = 4
_FENCE = 0.5  # how far past the bulk of a covariate a cap lies, as a share of the bulk's width


def round_to(values: Floats | float, scale: Floats | float) -> Floats:
    """Round to the decimal place of `scale`'s last significant digit, exactly as it will print."""
    values, scale = np.broadcast_arrays(values, scale)
    places = _DIGITS - 1 - np.floor(np.log10(np.where(scale == 0, 1, np.abs(scale)))).astype(int)
    rounded = map(round, values.ravel().tolist(), places.ravel().tolist())
    return np.fromiter(rounded, dtype=np.float64).reshape(values.shape)


@dataclass(frozen=True, eq=False)
class Scaling:
    """The columns that vary, with caps for those that had outliers, then a mean and a spread."""

    columns: Integers
    low: Floats
    high: Floats
    centre: Floats
    spread: Floats

    @classmethod
    def learn(cls, matrix: Floats, weight: Floats, *, skip: Integers) -> Self:
        # The bulk is the central 90% of a small cohort, and nearly all of a large one.
        tail = math.ceil(min(0.05 * len(matrix), math.sqrt(len(matrix))))
        least, bottom, top, most = np.sort(matrix, axis=0)[[0, tail, -1 - tail, -1]]
        reach = _FENCE * (top - bottom)
        low, high = round_to(bottom - reach, reach), round_to(top + reach, reach)
        low = np.where((reach > 0) & (least < low), low, -np.inf)
        high = np.where((reach > 0) & (most > high), high, np.inf)
        capped, share = np.clip(matrix, low, high), weight / weight.sum()
        centre = share @ capped
        capped -= centre
        spread = np.sqrt(share @ np.square(capped, out=capped))
        varies = (most > least) & (spread > 1e-12 * np.abs(centre))  # by more than rounding
        varies[skip] = False
        return cls(np.arange(len(centre)), low, high, centre, spread)[np.flatnonzero(varies)]

    def __getitem__(self, positions: Integers) -> Self:
        return type(self)(*(values[positions] for values in vars(self).values()))

    def capped(self, matrix: Floats) -> Floats:
        values = matrix.take(self.columns, axis=1)
        return np.clip(values, self.low, self.high, out=values)

    def __call__(self, matrix: Floats) -> Floats:
        scaled = self.capped(matrix)
        scaled -= self.centre
        scaled /= self.spread
        return scaled
