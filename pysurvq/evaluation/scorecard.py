"""Every score of one model on one set of rows, with each row's influence on it."""

from contextlib import suppress
from typing import Any

import numpy as np

from pysurvq._utils.arrays import Floats
from pysurvq.distributions import Distribution, NotPredicted
from pysurvq.evaluation.scope import Scope
from pysurvq.metrics.antolini import antolini
from pysurvq.metrics.brier import brier_curve, trapezoid_grid
from pysurvq.metrics.inputs import as_risk, weighted_mean
from pysurvq.metrics.observed import Estimate, Observed, has_curves, quotient
from pysurvq.metrics.pairs import risk_ranks
from pysurvq.metrics.quantiles import (
    INTERVAL_LEVELS,
    calibration_terms,
    interval_terms,
    pinball_terms,
)
from pysurvq.metrics.ranking import area_under_roc, harrell, uno

COVERAGES = [f"coverage_{100 * level:.0f}" for level in INTERVAL_LEVELS]


def level_name(position: int) -> str:
    """The name of the score that is the share failing by one of the quantiles."""
    return f"observed_at_level_{position}"


class Scorecard:
    """The scores of a `distribution` from `observed.view`. One that it cannot support is absent.

    Attributes
    ----------
    values, influence : dict
        By name, each score, and its (n,) influences if they were asked for.
    details : dict
        By name, the arrays with an entry for each level, interval or time.
    risk : (n,) array or None
        The predicted risks by the scope's time.
    unsupported : str or None
        Why some scores are absent.
    """

    def __init__(
        self,
        distribution: Distribution,
        observed: Observed,
        scope: Scope,
        null_risk: float,
        with_influence: bool,
    ) -> None:
        self.values: dict[str, float] = {}
        self.influence: dict[str, Floats] = {}
        self.details: dict[str, Any] = {}
        self.risk: Floats | None = None
        self.unsupported: str | None = None
        scores = _concordances(distribution, observed, scope.horizon)
        try:
            if not np.isnan(null_risk) and scope.time <= distribution.max_time:
                self.risk = 1 - distribution.survival(scope.time)[:, 0]
                scores |= _at_time(self.risk, observed, scope.time, null_risk)
            scores |= self._of_quantiles(distribution, observed, scope)
            scores |= self._of_curves(distribution, observed, scope.horizon)
        except NotPredicted as reason:
            self.unsupported = str(reason)
        for name, score in scores.items():
            self.values[name] = score.value
            if with_influence:
                self.influence[name] = score.influence()

    def _of_quantiles(
        self, distribution: Distribution, observed: Observed, scope: Scope
    ) -> dict[str, Estimate]:
        taus, horizons = scope.taus, observed.horizons(scope.horizon)
        quantiles, estimated = distribution.quantiles(taus), distribution.estimated(taus)
        failed, expected, capped = calibration_terms(observed, distribution, taus, horizons)
        covered, inside, width = interval_terms(observed, distribution, INTERVAL_LEVELS, horizons)
        losses = pinball_terms(observed.failure_time, capped, taus, horizons)
        weight, known = observed.outcome.weight, observed.weights(horizons)
        self.details |= {
            "pinball": weighted_mean(known, losses),
            "expected": weighted_mean(weight, expected),
            "not_reached": np.isinf(quantiles[weight > 0]).sum(axis=0) * estimated,
            "not_estimated": np.count_nonzero(weight) * ~estimated,
            "n": np.full(len(taus), np.count_nonzero(weight)),
            "inside": weighted_mean(weight, inside),
            "width": weighted_mean(weight, width),
        }
        columns = {"pinball": losses.mean(axis=1), **dict(zip(COVERAGES, covered.T, strict=True))}
        columns |= {level_name(position): each for position, each in enumerate(failed.T)}
        scores = {name: observed.mean(values, horizons) for name, values in columns.items()}
        return scores | {"crossing": observed.average(distribution.crossing(taus))}

    def _of_curves(
        self, distribution: Distribution, observed: Observed, horizon: float
    ) -> dict[str, Estimate]:
        self.details["brier"], integrated = brier_curve(
            observed, distribution, *trapezoid_grid(horizon), observed.horizons(horizon)
        )
        return {"ibs": integrated, "antolini": antolini(observed, distribution, horizon)}


def _concordances(
    distribution: Distribution, observed: Observed, horizon: float
) -> dict[str, Estimate]:
    ranks = at_horizon = risk_ranks(as_risk(distribution))
    if has_curves(distribution) or horizon <= distribution.max_time:
        # Risks that were given for other times still rank the rows.
        with suppress(NotPredicted):
            at_horizon = risk_ranks(as_risk(distribution, horizon))
    return {
        "concordance": harrell(observed.never_failing(), ranks),
        "uno": uno(observed, at_horizon, horizon),
    }


def _at_time(
    risk: Floats, observed: Observed, time: float, null_risk: float
) -> dict[str, Estimate]:
    observed = observed.among(observed.scorable_at(time))
    failed = observed.failed_by(time)
    brier, null = (observed.mean((failed - each) ** 2, time) for each in (risk, null_risk))
    left = quotient(brier, null)
    return {
        "brier": brier,
        "observed_expected": quotient(observed.risk(time), observed.average(risk)),
        "auc": area_under_roc(observed, risk_ranks(risk - 1), time),
        "ipa": Estimate(1 - left.value, lambda: -left.influence()),
    }
