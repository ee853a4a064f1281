"""The training loop of both models. It knows nothing of their networks or losses."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw
from tqdm import tqdm

from pysurvq._utils.arrays import Integers


@dataclass(frozen=True, kw_only=True)
class Schedule:
    """AdamW with a linear warm-up, then a cosine decay to 0 at `max_steps`."""

    max_steps: int
    learning_rate: float
    weight_decay: float = 0.0
    warm_up: int = 5
    check_every: int = 10
    patience: int = 3  # checks without a new best before stopping
    min_steps: int = 0  # weights from before this step are never kept
    averaging: float = 0.0  # the share of the running average of weights that each step keeps

    def rate(self, step: int) -> float:
        decay = (1 + math.cos(math.pi * (step - 1) / self.max_steps)) / 2
        return self.learning_rate * min(1, step / self.warm_up) * decay


@dataclass(frozen=True)
class History:
    best_step: int  # the step whose weights were kept
    n_steps: int


def check_device(device: str) -> torch.device:
    try:
        target = torch.device(device)
        torch.zeros(1, dtype=torch.float64, device=target).item()
    except (AssertionError, ImportError, RuntimeError, TypeError) as error:
        reason = str(error).splitlines()[0]
        raise ValueError(f'`device` {device!r} cannot be used ({reason}). Use "cpu".') from None
    return target


def draw_batches(
    pools: Sequence[Integers], batch_size: int, rng: np.random.Generator
) -> Iterator[Integers]:
    """Endless (members, batch_size) row numbers: each member passes through its own pool."""
    length = batch_size * math.ceil(max(map(len, pools)) / batch_size)
    while True:
        passes = np.stack([np.resize(rng.permutation(pool), length) for pool in pools])
        yield from np.split(passes, length // batch_size, axis=1)


def train(
    network: nn.Module,
    loss: Callable[[int], Tensor],
    schedule: Schedule,
    *,
    validate: Callable[[], float] | None = None,
    after_step: Callable[[float, dict[str, Tensor]], None] | None = None,
) -> History:
    """Minimise `loss(step)` for steps 1, 2, ..., and leave the network at its best weights.

    `validate()` is called with the averaged weights in place, in evaluation mode, before the first
    step and then at each check; the lowest value wins. Without it, the last weights are kept.
    `after_step(rate, gradient_size)` may change the weights in place, as a proximal step does.
    `gradient_size[name]` is what Adam divides that parameter's steps by.
    """
    names, parameters = zip(*network.named_parameters(), strict=True)
    # One flat tensor behind all parameters makes each update, average and copy a single call.
    weights = nn.utils.parameters_to_vector(parameters).detach()
    nn.utils.vector_to_parameters(weights, parameters)
    optimizer = _FlatAdamW(weights, schedule.weight_decay)
    average, best, lowest = weights.clone(), weights.clone(), math.inf
    if validate and not schedule.min_steps:
        lowest = _validate_with(average, weights, network, validate)
    best_step = step = 0
    network.train()
    with tqdm(total=schedule.max_steps, desc="Fitting", delay=3, disable=None, leave=False) as bar:
        for step in range(1, schedule.max_steps + 1):
            with torch.enable_grad():
                gradients = torch.autograd.grad(loss(step), parameters)
            optimizer.step(torch.cat([g.reshape(-1) for g in gradients]), schedule.rate(step))
            if after_step:
                sizes = optimizer.gradient_size().split([p.numel() for p in parameters])
                shaped = (size.view_as(p) for size, p in zip(sizes, parameters, strict=True))
                with torch.no_grad():
                    after_step(schedule.rate(step), dict(zip(names, shaped, strict=True)))
            average.lerp_(weights, max(1 - schedule.averaging, 1 / step))
            bar.update()
            is_check = step % schedule.check_every == 0 or step == schedule.max_steps
            if validate and is_check and step >= schedule.min_steps:
                if (value := _validate_with(average, weights, network, validate)) < lowest:
                    best, best_step, lowest = average.clone(), step, value
                elif step - best_step >= schedule.patience * schedule.check_every:
                    break
    if not torch.isfinite(weights).all():
        raise ValueError("Training diverged. Lower `learning_rate`.")
    weights.copy_(best if validate else average)
    network.eval()
    return History(best_step if validate else step, step)


def _validate_with(
    average: Tensor, weights: Tensor, network: nn.Module, validate: Callable[[], float]
) -> float:
    current = weights.clone()
    weights.copy_(average)
    network.eval()
    with torch.no_grad():
        value = validate()
    network.train()
    weights.copy_(current)
    return value


class _FlatAdamW:
    """torch's fused AdamW step. Its optimizer class would import a compiler, for two seconds."""

    _BETAS = (0.9, 0.99)
    _EPSILON = 1e-8

    def __init__(self, weights: Tensor, weight_decay: float) -> None:
        self.weights, self.weight_decay = weights, weight_decay
        self.mean, self.square = torch.zeros_like(weights), torch.zeros_like(weights)
        self.count = torch.zeros((), dtype=torch.float32, device=weights.device)

    def step(self, gradient: Tensor, rate: float) -> None:
        adamw(
            params=[self.weights],
            grads=[gradient],
            exp_avgs=[self.mean],
            exp_avg_sqs=[self.square],
            max_exp_avg_sqs=[],
            state_steps=[self.count],
            fused=True,
            amsgrad=False,
            beta1=self._BETAS[0],
            beta2=self._BETAS[1],
            lr=rate,
            weight_decay=self.weight_decay,
            eps=self._EPSILON,
            maximize=False,
        )

    def gradient_size(self) -> Tensor:
        return (self.square / (1 - self._BETAS[1] ** self.count)).sqrt() + self._EPSILON
