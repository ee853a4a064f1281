"""Restricted means: the area under each row's survival curve."""

from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from pysurvq._utils.arrays import Floats

if TYPE_CHECKING:
    from pysurvq.distributions.base import Distribution

# Both trade the accuracy for smooth curves, about 1 in 10,000, against time.
LEVEL_NODES, _TIME_NODES = 32, 64


@cache
def gauss_legendre(size: int) -> tuple[Floats, Floats]:
    """The nodes and weights of a mean over (0, 1)."""
    nodes, weights = np.polynomial.legendre.leggauss(size)
    return (nodes + 1) / 2, weights / 2


def area_over_levels(distribution: "Distribution", horizon: float) -> Floats:
    """For smooth curves. Integrating quantiles resolves a narrow distribution as well as a wide."""
    nodes, weights = gauss_legendre(LEVEL_NODES)
    failed = 1 - distribution._survival(np.array([[horizon]]))
    time_lost = np.maximum(horizon - distribution._quantiles(failed * nodes), 0)
    return horizon - failed[:, 0] * (time_lost @ weights)


def area_over_time(distribution: "Distribution", breaks: Floats, horizon: float) -> Floats:
    """For curves that jump or bend at `breaks`, a matrix of one row or n. Exact for steps."""
    start = np.minimum(np.atleast_2d(distribution.start), horizon)
    inner = np.clip(breaks, start, horizon)
    ones = np.ones((len(inner), 1))
    edges = np.hstack([start * ones, inner, horizon * ones])
    used = np.flatnonzero(np.diff(edges).any(axis=0))
    nodes, weights = gauss_legendre(int(np.clip(_TIME_NODES // max(1, len(used)), 2, 16)))
    widths = np.diff(edges)[:, used, None]
    shape = (len(edges), len(used) * len(nodes))
    survival = distribution._survival((edges[:, used, None] + widths * nodes).reshape(shape))
    return start[:, 0] + (survival * (widths * weights).reshape(shape)).sum(axis=1)
