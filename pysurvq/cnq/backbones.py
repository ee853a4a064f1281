"""Backbones: each maps (members, rows, inputs) to (members, rows, width)."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise

import torch
from torch import Tensor, nn

from pysurvq.cnq.layers import Dropout, KANLayer, LayerNorm, Linear, Members, SelfAttention
from pysurvq.cnq.settings import Settings

Builder = Callable[[Members, int, Settings], nn.Module]


def _mlp(members: Members, n_inputs: int, settings: Settings) -> nn.Module:
    layers: list[nn.Module] = []
    for n_in, n_out in _layer_sizes(n_inputs, settings):
        layers += [Linear(members, n_in, n_out), nn.SiLU(), Dropout(members, settings.dropout)]
    return nn.Sequential(*layers)


def _kan(members: Members, n_inputs: int, settings: Settings) -> nn.Module:
    layers: list[nn.Module] = []
    for n_in, n_out in _layer_sizes(n_inputs, settings):
        layer = KANLayer(members, n_in, n_out, grid_size=settings.grid_size)
        layers += [layer, Dropout(members, settings.dropout)]
    return nn.Sequential(*layers)


def _layer_sizes(n_inputs: int, settings: Settings) -> list[tuple[int, int]]:
    return list(pairwise([n_inputs] + [settings.width] * settings.depth))


def _relu_block(members: Members, settings: Settings) -> nn.Module:
    width = settings.width
    return nn.Sequential(
        Linear(members, width, 2 * width), nn.ReLU(), Linear(members, 2 * width, width)
    )


def _kan_block(members: Members, settings: Settings) -> nn.Module:
    return KANLayer(members, settings.width, settings.width, grid_size=settings.grid_size)


def _encoder(
    feed_forward: Callable[[Members, Settings], nn.Module],
    members: Members,
    n_inputs: int,
    settings: Settings,
) -> nn.Module:
    return nn.Sequential(
        _Tokens(members, n_inputs, settings.width),
        LayerNorm(members, settings.width),
        *(
            _EncoderLayer(members, feed_forward(members, settings), settings)
            for _ in range(settings.depth)
        ),
        nn.Flatten(-2),
        Linear(members, n_inputs * settings.width, settings.width),
        nn.ReLU(),
    )


class _Tokens(nn.Module):
    """One token per covariate: a shared affine map plus a fixed sinusoidal position."""

    positions: Tensor

    def __init__(self, members: Members, n_tokens: int, width: int) -> None:
        super().__init__()
        self.embed = Linear(members, 1, width)
        channel = torch.arange(width, dtype=torch.float32)
        angles = torch.arange(n_tokens)[:, None] / 10_000 ** ((channel - channel % 2) / width)
        self.register_buffer("positions", torch.where(channel % 2 == 0, angles.sin(), angles.cos()))

    def forward(self, x: Tensor) -> Tensor:
        return self.embed(x.unsqueeze(-1)) + self.positions


class _EncoderLayer(nn.Module):
    def __init__(self, members: Members, feed_forward: nn.Module, settings: Settings) -> None:
        super().__init__()
        self.attention = SelfAttention(members, settings.width, n_heads=settings.n_heads)
        self.attention_norm = LayerNorm(members, settings.width)
        self.feed_forward = feed_forward
        self.feed_forward_norm = LayerNorm(members, settings.width)
        self.dropout = Dropout(members, settings.dropout)

    def forward(self, x: Tensor) -> Tensor:
        x = self.attention_norm(x + self.dropout(self.attention(x)))
        return self.feed_forward_norm(x + self.dropout(self.feed_forward(x)))


BACKBONES: dict[str, Builder] = {
    "auto": _mlp,
    "mlp": _mlp,
    "kan": _kan,
    "transformer": partial(_encoder, _relu_block),
    "transkan": partial(_encoder, _kan_block),
}
