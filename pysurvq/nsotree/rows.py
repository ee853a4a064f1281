"""The training rows as the tree's fitting sees them: scaled, and weighted by their evidence."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from pysurvq._utils.arrays import Booleans, Floats, Integers
from pysurvq._utils.thinning import even_positions
from pysurvq.data.covariates import Encoding
from pysurvq.data.outcomes import Outcome
from pysurvq.nonparametric.partial_likelihood import PartialLikelihood
from pysurvq.nsotree.scaling import Scaling

# Splits are sought in this many rows. In a larger cohort the number grows with this power of its
# size, but is at least a tenth of it. More rows would place the splits better, and take longer.
_SEARCH_ROWS, _SEARCH_GROWTH, _MOST_THINNING = 12_000, 0.3, 10
# A stratum with fewer rows keeps them all, since a sample of it would have few comparisons.
_SMALL_STRATUM = 500
# The design effect is averaged over this many inputs: enough to steady it.
_DESIGN_EFFECT_INPUTS = 8


@dataclass(frozen=True, eq=False)
class ScaledColumns:
    """What each input of the network stands for."""

    scaling: Scaling
    variable: Integers  # a code that the inputs of one variable share
    is_level: Booleans  # it marks levels of a category
    is_ordered: Booleans  # and that category has three or more levels, in order
    is_penalized: Booleans

    @classmethod
    def of(cls, scaling: Scaling, encoding: Encoding, unpenalized: Integers) -> Self:
        variable = np.zeros(len(encoding.columns), dtype=np.intp)
        is_level, is_ordered = np.zeros((2, len(variable)), dtype=bool)
        for code, (name, columns) in enumerate(encoding.terms.items()):
            variable[columns], is_level[columns] = code, name in encoding.levels
            is_ordered[columns] = name in encoding.ordered and len(columns) > 1
        used = scaling.columns
        return cls(
            scaling, variable[used], is_level[used], is_ordered[used], ~np.isin(used, unpenalized)
        )

    def __len__(self) -> int:
        return len(self.variable)

    def __getitem__(self, positions: Integers) -> Self:
        return type(self)(*(values[positions] for values in vars(self).values()))


@dataclass(frozen=True, eq=False)
class ScaledRows:
    """Scaled inputs with their outcomes, whose weights add up to the evidence that they hold."""

    scaled: Floats
    inputs: ScaledColumns
    outcome: Outcome
    stratum: Integers
    patients: Floats
    ties: str

    def __getitem__(self, rows: Any) -> Self:
        parts = ("scaled", "outcome", "stratum", "patients")
        return replace(self, **{name: getattr(self, name)[rows] for name in parts})

    def with_inputs(self, positions: Integers) -> Self:
        return replace(self, scaled=self.scaled[:, positions], inputs=self.inputs[positions])

    @cached_property
    def likelihood(self) -> PartialLikelihood:
        return PartialLikelihood(self.outcome, self.stratum, ties=self.ties)

    @cached_property
    def n_events(self) -> float:
        """How many independent events of equal weight would carry as much information."""
        return max(1.0, float(self.outcome.weight @ self.outcome.event))

    @cached_property
    def is_simple_sample(self) -> bool:
        """Whether each row stands for as many independent patients as its weight says."""
        outcome = self.outcome
        return bool((outcome.weight == outcome.count).all()) and outcome.n_subjects == len(outcome)

    @cached_property
    def evenness(self) -> float:
        """Kish's efficiency of the weights: 1 if they are equal, and near 0 if a few dominate."""
        weight, count = self.outcome.weight, self.outcome.count
        return float(weight.sum() ** 2 / (weight**2 @ (1 / count)) / count.sum())

    def design_effect(self, score_residuals: Floats) -> float:
        """How many times more the gradient varies than it would if the weights were counts."""
        outcome = self.outcome
        parts = (score_residuals / np.sqrt(outcome.count)[:, None]).T
        by_subject = sum(np.square(np.bincount(outcome.subject, part)).sum() for part in parts)
        as_counts = np.square(score_residuals).sum(axis=1) @ (1 / outcome.weight)
        if not as_counts > 1e-12 * outcome.weight.sum():
            return float(outcome.weight**2 @ (1 / outcome.count) / outcome.weight.sum())
        return float(max(by_subject, np.square(parts).sum()) / as_counts)

    def weighted_by_evidence(self) -> Self:
        """Scale the weights so that a gain in log likelihood means the same in any design."""
        if self.is_simple_sample:
            return self
        rows = self._reweighted(1 / self.outcome.weight.max())
        null = rows.likelihood(np.zeros(len(rows.outcome)))
        effect = rows.design_effect(null.score_residuals(rows.scaled[:, :_DESIGN_EFFECT_INPUTS]))
        return rows._reweighted(1 / effect)

    @cached_property
    def thinned(self) -> tuple[Self, Integers]:
        """Evenly spaced rows of a large cohort, up to half of them events, and their positions."""
        event = self.outcome.event
        size = round(_SEARCH_ROWS * (len(event) / _SEARCH_ROWS) ** _SEARCH_GROWTH)
        size = max(size, len(event) // _MOST_THINNING)
        if size >= len(event):
            return self, np.arange(len(event))
        n_events = min(event.sum(), max(size // 2, math.ceil(size * event.mean())))
        factor = np.zeros(len(event))
        for kind, wanted in ((event, n_events), (~event, max(1, size - n_events))):
            if len(rows := np.flatnonzero(kind)):
                picked = rows[even_positions(len(rows), wanted)]
                factor[picked] = len(rows) / len(picked)
        factor[np.bincount(self.stratum)[self.stratum] < _SMALL_STRATUM] = 1
        kept = np.flatnonzero(factor)
        return self[kept]._reweighted(factor[kept]).weighted_by_evidence(), kept

    def _reweighted(self, factor: Floats | float) -> Self:
        return replace(self, outcome=replace(self.outcome, weight=self.outcome.weight * factor))


def effective_patients(outcome: Outcome) -> Floats:
    """(n,) each row's share of Kish's effective number of patients: 1 in a simple sample."""
    weight = outcome.weight / outcome.weight.max()
    by_subject = np.bincount(outcome.subject, weight / np.sqrt(outcome.count))
    return weight * (weight.sum() / (by_subject @ by_subject))
