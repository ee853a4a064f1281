"""The sparse Cox score that a tree's leaves are made of (docs/nsotree.md, "The score")."""

import math
from dataclasses import dataclass

import numpy as np

from pysurvq._utils.arrays import Booleans, Floats, Integers
from pysurvq.nonparametric.partial_likelihood import PartialLikelihood

# The path of thresholds, in standard errors. The first keeps only what is beyond doubt, the last
# nearly everything, and a finer step would buy little with its time.
_FIRST, _LAST, _STEP = 3.5, 0.3, 0.8
# The path ends once its support is this far below the best, since it does not recover.
_GIVE_UP = 20.0
# Up to this many inputs are all worked on at once; of more, this many may join at a time.
_WORKING = 60
# Below this threshold wider data have many weak, correlated effects, so their ridge is multiplied.
_CLEAR, _WIDE_RIDGE = 1.6, 5.0
# The likelihood is expanded anew when its quadratic may be wrong by about this much.
_PATH_ERROR, _FINAL_ERROR = 0.05, 1e-7
# A term picked from many costs more, by this power of the breadth, or noise would find a score.
_SEARCH = 0.2
_MAX_STEPS = 30
# Too little to shrink anything, but enough to solve for inputs that repeat each other.
NO_RIDGE = 1e-5


@dataclass(frozen=True, eq=False)
class LassoFit:
    coefficients: Floats
    threshold: float
    support: float  # the log likelihood, less a price for each degree of freedom


