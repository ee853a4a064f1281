"""The fitted tree, in the covariates' own units. This is what is printed and what predicts."""

from dataclasses import dataclass

import numpy as np

from pysurvq._utils.arrays import Booleans, Floats, Integers, row_chunks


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
    is_binary: Booleans  # per column: it held only 0 and 1
    coefficients: Floats
    constant: Floats
    left: Integers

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
                going = self.left[node] > 0
                rows, x, node = rows[going], x[going], (self.left[node] + (here >= 0))[going]
        return leaf, value
