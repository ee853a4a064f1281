"""Where training starts: random splits, and splits at the points where a linear score fails."""

import math

import numpy as np

from pysurvq._utils.arrays import Floats, row_chunks
from pysurvq.nsotree.network import count_inputs

_KNOT_LEVELS = (0.15, 0.3, 0.5, 0.7, 0.85)
_MIN_Z = 2.0
_SIZE = 0.5


def initial_weights(mask: Floats, bends: Floats, rng: np.random.Generator) -> Floats:
    """The first splits start at the rows of `bends`, as `find_bends` gives them.

    The others lie in random directions, and alternately raise and lower the score.
    """
    n_splits, n_inputs = len(mask) - 1, count_inputs(mask)
    weights = np.zeros_like(mask)
    weights[:-1, :n_inputs] = rng.normal(scale=_SIZE, size=(n_splits, n_inputs))
    weights[:-1, 1:n_inputs] /= math.sqrt(max(1, n_inputs - 1))
    weights[-1, n_inputs:] = 0.1 * (-1) ** np.arange(n_splits)
    for split, (column, knot, side, sign) in enumerate(bends):
        weights[split] = 0
        weights[split, [0, 1 + int(column)]] = _SIZE * side * np.array([-knot, 1])
        weights[-1, n_inputs + split] = _SIZE * sign
    return weights


def find_bends(covariates: Floats, observed: Floats, expected: Floats, slopes: Floats) -> Floats:
    """The covariates whose effect is not linear, by a score test of a hinge, the clearest first.

    `covariates` has a row per covariate. `expected` is each subject's expected events under the
    linear score with these `slopes`. Gives rows of (covariate, knot, side, sign): the score lacks
    `sign * max(0, side * (covariate - knot))`.
    """
    z, knots = np.zeros((2, len(covariates)))
    for chunk in row_chunks(len(covariates), 4 * len(observed)):
        z[chunk], knots[chunk] = _best_hinges(covariates[chunk], observed, expected)
    # Of a hinge's two sides, the one that carries the linear effect may make its slope needless.
    table = np.column_stack([np.arange(len(z)), knots, np.where(z * slopes > 0, 1, -1), np.sign(z)])
    return table[np.argsort(-np.abs(z))[: (np.abs(z) > _MIN_Z).sum()]]


def _best_hinges(x: Floats, observed: Floats, expected: Floats) -> tuple[Floats, Floats]:
    share = expected / max(expected.sum(), 1e-12)
    centred = x - (x @ share)[:, None]
    variance = np.maximum(centred**2 @ share, 1e-12)

    def score_test(knot: Floats) -> Floats:
        hinge = np.maximum(x - knot[:, None], 0)
        hinge -= (hinge @ share)[:, None]
        hinge -= centred * ((hinge * centred) @ share / variance)[:, None]
        return hinge @ (observed - expected) / np.sqrt(hinge**2 @ expected + 1)

    knots = np.quantile(x, _KNOT_LEVELS, axis=1)
    z = np.stack([score_test(knot) for knot in knots])
    best = np.abs(z).argmax(axis=0), np.arange(len(x))
    return z[best], knots[best]
