"""Training every member of an ensemble at once, each without its own fold."""

from collections.abc import Callable

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from pysurvq._utils.arrays import Floats, Integers
from pysurvq._utils.thinning import even_positions
from pysurvq.cnq import losses
from pysurvq.cnq.losses import Bounds
from pysurvq.cnq.network import QuantileNetwork
from pysurvq.cnq.settings import Settings
from pysurvq.estimator.training import History, Schedule, draw_batches, train
from pysurvq.regression.time_axis import Intervals

# Each member is judged on at most this many batches: more are steadier, and slow each check.
_HELD_BATCHES = 16
_CHECKS = 40

Loss = Callable[[Tensor, Bounds, Tensor], Tensor]


class Trainer:
    """The rows of a fit, as each member trains on them and is judged on them."""

    def __init__(
        self,
        inputs: np.ndarray,
        intervals: Intervals,
        weight: Floats,
        folds: Integers,
        settings: Settings,
        device: torch.device,
        rng: np.random.Generator,
    ) -> None:
        self.settings, self.device, self.rng = settings, device, rng
        self.n_folds, counted = int(folds.max()) + 1, weight > 0
        self.member_folds = np.arange(settings.n_members) % self.n_folds
        self.inputs, self.levels = self.tensor(inputs), self.tensor(settings.levels)
        self.weight = self.tensor(weight / weight[counted].mean())
        self.bounds = Bounds.of(intervals, device)
        self.pools = [np.flatnonzero(counted & (folds != fold)) for fold in self.member_folds]
        held = [np.flatnonzero(counted & (folds == fold)) for fold in self.member_folds]
        size = min(max(map(len, held)), _HELD_BATCHES * settings.batch_size)
        held = [rows[even_positions(len(rows), size)] for rows in held]
        # Short folds are padded to one size, and the padding has no weight.
        self.held = np.stack([np.resize(rows, size) for rows in held])
        self.held_bounds = self.bounds.take(torch.as_tensor(self.held, device=device))
        is_real = np.arange(size) < [[len(rows)] for rows in held]
        repeats = max(1, settings.n_members / self.n_folds)
        self.held_weight = self.tensor(weight[self.held] * is_real / repeats)[..., None]

    def tensor(self, values: ArrayLike) -> Tensor:
        return torch.as_tensor(values, dtype=torch.float32, device=self.device)

    def held_out_loss(self, loss: Loss, quantiles: Tensor) -> float:
        """The sum over all members' held-out rows, whose quantiles are (members, rows, levels)."""
        return float((loss(quantiles, self.held_bounds, self.levels) * self.held_weight).sum())

    def fit(
        self, initial: Floats, judge: Loss, *, min_steps: int = 0
    ) -> tuple[QuantileNetwork, Tensor, History]:
        """The network, which starts at the `initial` quantiles, and its held-out quantiles."""
        settings = self.settings
        generator = torch.Generator(self.device).manual_seed(int(self.rng.integers(2**63)))
        network = QuantileNetwork(settings, self.inputs.shape[1], generator).to(self.device)
        network.start_at(self.tensor(initial), self.levels)
        batch_size = min(settings.batch_size, max(map(len, self.pools)))
        batches = draw_batches(self.pools, batch_size, self.rng)
        # Portnoy's weights do not allow for delayed entry.
        loss = losses.portnoy if self.bounds.entry is None else losses.negative_log_likelihood

        def batch_loss(step: int) -> Tensor:
            rows = torch.as_tensor(next(batches), device=self.device)
            by_level = loss(
                network(torch.embedding(self.inputs, rows)), self.bounds.take(rows), self.levels
            )
            return (by_level.sum(-1) * self.weight[rows]).mean()

        held_inputs = torch.embedding(self.inputs, torch.as_tensor(self.held, device=self.device))
        schedule = Schedule(
            max_steps=settings.max_steps,
            min_steps=min(min_steps, settings.max_steps),
            learning_rate=settings.learning_rate,
            weight_decay=settings.weight_decay,
            patience=settings.patience,
            averaging=0.9,
            check_every=max(10, settings.max_steps // _CHECKS),
        )
        history = train(
            network,
            batch_loss,
            schedule,
            validate=lambda: self.held_out_loss(judge, network(held_inputs)),
        )
        with torch.no_grad():
            return network, network(held_inputs), history
