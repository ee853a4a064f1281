"""From a trained network to an explicit tree that keeps only the splits that matter."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from pysurvq._utils.arrays import Floats, Integers
from pysurvq.nsotree.network import count_inputs, with_constant
from pysurvq.nsotree.scaling import Scaling, round_to
from pysurvq.nsotree.tree import Tree

_MAX_ROWS = 50_000
# A split is asked only where it adds this much to twice the log likelihood.
_MIN_GAIN = 0.25
# A term this small beside the leading one of its split is left out.
_MIN_TERM = 0.01


def without_unused(weights: Floats, scaling: Scaling) -> tuple[Floats, Scaling]:
    """Drop the covariates that no weight reads."""
    n_inputs = count_inputs(weights)
    used = np.flatnonzero(weights[:, 1:n_inputs].any(axis=0))
    return weights[:, np.r_[0, 1 + used, n_inputs : weights.shape[1]]], scaling[used]


@dataclass(frozen=True)
class Unfolding:
    """Turns one member's weights into a tree, a node at a time.

    Within a node, a split that has been decided is linear in the covariates, so it is folded into
    the rows of the weights that read it. A split can be asked once its own row reads no other.
    Of those, the node asks the one that matters most to its patients.
    """

    scaling: Scaling
    leaves: str
    min_leaf: int

    def tree(
        self, weights: Floats, matrix: Floats, n_events: float, rng: np.random.Generator
    ) -> Tree:
        scaling = self.scaling
        root = scaling.capped(matrix)
        is_binary = ((root == 0) | (root == 1)).all(axis=0)
        if len(root) > _MAX_ROWS:
            root = root[rng.choice(len(root), _MAX_ROWS, replace=False)]
        min_gain = _MIN_GAIN * len(root) / n_events
        waiting = deque([(weights, root)])
        nodes: list[tuple[Floats, float, int]] = []
        while waiting:
            slopes, constant, children = self._node(*waiting.popleft(), min_gain)
            nodes.append((slopes, constant, len(nodes) + len(waiting) + 1 if children else 0))
            waiting.extend(children)
        slopes, constants, left = map(np.array, zip(*nodes, strict=True))
        used = np.flatnonzero(slopes.any(axis=0))
        kept, slopes = scaling[used], slopes.take(used, axis=1)
        return Tree(kept.columns, kept.low, kept.high, is_binary[used], slopes, constants, left)

    def _node(
        self, weights: Floats, x: Floats, min_gain: float
    ) -> tuple[Floats, float, list[tuple[Floats, Floats]]]:
        """A node's coefficients and constant, and the weights and rows of its children."""
        inputs = with_constant((x - self.scaling.centre) / self.scaling.spread)
        while len(ready := _ready(weights)):
            gain, line = self._straighten(weights, ready, inputs)
            smaller_side = np.rint(len(x) * np.minimum(line[2], 1 - line[2]))
            dead = (gain < min_gain) | (smaller_side < self.min_leaf)
            if not dead.any():
                best = gain.argmax(axis=0, keepdims=True)
                slopes, constant, sign = self._inequality(weights[ready[best[0]], : len(inputs)])
                right = (x * slopes).sum(axis=1) + constant >= 0
                if self.min_leaf <= right.sum() <= len(x) - self.min_leaf:
                    off = self._fold(weights, ready[best], np.zeros((3, 1)))
                    on = self._fold(weights, ready[best], np.array([[1.0], [0.0], [1.0]]))
                    below, above = (off, on) if sign > 0 else (on, off)
                    return slopes, constant, [(below, x[~right]), (above, x[right])]
                dead[best] = True  # rounding took one side below the limit
            weights = self._fold(weights, ready[dead], line[:, dead])
        return *self._in_own_units(weights[-1, : len(inputs)], 1.0), []

    def _straighten(
        self, weights: Floats, splits: Integers, inputs: Floats
    ) -> tuple[Floats, Floats]:
        """What stands in for each split if it is not asked, and the squared error of the scores.

        The stand-in's rows are the slope and offset of the line nearest to the split's ReLU, and
        the share of patients for whom it is on.
        """
        z = weights[splits, : len(inputs)] @ inputs
        active = np.maximum(z, 0)
        share, mean_z, mean, square_z, square = (
            values.sum(axis=1) / z.shape[1] for values in (z >= 0, z, active, z * z, active * z)
        )
        covariance = square - mean_z * mean
        slope = (covariance / np.maximum(square_z - mean_z**2, 1e-30)).clip(0, 1)
        one_sided = share % 1 == 0
        slope[one_sided] = share[one_sided]
        bend = square - mean**2 - slope * covariance
        # How far a split's output moves the score, if each later split is on half of the time.
        links = np.abs(weights[:, len(inputs) :])
        reach = np.linalg.solve(np.eye(len(links) - 1) - links[:-1].T / 2, links[-1])[splits]
        jump = links[-1, splits] * (self.leaves == "constant")
        error = (reach - jump) ** 2 * bend + jump**2 * share * (1 - share)
        return z.shape[1] * error, np.array([slope, mean - slope * mean_z, share])

    def _fold(self, weights: Floats, splits: Integers, line: Floats) -> Floats:
        slope, offset, share = line
        n_inputs = count_inputs(weights)
        outputs = slope[:, None] * weights[splits, :n_inputs]
        outputs[:, 0] += offset
        links, folded = weights[:, n_inputs + splits], weights.copy()
        if self.leaves == "constant":
            folded[-1, 0] += links[-1] @ share
            links[-1] = 0
        folded[:, :n_inputs] += links @ outputs
        folded[:, n_inputs + splits] = 0
        return folded

    def _inequality(self, form: Floats) -> tuple[Floats, float, float]:
        """Scale a split so that its leading term is 1 times a covariate, which may turn it over."""
        sizes = np.abs(form[1:])
        lead = sizes.argmax()
        spread = self.scaling.spread[lead]
        kept = np.append(True, sizes >= _MIN_TERM * sizes[lead])
        return *self._in_own_units(form * kept * spread / form[1 + lead], spread), form[1 + lead]

    def _in_own_units(self, form: Floats, scale: float) -> tuple[Floats, float]:
        slopes = form[1:] / self.scaling.spread
        slopes = round_to(slopes, slopes)
        return slopes, float(round_to(form[0] - slopes @ self.scaling.centre, scale))


def _ready(weights: Floats) -> Integers:
    """The splits that something reads, and that wait for no other."""
    links = weights[:, count_inputs(weights) :]
    return np.flatnonzero(links.any(axis=0) & ~links[:-1].any(axis=1))
