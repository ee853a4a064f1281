"""The paper's training, by gradient descent, of several penalties as one computation."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from pysurvq._utils.arrays import Floats
from pysurvq.data.splits import assign_folds
from pysurvq.estimator.training import Schedule, train
from pysurvq.nsotree.batches import Batches
from pysurvq.nsotree.growth import grow
from pysurvq.nsotree.network import ObliqueNetwork, connections, count_inputs
from pysurvq.nsotree.penalty import Penalty, price
from pysurvq.nsotree.rows import ScaledRows
from pysurvq.nsotree.settings import Settings

_BATCH_SIZE = 16_384
_STRENGTHS = (1.5, 1.0, 0.65)
_LINEAR_STEPS, _TREE_STEPS = 60, 160
# The penalty comes in over this share of the steps: a split must find its direction first.
_RAMP = 0.25
# The size of a split's first weights: large enough to bend, small enough to turn.
_START = 0.5


@dataclass(frozen=True)
class Candidate:
    weights: Floats
    strength: float
    support: float  # the log likelihood, less the price of the weights


class Descent:
    """Fits candidate networks to one set of rows."""

    def __init__(self, rows: ScaledRows, settings: Settings, rng: np.random.Generator) -> None:
        self.settings, self.rng, self.held_out = settings, rng, None
        if settings.early_stopping:
            held = assign_folds(rows.outcome.event, rows.outcome.subject, 5, rng) == 0
            if not rows.outcome.event[~held].any():
                raise ValueError("`early_stopping` needs events in at least two of the `groups`.")
            self.held_out = Batches(rows[held], _BATCH_SIZE, settings.device, rng)
            rows = rows[~held]
        self.rows = rows
        self.batches = Batches(rows, settings.batch_size or _BATCH_SIZE, settings.device, rng)

    def best(self) -> Candidate:
        """With the penalty left open, the sparse score with no split competes with the trees."""
        settings = self.settings
        if settings.penalty is not None:
            return self._fit([settings.penalty])[0]
        middle = min(max(0.85 * (self.rows.n_events / 1000) ** -0.25, 0.7), 1.4)
        if settings.routing == "soft":
            middle *= 0.35  # a smooth split needs larger weights to bend as sharply
        candidates = self._fit([middle * step for step in _STRENGTHS])
        if settings.leaves == "linear":
            linear = grow(self.rows, settings, depth=0)
            candidates += self._judge(
                self._network(linear.network.weights[None]), [linear.threshold]
            )
        return max(candidates, key=lambda candidate: candidate.support)

    def _fit(self, strengths: Sequence[float]) -> list[Candidate]:
        settings, rows = self.settings, self.rows
        is_penalized = rows.inputs.is_penalized
        mask = connections(len(is_penalized), settings.depth, settings.units, settings.leaves)
        mask[-1, 1 : 1 + len(is_penalized)][~is_penalized] = 1
        network = self._network(self._starting_weights(mask, len(strengths)))
        n_steps = _TREE_STEPS if settings.depth else _LINEAR_STEPS
        schedule = Schedule(
            max_steps=settings.max_steps or round(n_steps * max(1, len(rows.scaled) / 8000) ** 0.3),
            # A linear score has one optimum, so it can go there faster.
            learning_rate=settings.learning_rate * (1 if settings.depth else 3),
            patience=10,
        )
        penalty = Penalty(strengths, mask, is_penalized, rows.n_events, settings.device)
        self._train(network, penalty, schedule)
        return self._judge(network, strengths)

    def _starting_weights(self, mask: Floats, n_members: int) -> Floats:
        """Random splits that alternately raise and lower the score, then grown ones for half."""
        n_splits, n_inputs = len(mask) - 1, count_inputs(mask)
        weights = np.zeros((n_members, *mask.shape))
        weights[:, :-1, :n_inputs] = self.rng.normal(0, _START, (n_members, n_splits, n_inputs))
        weights[:, :-1, 1:n_inputs] /= math.sqrt(max(1, n_inputs - 1))
        weights[:, -1, n_inputs:] = 0.1 * (-1) ** np.arange(n_splits)
        if n_splits and self.settings.leaves == "linear":
            grown = grow(self.rows, self.settings, max(min(n_splits, 2), n_splits // 2)).network
            first = slice(n_inputs, n_inputs + grown.n_splits)
            weights[:, : grown.n_splits, :n_inputs] = _START * grown.weights[:-1, :n_inputs]
            weights[:, : grown.n_splits, first] = grown.weights[:-1, n_inputs:]
            weights[:, -1, first] = _START * np.sign(grown.weights[-1, n_inputs:])
        return weights * mask

    def _network(self, weights: Floats) -> ObliqueNetwork:
        settings = self.settings
        tensor = torch.as_tensor(weights, dtype=torch.float32, device=settings.device)
        return ObliqueNetwork(tensor, units=settings.units, leaves=settings.leaves)

    def _judge(self, network: ObliqueNetwork, strengths: Sequence[float]) -> list[Candidate]:
        values = self.batches.log_likelihood(network, self._softness(1))
        members = network.weights.detach().cpu().double().numpy()
        return [
            Candidate(weights, strength, value - price(weights, self.rows.n_events))
            for weights, strength, value in zip(members, strengths, values, strict=True)
        ]

    def _train(self, network: ObliqueNetwork, penalty: Penalty, schedule: Schedule) -> None:
        settings, held_out, progress = self.settings, self.held_out, 0.0
        splits = network.weights.detach()[:, :-1].clone()

        def loss(step: int) -> Tensor:
            nonlocal progress
            progress = step / schedule.max_steps
            return self.batches.loss(network, self._softness(progress), step)

        def shrink(rate: float, gradient_size: dict[str, Tensor]) -> None:
            step_size = rate * min(1, progress / _RAMP) / gradient_size["weights"]
            threshold = settings.threshold * rate / schedule.learning_rate
            penalty.shrink(network.weights, step_size, threshold)
            if settings.leaves == "linear" or self._softness(progress):
                splits.copy_(network.weights[:, :-1])
            else:  # no gradient reaches these splits, so only momentum and the penalty would act
                network.weights[:, :-1] = splits

        def validate() -> float:
            assert held_out is not None
            return -held_out.log_likelihood(network, self._softness(1)).max()

        train(network, loss, schedule, validate=validate if held_out else None, after_step=shrink)

    def _softness(self, progress: float) -> float:
        if self.settings.routing == "soft":
            return 1.0
        if self.settings.leaves == "linear":
            return 0.1 * min(1, 2 * (1 - progress))
        # Constant leaves jump at a split, so their values need steps of their own once it is hard.
        return 0.02 ** (progress / 0.65) if progress < 0.65 else 0.0
