"""The densely connected network that is an oblique tree, for many members at once."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from pysurvq._utils.arrays import Floats

# Past this the sigmoid is 0 or 1 for every purpose, and its tail would be slow denormal numbers.
_SATURATED = 20.0


class ObliqueNetwork(nn.Module):
    """Layers of `units` splits, each seeing the covariates and every earlier layer.

    `weights` is (members, splits + 1, 1 + covariates + splits). A row holds a constant, then the
    weights of the covariates, then those of earlier splits. The last row gives the score.
    """

    def __init__(self, weights: Tensor, *, units: int, leaves: str) -> None:
        super().__init__()
        self.weights = nn.Parameter(weights)
        self.units, self.leaves = units, leaves

    def forward(self, inputs: Tensor, softness: float) -> Tensor:
        """(members, rows) scores from `inputs`, which is a row of ones, then a row per covariate.

        `softness` is the width of the softplus: 1 is the usual one and 0 is a ReLU.
        """
        return _Scores.apply(self.weights, inputs, softness, self.units, self.leaves == "linear")


def count_inputs(weights: Floats) -> int:
    """How many of one member's columns are the constant and the covariates."""
    return weights.shape[1] - len(weights) + 1


def with_constant(matrix: Floats) -> Floats:
    """The network's inputs for a matrix that has a row per subject."""
    return np.vstack([np.ones(len(matrix)), matrix.T])


def connections(n_covariates: int, depth: int, units: int, leaves: str) -> Floats:
    """1 where one member's weight exists, and 0 where it must stay 0."""
    layer = np.arange(depth * units + 1) // units
    mask = np.hstack([np.ones((len(layer), 1 + n_covariates)), layer[:, None] > layer[:-1]])
    # The likelihood cannot see a constant in the score.
    mask[-1, : 1 if leaves == "linear" else 1 + n_covariates] = 0
    return mask


class _Scores(torch.autograd.Function):
    """Autograd would copy all earlier layers at each layer; this fills one array in place."""

    @staticmethod
    def forward(
        ctx: Any, weights: Tensor, inputs: Tensor, softness: float, units: int, linear: bool
    ) -> Tensor:
        direct, links = weights[..., : len(inputs)], weights[..., len(inputs) :]
        n_splits = links.shape[-1]
        values = (direct.flatten(0, 1) @ inputs).unflatten(0, direct.shape[:2])
        slopes = torch.empty_like(values[:, :-1])
        for start in range(0, n_splits, units):
            own = slice(start, start + units)
            out = values[:, own]
            z = torch.bmm(links[:, own, :start], values[:, :start]).add_(out)
            if softness:
                z.clamp_(min=-_SATURATED * softness)
                out.copy_(nn.functional.softplus(z, 1 / softness))
                slopes[:, own] = z.div_(softness).sigmoid_()
            else:
                slopes[:, own] = z >= 0
                out.copy_(z.relu_())
        features = values[:, :n_splits] if linear else slopes
        ctx.save_for_backward(inputs, links, values[:, :n_splits], slopes)
        ctx.settings = softness, units, linear
        return torch.bmm(links[:, -1:], features)[:, 0].add_(values[:, -1])

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        inputs, links, activations, slopes = ctx.saved_tensors
        softness, units, linear = ctx.settings
        incoming = links.mT.contiguous()
        pull = gradient.new_empty(*links.shape[:2], gradient.shape[1])
        pull[:, -1] = gradient
        stop = None if linear else -1
        for start in reversed(range(0, slopes.shape[1], units)):
            own, later = slice(start, start + units), slice(start + units, stop)
            total, slope = torch.bmm(incoming[:, own, later], pull[:, later]), slopes[:, own]
            if not linear and softness:
                total.addcmul_(incoming[:, own, -1:] * pull[:, -1:], 1 - slope, value=1 / softness)
            torch.mul(total, slope, out=pull[:, own])
        of_links = pull @ activations.mT
        if not linear:
            of_links[:, -1:] = pull[:, -1:] @ slopes.mT
        return torch.cat([pull @ inputs.T, of_links], dim=2), None, None, None, None
