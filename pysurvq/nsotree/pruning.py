"""From a trained network to an explicit tree that keeps only the splits that matter."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from pysurvq._utils.arrays import Floats, Integers
from pysurvq.nsotree.network import count_inputs, with_constant
from pysurvq.nsotree.scaling import Scaling, round_to
from pysurvq.nsotree.tree import Tree

# A node asks a split only where that adds this much to twice the log likelihood. A higher value
# gives fewer leaves, which share fewer of their terms.
_MIN_GAIN = 1.0
# A network with more splits than this has so many nodes that their small losses add up.
_FEW_SPLITS = 4
# A term this small beside the leading one of its split is left out.
_MIN_TERM = 0.01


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

    def tree(self, weights: Floats, matrix: Floats, patients: Floats, n_events: float) -> Tree:
        """`patients` is how many each row of `matrix` stands for."""
        min_gain = _MIN_GAIN * patients.sum() / n_events
        min_gain /= max(1, (len(weights) - 1) / _FEW_SPLITS) ** 1.3
        waiting = deque([(weights, self.scaling.capped(matrix), patients)])
        forms: list[Floats] = []
        left: list[int] = []
        while waiting:
            slopes, constant, children = self._node(*waiting.popleft(), min_gain)
            forms.append(np.append(constant, slopes))
            left.append(len(left) + len(waiting) + 1 if children else 0)
            waiting.extend(children)
        return Tree.of(self.scaling, np.array(forms), np.array(left))

    def _node(
        self, weights: Floats, x: Floats, patients: Floats, min_gain: float
    ) -> tuple[Floats, float, list[tuple[Floats, Floats, Floats]]]:
        """A node's coefficients and constant, and the weights and rows of its children."""
        inputs = with_constant((x - self.scaling.centre) / self.scaling.spread)
        total, least = patients.sum(), self.min_leaf - 1e-6
        while len(ready := _ready(weights)):
            gain, line = self._straighten(weights, ready, inputs, patients / total)
            dead = (total * gain < min_gain) | (total * np.minimum(line[2], 1 - line[2]) < least)
            if not dead.any():
                best = gain.argmax(axis=0, keepdims=True)
                slopes, constant, sign = self._inequality(weights[ready[best[0]], : len(inputs)])
                if np.count_nonzero(slopes) == 1 and self._is_whole(x, slopes.argmax()):
                    constant = np.floor(constant)  # a whole cut parts whole numbers in the same way
                right = (x * slopes).sum(axis=1) + constant >= 0
                if least <= patients @ right <= total - least:
                    off = self._fold(weights, ready[best], np.zeros((3, 1)))
                    on = self._fold(weights, ready[best], np.array([[1.0], [0.0], [1.0]]))
                    below, above = (off, on) if sign > 0 else (on, off)
                    sides = (below, ~right), (above, right)
                    return slopes, constant, [(w, x[rows], patients[rows]) for w, rows in sides]
                dead[best] = True  # rounding took one side below the limit
            weights = self._fold(weights, ready[dead], line[:, dead])
        return *self._in_own_units(weights[-1, : len(inputs)], 1.0), []

    def _is_whole(self, x: Floats, column: int | np.intp) -> bool:
        values = x[:, column]
        uncapped = (values > self.scaling.low[column]) & (values < self.scaling.high[column])
        return not (values[uncapped] % 1).any()

    def _straighten(
        self, weights: Floats, splits: Integers, inputs: Floats, row_share: Floats
    ) -> tuple[Floats, Floats]:
        """What stands in for each split if it is not asked, and the scores' mean squared error.

        The stand-in's rows are the slope and offset of the line nearest to the split's ReLU, and
        the share of patients for whom it is on.
        """
        z = weights[splits, : len(inputs)] @ inputs
        active = np.maximum(z, 0)
        share, mean_z, mean, square_z, square = (
            values @ row_share for values in (z >= 0, z, active, z * z, active * z)
        )
        covariance = square - mean_z * mean
        slope = (covariance / np.maximum(square_z - mean_z**2, 1e-30)).clip(0, 1)
        one_sided = (z >= 0).all(axis=1) | (z < 0).all(axis=1)
        slope[one_sided] = share[one_sided] = share[one_sided].round()
        bend = square - mean**2 - slope * covariance
        # How far a split's output moves the score, if each later split is on half of the time.
        links = np.abs(weights[:, len(inputs) :])
        reach = np.linalg.solve(np.eye(len(links) - 1) - links[:-1].T / 2, links[-1])[splits]
        jump = links[-1, splits] * (self.leaves == "constant")
        error = (reach - jump) ** 2 * bend + jump**2 * share * (1 - share)
        return error, np.array([slope, mean - slope * mean_z, share])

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
        factor = spread / form[1 + lead]
        return *self._in_own_units(form * kept * factor, spread), factor

    def _in_own_units(self, form: Floats, scale: float) -> tuple[Floats, float]:
        slopes = form[1:] / self.scaling.spread
        slopes = round_to(slopes, slopes)
        return slopes, float(round_to(form[0] - slopes @ self.scaling.centre, scale))


def _ready(weights: Floats) -> Integers:
    """The splits that something reads, and that wait for no other."""
    links = weights[:, count_inputs(weights) :]
    return np.flatnonzero(links.any(axis=0) & ~links[:-1].any(axis=1))
