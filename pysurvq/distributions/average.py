"""The mean curve of a cohort, with its limits."""

import numpy as np

from pysurvq._utils.arrays import Floats, row_chunks
from pysurvq._utils.thinning import representatives
from pysurvq.distributions.base import Distribution
from pysurvq.distributions.intervals import Interval, hazard_limits, normal_quantile
from pysurvq.distributions.mixture import one_completion_each

# The draws are averaged over this many rows, spread over the range of risk. More take longer.
_ROWS_PER_DRAW = 200


def mean_survival(distribution: Distribution, times: Floats, weight: Floats) -> Floats:
    """(m,) weighted means of the rows' curves, in bounded memory."""
    chunks = row_chunks(len(distribution), len(times))
    return sum(weight[rows] @ distribution[rows].survival(times) for rows in chunks) / weight.sum()


def mean_survival_interval(
    distribution: Distribution, times: Floats, weight: Floats, confidence: float
) -> Interval:
    """The mean curve with limits for the error of the fit. The rows themselves are held fixed."""
    z, estimate = normal_quantile(confidence), mean_survival(distribution, times, weight)
    rows, weight = representatives(distribution.risk(), weight, _ROWS_PER_DRAW)
    few = one_completion_each(distribution[rows])
    with np.errstate(divide="ignore"):
        draws = (-np.log(mean_survival(draw, times, weight)) for draw in few.draws())
        return Interval(estimate, *hazard_limits(-np.log(np.minimum(estimate, 1)), draws, z))
