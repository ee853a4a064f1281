"""Bounded, increasing functions of each column that do not depend on its units."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray
from scipy.special import ndtri

from pysurvq._utils.arrays import Booleans, Floats, Integers

_KNOT_SHARES = np.array([0, 0.01, 0.03, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.97, 0.99, 1])


@dataclass(frozen=True, eq=False)
class NormalScores:
    """Column j is interpolated between `knots[j]` and `values[j]`, and is flat beyond them."""

    knots: Floats
    values: Floats

    def __getitem__(self, columns: Integers) -> Self:
        return type(self)(self.knots[columns], self.values[columns])

    @property
    def graded(self) -> Booleans:
        """Which columns take more than two values."""
        return _is_graded(self.knots)

    def transform(self, matrix: Floats, dtype: DTypeLike = np.float64) -> NDArray[Any]:
        scores = np.empty(matrix.shape, dtype=dtype)
        for j, (knots, values) in enumerate(zip(self.knots, self.values, strict=True)):
            scores[:, j] = np.interp(matrix[:, j], knots, values)
        return scores


def learn_scores(matrix: Floats) -> tuple[NormalScores, NormalScores]:
    """Each column's normal score and its plain value with outliers drawn in, both standardised."""
    knots, normal, plain = np.empty((3, matrix.shape[1], len(_KNOT_SHARES)))
    n = len(matrix)
    # The second and second-last knots step in from the ends, so that one wild value moves neither.
    positions = np.clip(np.round(_KNOT_SHARES * (n - 1)).astype(np.intp), 1, n - 2)
    positions[[0, -1]] = 0, n - 1
    for j, column in enumerate(matrix.T):
        ordered = np.sort(column)
        knots[j] = ordered[positions]
        normal[j], plain[j] = _describe(ordered, knots[j])
    return NormalScores(knots, normal), NormalScores(knots, plain)


def _is_graded(knots: Floats) -> Booleans:
    return np.asarray((np.diff(knots) > 0).sum(axis=-1) >= 2)


def _describe(ordered: Floats, knots: Floats) -> tuple[Floats, Floats]:
    n = len(ordered)
    ranks = (np.searchsorted(ordered, knots) + np.searchsorted(ordered, knots, "right")) / (2 * n)
    if not _is_graded(knots):
        # An indicator is coded two units apart however rare it is, like a balanced one.
        return 4 * (ranks - 0.5), 4 * (ranks - 0.5)
    margin = (knots[-2] - knots[1]) / 2 or np.inf
    plain = np.clip(knots, knots[1] - margin, knots[-2] + margin)
    sample = ordered[:: max(1, n // 2000)]
    return _standardise(ndtri(ranks), knots, sample), _standardise(plain, knots, sample)


def _standardise(values: Floats, knots: Floats, sample: Floats) -> Floats:
    values = (values - values[0]) / (values[-1] - values[0])
    seen = np.interp(sample, knots, values)
    return (values - seen.mean()) / max(seen.std(), 0.05)
