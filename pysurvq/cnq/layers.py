"""Layers that hold every member of an ensemble. Tensors are (members, rows, ..., features)."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional


@dataclass(frozen=True)
class Members:
    """How many members a layer holds, and the private source of their random numbers."""

    count: int
    generator: torch.Generator

    def uniform(self, *shape: int, bound: float) -> nn.Parameter:
        values = torch.empty(self.count, *shape, dtype=torch.float32, device=self.generator.device)
        return nn.Parameter(values.uniform_(-bound, bound, generator=self.generator))


class Linear(nn.Module):
    def __init__(self, members: Members, n_in: int, n_out: int, *, gain: float = 1.0) -> None:
        super().__init__()
        self.weight = members.uniform(n_in, n_out, bound=gain / n_in**0.5)
        self.bias = members.uniform(1, n_out, bound=gain / n_in**0.5)

    def forward(self, x: Tensor) -> Tensor:
        if x.dim() == 3:
            return torch.baddbmm(self.bias, x, self.weight)
        return self(x.flatten(1, -2)).unflatten(1, x.shape[1:-1])


class Dropout(nn.Module):
    """Dropout that leaves torch's global generator alone."""

    def __init__(self, members: Members, rate: float) -> None:
        super().__init__()
        self.generator, self.rate = members.generator, rate

    def forward(self, x: Tensor) -> Tensor:
        if not (self.training and self.rate):
            return x
        kept = torch.empty_like(x).uniform_(generator=self.generator).ge_(self.rate)
        return x * kept.div_(1 - self.rate)


class LayerNorm(nn.Module):
    """Normalises each token of (members, rows, tokens, width)."""

    def __init__(self, members: Members, width: int) -> None:
        super().__init__()
        # The gain is stored less 1, so that weight decay pulls it toward 1.
        self.gain = members.uniform(1, 1, width, bound=0)
        self.bias = members.uniform(1, 1, width, bound=0)

    def forward(self, x: Tensor) -> Tensor:
        return torch.addcmul(self.bias, functional.layer_norm(x, x.shape[-1:]), 1 + self.gain)


class KANLayer(nn.Module):
    """Each edge is w * SiLU(x) plus a cubic B-spline on `grid_size` intervals of [-3, 3]."""

    _REACH = 3.0

    def __init__(self, members: Members, n_in: int, n_out: int, *, grid_size: int) -> None:
        super().__init__()
        self.grid_size = grid_size
        self.smooth = Linear(members, n_in, n_out)
        self.spline = Linear(members, n_in * (grid_size + 3), n_out, gain=0.3)

    def forward(self, x: Tensor) -> Tensor:
        position = (x + self._REACH) * (self.grid_size / (2 * self._REACH))
        basis = CubicBasis.apply(position, self.grid_size)
        return self.smooth(functional.silu(x)) + self.spline(basis.flatten(-2))


class CubicBasis(torch.autograd.Function):
    """The cubic B-splines centred at -1, 0, ..., `grid_size` + 1, on a new axis before the last.

    With its derivative written out it is four times faster than autograd makes it.
    """

    @staticmethod
    def forward(ctx: Any, position: Tensor, grid_size: int) -> Tensor:
        centres = torch.arange(-1, grid_size + 2, dtype=position.dtype, device=position.device)
        offset = position.unsqueeze(-2) - centres[:, None]
        outer = offset.abs().neg_().add_(2).relu_()
        inner = (outer - 1).relu_()
        outer_square, inner_square = outer * outer, inner * inner
        basis = outer.mul_(outer_square).addcmul_(inner, inner_square, value=-4).div_(6)
        if ctx.needs_input_grad[0]:
            ctx.save_for_backward(outer_square.sub_(inner_square, alpha=4).mul_(offset.sign_()))
        return basis

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return (gradient * ctx.saved_tensors[0]).sum(-2) / -2, None


class SelfAttention(nn.Module):
    def __init__(self, members: Members, width: int, *, n_heads: int) -> None:
        super().__init__()
        self.n_heads = n_heads
        self.project = Linear(members, width, 3 * width)
        self.merge = Linear(members, width, width)

    def forward(self, x: Tensor) -> Tensor:
        heads = self.project(x).flatten(0, 1).unflatten(-1, (3, self.n_heads, -1))
        mixed = functional.scaled_dot_product_attention(*heads.permute(2, 0, 3, 1, 4))
        return self.merge(mixed.transpose(1, 2).reshape(x.shape))
