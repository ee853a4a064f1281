"""scikit-survival's models as distributions."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import check_is_fitted

from pysurvq._utils.arrays import Floats
from pysurvq._utils.thinning import even_positions
from pysurvq.adapters.common import MAX_STEPS, read_curves, step_times, training_columns
from pysurvq.data.outcomes import Outcome
from pysurvq.distributions import Curves, Distribution, ProportionalHazards
from pysurvq.nonparametric.curves import StepCurve


@dataclass(frozen=True, eq=False)
class RankedCurves(Curves):
    """Curves that keep their model's own risk score, so that concordances match its `score`."""

    scores: Floats

    def __getitem__(self, rows: Any) -> Self:
        return replace(super().__getitem__(rows), scores=np.atleast_1d(self.scores[rows]))

    def risk(self) -> Floats:
        return self.scores.copy()


def refuse_ignored_weights(model: Any) -> None:
    """Gradient boosting takes `sample_weight`, but its curves are those of the unweighted rows."""
    from sksurv.ensemble import (
        ComponentwiseGradientBoostingSurvivalAnalysis,
        GradientBoostingSurvivalAnalysis,
    )

    boosted = (ComponentwiseGradientBoostingSurvivalAnalysis, GradientBoostingSurvivalAnalysis)
    if isinstance(model, boosted):
        raise TypeError(
            f"{type(model).__name__} leaves weights out of its baseline hazard, so it cannot be "
            "fitted with weights. If they are counts, repeat the rows instead."
        )


def is_training_data(model: Any, outcome: Outcome) -> bool:
    """A fit keeps only its distinct times, which identify a cohort unless most times are tied."""
    times, distinct = step_times(model.unique_times_), np.unique(outcome.time)
    return len(times) == len(distinct) > len(outcome) / 2 and np.allclose(times, distinct, atol=0)


def distribution(model: Any, X: Any) -> Distribution:
    """What a fitted model predicts for the rows of `X`."""
    from sksurv.ensemble import (
        ComponentwiseGradientBoostingSurvivalAnalysis,
        GradientBoostingSurvivalAnalysis,
    )
    from sksurv.linear_model import CoxnetSurvivalAnalysis, CoxPHSurvivalAnalysis

    if not hasattr(model, "predict_survival_function"):
        raise TypeError(
            f"{type(model).__name__} predicts no survival curves. Its risk scores can go to "
            "pysurvq.metrics.concordance."
        )
    check_is_fitted(model)
    X = training_columns(model, X)
    proportional = (
        ComponentwiseGradientBoostingSurvivalAnalysis,
        CoxnetSurvivalAnalysis,
        CoxPHSurvivalAnalysis,
        GradientBoostingSurvivalAnalysis,
    )
    return _proportional_hazards(model, X) if isinstance(model, proportional) else _curves(model, X)


def _proportional_hazards(model: Any, X: Any) -> ProportionalHazards:
    scores = model.predict(X)
    typical = np.argsort(scores)[[len(scores) // 2]]
    (curve,) = model.predict_cumulative_hazard_function(_safe_indexing(X, typical))
    # Its scores are not centred. Scaling the baseline to end at 1 keeps exp(log risk) in range.
    hazard = curve(curve.x)
    baseline = StepCurve(step_times(curve.x), hazard / hazard[-1], 0.0)
    return ProportionalHazards([baseline], scores + (np.log(hazard[-1]) - scores[typical]))


def _curves(model: Any, X: Any) -> RankedCurves:
    times = step_times(model.unique_times_)
    kept, scores = even_positions(len(times), MAX_STEPS), []

    def predict(rows: slice) -> Floats:
        part = _safe_indexing(X, rows)
        scores.append(model.predict(part))
        return model.predict_survival_function(part, return_array=True)[:, kept]

    values = read_curves(predict, len(X), len(times))
    return RankedCurves(times[kept], values, float(times[-1]), np.concatenate(scores))
