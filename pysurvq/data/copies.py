"""Whether identical rows are copies of one patient, or patients who happen to agree.

Patients agree by chance only where covariates and times are coarse, and then many more agree in
part. Copies, as from a bootstrap or a careless join, agree in everything or in nothing.
"""

import numpy as np

from pysurvq._utils.arrays import Booleans, Floats, Integers

# A row is isolated if chance would put fewer other rows than this on top of it.
_ISOLATED = 0.1
# Chance repeats a few percent of isolated events, and a bootstrap 42%.
_REPEATED_BY_COPYING = 0.3
# Fewer repeats than this may be a few large groups, such as controls who all survive.
_FEWEST_REPEATS = 10


def independent_patients(
    pattern: Integers, ending: Integers, event: Booleans, size: Floats
) -> Floats:
    """For each distinct row, how many of its `size` occurrences are different patients.

    `pattern` numbers the rows' distinct covariates, and `ending` their distinct outcomes.
    """
    n_neighbours = np.bincount(pattern)[pattern] - 1
    ending_share = np.bincount(ending)[ending] / len(size)
    isolated = n_neighbours * ending_share < _ISOLATED
    if not (
        _isolated_events_repeat(isolated & (ending_share < _ISOLATED), event, size)
        or _covariates_repeat_outcomes(n_neighbours == 0, pattern, ending, event, size)
    ):
        return size
    # Elsewhere copies and coincidences are mixed, as among those censored on the last day.
    copies_each = size[isolated & event].mean()
    return np.where(isolated, 1, np.maximum(np.round(size / copies_each), 1))


def _isolated_events_repeat(isolated: Booleans, event: Booleans, size: Floats) -> bool:
    """Whether times mostly tell events apart, and yet many events occur more than once."""
    repeated = size[isolated & event] > 1
    return bool(
        repeated.sum() >= _FEWEST_REPEATS
        and isolated[event].mean() > 0.5
        and repeated.mean() > _REPEATED_BY_COPYING
    )


def _covariates_repeat_outcomes(
    alone: Booleans, pattern: Integers, ending: Integers, event: Booleans, size: Floats
) -> bool:
    """Whether covariates mostly tell patients apart, and bring their outcome when they recur.

    This also finds copies of a few rows, or of censored rows alone. It is Cohen's kappa.
    """
    n_whole = np.sum(alone & (size > 1))
    if n_whole < _FEWEST_REPEATS or not event.any() or alone[event].mean() <= 0.5:
        return False
    pattern_size = np.bincount(pattern, size)[pattern]
    share = np.where(pattern_size > 1, size / pattern_size, 0)
    same_ending = (np.bincount(ending, size)[ending] - 1) / (size.sum() - 1)
    by_chance = share @ same_ending ** (pattern_size - 1)
    return bool(n_whole - by_chance > 0.5 * (share.sum() - by_chance))
