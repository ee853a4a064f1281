"""Which columns bear on survival, and a few columns in place of very many."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import ndtr
from scipy.stats import false_discovery_control
from sklearn.utils.extmath import randomized_svd

from pysurvq._utils.arrays import Floats, Integers
from pysurvq.cnq.scores import Scores, learn_scores
from pysurvq.data.outcomes import Outcome
from pysurvq.nonparametric.curves import nelson_aalen

_MAX_KEPT = 300
_MAX_COMPONENTS = 50
_FALSE_DISCOVERY_RATE = 0.1


def strength(scores: np.ndarray, outcome: Outcome) -> Floats:
    """The size of each centred column's log-rank trend statistic."""
    hazard = nelson_aalen(outcome)(outcome.time)
    trend = np.einsum("ij,i->j", scores, outcome.weight * (outcome.event - hazard))
    variance = np.einsum("ij,ij,i->j", scores, scores, outcome.weight**2 * (outcome.event + hazard))
    return np.abs(trend) / np.sqrt(variance / 2 + 1e-12)


def is_wide(n_rows: int, n_columns: int) -> bool:
    return n_columns > np.clip(n_rows, 100, 500)


@dataclass(frozen=True, eq=False)
class Reduction:
    """The columns that stand out singly, then the principal components of all of them."""

    kept: Integers
    scores: Scores
    loadings: Floats

    @classmethod
    def learn(cls, matrix: Floats, outcome: Outcome, rng: np.random.Generator) -> Self:
        scores = learn_scores(matrix)[0]
        scored = scores.transform(matrix, np.float32)
        adjusted = false_discovery_control(2 * ndtr(-strength(scored, outcome)))
        best = np.argsort(adjusted)[:_MAX_KEPT]
        n_components = min(_MAX_COMPONENTS, len(matrix) // 10)
        loadings = randomized_svd(scored, n_components, random_state=rng.integers(2**32))[2]
        return cls(best[adjusted[best] < _FALSE_DISCOVERY_RATE], scores, loadings.T)

    @classmethod
    def restore(cls, state: dict[str, Any]) -> Self:
        return cls(state["kept"], Scores(**state["scores"]), state["loadings"])

    def transform(self, matrix: Floats) -> Floats:
        return np.hstack([matrix[:, self.kept], self.scores.transform(matrix) @ self.loadings])
