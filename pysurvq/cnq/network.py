"""An ensemble of backbones, each with a head whose quantiles cannot cross."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from pysurvq.cnq.backbones import BACKBONES
from pysurvq.cnq.layers import Linear, Members
from pysurvq.cnq.settings import Settings

T = dict(anchor=0.4, rank=3, sg=0.5, eta=1.0, gain=1.0, glu=1, og=1.0)


class QuantileNetwork(nn.Module):
    """Maps (members, rows, inputs) to (members, rows, levels) quantiles in increasing order."""

    def __init__(self, settings: Settings, n_inputs: int, generator: torch.Generator) -> None:
        super().__init__()
        members, n_levels = Members(settings.n_members, generator), len(settings.levels)
        self.auto = auto = settings.backbone == "auto"
        self.backbone = BACKBONES[settings.backbone](members, n_inputs, settings)
        if auto and T["glu"]:
            self.backbone = GLU(members, n_inputs, settings.width, T["glu"])
        rank = min(T["rank"], n_levels - 1) if auto else n_levels - 1
        self.head = Linear(members, settings.width, 1 + rank, gain=0)
        if auto:
            position = (torch.arange(n_levels - 1) + 0.5) / (n_levels - 1)
            shapes = torch.cos(torch.pi * torch.arange(rank)[:, None] * position)
            shapes = shapes * T["sg"] / (1 + torch.arange(rank)[:, None])
            spread = torch.block_diag(torch.ones(1, 1), shapes) * T["og"]
        else:
            spread = torch.eye(n_levels)
        self.register_buffer("spread", spread)
        self.register_buffer("start", torch.zeros(n_levels))
        self.register_buffer("coefficients", torch.zeros(members.count, n_inputs, 1))
        self.register_buffer("offset", torch.zeros(members.count, 1, 1))
        self.register_buffer("gain", torch.ones(n_inputs))
        self.anchor = int((torch.tensor(settings.levels) - T["anchor"]).abs().argmin()) if auto else 0
        self.register_buffer("shrink", torch.ones(()))

    def start_at(self, quantiles: Tensor) -> None:
        gaps = quantiles.diff().clamp(min=0.02)
        self.start.copy_(torch.cat([quantiles[self.anchor, None], gaps.expm1().log()]))

    def forward(self, inputs: Tensor) -> Tensor:
        inputs = inputs * self.gain
        raw = self.start + self.head(self.backbone(inputs)) @ (self.spread * self.shrink)
        base, steps = raw.split([1, raw.shape[-1] - 1], -1)
        rises = functional.pad(functional.softplus(steps).cumsum(-1), (1, 0))
        return (base - rises[..., self.anchor, None]) + rises


class GLU(nn.Module):
    def __init__(self, members, n, w, kind):
        super().__init__()
        self.kind = kind
        self.a = Linear(members, n, 2 * w)
        if kind > 1:
            self.b = Linear(members, w, w)

    def forward(self, x):
        u, v = self.a(x).chunk(2, -1)
        h = functional.silu(u) * v
        if self.kind == 3:
            return h + functional.silu(self.b(h))
        return functional.silu(self.b(h)) if self.kind == 2 else h
