"""The inputs of the start and of the networks."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from pysurvq._utils.arrays import Floats, Integers, row_chunks
from pysurvq.cnq.scores import Scores, learn_scores
from pysurvq.cnq.screening import Reduction, is_wide, strength
from pysurvq.data.outcomes import Outcome

N_CURVES = 4
_MAX_CURVED = 30
_MAX_LEADING = 20


@dataclass(frozen=True, eq=False)
class Features:
    """A score for every column, then a skew and some curves for each `curved` column."""

    scores: Scores
    skews: Scores
    curved: Integers
    leading: Integers  # the columns that may act in pairs and on the spread
    reduction: Reduction | None = None

    @classmethod
    def plain(cls, matrix: Floats) -> Self:
        """One normal score per column, as the paper's backbones take them."""
        scores, none = learn_scores(matrix)[0], np.arange(0)
        return cls(scores, scores[none], none, none)

    @classmethod
    def rich(cls, matrix: Floats, outcome: Outcome, rng: np.random.Generator) -> Self:
        reduction = Reduction.learn(matrix, outcome, rng) if is_wide(*matrix.shape) else None
        matrix = reduction.transform(matrix) if reduction else matrix
        normal, plain = learn_scores(matrix)
        ranked = np.argsort(-strength(normal.transform(matrix, np.float32), outcome))
        curved = np.sort(ranked[normal.graded[ranked]][:_MAX_CURVED])
        # An effect may be straight in the value or in the rank. The score lies half way between
        # them, and adding or subtracting the skew gives either.
        scores = Scores(normal.knots, (plain.values + normal.values) / 2)
        skews = Scores(normal.knots, (plain.values - normal.values) / 2)
        return cls(scores, skews[curved], curved, np.sort(ranked[:_MAX_LEADING]), reduction)

    @classmethod
    def restore(cls, state: dict[str, Any]) -> Self:
        scores, skews = Scores(**state["scores"]), Scores(**state["skews"])
        reduction = state["reduction"] and Reduction.restore(state["reduction"])
        return cls(scores, skews, state["curved"], state["leading"], reduction)

    @property
    def n_columns(self) -> int:
        return len(self.scores.knots)

    @property
    def size(self) -> int:
        return max(1, self.n_columns + (1 + N_CURVES) * len(self.curved))

    def transform(self, matrix: Floats, dtype: DTypeLike = np.float64) -> NDArray[np.floating]:
        """(n, size) inputs. With no covariates there is one, and it is 0."""
        inputs = np.zeros((len(matrix), self.size), dtype=dtype)
        if not self.n_columns:
            return inputs
        for rows in row_chunks(len(matrix), min(self.size, 500)):
            part = self.reduction.transform(matrix[rows]) if self.reduction else matrix[rows]
            scores = self.scores.transform(part, dtype)
            skews = self.skews.transform(part[:, self.curved], dtype)
            inputs[rows] = np.hstack([scores, skews, _curves(scores[:, self.curved])])
        return inputs


def _curves(scores: NDArray[np.floating]) -> NDArray[np.floating]:
    """Waves of each score, with amplitudes that fall as they get rougher."""
    order = np.arange(2, 2 + N_CURVES, dtype=scores.dtype)
    phase = (np.clip(scores, -3.5, 3.5) + 3.5) * (np.pi / 7)
    waves = np.cos(phase[:, :, None] * order) * (2 / order) ** 2
    return waves.reshape(len(scores), scores.shape[1] * N_CURVES)
