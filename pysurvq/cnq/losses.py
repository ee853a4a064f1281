"""Losses per row, of quantiles (..., levels) against `Bounds` of shape (..., 1)."""

from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from pysurvq._utils.arrays import Floats
from pysurvq.regression.time_axis import Intervals

# The likelihood's far tails are capped at these log cumulative hazards, so that no one row decides.
_LOWEST, _HIGHEST = -9.0, 2.5


class Bounds(NamedTuple):
    """Each row failed in (`lower`, `upper`], or exactly at `lower` if the two are equal."""

    lower: Tensor
    upper: Tensor | None  # None if every row is exact or censored
    event: Tensor
    entry: Tensor | None

    @classmethod
    def of(cls, intervals: Intervals, device: torch.device) -> Self:
        def column(values: Floats) -> Tensor:
            return torch.as_tensor(values[:, None], dtype=torch.float32, device=device)

        lower, event = intervals.lower, np.isfinite(intervals.upper)
        upper = np.where(event, intervals.upper, lower)
        return cls(
            column(lower),
            column(upper) if (upper > lower).any() else None,
            column(event.astype(np.float64)) > 0,
            None if intervals.entry is None else column(intervals.entry),
        )

    def take(self, rows: Tensor) -> Self:
        parts: list[Any] = [None if part is None else torch.embedding(part, rows) for part in self]
        return type(self)(*parts)


def portnoy(quantiles: Tensor, bounds: Bounds, levels: Tensor) -> Tensor:
    """The pinball loss at each level, with a row's mass spread as the quantiles direct.

    Its gradient is P(T <= quantile | the row's bounds) - level, so no "infinite" time has to be
    chosen for a censored row. docs/cnq.md has the formula.
    """
    excess = quantiles - bounds.lower
    with torch.no_grad():
        surviving = _survival(quantiles, bounds.lower, levels)
        failed = (1 - (1 - levels) / surviving).clamp_(min=0)
        if bounds.upper is None:
            failed.masked_fill_(bounds.event, 1)
        else:
            within = 1 - _survival(quantiles, bounds.upper, levels) / surviving.clamp(min=1e-30)
            failed.div_(within.masked_fill_(~bounds.event, 1).clamp_(min=1e-9)).clamp_(max=1)
            failed.masked_fill_(bounds.event & (quantiles >= bounds.upper), 1)
        failed *= excess > 0
    return (failed - levels) * excess


def negative_log_likelihood(quantiles: Tensor, bounds: Bounds, levels: Tensor) -> Tensor:
    """Portnoy's loss moves with the network that it judges, so only this can compare two."""
    log_hazard, slope = _log_hazard(quantiles, bounds.lower, levels)
    hazard = _capped(log_hazard)
    log_rate = log_hazard.clamp(_LOWEST, _HIGHEST) + slope.log()
    if bounds.upper is not None:
        rise = _capped(_log_hazard(quantiles, bounds.upper, levels)[0]) - hazard
        of_interval = rise.clamp(min=1e-4).neg().expm1().neg().log()
        log_rate = torch.where(bounds.upper > bounds.lower, of_interval, log_rate)
    if bounds.entry is not None:
        hazard = hazard - _capped(_log_hazard(quantiles, bounds.entry, levels)[0])
    return hazard - bounds.event * log_rate


def _capped(log_hazard: Tensor) -> Tensor:
    """The cumulative hazard, which past the cap grows only as its log does."""
    return log_hazard.clamp(max=_HIGHEST).exp() + (log_hazard - _HIGHEST).relu().log1p()


def _survival(quantiles: Tensor, time: Tensor, levels: Tensor) -> Tensor:
    return _log_hazard(quantiles, time, levels)[0].exp_().neg_().exp_()


def _log_hazard(quantiles: Tensor, time: Tensor, levels: Tensor) -> tuple[Tensor, Tensor]:
    """The log cumulative hazard at `time` and its slope, as `QuantileGrid` reads them."""
    log_hazards = levels.neg().log1p().neg().log()
    left = (quantiles[..., 1:-1] <= time).sum(-1, keepdim=True)
    lower, upper = quantiles.gather(-1, left), quantiles.gather(-1, left + 1)
    slope = log_hazards.diff()[left] / (upper - lower).clamp(min=1e-6)
    return log_hazards[left] + slope * (time - lower), slope
