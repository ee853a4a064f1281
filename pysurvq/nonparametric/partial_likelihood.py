"""The Cox partial likelihood and its derivatives, with ties, weights, strata and delayed entry."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pysurvq._utils.arrays import Floats, Integers, ratio
from pysurvq.data.outcomes import Outcome
from pysurvq.nonparametric.risk_sets import RiskSets

# Scores further than this below the highest are raised to it, so that no risk underflows to 0.
_SCORE_RANGE = 200.0
# A tie among rows that stand for more patients than this has no more terms: they change nothing.
_MOST_TERMS = 10_000


class PartialLikelihood:
    """The likelihood of fixed rows, all of positive weight, as `survival::coxph` defines it.

    Each event gives one term. Under Efron's rule the j-th of d tied events sees the risk set less
    the `share` j/d of the tied events' risk, and has their mean weight. Under Breslow's it is 0.
    `patients` is how many of a tie's events each row stands for; by default 1.
    """

    def __init__(
        self,
        outcome: Outcome,
        stratum: Integers | None = None,
        *,
        ties: str = "efron",
        patients: Floats | None = None,
    ) -> None:
        self.outcome, self.sets = outcome, RiskSets.of(outcome, stratum)
        self.observed = outcome.weight * outcome.event
        events = self.sets.leaving(outcome.event * (1 if patients is None else patients))
        n_tied = np.ceil(np.minimum(events, max(_MOST_TERMS, len(outcome)))).astype(np.intp)
        self.event_sets = np.flatnonzero(n_tied)
        n_terms = n_tied[self.event_sets] if ties == "efron" else np.ones_like(self.event_sets)
        self.tie = np.repeat(np.arange(len(n_terms)), n_terms)
        rank = np.arange(len(self.tie)) - (np.cumsum(n_terms) - n_terms)[self.tie]
        self.share = rank / n_terms[self.tie]
        self.term_weight = (self.sets.leaving(self.observed)[self.event_sets] / n_terms)[self.tie]
        self.has_ties = bool(rank.any())

    def __call__(self, score: Floats) -> "CoxFit":
        """The likelihood at these log hazards, one for each row."""
        score = np.maximum(score - score.max(), -_SCORE_RANGE)
        risk = self.outcome.weight * np.exp(score)
        tied = self.sets.leaving(risk * self.outcome.event)[self.event_sets]
        # Taking off other strata can round a risk set to 0, but it always holds its own events.
        at_risk = np.maximum(self.sets.at_risk(risk)[self.event_sets], tied)
        denominator = at_risk[self.tie] - self.share * tied[self.tie]
        value = float(self.observed @ score - self.term_weight @ np.log(denominator))
        return CoxFit(self, value, risk, denominator)


@dataclass(frozen=True, eq=False)
class CoxFit:
    """The log partial likelihood at one set of scores, and its derivatives on demand."""

    likelihood: PartialLikelihood
    value: float
    risk: Floats
    denominator: Floats  # of each term

    @cached_property
    def expected(self) -> Floats:
        """(n,) the weighted events that the scores and their baseline hazard expect of each row."""
        return np.maximum(self.risk * self._gathered(self._hazard[:, None])[:, 0], 0)

    @cached_property
    def residual(self) -> Floats:
        """(n,) weighted martingale residuals: the slope of the likelihood in each row's score."""
        return self.likelihood.observed - self.expected

    def information(self, design: Floats) -> Floats:
        """(k, k) minus the second derivative in coefficients that multiply `design`, (n, k)."""
        at_risk, tied = self._sums(design)
        share, weight = self.likelihood.share, self._hazard / self.denominator
        rooted = design * np.sqrt(self.expected)[:, None]
        total = rooted.T @ rooted - (at_risk.T * self._by_tie(weight)) @ at_risk
        if tied is not None:
            mixed = (at_risk.T * self._by_tie(weight * share)) @ tied
            total += mixed + mixed.T - (tied.T * self._by_tie(weight * share**2)) @ tied
        return total

    def score_residuals(self, design: Floats) -> Floats:
        """(n, k) each row's weighted part of the gradient, centred within its risk sets."""
        likelihood, (at_risk, tied) = self.likelihood, self._sums(design)
        tie, sets = likelihood.tie, likelihood.sets
        means = at_risk[tie] - (0 if tied is None else likelihood.share[:, None] * tied[tie])
        means /= self.denominator[:, None]
        at_exit = self._by_set(means) / np.maximum(self._by_set(np.ones((len(tie), 1))), 1)
        return (
            self.residual[:, None] * design
            - likelihood.observed[:, None] * at_exit[sets.last]
            + self.risk[:, None] * self._gathered(self._hazard[:, None] * means)
        )

    def baseline(self, design: Floats) -> tuple[float, Floats, Floats]:
        """The whole baseline hazard at the highest score, with what its error is made of.

        That is each row's influence on it at fixed coefficients, and its (k,) slope in them.
        """
        likelihood, hazard = self.likelihood, self._hazard
        sets, (at_risk, tied) = likelihood.sets, self._sums(design)
        own = ratio(self._by_set(hazard[:, None])[:, 0], sets.leaving(likelihood.observed))
        steep = hazard / self.denominator
        influence = likelihood.observed * own[sets.last]
        influence -= self.risk * self._gathered(steep[:, None])[:, 0]
        slope = -self._by_tie(steep) @ at_risk
        if tied is not None:
            slope += self._by_tie(steep * likelihood.share) @ tied
        return float(hazard.sum()), influence, slope

    @cached_property
    def _hazard(self) -> Floats:
        return self.likelihood.term_weight / self.denominator

    def _sums(self, design: Floats) -> tuple[Floats, Floats | None]:
        """Risk times design, summed over each event's risk set, and over its tied events."""
        likelihood, weighted = self.likelihood, design * self.risk[:, None]
        at_risk = likelihood.sets.at_risk(weighted)[likelihood.event_sets]
        if not likelihood.has_ties:
            return at_risk, None
        weighted *= likelihood.outcome.event[:, None]
        return at_risk, likelihood.sets.leaving(weighted)[likelihood.event_sets]

    def _gathered(self, values: Floats) -> Floats:
        """For each row, sum values per term over the terms that it is at risk in."""
        likelihood = self.likelihood
        totals = likelihood.sets.while_at_risk(self._by_set(values))
        if likelihood.has_ties:
            spared = self._by_set(values * likelihood.share[:, None])
            totals -= spared[likelihood.sets.last] * likelihood.outcome.event[:, None]
        return totals

    def _by_tie(self, values: Floats) -> Floats:
        sums = np.bincount(self.likelihood.tie, values, len(self.likelihood.event_sets))
        return sums.astype(np.float64, copy=False)

    def _by_set(self, values: Floats) -> Floats:
        totals = np.zeros((len(self.likelihood.sets), values.shape[1]))
        for column, part in enumerate(values.T):
            totals[self.likelihood.event_sets, column] = self._by_tie(part)
        return totals
