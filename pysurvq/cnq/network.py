"""An ensemble of backbones, each with a head whose quantiles cannot cross."""

from collections.abc import Mapping
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from pysurvq.cnq.backbones import BACKBONES
from pysurvq.cnq.layers import Linear, Members
from pysurvq.cnq.settings import Settings

_N_SHAPES = 3
_CENTRE = 0.4


class QuantileNetwork(nn.Module):
    """Maps (members, rows, inputs) to (members, rows, levels) quantiles in increasing order.

    The head gives one quantile, the anchor, and the raw steps between neighbouring levels. The
    paper anchors the lowest level and frees every step. The default backbone anchors a central
    level, where the data say most, and lets the steps vary only smoothly with the level.
    """

    shapes: Tensor
    initial: Tensor

    def __init__(self, settings: Settings, n_inputs: int, generator: torch.Generator) -> None:
        super().__init__()
        members, n_levels = Members(settings.n_members, generator), len(settings.levels)
        self.n_inputs = n_inputs
        self.anchor, shapes = 0, torch.eye(n_levels)
        if settings.backbone == "auto":
            self.anchor = min(range(n_levels), key=lambda k: abs(settings.levels[k] - _CENTRE))
            shapes = torch.block_diag(torch.ones(1, 1), _smooth_shapes(n_levels - 1))
        self.backbone = BACKBONES[settings.backbone](members, n_inputs, settings)
        self.head = Linear(members, settings.n_hidden, len(shapes), gain=0)
        self.register_buffer("shapes", shapes.float())
        self.register_buffer("initial", torch.zeros(n_levels, dtype=torch.float32))

    def start_at(self, quantiles: Tensor, levels: Tensor) -> None:
        """Make the untrained network predict these quantiles for every row."""
        # Tied quantiles need a gap to grow from. Untied ones are always further apart than this.
        gaps = quantiles.diff().maximum(levels.diff() / 5).clamp(1e-7, 50)
        self.initial.copy_(torch.cat([quantiles[self.anchor, None], gaps.expm1().log()]))

    def loaded(self, parameters: Mapping[str, np.ndarray]) -> Self:
        """Ready to predict: in double precision, so that a row alone equals that row in a batch."""
        self.load_state_dict({name: torch.tensor(array) for name, array in parameters.items()})
        return self.double().eval().requires_grad_(False)

    def forward(self, inputs: Tensor) -> Tensor:
        raw = self.initial + self.head(self.backbone(inputs)) @ self.shapes
        base, steps = raw.split([1, raw.shape[-1] - 1], -1)
        rises = functional.pad(functional.softplus(steps).cumsum(-1), (1, 0))
        return (base - rises[..., self.anchor, None]) + rises


def _smooth_shapes(n_steps: int) -> Tensor:
    order = torch.arange(min(_N_SHAPES, n_steps))[:, None]
    position = (torch.arange(n_steps) + 0.5) / n_steps
    return torch.cos(torch.pi * order * position) / (2 + 2 * order)
