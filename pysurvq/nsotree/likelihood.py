"""The Cox partial likelihood of many sets of scores at once, with ties, weights and strata."""

import numpy as np
import torch
from torch import Tensor

from pysurvq.checks import Booleans, Floats, Integers
from pysurvq.outcomes import Outcome


class PartialLikelihood:
    """The likelihood of fixed rows, each member of a batch counting its own subset of them.

    Scores must be given in the order of `self.order`, in which every risk set is a run of rows.
    `included` is (members, rows), in the order of `outcome`; by default every row counts.
    """

    def __init__(
        self,
        outcome: Outcome,
        stratum: Integers,
        *,
        ties: str,
        included: Booleans | None = None,
        device: torch.device | None = None,
    ) -> None:
        self.order = np.lexsort((outcome.event, -outcome.time, stratum))
        outcome, stratum = outcome[self.order], stratum[self.order]
        weight = outcome.weight * (np.ones((1, 1)) if included is None else included[:, self.order])
        events = np.flatnonzero(outcome.event)
        first, size = _runs(outcome.time[events], stratum[events])
        event_weight = weight[:, events]
        counted = event_weight > 0
        n_tied = np.maximum(_sum_over(counted, first, size), 1)

        def tensor(values: np.ndarray) -> Tensor:
            return torch.as_tensor(np.ascontiguousarray(values), device=device)

        self._weight = tensor(weight)
        self._event_weight = tensor(weight * outcome.event)
        # Tied events share their mean weight, as in coxph.
        self._term_weight = tensor(counted * _sum_over(event_weight, first, size) / n_tied)
        self._end = tensor(events[first] + size)
        # Efron: the j-th of d tied events sees the risk set less j/d of the tied events' risk.
        share = _sum_over(counted, first, np.arange(len(events)) - first) / n_tied
        self._efron = None
        if ties == "efron" and share.any():
            self._efron = tensor(events[first]), tensor(share)
        self._start = tensor(np.searchsorted(stratum, stratum[events])) if stratum.any() else None

    def __call__(self, scores: Tensor) -> Tensor:
        """(members,) log partial likelihoods of `scores`, which is (members, rows)."""
        scores = scores.double()
        scores = scores - scores.detach().amax(dim=1, keepdim=True)
        running = torch.nn.functional.pad((self._weight * scores.exp()).cumsum(dim=1), (1, 0))

        def before(rows: Tensor) -> Tensor:
            return running.gather(1, rows.expand(len(running), -1))

        at_risk = before(self._end)
        if self._efron is not None:
            first_tied, share = self._efron
            at_risk = at_risk.lerp(before(first_tied), share)
        if self._start is not None:
            at_risk = at_risk - before(self._start)
        # A member that leaves out all of a risk set gives its terms no weight; keep them finite.
        log_at_risk = at_risk.clamp(min=1e-100).log()
        return (self._event_weight * scores).sum(1) - (self._term_weight * log_at_risk).sum(1)


def _runs(time: Floats, stratum: Integers) -> tuple[Integers, Integers]:
    """For each entry, where its run of equal times in one stratum starts, and the run's length."""
    starts = np.flatnonzero((np.diff(time, prepend=-1) != 0) | (np.diff(stratum, prepend=-1) != 0))
    sizes = np.diff(starts, append=len(time))
    return np.repeat(starts, sizes), np.repeat(sizes, sizes)


def _sum_over(values: np.ndarray, first: Integers, size: Integers) -> Floats:
    running = np.pad(np.cumsum(values, axis=1), ((0, 0), (1, 0)))
    return running[:, first + size] - running[:, first]
