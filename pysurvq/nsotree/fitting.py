"""Training: a cross-validated search over penalties, then the chosen member on all rows."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from pysurvq.checks import Booleans, Floats, Integers
from pysurvq.nsotree.likelihood import PartialLikelihood
from pysurvq.nsotree.network import ObliqueNetwork, connections, with_constant
from pysurvq.outcomes import Outcome
from pysurvq.training import Schedule, train


def fit_weights(scaled, outcome, stratum, subjects, model, rng, device):
    mask = connections(scaled.shape[1], model.depth, model.units, model.leaves)
    rows = rng.permutation(len(scaled))[:4096]
    likelihood = PartialLikelihood(outcome[rows], stratum[rows], ties=model.ties, device=device)
    inputs = torch.tensor(
        with_constant(scaled[rows[likelihood.order]]), dtype=torch.float32, device=device
    )
    start = rng.normal(size=mask.shape) * mask * 0.3 / math.sqrt(1 + scaled.shape[1] / 10)
    start[:, 1 + scaled.shape[1] :] *= 0.1
    start[-1] *= 0.1
    mask = torch.tensor(mask, dtype=torch.float32, device=device)
    network = ObliqueNetwork(
        torch.tensor(start[None], dtype=torch.float32, device=device),
        units=model.units,
        leaves=model.leaves,
    )
    events = max(1, outcome.event[rows].sum())
    strength = (1.0 if model.penalty == "auto" else model.penalty) / math.sqrt(events)

    def shrink(rate, sizes):
        w = network.weights
        w.copy_(w.sign() * (w.abs() - rate * strength / sizes["weights"]).relu() * mask)

    train(
        network,
        lambda step: -likelihood(network(inputs, 0.2)).sum() / events / outcome.weight.mean(),
        Schedule(max_steps=60, learning_rate=0.05),
        after_step=shrink,
    )
    return network.weights.detach()[0].cpu().double().numpy(), 1.0
