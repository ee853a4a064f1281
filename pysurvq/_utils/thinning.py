"""A few rows or steps that stand for many, so that a calculation has a bounded cost."""

import numpy as np

from pysurvq._utils.arrays import Floats, Integers


def even_positions(size: int, most: int) -> Integers:
    """All of `size` positions or, if there are more than `most`, that many from first to last."""
    return np.linspace(0, size - 1, min(size, most)).round().astype(np.intp)


def representatives(key: Floats, weight: Floats, most: int) -> tuple[Integers, Floats]:
    """At most `most` rows, evenly spaced by weight in the order of `key`, and their new weights."""
    if len(key) <= most:
        return np.arange(len(key)), weight
    order = np.argsort(key, kind="stable")
    ends = np.cumsum(weight[order])
    picked = order[np.searchsorted(ends, (np.arange(most) + 0.5) * ends[-1] / most)]
    rows, times_picked = np.unique(picked, return_counts=True)
    return rows, times_picked * ends[-1] / most
