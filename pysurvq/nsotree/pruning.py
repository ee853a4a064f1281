"""From a trained network to an explicit tree that keeps only the splits that matter."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from pysurvq.checks import Floats
from pysurvq.nsotree.network import with_constant
from pysurvq.nsotree.scaling import Scaling, round_to
from pysurvq.nsotree.tree import Tree

_MAX_ROWS = 50_000
# A split stays if dropping it would cost about this much of twice the log likelihood.
_MIN_GAIN = 0.25


@dataclass(frozen=True)
class Unfolding:
    """Turns one member's weights into a tree, one node at a time.

    Within a node, a split that is already decided is linear in the covariates, so it is folded
    into the rows of `weights` that read it. A split can be asked once its own row reads no other.
    """

    leaves: str
    min_leaf: int

    def __call__(
        self,
        weights: Floats,
        scaling: Scaling,
        matrix: Floats,
        n_events: float,
        rng: np.random.Generator,
    ) -> Tree:
        n_inputs = 1 + matrix.shape[1]
        columns = np.flatnonzero(weights[:, 1:n_inputs].any(axis=0))
        weights = np.hstack([weights[:, :1], weights[:, 1 + columns], weights[:, n_inputs:]])
        if len(matrix) > _MAX_ROWS:
            matrix = matrix[rng.choice(len(matrix), _MAX_ROWS, replace=False)]
        low, high = scaling.low[columns], scaling.high[columns]
        centre, spread = scaling.centre[columns], scaling.spread[columns]
        root = np.clip(matrix[:, columns], low, high)
        min_gain = _MIN_GAIN * len(root) / n_events
        waiting, nodes = deque([(weights, root)]), []
        while waiting:
            weights, x = waiting.popleft()
            inputs = with_constant((x - centre) / spread)
            while True:
                weights, split = self._next_split(weights, inputs, min_gain)
                form = weights[-1 if split is None else split, : len(inputs)]
                slopes, constant, sign = _in_own_units(form, x, centre, spread, split is not None)
                if split is None:
                    nodes.append((slopes, constant, 0))
                    break
                nodes.append((slopes, constant, len(nodes) + len(waiting) + 1))
                right = (x * slopes).sum(axis=1) + constant >= 0
                for rows, active in ((~right, sign < 0), (right, sign > 0)):
                    on = np.array([float(active)])
                    waiting.append(
                        (self._fold(weights, np.array([split]), on, 0 * on, on), x[rows])
                    )
                break
        slopes, constant, left = map(np.array, zip(*nodes, strict=True))
        used = slopes.any(axis=0)
        return Tree(columns[used], low[used], high[used], slopes[:, used], constant, left)

    def _next_split(
        self, weights: Floats, inputs: Floats, min_gain: float
    ) -> tuple[Floats, int | None]:
        """Fold in the splits that are not worth asking of these rows, and name the best other."""
        n_inputs, n_rows = inputs.shape
        while True:
            links = np.abs(weights[:, n_inputs:])
            # How far a split's output moves the score, with each later split on half the time.
            reach = np.linalg.solve(np.eye(len(links) - 1) - links[:-1].T / 2, links[-1])
            ready = np.flatnonzero(links.any(axis=0) & ~links[:-1].any(axis=1))
            if not len(ready):
                return weights, None
            z = weights[ready, :n_inputs] @ inputs
            share, active = (z >= 0).mean(axis=1), np.maximum(z, 0)
            mean_z, mean_active = z.mean(axis=1), active.mean(axis=1)
            square = np.einsum("ij,ij->i", active, active) / n_rows
            covariance = square - mean_z * mean_active
            slope = np.clip(covariance / (z.var(axis=1) + 1e-30), 0, 1)
            slope = np.where(share % 1 == 0, share, slope)
            bend = square - mean_active**2 - slope * covariance
            if self.leaves == "linear":
                gain = reach[ready] ** 2 * bend
            else:
                step = links[-1, ready]
                gain = step**2 * share * (1 - share) + (reach[ready] - step) ** 2 * bend
            smaller_side = np.rint(n_rows * np.minimum(share, 1 - share))
            dead = (n_rows * gain < min_gain) | (smaller_side < self.min_leaf)
            if not dead.any():
                return weights, int(ready[gain.argmax()])
            offset = mean_active - slope * mean_z
            weights = self._fold(weights, ready[dead], slope[dead], offset[dead], share[dead])

    def _fold(
        self, weights: Floats, splits: np.ndarray, slope: Floats, offset: Floats, share: Floats
    ) -> Floats:
        """Replace each split's ReLU by `slope * z + offset`, and its branch by `share`."""
        n_inputs = weights.shape[1] - len(weights) + 1
        lines = slope[:, None] * weights[splits, :n_inputs]
        lines[:, 0] += offset
        links, folded = weights[:, n_inputs + splits], weights.copy()
        if self.leaves == "constant":
            folded[-1, 0] += links[-1] @ share
            links[-1] = 0
        folded[:, :n_inputs] += links @ lines
        folded[:, n_inputs + splits] = 0
        return folded


def _in_own_units(
    form: Floats, x: Floats, centre: Floats, spread: Floats, is_split: bool
) -> tuple[Floats, float, float]:
    middle = x.mean(axis=0)
    slopes = form[1:] / spread
    at_middle = form[0] + slopes @ (middle - centre)
    slopes = slopes * (x != x[0]).any(axis=0)
    lead = np.abs(slopes * spread).argmax() if is_split else None
    divisor, scale = (slopes[lead], spread[lead]) if is_split else (1.0, 1.0)
    slopes = round_to(slopes / divisor, slopes / divisor)
    return slopes, float(round_to(at_middle / divisor - slopes @ middle, scale)), divisor