class Lasso:
    """Penalised Cox regressions on one design, each starting from the one before.

    Every coefficient has its `ridge`. Those that are `sparse` also have a log penalty, which
    starts as a lasso and fades for large coefficients, and a further ridge.
    """

    def __init__(
        self,
        likelihood: PartialLikelihood,
        design: Floats,
        ridge: Floats,
        sparse: Booleans,
        *,
        offset: Floats | float = 0.0,
        max_steps: int | None = None,
    ) -> None:
        self.likelihood, self.design, self.offset = likelihood, design, offset
        self.fixed_ridge, self.sparse, self.max_steps = ridge, sparse, max_steps or _MAX_STEPS
        self.n_events = max(1.0, likelihood.observed.sum())
        # More inputs offer more noise to fit, so the path starts higher.
        self.breadth = math.sqrt(1 + math.log10(max(1, sparse.sum() / 10)))
        self._move_to(np.zeros(design.shape[1]))

    def best(self) -> LassoFit:
        """The score that the data support best, along a path from few terms to many."""
        path = [self.fit(threshold := _FIRST * self.breadth, _PATH_ERROR)]
        while (threshold := threshold * _STEP ** (1 / self.breadth**2)) > _LAST:
            path.append(self.fit(threshold, _PATH_ERROR))
            if path[-1].support < max(score.support for score in path) - _GIVE_UP:
                break
        best = max(path, key=lambda score: round(score.support, 6))
        # A lead that chance could give, and that is tiny per event, is not worth more terms.
        if best.support < path[0].support + min(math.sqrt(self.n_events) / 10, 6) - 1:
            best = path[0]
        self._move_to(best.coefficients)
        return self.fit(best.threshold)

    def fit(self, threshold: float, error: float = _FINAL_ERROR) -> LassoFit:
        """Newton's method, in which each step solves a lasso on the quadratic expansion."""
        self.ridge = self.fixed_ridge + self.sparse * self._further_ridge(threshold)
        for _ in range(self.max_steps):
            is_complete = self._choose_working_set(threshold)
            found, change = self._solve(threshold)
            distance = max(0.0, float(change @ self.curvature @ change))
            if is_complete and distance**1.5 / math.sqrt(self.n_events) / 6 < error:
                break
            self._step_to(found, threshold)
        else:
            self._choose_working_set(threshold)
            found, change, distance = self.point, np.zeros(len(self.curvature)), 0.0
        value = self.at.value + float(self.gradient[self.working] @ change) - distance / 2
        return LassoFit(found, threshold, value - self._price(found[self.working] != 0))

    def _move_to(self, point: Floats) -> None:
        self.point, self.at = point, self.likelihood(self.design @ point + self.offset)
        self.gradient = self.at.residual @ self.design
        self.working: Integers | None = None

    def _step_to(self, target: Floats, threshold: float) -> None:
        start, before = self.point, self.at.value - self._penalty(self.point, threshold)
        for halving in range(10):
            self._move_to(start + (target - start) / 2**halving)
            if self.at.value - self._penalty(self.point, threshold) >= before - 1e-6:
                return

    def _choose_working_set(self, threshold: float) -> bool:
        """Take the inputs that are in the score or near to entering. False if some must wait."""
        pull = np.abs(self.gradient) / math.sqrt(self.n_events)
        pull[(self.point != 0) | ~self.sparse] = np.inf
        room = np.isinf(pull).sum() + _WORKING
        working = np.sort(np.argsort(-pull, kind="stable")[:room])
        if self.working is None:
            design = self.design if len(working) == len(pull) else self.design[:, working]
            self.working, self.curvature = working, self.at.information(design)
        return bool((np.delete(pull, working) < threshold).all())

    def _solve(self, threshold: float) -> tuple[Floats, Floats]:
        """The best coefficients on the expansion, and how far the working ones moved."""
        working, start = self.working, self.point[self.working]
        matrix = self.curvature + np.diag(self.ridge[working])
        target, found = self.gradient[working] + self.curvature @ start, start
        slope, knee = self._shape(threshold)
        # The log penalty lies under its tangent, so lassos on the tangents descend to its minimum.
        for _ in range(_MAX_STEPS):
            lasso = self.sparse[working] * slope / (1 + np.abs(found) / knee)
            previous, found = found, _solve_lasso(matrix, target, lasso, found)
            if np.abs(found - previous).max(initial=0) * math.sqrt(self.n_events) < 0.01:
                break
        coefficients = np.zeros_like(self.point)
        coefficients[working] = found
        return coefficients, found - start

    def _shape(self, threshold: float) -> tuple[float, float]:
        """The penalty's slope at 0, and the size of coefficient at which that has halved.

        A low threshold gives a plain lasso, which suits many small effects. A high one fades
        early, which suits a few large ones.
        """
        root = math.sqrt(self.n_events)
        return threshold * root, 25 / max(threshold / self.breadth, 0.01) ** 2 / root

    def _further_ridge(self, threshold: float) -> float:
        """It takes a tenth off weak effects at 100 events, and spares those that are clear."""
        level = threshold / self.breadth
        if self.sparse.sum() > _WORKING and level < _CLEAR:
            return _WIDE_RIDGE * math.sqrt(self.n_events)
        return math.sqrt(self.n_events) / max(1, level) ** 2

    def _penalty(self, coefficients: Floats, threshold: float) -> float:
        slope, knee = self._shape(threshold)
        fading = slope * knee * np.log1p(np.abs(coefficients[self.sparse]) / knee).sum()
        return float(fading + self.ridge @ coefficients**2 / 2)

    def _price(self, used: Booleans) -> float:
        """Akaike's price for the degrees of freedom, raised for many inputs or few events."""
        curvature = self.curvature[np.ix_(used, used)]
        ridge = np.diag(self.ridge[self.working][used])
        freedom = float(np.trace(np.linalg.solve(curvature + ridge, curvature)))
        freedom *= self.breadth**_SEARCH
        return freedom / max(1 - freedom / self.n_events, 1e-3)


def _solve_lasso(matrix: Floats, target: Floats, lasso: Floats, start: Floats) -> Floats:
    """Minimise b'Ab/2 - target'b + lasso'|b| exactly, by moving between sets of signs."""
    found, sign = start.copy(), np.sign(start)
    active = (lasso == 0) | (start != 0)
    for _ in range(10 * len(start)):
        aim = np.zeros_like(found)
        aim[active] = np.linalg.solve(matrix[active][:, active], (target - lasso * sign)[active])
        crossing = np.flatnonzero((lasso > 0) & (aim * sign < 0))
        if len(crossing):
            shares = found[crossing] / (found - aim)[crossing]
            found += shares.min() * (aim - found)
            leaving = crossing[shares == shares.min()]
            found[leaving], sign[leaving], active[leaving] = 0, 0, False
            continue
        found, pull = aim, target - matrix @ aim
        entering = ~active & (np.abs(pull) > lasso * (1 + 1e-9))
        if not entering.any():
            break
        active[entering], sign[entering] = True, np.sign(pull[entering])
    return found
