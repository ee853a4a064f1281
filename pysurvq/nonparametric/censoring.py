"""The fitted censoring model, whose weights undo censoring. docs/scores.md has the formulas."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from pysurvq._utils.arrays import Floats, Integers, ratio
from pysurvq.data.outcomes import Outcome
from pysurvq.nonparametric.curves import StepCurve, product_limit
from pysurvq.nonparametric.risk_sets import RiskSets

# Follow-up is ample while G is at least this, so that no weight passes 5. A lower floor would
# reach later times, at the price of noisier scores.
AMPLE = 0.2


@dataclass(frozen=True, eq=False)
class Censoring:
    """G(t | x) = P(C > t | x) for each row of `outcome`: a Kaplan-Meier curve for each stratum.

    With one stratum, censoring does not depend on the covariates. Indexing keeps the curves.
    """

    outcome: Outcome
    stratum: Integers
    curves: tuple[StepCurve, ...]
    fitted_to_these: bool = True

    @classmethod
    def fit(cls, outcome: Outcome, stratum: Integers | None = None) -> Self:
        if stratum is None:
            return cls(outcome, np.zeros(len(outcome), np.intp), (censoring_curve(outcome),))
        labels, stratum = np.unique(stratum, return_inverse=True)
        curves = (censoring_curve(outcome[stratum == each]) for each in range(len(labels)))
        return cls(outcome, stratum, tuple(curves))

    def __getitem__(self, rows: Any) -> Self:
        return type(self)(self.outcome[rows], self.stratum[rows], self.curves, False)

    @property
    def is_conditional(self) -> bool:
        return len(self.curves) > 1

    def applied_to(self, outcome: Outcome) -> Self:
        """The one Kaplan-Meier curve, for the rows of another cohort."""
        (curve,) = self.curves
        return type(self)(outcome, np.zeros(len(outcome), np.intp), (curve,), False)

    def before(self, times: float | Floats) -> Floats:
        """(n,) G(t- | x), at one time or at each row's own."""
        if np.ndim(times) == 0:
            return self.by_stratum(np.array([times]))[self.stratum, 0]
        uncensored = np.empty(len(self.stratum))
        for curve, rows in zip(self.curves, self._members, strict=True):
            uncensored[rows] = curve.before(np.asarray(times)[rows])
        return uncensored

    def by_stratum(self, times: Floats) -> Floats:
        """(strata, m) G(t-) at each time."""
        return np.array([curve.before(times) for curve in self.curves])

    def ample_until(self) -> Floats:
        """(strata,) the time at which each curve falls below `AMPLE`; `inf` if it never does."""
        return np.array([_first_below(curve, AMPLE) for curve in self.curves])

    def weights(self, horizon: float | Floats = np.inf, truncate: float | None = None) -> Floats:
        """Each row's weight over G(min(Y, horizon)- | x); 0 if it is censored before its horizon.

        `truncate` is a percentile at which to cap 1 / G, among the rows that count.
        """
        outcome, reached = self.outcome, self.outcome.time >= horizon
        uncensored = np.where(reached, self.before(horizon), self.at_exit)
        inverse = ratio((outcome.event | reached).astype(np.float64), uncensored)
        if truncate is not None and (counted := inverse * outcome.weight > 0).any():
            inverse = np.minimum(inverse, np.percentile(inverse[counted], truncate))
        return outcome.weight * inverse

    @cached_property
    def at_exit(self) -> Floats:
        """(n,) G(Y- | x)."""
        return self.before(self.outcome.time)

    def influence(self, terms: Floats, times: Floats, stratum: Integers | None = None) -> Floats:
        """How each fitted row sways a sum of `terms`, through the estimate of G.

        Each term is proportional to 1 / G(t-) at its own time and stratum, by default that of the
        row in its place. The result is each row's weight times the derivative by that weight.
        Curves that were fitted to a larger cohort are taken as known.
        """
        sway, outcome = np.zeros(len(self.outcome)), self.outcome
        if not self.fitted_to_these:
            return sway
        for number, (rows, sets) in enumerate(zip(self._members, self._sets, strict=True)):
            own = rows if stratum is None else stratum == number
            steps = np.bincount(np.searchsorted(sets.times, times[own]), terms[own], len(sets) + 1)
            affected = np.cumsum(steps[::-1], dtype=np.float64)[::-1][1:]
            weight, censored = outcome.weight[rows], ~outcome.event[rows]
            lost, later = _lost_and_later(sets, weight, censored)
            by_leaving = ratio(affected, lost + later)
            by_staying = np.append(0, np.cumsum(ratio(by_leaving * lost, later)))
            sway[rows] = weight * (censored * by_leaving[sets.last] - by_staying[sets.last])
        return sway

    @cached_property
    def _members(self) -> list[Any]:
        if not self.is_conditional:
            return [slice(None)]
        return [np.flatnonzero(self.stratum == each) for each in range(len(self.curves))]

    @cached_property
    def _sets(self) -> list[RiskSets]:
        return [RiskSets.of(self.outcome[rows]) for rows in self._members]


def censoring_curve(outcome: Outcome) -> StepCurve:
    """G(t) = P(C > t). Events leave the risk set before censorings at the same time."""
    sets = RiskSets.of(outcome)
    lost, later = _lost_and_later(sets, outcome.weight, ~outcome.event)
    return product_limit(sets.times, lost, lost + later)


def default_horizon(outcome: Outcome) -> float:
    """The first time at which G falls below `AMPLE`, else the last time."""
    curve = censoring_curve(outcome[outcome.weight > 0])
    return min(_first_below(curve, AMPLE), float(curve.times[-1]))


def _lost_and_later(sets: RiskSets, weight: Floats, censored: Any) -> tuple[Floats, Floats]:
    """For each set, the weight that is censored at its time, and the weight that stays on."""
    lost, at_risk = sets.leaving(weight * censored), sets.at_risk(weight)
    if sets.first.any():
        return lost, np.maximum(at_risk - sets.leaving(weight), 0)
    return lost, np.append(at_risk[1:], 0)


def _first_below(curve: StepCurve, level: float) -> float:
    return float(curve.times.min(where=curve.values < level, initial=np.inf))
