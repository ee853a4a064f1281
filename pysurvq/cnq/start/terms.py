"""The regressors of the start, and which of them share a prior variance."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from pysurvq._utils.arrays import Floats, Integers
from pysurvq.cnq.features import N_CURVES, Features
from pysurvq.cnq.start.shrinkage import Kind, Shrinkage
from pysurvq.distributions import TimeScale

_MAX_EDGES = 8
_BOUND = 2.0


@dataclass(frozen=True)
class Ramps:
    """A bent line in place of the time scale: its slope may change at each edge."""

    pivot: float  # the place that a change of spread leaves where it is
    edges: Floats

    @classmethod
    def among(cls, failures: Floats, scale: TimeScale) -> Self:
        """Edges lie on the scale's own knots, so that the bent scale has no others."""
        n_edges = min(_MAX_EDGES, int(len(failures) ** (1 / 3)) - 1)
        wanted = np.quantile(failures, (1 - np.cos(np.linspace(0, np.pi, n_edges + 2)[1:-1])) / 2)
        edges = np.unique(scale.values[np.searchsorted(scale.values, wanted) - 1])
        return cls(float(failures.mean()) + 1, edges[edges > failures.min()])

    def __call__(self, places: Floats) -> tuple[Floats, Floats]:
        """The regressors at each place, and their derivatives."""
        outward = np.where(self.edges > self.pivot, 1.0, -1.0)
        beyond = np.maximum((places[:, None] - self.edges) * outward, 0)
        return (
            np.column_stack([places - self.pivot, beyond * outward]),
            np.column_stack([np.ones(len(places)), beyond > 0]),
        )

    def rises(self, coefficients: Floats) -> bool:
        """Whether the line with these coefficients rises on both sides of every edge."""
        sides = np.concatenate([np.nextafter(self.edges, way) for way in (-np.inf, np.inf)])
        return bool((self(sides)[1] @ coefficients > 0).all())


def regressors(inputs: np.ndarray, leading: Integers) -> tuple[Floats, Floats]:
    """Those of the location (a constant, the inputs and pairs), and those of the spread."""
    # A product of two outlying scores would dominate the fit.
    bounded = _BOUND * np.tanh(inputs[:, leading] / _BOUND, dtype=np.float64)
    first, second = np.triu_indices(len(leading), 1)
    pairs = bounded[:, first] * bounded[:, second]
    return np.hstack([np.ones((len(inputs), 1)), inputs, pairs]), bounded


def prior_for(features: Features, ramps: Ramps) -> Shrinkage:
    columns, leading = np.arange(features.n_columns), np.arange(len(features.leading))
    # In the order of the coefficients: each one's kind, and its term within that kind.
    parts: list[tuple[Kind, Iterable[int]]] = [
        (Kind.FREE, [0]),
        (Kind.TIME, [0] * len(ramps.edges)),
        (Kind.FREE, [0]),
        (Kind.STRAIGHT, [*columns, *features.curved]),
        (Kind.CURVE, np.repeat(features.curved, N_CURVES)),
        (Kind.PAIR, range(leading.sum())),
        (Kind.SPREAD, leading),
        (Kind.FRAILTY, [0]),
    ]
    labels = [(kind, number) for kind, numbers in parts for number in numbers]
    distinct, terms = np.unique(labels, axis=0, return_inverse=True)
    return Shrinkage(terms.ravel(), distinct[:, 0])
