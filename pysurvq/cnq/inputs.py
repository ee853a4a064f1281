"""The networks' inputs, in an order and with signs that the data fix, not the user's coding."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from pysurvq._utils.arrays import Floats, Integers
from pysurvq.data.outcomes import Outcome
from pysurvq.nonparametric.curves import expected_events, nelson_aalen


@dataclass(frozen=True, eq=False)
class Inputs:
    """Some columns' normal scores, from the strongest log-rank trend down, each rising with risk.

    After them comes a bounded product of each of the `triples` of those columns.
    """

    columns: Integers
    signs: Floats
    triples: Integers = field(default_factory=lambda: np.empty((0, 3), dtype=np.intp))

    @classmethod
    def learn(cls, scores: np.ndarray, outcome: Outcome, columns: Integers) -> Self:
        residuals = outcome.event - expected_events(outcome, nelson_aalen(outcome))
        trend = ((outcome.weight * residuals).astype(scores.dtype) @ scores)[columns]
        order = np.argsort(-np.abs(trend), kind="stable")
        return cls(columns[order], np.where(trend[order] < 0, -1.0, 1.0))

    @property
    def size(self) -> int:
        return max(1, len(self.columns) + len(self.triples))

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        """(n, size) inputs. With no columns there is one, and it is 0."""
        if not len(self.columns):
            return np.zeros((len(scores), 1), dtype=scores.dtype)
        inputs = scores.take(self.columns, axis=1) * self.signs.astype(scores.dtype)
        positions = np.equal.outer(self.triples, self.columns).argmax(axis=-1)
        return np.hstack([inputs, 2 * np.tanh(inputs[:, positions]).prod(axis=-1)])
