"""Backbones: each maps (members, rows, inputs) to (members, rows, width)."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn

from pysurvq.cnq.layers import (
    Dropout,
    KANLayer,
    LayerNorm,
    Linear,
    Members,
    SelfAttention,
)
from pysurvq.cnq.settings import Settings

Layer = Callable[[Members, int, Settings], nn.Module]


def stack(layer: Layer, members: Members, n_inputs: int, settings: Settings) -> nn.Module:
    layers = nn.Sequential()
    for n_in in [n_inputs] + [settings.width] * (settings.depth - 1):
        layers.extend([layer(members, n_in, settings), Dropout(members, settings.dropout)])
    return layers


def _dense(members: Members, n_in: int, settings: Settings) -> nn.Module:
    return nn.Sequential(Linear(members, n_in, settings.width), nn.SiLU())


def _kan(members: Members, n_in: int, settings: Settings) -> nn.Module:
    return KANLayer(members, n_in, settings.width, grid_size=settings.grid_size)


def _relu_block(members: Members, n_in: int, settings: Settings) -> nn.Module:
    hidden = 2 * settings.width
    return nn.Sequential(
        Linear(members, n_in, hidden), nn.ReLU(), Linear(members, hidden, settings.width)
    )


def _encoder(feed_forward: Layer, members: Members, n_inputs: int, settings: Settings) -> nn.Module:
    return nn.Sequential(
        _Tokens(members, n_inputs, settings.width),
        LayerNorm(members, settings.width),
        *(
            _EncoderLayer(members, feed_forward(members, settings.width, settings), settings)
            for _ in range(settings.depth)
        ),
        _Readout(members, n_inputs, settings),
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


class _Readout(nn.Module):
    """Flatten, affine, ReLU."""

    def __init__(self, members: Members, n_tokens: int, settings: Settings) -> None:
        super().__init__()
        # Adam moves every weight equally fast, which over so many inputs would kill the units.
        self.slowing = n_tokens**0.5
        self.affine = Linear(
            members, n_tokens * settings.width, settings.n_hidden, gain=self.slowing
        )

    def forward(self, x: Tensor) -> Tensor:
        return (self.affine(x.flatten(-2)) / self.slowing).relu()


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


BACKBONES: dict[str, Layer] = {
    "auto": partial(stack, _dense),
    "mlp": partial(stack, _dense),
    "kan": partial(stack, _kan),
    "transformer": partial(_encoder, _relu_block),
    "transkan": partial(_encoder, _kan),
}
