"""Training rows, cut once into batches that each have their own risk sets."""

import math

import numpy as np
import torch
from torch import Tensor

from pysurvq._utils.arrays import Floats, Integers
from pysurvq.nsotree.network import ObliqueNetwork, with_constant
from pysurvq.nsotree.rows import ScaledRows

# Rows of a stratum are dealt out in blocks, so that small strata keep their comparisons.
_BLOCK = 64


class Batches:
    """A random partition of the rows."""

    def __init__(
        self, rows: ScaledRows, size: int, device: torch.device, rng: np.random.Generator
    ) -> None:
        count = math.ceil(len(rows.outcome) / size)
        self._events_per_batch = rows.n_events / count
        parts = (rows[batch] for batch in _partition(rows.stratum, count, rng))
        self._batches = [
            (
                torch.as_tensor(with_constant(part.scaled), dtype=torch.float32, device=device),
                part.likelihood,
            )
            for part in parts
        ]

    def loss(self, network: ObliqueNetwork, softness: float, step: int) -> Tensor:
        """A number whose gradient is minus that of this batch's log likelihood per event."""
        inputs, likelihood = self._batches[step % len(self._batches)]
        scores = network(inputs, softness)
        slopes = np.array([likelihood(member).residual for member in _as_array(scores)])
        return -(scores * scores.new_tensor(slopes / self._events_per_batch)).sum()

    @torch.no_grad()
    def log_likelihood(self, network: ObliqueNetwork, softness: float) -> Floats:
        """(members,) summed over the batches."""
        values = [
            [likelihood(member).value for member in _as_array(network(inputs, softness))]
            for inputs, likelihood in self._batches
        ]
        return np.sum(values, axis=0)


def _as_array(scores: Tensor) -> Floats:
    return scores.detach().cpu().numpy().astype(np.float64)


def _partition(stratum: Integers, count: int, rng: np.random.Generator) -> list[Integers]:
    if count == 1:
        return [np.arange(len(stratum))]
    shuffled = rng.permutation(len(stratum))
    by_stratum = shuffled[np.argsort(stratum[shuffled], kind="stable")]
    batch = np.arange(len(stratum)) // min(_BLOCK, len(stratum) // count) % count
    return np.split(by_stratum[np.argsort(batch, kind="stable")], np.bincount(batch).cumsum()[:-1])
