"""Pinball losses per row and level. Quantiles are (..., levels); observations are (..., 1)."""

import torch
from torch import Tensor


def pinball(quantiles: Tensor, time: Tensor, levels: Tensor) -> Tensor:
    excess = quantiles - time
    return excess.relu() - levels * excess


def portnoy(quantiles: Tensor, time: Tensor, event: Tensor, levels: Tensor) -> Tensor:
    """The pinball loss with each censored row's mass moved to the right, less a constant.

    The mass beyond a quantile adds a loss that is linear in the quantile wherever that mass is
    put, so no "infinite" time has to be chosen.
    """
    excess = quantiles - time
    with torch.no_grad():
        surviving = torch.where(event, 1e9, survival(quantiles, time, levels))
        failed = (1 - (1 - levels) / surviving).clamp_(min=0) * (excess > 0)
    return (failed - levels) * excess


def survival(quantiles: Tensor, time: Tensor, levels: Tensor) -> Tensor:
    """P(T > time), read from the quantiles as `QuantileGrid` reads it."""
    log_hazards = levels.neg().log1p().neg().log()
    left = (quantiles[..., 1:-1] <= time).sum(-1, keepdim=True)
    lower, upper = quantiles.gather(-1, left), quantiles.gather(-1, left + 1)
    share = (time - lower) / (upper - lower).clamp_(min=1e-6)
    return torch.lerp(log_hazards[left], log_hazards[left + 1], share).exp_().neg_().exp_()
