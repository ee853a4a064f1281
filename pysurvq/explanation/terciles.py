"""Whether the width of a predicted interval says how hard a subject is to predict."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pysurvq._utils.checks import check_confidence
from pysurvq.analysis.results import Analysis, report
from pysurvq.analysis.rows import Rows
from pysurvq.data.outcomes import Kind
from pysurvq.explanation.scoring import Scoring, kept_censoring
from pysurvq.metrics.intervals import SHARE, interval
from pysurvq.metrics.quantiles import interval_ends, interval_terms

_TERCILES = ("narrow", "middle", "wide")
_INTERVAL = [0.8]


def width_terciles(
    model: Any,
    X: Any,
    y: Any,
    *,
    taus: ArrayLike | None = None,
    horizon: float | None = None,
    cause: Any = None,
    censoring: Any = "covariates",
    confidence: float = 0.95,
    sample_weight: ArrayLike | None = None,
    groups: Any = None,
    weight_type: str | None = None,
) -> Analysis:
    """Score each third of the subjects, by the width of their 80% interval up to the horizon.

    Parameters
    ----------
    model : fitted model or Distribution
        Anything that `as_distribution` takes.
    X : data frame or (n, p) array
        Covariates that the model was not fitted to. It may be None for a distribution.
    y : structured array
        Their outcomes, from `surv`. With delayed entry, each row is scored from its entry.
    taus : array-like, optional
        The loss's levels: by default 0.1, 0.25, 0.5, 0.75 and 0.9, or lower ones for a `cause`.
    horizon : float, optional
        The time at which intervals and losses stop; by default that of `validate_models`.
    cause : optional
        With competing risks, the cause to score.
    censoring : "covariates", "kaplan-meier" or table, default "covariates"
        What the censoring weights may depend on, as in `validate_models`.
    confidence : float, default 0.95
        The level of the confidence interval for each coverage.
    sample_weight : (n,) array-like, optional
        Each row's weight; 0 drops the row.
    groups : (n,) array-like, optional
        A label that the rows of one subject share.
    weight_type : {"frequency", "sampling"}, optional
        By default whole-number weights are counts of patients, and others are sampling weights.

    Returns
    -------
    Analysis
        Its table has `tercile`, the numbers of rows `n` and of `events`, the mean `width`, the
        restricted `pinball` loss, `coverage` with its limits `lower` and `upper`, the coverage
        `expected` of intervals that are cut off, and the share of intervals whose upper end is
        `not_reached` by the horizon.

    Examples
    --------
    >>> import pysurvq as sq
    >>> cohort = sq.simulate.cohort("weibull", n=600, random_state=0)
    >>> train, test = cohort[:300], cohort[300:]
    >>> model = sq.CNQ("regression").fit(train.X, train.y)
    >>> sq.width_terciles(model, test.X, test.y).table["tercile"].tolist()
    ['narrow', 'middle', 'wide']
    """
    rows = Rows.of(X, y, sample_weight, groups, weight_type, takes=tuple(Kind))
    confidence = check_confidence(confidence)
    predicted, censoring = rows.predict(model), kept_censoring(censoring, rows)
    notes: list[str] = []
    scoring = Scoring.of(
        rows, {"model": model}, {"model": predicted}, taus, horizon, cause, censoring, notes
    )
    observed, horizons = scoring.observed, scoring.horizons
    distribution, weight = observed.view(predicted), observed.outcome.weight
    covered, expected, width = (
        terms[:, 0] for terms in interval_terms(observed, distribution, _INTERVAL, horizons)
    )
    loss = scoring.losses(scoring.quantiles(predicted)).mean(axis=1)
    cut_off = distribution.quantiles(interval_ends(_INTERVAL)[1])[:, 0] > horizons
    cuts = np.quantile(width, [1 / 3, 2 / 3], weights=weight, method="inverted_cdf")

    def score(member: np.ndarray) -> dict[str, Any]:
        among = observed.among(member)
        coverage = among.mean(covered, horizons)
        limits = interval(coverage.value, coverage.influence(), rows.patients, confidence, SHARE)
        return {
            "n": member.sum(),
            "events": (member & observed.case).sum(),
            "width": among.average(width).value,
            "pinball": among.mean(loss, horizons).value,
            "coverage": coverage.value,
            **dict(zip(("lower", "upper"), limits, strict=True)),
            "expected": among.average(expected).value,
            "not_reached": among.average(cut_off).value,
        }

    tercile = np.where(weight > 0, np.searchsorted(cuts, width), -1)
    table = pd.DataFrame(
        {"tercile": name, **score(tercile == index)} for index, name in enumerate(_TERCILES)
    )
    for name, n in table.loc[table["pinball"].isna(), ["tercile", "n"]].to_numpy():
        reason = (
            "all of it is censored early" if n else "equal widths stay together, so it is empty"
        )
        report(notes, f"The {name} tercile has no score: {reason}.")
    notes.append(
        f"Intervals and losses stop at the horizon, {scoring.horizon:g}. `lower` and `upper` are "
        f"{100 * confidence:g}% confidence limits for `coverage`."
    )
    if cut_off.any():
        notes.append(
            "An interval whose upper end is not reached is cut off there, so it may be narrow "
            "because the subject is at low risk. Compare `coverage` with `expected`, not with 0.8."
        )
    return Analysis("Scores by tercile of the 80% interval's width", table, tuple(notes))
