"""Putting covariates on one scale, so that neither units nor a wild value changes the fit."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pysurvq.checks import Floats

DIGITS = 4
_TAIL = 0.05
_FENCE = 0.5  # how far past the central 90% of a covariate a cap lies, as a share of its width


def round_to(values: Floats | float, scale: Floats | float) -> Floats:
    """Round to the decimal place of `scale`'s last significant digit, exactly as it will print."""
    values, scale = np.broadcast_arrays(values, scale)
    places = DIGITS - 1 - np.floor(np.log10(np.where(scale == 0, 1, np.abs(scale)))).astype(int)
    rounded = map(round, values.ravel().tolist(), places.ravel().tolist())
    return np.fromiter(rounded, dtype=np.float64).reshape(values.shape)


@dataclass(frozen=True, eq=False)
class Scaling:
    """Caps for the covariates that had outlying values in training, then a mean and a spread."""

    low: Floats
    high: Floats
    centre: Floats
    spread: Floats

    @classmethod
    def learn(cls, matrix: Floats, weight: Floats) -> Self:
        inner = int(np.ceil(_TAIL * (len(matrix) - 1)))
        least, bottom, top, most = np.sort(matrix, axis=0)[[0, inner, -1 - inner, -1]]
        reach = _FENCE * (top - bottom)
        low, high = round_to(bottom - reach, reach), round_to(top + reach, reach)
        low = np.where((reach > 0) & (least < low), low, -np.inf)
        high = np.where((reach > 0) & (most > high), high, np.inf)
        capped, share = np.clip(matrix, low, high), weight / weight.sum()
        centre = share @ capped
        capped -= centre
        spread = np.sqrt(share @ np.square(capped, out=capped))
        # An infinite spread turns a constant column, or one that varies by rounding, into zeros.
        varies = spread > 1e-12 * np.abs(centre)
        return cls(low, high, centre, np.where(varies & (most > least), spread, np.inf))

    def __call__(self, matrix: Floats) -> Floats:
        scaled = np.clip(matrix, self.low, self.high)
        scaled -= self.centre
        scaled /= self.spread
        return scaled
