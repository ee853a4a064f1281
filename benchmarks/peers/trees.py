"""scikit-survival's survival tree and random survival forest."""

from dataclasses import replace
from typing import cast

import numpy as np
from sksurv.ensemble import RandomSurvivalForest
from sksurv.tree import SurvivalTree

from pysurvq import surv
from pysurvq._utils.arrays import Floats
from pysurvq.adapters import as_distribution
from pysurvq.data.outcomes import Outcome
from pysurvq.distributions import Curves, Distribution
from pysurvq.estimator import Cohort, SurvivalEstimator

_TIMES = 150


class SksurvTrees(SurvivalEstimator):
    """Its leaves hold 15 rows or more in the forest, as randomForestSRC's do, and 40 in the tree.

    The default of 3 gives curves too coarse for quantiles. Every node stores a whole curve, so
    times are grouped into 150, again as in randomForestSRC; without that a forest takes gigabytes.
    A tree with `max_leaves` has leaves of 20 rows or more, so that small cohorts can fill them.
    """

    def __init__(
        self, *, forest: bool, max_leaves: int | None = None, random_state: int | None = None
    ) -> None:
        self.forest = forest
        self.max_leaves = max_leaves
        self.random_state = random_state

    def _fit(self, cohort: Cohort) -> None:
        kind, leaf = (RandomSurvivalForest, 15) if self.forest else (SurvivalTree, 40)
        self.model_ = kind(
            min_samples_leaf=20 if self.max_leaves else leaf,
            max_leaf_nodes=self.max_leaves,
            random_state=self.random_state,
        )
        self.model_.fit(cohort.matrix, surv(_grouped(cohort.outcome), cohort.outcome.event))

    def _distribution(self, matrix: Floats) -> Distribution:
        curves = cast(Curves, as_distribution(self.model_, matrix))
        return replace(curves, end=self.max_time_)


def _grouped(outcome: Outcome) -> Floats:
    """Each time moved to the nearest of some quantiles of the event times."""
    shares = np.linspace(0, 1, _TIMES)
    grid = np.unique(np.quantile(outcome.time[outcome.event], shares, method="nearest"))
    return grid[np.searchsorted((grid[1:] + grid[:-1]) / 2, outcome.time)]
