"""What happened to the patients in each node: counts, observed curves and log-rank tests."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from pysurvq._utils.arrays import Floats, Integers
from pysurvq._utils.thinning import even_positions
from pysurvq.data.outcomes import Outcome
from pysurvq.nonparametric.curves import StepCurve, aalen_johansen
from pysurvq.nonparametric.log_rank import log_rank
from pysurvq.nsotree.scaling import weighted_quantiles
from pysurvq.nsotree.tree import Tree

# Curves are kept to this depth, and for every node of a tree that is shown whole.
MAX_CURVE_DEPTH, MOST_LEAVES_SHOWN = 5, 16
# A curve keeps this many of its steps, so it is off by at most 1% of its events between them.
_CURVE_STEPS = 100
# With fewer events than this, a score is cut into three risk groups and not four.
_EVENTS_FOR_QUARTERS = 200


@dataclass(frozen=True, eq=False)
class Extent:
    """How far the training rows reach, which sets the scales of a tree's tables and drawings."""

    covariates: Floats  # (2, columns of the tree): the lowest and highest values, once capped
    scores: Floats  # the range of all but the outer 2% of log hazards
    group_cuts: Floats  # with no split, the log hazards that part the risk groups

    @classmethod
    def of(cls, tree: Tree, matrix: Floats, log_hazard: Floats, outcome: Outcome) -> Self:
        ends = np.array([matrix.min(axis=0), matrix.max(axis=0)])[:, tree.columns]
        n_groups = 4 if outcome.count[outcome.event].sum() >= _EVENTS_FOR_QUARTERS else 3
        levels = np.r_[0.01, 0.99, np.arange(1, n_groups) / n_groups]
        share = outcome.weight / outcome.weight.sum()
        scores = weighted_quantiles(log_hazard[:, None], share, levels)[:, 0]
        cuts = np.unique(np.ceil(100 * scores[2:] + 1e-6) / 100)
        cuts = cuts[(cuts <= log_hazard.max()) & (len(tree) == 1)]
        # Two cuts with no score between them would make an empty group.
        cuts = cuts[np.unique([(log_hazard < cut).sum() for cut in cuts], return_index=True)[1]]
        return cls(ends.clip(tree.low, tree.high), scores[:2], cuts)


@dataclass(frozen=True, eq=False)
class Summaries:
    """An entry for each node and then, if there is no split, for each risk group.

    The curve of entry k lies from `curve_starts[k]` to `curve_starts[k + 1]` in `times` and
    `survival`. With competing risks it is 1 less the cause's cumulative incidence.
    """

    patients: Integers
    rows: Integers
    events: Integers
    median: Floats
    logrank: Floats
    curve_starts: Integers
    times: Floats
    survival: Floats
    round_times: Floats
    at_risk: Floats  # (entries with a curve, round times)

    def curve(self, entry: int) -> StepCurve:
        steps = slice(*self.curve_starts[entry : entry + 2])
        return StepCurve(self.times[steps], self.survival[steps])

    def survival_at(self, entry: int, time: float) -> float:
        """NaN past the entry's own follow-up, unless none of its patients is left alive."""
        curve = self.curve(entry)
        is_known = len(curve.times) and (time <= curve.times[-1] or curve.values[-1] == 0)
        return float(curve(time)) if is_known else np.nan


