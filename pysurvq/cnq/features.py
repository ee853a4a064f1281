"""The networks' inputs: bounded functions of each covariate that do not depend on its units."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import DTypeLike, NDArray
from scipy.special import ndtri

from pysurvq.checks import Floats, Integers
from pysurvq.distributions import row_chunks

_KNOT_SHARES = np.array([0, 0.01, 0.03, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.97, 0.99, 1])
_MAX_CURVED = 50
N_CURVES = 4


@dataclass(frozen=True, eq=False)
class Features:
    """The normal score of every column, then a plain value and curves for the `curved` ones.

    Row j of `knots` holds values of column j, and `scores` holds their normal scores.
    """

    knots: Floats
    scores: Floats
    curved: Integers
    plain: Floats  # each curved column's standardised value at its knots

    @classmethod
    def learn(cls, matrix: Floats, *, curves: bool) -> Self:
        shape = (matrix.shape[1], len(_KNOT_SHARES))
        knots, scores, plain = np.empty(shape), np.empty(shape), np.empty(shape)
        for j, column in enumerate(matrix.T):
            knots[j], scores[j], plain[j] = _describe(np.sort(column))
        curved = np.flatnonzero((np.diff(knots) > 0).sum(axis=1) >= 2)
        curved = curved if curves and len(curved) <= _MAX_CURVED else curved[:0]
        skew = (plain - scores)[curved] / 2
        scores[curved] += skew
        return cls(knots, scores, curved, skew)

    @property
    def n_straight(self) -> int:
        """The number of scores and plain values, which come before the curves."""
        return max(1, len(self.knots) + len(self.curved))

    @property
    def size(self) -> int:
        return self.n_straight + N_CURVES * len(self.curved)

    def transform(self, matrix: Floats, dtype: DTypeLike = np.float64) -> NDArray[np.floating]:
        """(n, size) inputs. With no covariates there is one, and it is 0."""
        inputs = np.zeros((len(matrix), self.size), dtype=dtype)
        for j, (knots, scores) in enumerate(zip(self.knots, self.scores, strict=True)):
            inputs[:, j] = np.interp(matrix[:, j], knots, scores)
        for place, (j, plain) in enumerate(zip(self.curved, self.plain, strict=True)):
            inputs[:, len(self.knots) + place] = np.interp(matrix[:, j], self.knots[j], plain)
        for rows in row_chunks(len(matrix), self.size):
            inputs[rows, self.n_straight :] = _curves(inputs[rows, self.curved])
        return inputs


def _describe(ordered: Floats) -> tuple[Floats, Floats, Floats]:
    n = len(ordered)
    # The second and second-last knots step in from the ends, so that one wild value moves neither.
    positions = np.clip(np.round(_KNOT_SHARES * (n - 1)).astype(np.intp), 1, n - 2)
    positions[[0, -1]] = 0, n - 1
    knots = ordered[positions]
    ranks = (np.searchsorted(ordered, knots) + np.searchsorted(ordered, knots, "right")) / (2 * n)
    if (np.diff(knots) > 0).sum() < 2:
        # An indicator is coded two units apart however rare it is, like a balanced one.
        return knots, 4 * (ranks - 0.5), ranks
    margin = (knots[-2] - knots[1]) / 2 or np.inf
    plain = np.clip(knots, knots[1] - margin, knots[-2] + margin)
    sample = ordered[:: max(1, n // 2000)]
    return knots, *(_standardise(v, knots, sample) for v in (ndtri(ranks), plain))


def _standardise(values: Floats, knots: Floats, sample: Floats) -> Floats:
    values = (values - values[0]) / (values[-1] - values[0])
    seen = np.interp(sample, knots, values)
    return (values - seen.mean()) / max(seen.std(), 0.05)


def _curves(scores: NDArray[np.floating]) -> NDArray[np.floating]:
    """Waves of each score, with amplitudes that fall as they get rougher."""
    order = np.arange(2, 2 + N_CURVES, dtype=scores.dtype)
    phase = (np.clip(scores, -3.5, 3.5) + 3.5) * (np.pi / 7)
    waves = np.cos(phase[:, :, None] * order) * (2 / order) ** 2
    return waves.reshape(len(scores), scores.shape[1] * N_CURVES)
