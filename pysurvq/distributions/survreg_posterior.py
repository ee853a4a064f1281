"""Draws of a parametric regression such as `survreg`'s, from the covariance of its estimates."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from pysurvq._utils.arrays import Floats, Integers
from pysurvq.distributions.linear import LocationScale
from pysurvq.distributions.posterior import Posterior, standard_normals


@dataclass(frozen=True, eq=False)
class LocationScalePosterior(Posterior):
    """Draws in which the coefficients and the log of each stratum's scale are jointly normal.

    Attributes
    ----------
    estimate : LocationScale
        The predictions for n rows.
    design : (n, p) array
        Their design.
    stratum : (n,) array of int
        Which of the s scales each has.
    root : (p + s, p + s) array
        A root of the covariance of the coefficients and the log scales.
    """

    estimate: LocationScale
    design: Floats
    stratum: Integers
    root: Floats

    def __getitem__(self, rows: Any) -> Self:
        return replace(
            self, estimate=self.estimate[rows], design=self.design[rows], stratum=self.stratum[rows]
        )

    def draw(self, index: int) -> LocationScale:
        """One draw of the coefficients and scales.

        Parameters
        ----------
        index : int
            The number of the draw.

        Returns
        -------
        LocationScale
            The rows' predictions under that draw.
        """
        change = self.root @ standard_normals(index, len(self.root))
        coefficients, log_scales = np.split(change, [self.design.shape[1]])
        return replace(
            self.estimate,
            location=self.estimate.location + self.design @ coefficients,
            scale=self.estimate.scale * np.exp(log_scales)[self.stratum],
        )
