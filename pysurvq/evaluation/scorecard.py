"""Every score of one model, held as terms per row so that reweighting the rows is a product."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pysurvq._utils.arrays import Floats
from pysurvq.data.outcomes import Outcome
from pysurvq.distributions import Distribution
from pysurvq.evaluation.design import Design
from pysurvq.metrics.brier import brier_terms, trapezoid_grid
from pysurvq.metrics.inputs import as_quantiles, as_risk, failed_by, weighted_mean
from pysurvq.metrics.pairs import (
    exit_order,
    risk_ranks,
    weight_after,
    weight_after_and_below,
    weight_before_and_above,
)
from pysurvq.metrics.quantiles import (
    INTERVAL_LEVELS,
    calibration_terms,
    interval_terms,
    pinball_terms,
)
from pysurvq.metrics.ranking import curve_agreement, share_agreeing, uno_weights
from pysurvq.nonparametric.censoring import censoring_weights
from pysurvq.nonparametric.curves import StepCurve

Scores = dict[str, Floats]


@dataclass(frozen=True, eq=False)
class Weights:
    """The weights that the scores give each row. Arrays may have a leading axis of resamples."""

    row: Floats
    at_horizon: Floats
    at_time: Floats
    at_event: Floats
    leading: Floats  # (3, n): as a pair's first member, for Harrell's, Uno's and Antolini's C
    uncensored: Floats  # G(t-) at the times of the integrated Brier score

    @classmethod
    def of(cls, outcome: Outcome, censoring: StepCurve, design: Design) -> Self:
        leading = [
            outcome.weight * outcome.event,
            uno_weights(outcome, censoring, design.horizon),
            outcome.weight * failed_by(outcome, design.horizon),
        ]
        return cls(
            outcome.weight,
            censoring_weights(outcome, censoring, design.horizon),
            censoring_weights(outcome, censoring, design.time),
            censoring_weights(outcome, censoring),
            np.array(leading),
            censoring.before(trapezoid_grid(design.horizon)[0]),
        )

    @classmethod
    def stack(cls, resamples: list[Self]) -> Self:
        return cls(*map(np.array, zip(*(vars(each).values() for each in resamples), strict=True)))


@dataclass(frozen=True, eq=False)
class Concordance:
    """A concordance and its first-order change with each row's two weights."""

    value: float
    as_first: Floats
    as_second: Floats

    @classmethod
    def of(cls, outcome: Outcome, leading: Floats, first: Floats, second: Floats) -> Self:
        """`first` and `second` are each row's agreeing weight in those two roles."""
        order = exit_order(outcome)
        later, earlier = (
            weight_after(order, outcome.weight),
            weight_after(order.max() - order, leading),
        )
        value, pairs = share_agreeing(leading, first, later), leading @ later or np.nan
        return cls(value, (first - value * later) / pairs, (second - value * earlier) / pairs)

    def under(self, leading: Floats, row: Floats) -> Floats:
        change = leading @ self.as_first + row @ self.as_second
        # The original weights give no change but for rounding, which would blur a C of 1/2 or 1.
        return np.clip(self.value + change.round(12), 0, 1)


class Scorecard:
    """One model's predictions for `outcome`, whose censoring curve is `censoring`."""

    def __init__(
        self, distribution: Distribution, outcome: Outcome, censoring: StepCurve, design: Design
    ) -> None:
        taus, horizon = design.taus, design.horizon
        self.weights = Weights.of(outcome, censoring, design)
        quantiles = as_quantiles(distribution.quantiles(taus), taus)
        estimated = distribution.estimated(taus)
        self.not_estimated = len(outcome) * ~estimated
        self.not_reached = np.isinf(quantiles).sum(axis=0) * estimated
        self.crossed = distribution.crossing(taus).astype(np.float64)
        self.losses = pinball_terms(outcome.time, quantiles, taus, horizon)
        self.by_level = calibration_terms(outcome, distribution, taus, horizon)
        self.by_interval = interval_terms(outcome, distribution, INTERVAL_LEVELS, horizon)
        self.brier = brier_terms(outcome, distribution, censoring, *trapezoid_grid(horizon))
        self.concordances = _concordances(distribution, outcome, self.weights.leading)
        self.failed = failed_by(outcome, design.time).astype(np.float64)
        self.risk = np.full(len(outcome), np.nan)
        if design.time <= min(distribution.max_time, censoring.times[-1]):
            self.risk = 1 - distribution.survival(design.time)[:, 0]

    def scores(self, weights: Weights | None = None) -> Scores:
        """Each score with a leading axis of resamples; by default, of the rows as they are."""
        weights = weights or Weights.stack([self.weights])
        row, known = weights.row, weights.at_horizon
        by_level = weighted_mean(known, self.losses)
        failed, expected = self.by_level
        covered, inside, width = self.by_interval
        observed = weighted_mean(weights.at_time, self.failed)
        expected_risk = weighted_mean(row, self.risk)
        scores = {"pinball": by_level.mean(axis=1)}
        for position, (name, concordance) in enumerate(self.concordances.items()):
            scores[name] = concordance.under(weights.leading[:, position], row)
        return scores | {
            "ibs": self._integrated_brier(weights),
            "brier": weighted_mean(weights.at_time, (self.failed - self.risk) ** 2),
            "observed_expected": observed / np.where(expected_risk > 0, expected_risk, np.nan),
            "crossing": weighted_mean(row, self.crossed),
            "level_pinball": by_level,
            "level_observed": weighted_mean(known, failed),
            "level_expected": weighted_mean(row, expected),
            "interval_coverage": weighted_mean(known, covered),
            "interval_expected": weighted_mean(row, inside),
            "interval_width": weighted_mean(row, width),
        }

    def _integrated_brier(self, weights: Weights) -> Floats:
        errors = weights.at_event @ self.brier.failed + weights.row @ self.brier.alive
        # The errors of those alive are weighted by the original G; allow for its change.
        uncensored = np.where(weights.uncensored > 0, weights.uncensored, self.weights.uncensored)
        change = (self.weights.uncensored / uncensored - 1) @ self.brier.alive_by_time
        return errors / weights.row.sum(axis=1) + change


def _concordances(
    distribution: Distribution, outcome: Outcome, leading: Floats
) -> dict[str, Concordance]:
    order, ranks = exit_order(outcome), risk_ranks(as_risk(distribution))
    first = weight_after_and_below(order, ranks, outcome.weight)
    agreeing = {
        "concordance": (first, weight_before_and_above(order, ranks, leading[0])),
        "uno": (first, weight_before_and_above(order, ranks, leading[1])),
        "antolini": curve_agreement(outcome, distribution, leading[2]),
    }
    return {
        name: Concordance.of(outcome, weight, *sums)
        for weight, (name, sums) in zip(leading, agreeing.items(), strict=True)
    }


def concatenate(parts: list[Scores]) -> Scores:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
