"""The quantile levels of an analysis."""

import numpy as np
from numpy.typing import ArrayLike

from pysurvq._utils.arrays import Floats
from pysurvq._utils.checks import check_taus


def sorted_taus(taus: ArrayLike) -> Floats:
    """The distinct levels, in order."""
    levels = np.unique(check_taus(taus))
    if not len(levels):
        raise ValueError("`taus` is empty. Give at least one level, such as 0.5.")
    return levels