@dataclass(frozen=True, eq=False)
class DescribedRows:
    """Rows to describe. Curves are given survival to `start`, and exact at `exact_times`."""

    outcome: Outcome
    stratum: Integers
    cause: Any
    start: float
    round_times: Floats
    exact_times: Floats

    def summarise(self, tree: Tree, leaf: Integers, score: Floats, cuts: Floats) -> Summaries:
        members = list(_rows_by_node(tree, leaf))
        group = np.searchsorted(cuts, score, side="right")
        members += [(np.flatnonzero(group == k), 0) for k in range(len(cuts) + bool(len(cuts)))]
        n_curves = len(members)
        if tree.is_leaf.sum() > MOST_LEAVES_SHOWN:
            n_curves = (tree.depth <= MAX_CURVE_DEPTH).sum()
        counts = np.zeros((3, len(members)), dtype=np.intp)
        median, logrank = np.full((2, len(members)), np.nan)
        curves, at_risk = [], []
        for entry, (rows, n_left) in enumerate(members):
            held, curve = self.outcome[rows], StepCurve(np.empty(0), np.empty(0))
            if len(rows):
                own = self._cause_specific(held)
                counts[:, entry] = held.n_patients, len(rows), round(own.count[own.event].sum())
                curve, median[entry] = self._curve(held)
                if 0 < n_left < len(rows):
                    is_left = np.arange(len(rows)) < n_left
                    logrank[entry] = log_rank(own, is_left, self.stratum[rows])
            if entry < n_curves:
                curves.append(curve)
                at_risk.append(self._at_risk(held))
        return Summaries(
            counts[0],
            counts[1],
            counts[2],
            median,
            logrank,
            np.cumsum([0, *(len(curve.times) for curve in curves)]),
            np.concatenate([curve.times for curve in curves]),
            np.concatenate([curve.values for curve in curves]),
            self.round_times,
            np.array(at_risk),
        )

    def _cause_specific(self, outcome: Outcome) -> Outcome:
        if outcome.cause is None:
            return outcome
        return replace(outcome, event=outcome.event & (outcome.cause == self.cause), cause=None)

    def _curve(self, outcome: Outcome) -> tuple[StepCurve, float]:
        """The Kaplan-Meier or Aalen-Johansen curve, thinned, and its median."""
        if self.start:
            outcome = outcome.given(self.start)[0]
        if not len(outcome):
            return StepCurve(np.empty(0), np.empty(0)), np.nan
        ends = np.array([self.start, outcome.time.max()])
        if not self._cause_specific(outcome).event.any():
            return StepCurve(ends, np.ones(2)), np.inf
        incidence = aalen_johansen(outcome, self.cause)
        whole = StepCurve(incidence.times, (1 - incidence.values).round(14))
        median = whole.times[whole.values <= 0.5 + 1e-12].min(initial=np.inf)
        steps = whole.times[np.diff(whole.values, prepend=1) < 0]
        steps = steps[even_positions(len(steps), _CURVE_STEPS)]
        times = np.unique(np.r_[ends, steps, self.exact_times.clip(*ends)])
        return StepCurve(times, whole(times)), median

    def _at_risk(self, outcome: Outcome) -> Floats:
        entry = 0 if outcome.entry is None else outcome.entry
        return np.array(
            [
                outcome.count @ ((outcome.time >= time) & ((entry < time) | (entry <= self.start)))
                for time in self.round_times
            ]
        ).round()


def round_times(start: float, end: float) -> Floats:
    """Three to six round times from `start` to `end`."""
    steps = 10 ** np.floor(np.log10((end - start) / 5)) * np.array([1, 2, 2.5, 5, 10])
    step = steps[steps > (end - start) / 6][0]
    multiples = np.arange(np.ceil(start / step), np.floor(end / step * (1 + 1e-12)) + 1)
    return np.array([float(f"{time:.12g}") for time in step * multiples])


def _rows_by_node(tree: Tree, leaf: Integers) -> Iterator[tuple[Integers, int]]:
    """Each node's rows, of which the first so many go left."""
    size = tree.total_below(np.bincount(leaf, minlength=len(tree)))
    start, splits = np.zeros(len(tree), dtype=np.intp), np.flatnonzero(tree.left)
    for node, left in zip(splits, tree.left[splits], strict=True):
        start[left], start[left + 1] = start[node], start[node] + size[left]
    order = np.argsort(start[leaf], kind="stable")
    for first, n_rows, child in zip(start, size, tree.left, strict=True):
        yield order[first : first + n_rows], size[child] if child else 0
