"""Gradient descent's penalty, which leaves real zeros, and the price of the other weights."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from pysurvq._utils.arrays import Booleans, Floats
from pysurvq.nsotree.network import count_inputs


class Penalty:
    """A log penalty plus a ridge, at one strength for each member, applied after each step.

    A weight of size w is pulled toward 0 by `lasso / (1 + w / knee) + ridge * w`: small weights
    become exactly 0, and large ones are left nearly alone. All three are in units of a
    coefficient's standard error, 1 / sqrt(events), so a strength means the same in any cohort.
    """

    def __init__(
        self,
        strengths: Sequence[float],
        mask: Floats,
        is_penalized: Booleans,
        n_events: float,
        device: torch.device,
    ) -> None:
        members = np.stack([_terms(strength, mask) for strength in strengths], axis=1)
        members[:2, :, -1, 1 + np.flatnonzero(~is_penalized)] = 0
        self._lasso, self._ridge, self._knee = torch.as_tensor(
            members / math.sqrt(n_events), dtype=torch.float32, device=device
        )
        self._mask = torch.as_tensor(mask, dtype=torch.float32, device=device)

    def shrink(self, weights: Tensor, step_size: Tensor, threshold: float) -> None:
        """Shrink `weights` in place, after a gradient step of `step_size` for each.

        The weights of splits are soft-thresholded by a further `threshold`.
        """
        size = weights.abs()
        cut = (step_size * self._lasso).div_((size / self._knee).add_(1))
        if threshold:
            cut[:, :-1, 1:] += threshold
        size.sub_(cut).relu_().div_((step_size * self._ridge).add_(1)).mul_(self._mask)
        weights.copy_(size.copysign_(weights))


def price(weights: Floats, n_events: float) -> float:
    """The log likelihood that one member's weights would be expected to gain on noise alone.

    A linear coefficient costs 1, as in AIC. A weight of a split costs more, and more still among
    many covariates, because it was searched for. All cost more when events are few, as in AICc.
    """
    n_inputs = count_inputs(weights)
    live = (np.abs(weights[:, n_inputs:]) > 0.02).any(axis=0) & weights[:-1, 1:].any(axis=1)
    in_splits = np.count_nonzero(weights[:-1][live, 1:]) + 3 * live.sum()
    search = 1.4 * math.log10(max(10, n_inputs - 1))
    total = np.count_nonzero(weights[-1, 1:n_inputs]) + search * in_splits
    return float(total * (1 + total / (3 * n_events)))


def _terms(strength: float, mask: Floats) -> Floats:
    """The lasso, ridge and knee of each weight."""
    n_inputs = count_inputs(mask)
    covariates, splits = slice(1, n_inputs), slice(n_inputs, None)
    terms = np.zeros((3, *mask.shape))
    lasso, ridge, knee = terms
    # More covariates offer more noise to fit, above all to a split.
    width = max(1, (n_inputs - 1) / 10)
    on_splits = strength * width**0.35
    lasso[:-1, 1:], ridge[:-1, 1:], knee[:-1] = on_splits, 0.15 * on_splits, 3
    ridge[-1, splits] = 0.25 * on_splits
    # The score's own coefficients get a plain lasso when it is weak, which suits many small
    # effects, and a log penalty when it is strong, which suits a few large ones.
    alone = strength * math.sqrt(1 + math.log10(width))
    lasso[-1, covariates] = 0.7 * (on_splits if len(mask) > 1 else alone)
    ridge[-1, covariates] = min(1, 3 * strength)
    knee[-1] = 50 / max(strength, 0.1) ** 2
    return terms
