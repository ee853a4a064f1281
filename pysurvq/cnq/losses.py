"""Losses per row. Quantiles are (..., levels); each row's time and event are (..., 1)."""

import torch
from torch import Tensor


def portnoy(quantiles: Tensor, time: Tensor, event: Tensor, levels: Tensor) -> Tensor:
    """The pinball loss at each level, with a censored row's mass moved right, less a constant.

    The mass beyond a quantile adds a loss that is linear in the quantile wherever that mass is
    put, so no "infinite" time has to be chosen.
    """
    excess = quantiles - time
    with torch.no_grad():
        surviving = _log_hazard(quantiles, time, levels)[0].exp_().neg_().exp_()
        failed = (1 - (1 - levels) / surviving).clamp_(min=0).masked_fill_(event, 1) * (excess > 0)
    return (failed - levels) * excess


def deviance(quantiles: Tensor, time: Tensor, event: Tensor, levels: Tensor) -> Tensor:
    """Minus the censored log-likelihood, with the far tails capped so that no one row decides.

    Portnoy's loss moves with the network that it judges, so it cannot compare two of them.
    """
    log_hazard, slope = _log_hazard(quantiles, time, levels)
    return log_hazard.clamp(max=2.5).exp() - event * (log_hazard.clamp(min=-9) + slope.log())


def _log_hazard(quantiles: Tensor, time: Tensor, levels: Tensor) -> tuple[Tensor, Tensor]:
    """The log cumulative hazard at `time` and its slope, as `QuantileGrid` reads them."""
    log_hazards = levels.neg().log1p().neg().log()
    left = (quantiles[..., 1:-1] <= time).sum(-1, keepdim=True)
    lower, upper = quantiles.gather(-1, left), quantiles.gather(-1, left + 1)
    slope = log_hazards.diff()[left] / (upper - lower).clamp_(min=1e-6)
    return log_hazards[left] + slope * (time - lower), slope
