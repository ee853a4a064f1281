"""Sums over comparable pairs in O(n log n), without listing the pairs.

A pair is comparable if its first member has an event and its second is known to outlive it: a
later time, or censoring at the same time. It agrees if the first has the higher risk, and a tie
in risk counts as half.
"""

from typing import Any

import numpy as np

from pysurvq._utils.arrays import Floats, Integers
from pysurvq.data.outcomes import Outcome

_ROUNDING = 1e-13


def exit_order(outcome: Outcome) -> Integers:
    """Ranks such that an event is comparable with exactly the rows of higher rank."""
    return 2 * dense_ranks(outcome.time) + ~outcome.event


def dense_ranks(values: np.ndarray) -> Integers:
    return np.unique(values, return_inverse=True)[1]


def risk_ranks(risk: Floats) -> Integers:
    """Dense ranks in which risks that differ only by rounding are tied.

    A matrix product can round two equal rows differently, by where they stand in the matrix.
    """
    distinct, position = np.unique(risk, return_inverse=True)
    size = np.minimum(np.abs(distinct[1:]), np.abs(distinct[:-1]))
    return np.append(0, np.cumsum(np.diff(distinct) >= _ROUNDING * size))[position]


def share_agreeing(agreeing: Any, comparable: Any) -> float:
    """NaN if no pair is comparable."""
    return float(np.clip(agreeing / comparable, 0, 1)) if comparable > 0 else np.nan


def weight_after(order: Integers, weight: Floats) -> Floats:
    """For each row, the weight of the rows that are higher in `order`."""
    from_here = np.cumsum(np.bincount(order, weight)[::-1])[::-1]
    return np.append(from_here, 0)[order + 1]


def weight_after_and_below(order: Integers, ranks: Integers, weight: Floats) -> Floats:
    """For each row, the weight of the rows higher in `order` and lower in `ranks`; ties halved."""
    if not ranks.any():
        return weight_after(order, weight) / 2
    # Rows level in `order` are listed by rising rank, so that they form no inversion.
    listed = np.argsort(order * (ranks.max() + 1) + ranks, kind="stable")
    order, ranks, weight = order[listed], ranks[listed], weight[listed]
    by_rank = np.argsort(ranks, kind="stable")
    sums = np.empty(len(order))
    tied = _tied_weight_after(order[by_rank], ranks[by_rank], weight[by_rank])
    sums[listed[by_rank]] = _inversions(by_rank, weight) + tied / 2
    return sums


def weight_before_and_above(order: Integers, ranks: Integers, weight: Floats) -> Floats:
    """The mirror image, which counts the agreeing pairs in which a row is the second member."""
    return weight_after_and_below(order.max() - order, ranks.max() - ranks, weight)


def _tied_weight_after(order: Integers, ranks: Integers, weight: Floats) -> Floats:
    """The rows come sorted by rank and then by order."""
    last_of_rank = np.append(ranks[1:] != ranks[:-1], True)
    last_of_both = last_of_rank | np.append(order[1:] != order[:-1], True)
    total = np.cumsum(weight)

    def total_at_next(flags: np.ndarray) -> Floats:
        return total[flags][np.cumsum(flags) - flags]

    return total_at_next(last_of_rank) - total_at_next(last_of_both)


def _inversions(by_rank: Integers, weight: Floats) -> Floats:
    """For the rows `by_rank`, the weight of the rows that stand later and rank lower.

    This is a radix sort from the highest bit. Ranks that share their higher bits lie in one
    block, in their first order, and each with the next bit set outranks those without it.
    """
    n_rows = len(weight)
    size = 1 << (n_rows - 1).bit_length()
    ranks = np.arange(size, dtype=np.int32)
    ranks[by_rank] = np.arange(n_rows)
    weight, sums = np.pad(weight, (0, size - n_rows)), np.zeros(size)
    half = size // 2
    steps, low_total = np.arange(half), np.zeros(half + 1)
    for bit in (size >> shift for shift in range(1, size.bit_length())):
        is_high = (ranks & bit) > 0
        high = np.flatnonzero(is_high)
        moved = np.concatenate([np.flatnonzero(~is_high), high])
        ranks, weight, sums = ranks[moved], weight[moved], sums[moved]
        np.cumsum(weight[:half], out=low_total[1:])
        sums[half:] += np.repeat(low_total[bit::bit], bit) - low_total[high - steps]
    result = np.empty(size)
    result[ranks] = sums
    return result[:n_rows]
