"""Whether the width of a predicted interval says how hard a subject is to predict."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pysurvq._utils.checks import DEFAULT_TAUS
from pysurvq.analysis.inputs import Analysis, Rows, report, sorted_taus
from pysurvq.explanation.horizon import scoring_horizon
from pysurvq.metrics.inputs import weighted_mean
from pysurvq.metrics.quantiles import interval_ends, interval_terms, pinball_terms
from pysurvq.nonparametric.censoring import censoring_curve, censoring_weights

_TERCILES = ("narrow", "middle", "wide")
_INTERVAL = [0.8]


def width_terciles(
    model: Any,
    X: Any,
    y: Any,
    *,
    taus: ArrayLike = DEFAULT_TAUS,
    horizon: float | None = None,
    sample_weight: ArrayLike | None = None,
) -> Analysis:
    """Loss and coverage by tercile of the 80% interval's width, cut off at the horizon.

    The table has `tercile`, `n`, `events`, the mean `width`, the restricted `pinball` loss,
    `coverage`, the coverage `expected` of intervals that are cut off, and the share of intervals
    whose upper end is `not_reached` by the horizon.
    """
    rows, levels = Rows.of(model, X, sample_weight), sorted_taus(taus)
    outcome, distribution = rows.outcome(y), rows.predict(model)
    notes: list[str] = []
    horizon = scoring_horizon(horizon, outcome, {"model": distribution}, notes)
    covered, expected, width = (
        terms[:, 0] for terms in interval_terms(outcome, distribution, _INTERVAL, horizon)
    )
    loss = pinball_terms(outcome.time, distribution.quantiles(levels), levels, horizon).mean(axis=1)
    cut_off = distribution.quantiles(interval_ends(_INTERVAL)[1])[:, 0] > horizon

    cuts = np.quantile(width, [1 / 3, 2 / 3], weights=rows.weight, method="inverted_cdf")
    member = np.searchsorted(cuts, width) == np.arange(len(_TERCILES))[:, None]
    weight = member * rows.weight
    known = member * censoring_weights(outcome, censoring_curve(outcome), horizon)
    table = pd.DataFrame(
        {
            "tercile": _TERCILES,
            "n": member.sum(axis=1),
            "events": (member & outcome.event).sum(axis=1),
            "width": weighted_mean(weight, width),
            "pinball": weighted_mean(known, loss),
            "coverage": weighted_mean(known, covered),
            "expected": weighted_mean(weight, expected),
            "not_reached": weighted_mean(weight, cut_off.astype(np.float64)),
        }
    )
    for tercile, n in table.loc[table["pinball"].isna(), ["tercile", "n"]].to_numpy():
        cause = "all of it is censored early" if n else "equal widths stay together, so it is empty"
        report(notes, f"The {tercile} tercile has no score: {cause}.")
    notes.append(f"Intervals and losses stop at the horizon, {horizon:g}.")
    if cut_off.any():
        notes.append(
            "An interval whose upper end is not reached is cut off there, so it may be narrow "
            "because the subject is at low risk. Compare `coverage` with `expected`, not with 0.8."
        )
    return Analysis("Scores by tercile of the 80% interval's width", table, tuple(notes))
