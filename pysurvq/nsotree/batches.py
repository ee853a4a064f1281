"""Training rows, cut once into batches that are sorted for the partial likelihood."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from pysurvq._utils.arrays import Floats, Integers
from pysurvq.data.outcomes import Outcome
from pysurvq.nonparametric.curves import nelson_aalen
from pysurvq.nsotree.likelihood import PartialLikelihood
from pysurvq.nsotree.network import ObliqueNetwork, with_constant

# Rows of a stratum are dealt out in blocks, so that small strata keep their comparisons.
_BLOCK = 64


@dataclass(frozen=True)
class Rows:
    """Scaled covariates with their outcomes, strata and subjects."""

    scaled: Floats
    outcome: Outcome
    stratum: Integers
    subjects: Integers

    def __getitem__(self, rows: Any) -> Self:
        return type(self)(*(values[rows] for values in vars(self).values()))

    def effective_events(self) -> float:
        """How many independent events of equal weight would carry as much information."""
        outcome = self.outcome
        weight = outcome.weight[outcome.event] / outcome.weight.max()
        events = max(1.0, float(weight.sum() ** 2 / (weight @ weight + 1e-300)))
        if np.bincount(self.subjects).max() == 1:
            return events
        # Rows of one subject repeat each other as far as their pulls on a coefficient agree.
        residual = outcome.event - nelson_aalen(outcome)(outcome.time)
        pulls = self.scaled * (outcome.weight / outcome.weight.max() * residual)[:, None]
        pulls -= pulls.mean(axis=0)
        by_subject = sum(np.square(np.bincount(self.subjects, pull)).sum() for pull in pulls.T)
        return max(1.0, events / max(1.0, by_subject / (np.square(pulls).sum() + 1e-300)))


class Batches:
    """A random partition of the rows. Each batch is its own set of risk sets."""

    def __init__(
        self, rows: Rows, size: int, *, ties: str, device: torch.device, rng: np.random.Generator
    ) -> None:
        n_rows, outcome = len(rows.outcome), rows.outcome
        count = math.ceil(n_rows / size)
        # With the events' weights summing to 1 a batch, a likelihood is a mean over events.
        total = outcome.weight @ outcome.event or 1.0
        outcome = replace(outcome, weight=outcome.weight / total * count)
        self._batches: list[tuple[Tensor, Tensor, PartialLikelihood]] = []
        for batch in _partition(rows.stratum, count, rng):
            likelihood = PartialLikelihood(
                outcome[batch], rows.stratum[batch], ties=ties, device=device
            )
            distinct, copies = _distinct_rows(rows.scaled[batch[likelihood.order]])
            inputs = torch.as_tensor(with_constant(distinct), dtype=torch.float32, device=device)
            self._batches.append((inputs, torch.as_tensor(copies, device=device), likelihood))

    def log_likelihood(self, network: ObliqueNetwork, softness: float, step: int) -> Tensor:
        """(members,) per event, in the batch whose turn it is."""
        inputs, copies, likelihood = self._batches[step % len(self._batches)]
        scores = network(inputs, softness)
        return likelihood(scores.gather(1, copies.expand(len(scores), -1)))

    @torch.no_grad()
    def mean_log_likelihood(self, network: ObliqueNetwork, softness: float) -> Floats:
        """(members,) per event, over all batches."""
        values = [self.log_likelihood(network, softness, k) for k in range(len(self._batches))]
        return torch.stack(values).mean(dim=0).cpu().numpy()

    @torch.enable_grad()
    def residuals(self, slopes: Floats, n_events: float) -> tuple[Floats, Floats, Floats]:
        """The first batch's covariates, its events, and those that a linear score expects."""
        distinct, copies, likelihood = self._batches[0]
        inputs = distinct[:, copies]
        scores = (inputs.new_tensor(slopes[None]) @ inputs[1:]).requires_grad_()
        # The likelihood's slope in a subject's score is the martingale residual.
        (residual,) = torch.autograd.grad(likelihood(scores).sum(), scores)
        observed = likelihood.event_weight
        events = torch.stack([observed, (observed - residual[0]).relu()])
        observed_events, expected_events = events.cpu().numpy() * n_events / len(self._batches)
        return inputs[1:].cpu().numpy(), observed_events, expected_events


def _distinct_rows(matrix: Floats) -> tuple[Floats, Integers]:
    """The distinct rows, and which of them each row is. Clinical covariates often repeat."""
    copies = pd.factorize(pd.Series([row.tobytes() for row in matrix]))[0]
    return matrix[np.unique(copies, return_index=True)[1]], copies


def _partition(stratum: Integers, count: int, rng: np.random.Generator) -> list[Integers]:
    if count == 1:
        return [np.arange(len(stratum))]
    shuffled = rng.permutation(len(stratum))
    by_stratum = shuffled[np.argsort(stratum[shuffled], kind="stable")]
    batch = np.arange(len(stratum)) // min(_BLOCK, len(stratum) // count) % count
    return np.split(by_stratum[np.argsort(batch, kind="stable")], np.bincount(batch).cumsum()[:-1])
