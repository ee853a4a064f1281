"""The error of a Cox baseline hazard (docs/other-models.md, "The error of a Cox model")."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import pinvh
from scipy.special import betainc

from pysurvq._utils.arrays import Floats, Integers, ratio
from pysurvq.data.outcomes import Outcome
from pysurvq.nonparametric.curves import baseline_hazard
from pysurvq.nonparametric.risk_sets import RiskSets

# A baseline errs by one factor in each period. These are the shares of its steps at which periods
# end: short where the variance changes fast, at both ends. More periods would follow the variance
# more closely, but leave fewer of a draw's exactly uncorrelated normals to the coefficients.
_PERIOD_ENDS = betainc(2.5, 2.5, np.arange(1, 41) / 40)


@dataclass(frozen=True, eq=False)
class BaselineError:
    """The relative error of the hazard that one baseline gathers in each of k periods.

    Attributes
    ----------
    ends : (k,) array
        The time at which each period ends.
    spread : (k,) array
        Its standard error if the coefficients were known.
    slopes : (k, p) array
        How its log moves with the error of the coefficients.
    """

    ends: Floats
    spread: Floats
    slopes: Floats


@dataclass(frozen=True, eq=False)
class Sandwich:
    """Each subject's score, the inverse of their sum of squares, and the fit's curvature."""

    scores: Floats
    inverse_meat: Floats
    curvature: Floats

    @classmethod
    def of(cls, residuals: Floats, outcome: Outcome, curvature: Floats) -> Self:
        scores = np.zeros((outcome.subject.max() + 1, residuals.shape[1]))
        # A row that stands for several independent patients adds its square that many times less.
        np.add.at(scores, outcome.subject, residuals / np.sqrt(outcome.count)[:, None])
        return cls(scores, invert_information(scores.T @ scores), curvature)


class StratumHazard:
    """The steps of one stratum's baseline, and the risk sets that they come from."""

    def __init__(self, outcome: Outcome, log_risk: Floats, ties: str) -> None:
        self.outcome, self.sets = outcome, RiskSets.of(outcome)
        self.risk = outcome.weight * np.exp(log_risk)
        self.at_risk = self.sets.at_risk(self.risk)
        self.events = self.sets.leaving(outcome.weight * outcome.event)
        self.steps = np.diff(baseline_hazard(outcome, log_risk, ties=ties).values, prepend=0)

    def error(self, design: Floats, center: Floats, sandwich: Sandwich | None) -> BaselineError:
        jumps = np.flatnonzero(self.events)
        if not len(jumps):
            return BaselineError(np.empty(0), np.empty(0), design[:0].copy())
        last = jumps[np.unique(np.ceil(_PERIOD_ENDS * len(jumps)).astype(np.intp) - 1)]
        first = np.append(0, last[:-1] + 1)
        hazard = np.add.reduceat(self.steps, first)
        exposure = self.sets.at_risk(self.risk[:, None] * design)
        slopes = -np.add.reduceat(exposure * ratio(self.steps, self.at_risk)[:, None], first)
        if sandwich is None:
            variance = np.add.reduceat(ratio(self.steps**2, self.events), first)
        else:
            cumulative, linked = self._sandwich_variance(last, sandwich)
            variance = np.diff(np.maximum.accumulate(np.append(0, cumulative)))
            slopes += np.diff(linked, axis=0, prepend=0)
        spread = np.sqrt(variance) / hazard
        return BaselineError(self.sets.times[last], spread, slopes / hazard[:, None] - center)

    def _sandwich_variance(self, last: Integers, sandwich: Sandwich) -> tuple[Floats, Floats]:
        """Regress the subjects' influence on the hazard up to each of `last` on their scores.

        Returns the variance that is left, and the slopes in the error of the coefficients.
        """
        outcome, sets = self.outcome, self.sets
        subjects, subject = np.unique(outcome.subject, return_inverse=True)
        scores, per_event = sandwich.scores[subjects], ratio(self.steps, self.events)
        # Under Efron's rule, tied events are spared a part of their own step.
        excess = self.at_risk * self.steps - self.events
        spared = ratio(excess, sets.leaving(self.risk * outcome.event))[sets.last]
        observed = outcome.event * (outcome.weight + self.risk * spared)
        variance, slopes = np.empty(len(last)), np.empty((len(last), scores.shape[1]))
        for period, end in enumerate(last):
            share = per_event * (np.arange(len(sets)) <= end)
            rows = observed * share[sets.last] - self.risk * sets.while_at_risk(share * self.steps)
            influence = np.bincount(subject, rows / np.sqrt(outcome.count))
            products = influence @ scores
            regression = sandwich.inverse_meat @ products
            variance[period] = influence @ influence - products @ regression
            slopes[period] = sandwich.curvature @ regression
        return variance, slopes


def invert_information(matrix: Floats) -> Floats:
    """The inverse in every direction that has information, whatever the units of the columns."""
    scale = np.sqrt(np.abs(np.diag(matrix)))
    scales = np.outer(scale, scale)
    return ratio(pinvh(ratio(matrix, scales), rtol=1e-10), scales) if matrix.size else matrix
