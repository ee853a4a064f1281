"""What happened to the patients in each node: counts, Kaplan-Meier curves and log-rank tests."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from pysurvq._utils.arrays import Floats, Integers
from pysurvq.data.outcomes import Outcome
from pysurvq.distributions import Curves
from pysurvq.nonparametric.curves import kaplan_meier
from pysurvq.nonparametric.log_rank import log_rank
from pysurvq.nsotree.tree import Tree

MAX_CURVE_DEPTH = 5
_CURVE_POINTS = 101


@dataclass(frozen=True, eq=False)
class NodeSummaries:
    """An entry per node. `survival` is each top node's curve at `times`, NaN past its follow-up."""

    patients: Integers
    events: Integers
    median: Floats
    logrank: Floats
    times: Floats
    survival: Floats

    @classmethod
    def of(cls, tree: Tree, leaf: Integers, outcome: Outcome, stratum: Integers) -> Self:
        patients, events = np.zeros((2, len(tree)), dtype=np.intp)
        median, logrank = np.full((2, len(tree)), np.nan)
        times = np.linspace(0, outcome.time.max(initial=0), _CURVE_POINTS)
        survival = np.full(((tree.depth <= MAX_CURVE_DEPTH).sum(), len(times)), np.nan)
        for node, rows, n_left in _rows_by_node(tree, leaf):
            held = outcome[rows]
            patients[node], events[node] = len(rows), held.event.sum()
            curve = kaplan_meier(held)
            steps = Curves(curve.times, curve.values[None], curve.times[-1])
            median[node] = steps.quantiles(0.5)[0, 0]
            if node < len(survival):
                known = (times <= curve.times[-1]) | (curve.values[-1] == 0)
                survival[node, known] = curve(times[known])
            if tree.left[node]:
                logrank[node] = log_rank(held, np.arange(len(rows)) < n_left, stratum[rows])
        return cls(patients, events, median, logrank, times, survival)


def _rows_by_node(tree: Tree, leaf: Integers) -> Iterator[tuple[int, Integers, int]]:
    """Each node that holds rows, with those rows, of which the first so many go left."""
    size = tree.total_below(np.bincount(leaf, minlength=len(tree)))
    start, splits = np.zeros(len(tree), dtype=np.intp), np.flatnonzero(tree.left)
    for node, left in zip(splits, tree.left[splits], strict=True):
        start[left], start[left + 1] = start[node], start[node] + size[left]
    order = np.argsort(start[leaf], kind="stable")
    for node in np.flatnonzero(size):
        yield int(node), order[start[node] : start[node] + size[node]], size[tree.left[node]]
