"""The fitted tree, in the covariates' own units. This is what is printed and what predicts."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pysurvq._utils.arrays import Booleans, Floats, Integers, row_chunks
from pysurvq.nsotree.scaling import Scaling, round_to

# A sum that lands on its cut in decimal arithmetic has reached it, whatever binary rounding says.
_ROUNDING = 1e-12


def tidy(values: Floats | float) -> Floats:
    """Sums of short decimals, without the error of binary arithmetic."""
    return round_to(values, values, 11)


@dataclass(frozen=True, eq=False)
class Tree:
    """Nodes numbered from 0, level by level, each holding `coefficients @ x + constant`.

    `x` is a row's `columns`, capped at `low` and `high`. At a split, a row goes to the node `left`
    if that value is negative and to `left + 1` otherwise. At a leaf, `left` is 0 and the value is
    the log hazard.
    """

    columns: Integers
    low: Floats
    high: Floats
    coefficients: Floats
    constant: Floats
    left: Integers

    @classmethod
    def of(cls, scaling: Scaling, forms: Floats, left: Integers) -> Self:
        """From each node's constant and slopes in the capped inputs of `scaling`."""
        used = np.flatnonzero(forms[:, 1:].any(axis=0))
        spans = [np.arange(scaling.columns[j], scaling.stops[j]) for j in used]
        columns = np.unique(np.concatenate([used[:0], *spans]))
        coefficients = np.zeros((len(forms), len(columns)))
        low, high = np.zeros((2, len(columns)))
        for j, span in zip(used, spans, strict=True):
            places = np.searchsorted(columns, span)
            coefficients[:, places] += forms[:, [1 + j]]
            low[places], high[places] = scaling.low[j], scaling.high[j]
        return cls(columns, low, high, tidy(coefficients), forms[:, 0].copy(), left)

    def __post_init__(self) -> None:
        # A file could otherwise hold a loop, which `follow` would never leave.
        splits = np.flatnonzero(self.left)
        if (self.left[splits] <= splits).any() or len(self) != 2 * len(splits) + 1:
            raise ValueError("The nodes do not form a tree.")

    def __len__(self) -> int:
        return len(self.left)

    @property
    def is_leaf(self) -> Booleans:
        return self.left == 0

    @property
    def parent(self) -> Integers:
        """Each node's parent; -1 for the root."""
        return np.append(-1, np.repeat(np.flatnonzero(self.left), 2))

    @property
    def depth(self) -> Integers:
        depth = np.zeros(len(self), dtype=np.intp)
        for node, parent in enumerate(self.parent[1:], start=1):
            depth[node] = depth[parent] + 1
        return depth

    def total_below(self, values: Integers | Booleans) -> Integers:
        """Each node's sum of a count that is given for the leaves."""
        totals = values.astype(np.intp)
        for node in np.flatnonzero(self.left)[::-1]:
            totals[node] = totals[self.left[node]] + totals[self.left[node] + 1]
        return totals

    def follow(self, matrix: Floats) -> tuple[Integers, Floats]:
        """Each row's leaf and log hazard."""
        leaf, value = np.zeros(len(matrix), dtype=np.intp), np.empty(len(matrix))
        for chunk in row_chunks(len(matrix), 8 * len(self.columns)):
            x = matrix[chunk].take(self.columns, axis=1).clip(self.low, self.high)
            rows, node = np.arange(len(x)) + chunk.start, leaf[chunk].copy()
            while len(rows):
                here = (self.coefficients[node] * x).sum(axis=1) + self.constant[node]
                leaf[rows], value[rows] = node, here
                going, yes = self.left[node] > 0, here >= -_ROUNDING * np.abs(self.constant[node])
                rows, x, node = rows[going], x[going], (self.left[node] + yes)[going]
        return leaf, value
