"""The predictor of a fit with soft routing, and how far its hard tree agrees with it."""

from dataclasses import dataclass

import numpy as np
import torch
from scipy.stats import rankdata

from pysurvq._utils.arrays import Floats, row_chunks
from pysurvq.nsotree.network import ObliqueNetwork, with_constant
from pysurvq.nsotree.scaling import Scaling


@dataclass(frozen=True, eq=False)
class SoftTree:
    scaling: Scaling
    weights: Floats
    units: int
    leaves: str

    @torch.no_grad()
    def __call__(self, matrix: Floats) -> Floats:
        """(n,) log hazards."""
        network = ObliqueNetwork(
            torch.tensor(self.weights[None]), units=self.units, leaves=self.leaves
        )
        chunks = row_chunks(len(matrix), self.weights.shape[1])
        inputs = (torch.from_numpy(with_constant(self.scaling(matrix[rows]))) for rows in chunks)
        return torch.cat([network(part, 1.0)[0] for part in inputs]).numpy()


def agreement(soft: Floats, hard: Floats) -> dict[str, float]:
    """Compare two sets of log hazards, whose levels are arbitrary."""
    gap = soft - hard
    return {
        "correlation": _correlation(soft, hard),
        "rank_correlation": _correlation(rankdata(soft), rankdata(hard)),
        "mean_difference": float(np.abs(gap - gap.mean()).mean()),
    }


def _correlation(first: Floats, second: Floats) -> float:
    """If either is constant: 1 when both are, else 0."""
    varying = int(np.ptp(first) > 0) + int(np.ptp(second) > 0)
    return float(np.corrcoef(first, second)[0, 1] if varying == 2 else varying == 0)
