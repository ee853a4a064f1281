"""Training every member at once, each without its own fold."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from pysurvq._utils.arrays import Floats
from pysurvq.cnq import losses
from pysurvq.cnq.network import QuantileNetwork
from pysurvq.cnq.sample import Sample
from pysurvq.cnq.settings import Settings
from pysurvq.estimator.training import History, Schedule, draw_batches, train

_HELD_BATCHES = 16
_CHECKS = 40

Loss = Callable[[Tensor, Tensor, Tensor, Tensor], Tensor]


@dataclass(frozen=True)
class Goal:
    """What the networks learn: quantiles of `responses[k]`, for a member that holds out fold k."""

    responses: np.ndarray  # (folds, n)
    weight: Floats
    quantiles: Floats  # with no covariates
    validation_loss: Loss
    margin: float = 0.0  # by which training must lower the sum of that loss over held-out rows


def train_ensemble(
    sample: Sample, goal: Goal, settings: Settings, device: torch.device, rng: np.random.Generator
) -> tuple[QuantileNetwork, History]:
    def tensor(values: ArrayLike) -> Tensor:
        return torch.as_tensor(values, dtype=torch.float32, device=device)

    generator = torch.Generator(device).manual_seed(int(rng.integers(2**63)))
    network = QuantileNetwork(settings, sample.inputs.shape[1], generator).to(device)
    network.start_at(tensor(goal.quantiles))
    folds, counted = np.arange(settings.n_members) % sample.n_folds, goal.weight > 0
    inputs, levels = tensor(sample.inputs), tensor(settings.levels)
    responses = tensor(goal.responses[folds])
    outcomes = tensor(
        np.column_stack([sample.outcome.event, goal.weight / goal.weight[counted].mean()])
    )

    def weighted(loss: Loss, rows: np.ndarray) -> Tensor:
        picked = torch.as_tensor(rows, device=device)
        event, weight = torch.embedding(outcomes, picked).split(1, -1)
        quantiles = network(torch.embedding(inputs, picked))
        return loss(quantiles, responses.gather(1, picked)[..., None], event > 0, levels) * weight

    pools = [np.flatnonzero(counted & (sample.folds != fold)) for fold in folds]
    batches = draw_batches(pools, min(settings.batch_size, max(map(len, pools))), rng)
    held = [rng.permutation(np.flatnonzero(counted & (sample.folds == fold))) for fold in folds]
    size = min(max(map(len, held)), _HELD_BATCHES * settings.batch_size)
    # Short folds are padded to one size, and the padding is masked.
    held_rows = np.stack([np.resize(rows, size) for rows in held])
    real = tensor(np.arange(size) < [[len(rows)] for rows in held])[..., None]

    schedule = Schedule(
        max_steps=settings.max_steps,
        learning_rate=settings.learning_rate,
        weight_decay=settings.weight_decay,
        patience=settings.patience,
        margin=goal.margin * max(1, settings.n_members / sample.n_folds),
        averaging=0.9,
        check_every=max(10, settings.max_steps // _CHECKS),
    )
    history = train(
        network,
        lambda step: weighted(losses.portnoy, next(batches)).sum(-1).mean(),
        schedule,
        validate=lambda: float((weighted(goal.validation_loss, held_rows) * real).sum()),
    )
    return network, history
