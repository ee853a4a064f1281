"""Training several penalties as one computation, and keeping the one that the data support."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from pysurvq._utils.arrays import Floats
from pysurvq.data.splits import assign_folds
from pysurvq.estimator.training import Schedule, train
from pysurvq.nsotree.batches import Batches, Rows
from pysurvq.nsotree.network import ObliqueNetwork, connections
from pysurvq.nsotree.penalty import Penalty, price
from pysurvq.nsotree.settings import Settings
from pysurvq.nsotree.start import find_bends, initial_weights

_BATCH_SIZE = 16_384
_LINEAR_STRENGTHS = (5.0, 2.0, 1.0, 0.4)
_TREE_STRENGTHS = (1.5, 1.0, 0.65)
_LINEAR_STEPS, _TREE_STEPS = 60, 160
# The penalty comes in over this share of the steps: a split must find its direction first.
_RAMP = 0.25


@dataclass(frozen=True)
class Candidate:
    weights: Floats
    strength: float
    sparsity: float  # the share of the splits' weights that are 0
    support: float  # the log likelihood, less the price of the weights


class Search:
    """Fits candidate networks to one set of rows."""

    def __init__(self, rows: Rows, settings: Settings, rng: np.random.Generator) -> None:
        self.settings, self.rng = settings, rng
        self.held_out = None
        if settings.early_stopping:
            held = assign_folds(rows.outcome.event, rows.subjects, 5, rng) == 0
            if not rows.outcome.event[~held].any():
                raise ValueError("`early_stopping` needs events in at least two of the `groups`.")
            self.held_out, rows = self._batches(rows[held], _BATCH_SIZE), rows[~held]
        self.batches = self._batches(rows, settings.batch_size or _BATCH_SIZE)
        self.n_events = rows.effective_events()
        self.n_rows, self.n_covariates = rows.scaled.shape

    def best(self) -> Candidate:
        """With the penalty left open, scores that have no split compete with the trees."""
        settings = self.settings
        if settings.penalty is not None:
            return self._fit(settings.depth, [settings.penalty])[0]
        sparsest, *others = self._fit(0, _LINEAR_STRENGTHS)
        if settings.depth and self.n_covariates:
            middle = min(max(0.85 * (self.n_events / 1000) ** -0.25, 0.7), 1.4)
            if settings.routing == "soft":
                middle *= 0.35  # a smooth split needs larger weights to bend as sharply
            strengths = [middle * step for step in _TREE_STRENGTHS]
            others += self._fit(settings.depth, strengths, others[-1])
        best = max(others, key=lambda candidate: candidate.support)
        # A lead that chance could give, and that is tiny per event, is not worth more covariates.
        margin = min(math.sqrt(self.n_events) / 10, 6) - 1
        return best if best.support > sparsest.support + margin else sparsest

    def _bends(self, n_splits: int, linear: Candidate | None) -> Floats:
        """With linear leaves, about half of the splits may start where a linear score fails."""
        if not n_splits or self.settings.leaves != "linear":
            return np.empty((0, 4))
        slopes = (linear or self._fit(0, _LINEAR_STRENGTHS[-1:])[0]).weights[0, 1:]
        bends = find_bends(*self.batches.residuals(slopes, self.n_events), slopes)
        return bends[: max(min(n_splits, 2), n_splits // 2)]

    def _fit(
        self, depth: int, strengths: Sequence[float], linear: Candidate | None = None
    ) -> list[Candidate]:
        settings = self.settings
        mask = connections(self.n_covariates, depth, settings.units, settings.leaves)
        bends = self._bends(len(mask) - 1, linear)
        start = np.stack([initial_weights(mask, bends, self.rng) for _ in strengths])
        network = ObliqueNetwork(
            torch.as_tensor(start, dtype=torch.float32, device=settings.device),
            units=settings.units,
            leaves=settings.leaves,
        )
        n_steps = (_TREE_STEPS if depth else _LINEAR_STEPS) * max(1, self.n_rows / 8000) ** 0.3
        penalty = Penalty(strengths, mask, self.n_events, settings.device)
        # A linear score has one optimum, so it can go there faster.
        peak_rate = settings.learning_rate * (1 if depth else 3)
        schedule = Schedule(
            max_steps=settings.max_steps or round(n_steps), learning_rate=peak_rate, patience=10
        )
        self._train(network, penalty, schedule)
        fits = self.n_events * self.batches.mean_log_likelihood(network, self._softness(1))
        members = network.weights.detach().cpu().double().numpy()
        return [
            Candidate(
                weights, strength, _sparsity(weights, mask), fit - price(weights, self.n_events)
            )
            for weights, strength, fit in zip(members, strengths, fits, strict=True)
        ]

    def _train(self, network: ObliqueNetwork, penalty: Penalty, schedule: Schedule) -> None:
        settings, held_out, progress = self.settings, self.held_out, 0.0
        splits = network.weights.detach()[:, :-1].clone()

        def loss(step: int) -> Tensor:
            nonlocal progress
            progress = step / schedule.max_steps
            return -self.batches.log_likelihood(network, self._softness(progress), step).sum()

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
            return -held_out.mean_log_likelihood(network, self._softness(1)).max()

        train(network, loss, schedule, validate=validate if held_out else None, after_step=shrink)

    def _softness(self, progress: float) -> float:
        if self.settings.routing == "soft":
            return 1.0
        if self.settings.leaves == "linear":
            return 0.1 * min(1, 2 * (1 - progress))
        # Constant leaves jump at a split, so their values need steps of their own once it is hard.
        return 0.02 ** (progress / 0.65) if progress < 0.65 else 0.0

    def _batches(self, rows: Rows, size: int) -> Batches:
        settings = self.settings
        return Batches(rows, size, ties=settings.ties, device=settings.device, rng=self.rng)


def _sparsity(weights: Floats, mask: Floats) -> float:
    return float(1 - np.count_nonzero(weights[:-1, 1:]) / max(1, mask[:-1, 1:].sum()))
