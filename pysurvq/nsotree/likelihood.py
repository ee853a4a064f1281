"""The Cox partial likelihood of several sets of scores at once, with ties, weights and strata."""

import numpy as np
import torch
from torch import Tensor

from pysurvq._utils.arrays import Integers
from pysurvq.data.outcomes import Outcome

# Scores further than this below the highest are raised to it, so that no risk underflows to 0.
_SCORE_RANGE = 200.0


class PartialLikelihood:
    """The likelihood of fixed rows, all of positive weight.

    Scores must be given in the order `self.order`, in which every risk set is a run of rows.
    """

    def __init__(
        self, outcome: Outcome, stratum: Integers, *, ties: str, device: torch.device | None = None
    ) -> None:
        self.order = np.lexsort((outcome.event, -outcome.time, stratum))
        outcome, stratum = outcome[self.order], stratum[self.order]
        events = np.flatnonzero(outcome.event)
        time, stratum_of_event = outcome.time[events], stratum[events]
        opens_tie = (np.diff(time, prepend=-1) != 0) | (np.diff(stratum_of_event, prepend=-1) != 0)
        tie = np.cumsum(opens_tie) - 1
        first, size = events[opens_tie][tie], np.bincount(tie)[tie]

        def tensor(values: np.ndarray) -> Tensor:
            return torch.as_tensor(values, device=device)

        self._weight = tensor(outcome.weight)
        self.event_weight = tensor(outcome.weight * outcome.event)
        # Tied events share their mean weight, as in coxph.
        self._term_weight = tensor(np.bincount(tie, outcome.weight[events])[tie] / size)
        self._end = tensor(first + size)
        self._efron = self._strata = None
        if ties == "efron" and not opens_tie.all():
            # The j-th of d tied events sees the risk set less j/d of the tied events' risk.
            self._efron = tensor(first), tensor((events - first) / size)
        if stratum.any():
            self._strata = tensor(np.searchsorted(stratum, stratum_of_event)), tensor(events)

    def __call__(self, scores: Tensor) -> Tensor:
        """(members,) log partial likelihoods of `scores`, which is (members, rows)."""
        scores = (scores.double() - scores.detach().amax(1, keepdim=True)).clamp(min=-_SCORE_RANGE)
        risk = self._weight * scores.exp()
        before = torch.nn.functional.pad(risk.cumsum(dim=1), (1, 0))
        at_risk = _pick(before, self._end)
        if self._efron is not None:
            first_tied, share = self._efron
            at_risk = at_risk.lerp(_pick(before, first_tied), share)
        if self._strata is not None:
            start, events = self._strata
            # Taking off the earlier strata can round to 0; a row's own risk keeps the log finite.
            own = _pick(risk, events).detach() / len(self.order)
            at_risk = (at_risk - _pick(before, start)).maximum(own)
        return scores @ self.event_weight - at_risk.log() @ self._term_weight


def _pick(values: Tensor, rows: Tensor) -> Tensor:
    return values.gather(1, rows.expand(len(values), -1))
