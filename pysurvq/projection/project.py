"""Expected events over time, from each subject's own follow-up at a cutoff."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pysurvq._utils.arrays import Booleans, Floats
from pysurvq._utils.checks import check_number, check_times
from pysurvq.analysis.inputs import Analysis, Rows, check_units, for_each, named_models, report
from pysurvq.projection.counts import count_interval, future_events
from pysurvq.projection.dropout import Dropout, as_dropout
from pysurvq.projection.evidence import find_evidence
from pysurvq.projection.interim import Interim
from pysurvq.projection.weibull import Weibull

REFERENCE = "Weibull"
_DEFAULT_STEPS = 20


def project_events(
    models: Any,
    X: Any,
    y: Any,
    times: ArrayLike | None = None,
    *,
    cutoff: float | None = None,
    entry: ArrayLike | None = None,
    dropped_out: ArrayLike | None = None,
    dropout: Any = None,
    training: Any = None,
    confidence: float = 0.95,
    sample_weight: ArrayLike | None = None,
) -> Analysis:
    """Project the cumulative count of observed events, beside a marginal Weibull.

    `models` is a fitted model, or a dict of them. Without `cutoff`, `y` is each subject's state
    now and `times` count from now. With it, `cutoff`, `times` and `entry` (0 by default) are on
    the study's clock, and whatever `y` holds past the cutoff only fills the column `observed`.

    `dropped_out` marks the censored subjects who have left; by default, those last seen before
    the cutoff. `dropout` is the future rate per unit of time, or the `y` of a cohort whose
    censoring to follow; by default, the rate so far. A weight is the number of subjects that a
    row stands for.

    `training` sizes the error of models that do not keep their events, such as scikit-survival's.
    It is the `y` that they were fitted to or, for a distribution, the model that gave it; or a dict
    of these by name.

    The table has `model`, `time`, `expected`, `lower`, `upper` and `observed`.
    """
    models = named_models(models)
    if REFERENCE in models:
        raise ValueError(f"The name {REFERENCE!r} is taken by the reference. Rename that model.")
    confidence = check_number(confidence, "confidence", positive=True, below=1)
    rows = Rows.of(next(iter(models.values())), X, sample_weight)
    interim = Interim.of(rows, y, cutoff, entry, dropped_out)
    leaving = as_dropout(dropout, interim)
    notes = [_describe(interim), leaving.description]
    predicted = for_each(models, rows.predict, notes)
    check_units(predicted, rows.outcome(y), notes)
    at_risk = {name: each[interim.at_risk] for name, each in predicted.items()}
    ends = {name: _last_supported(at_risk[name].follow_up, interim, leaving) for name in at_risk}
    points = _default_times(interim, min(ends.values())) if times is None else _check(times)
    if dropout is None and (lost := interim.censored_later(points.max())):
        notes.append(
            f"`observed` is lowered by {lost:.10g} subjects who are censored after the cutoff. If "
            "the end of the study censored them, give as `dropout` a cohort that ended likewise."
        )

    moments = {}
    for name, distribution in at_risk.items():
        evidence = find_evidence(name, models[name], predicted[name], training, notes)
        future = _supported(points, interim, name, ends[name], notes)
        moments[name] = (
            future,
            future_events(distribution, interim, leaving, points[future], evidence),
        )
    try:
        weibull = Weibull.fit(interim.outcome)
    except ValueError as error:
        report(notes, f"The marginal Weibull is left out: {error}.")
    else:
        end = _last_supported(np.inf, interim, leaving)
        future = _supported(points, interim, REFERENCE, end, notes)
        moments[REFERENCE] = future, _weibull_events(weibull, interim, leaving, points[future])
        notes.append(
            f"The Weibull (shape {weibull.shape:.3g}) is fitted to this cohort as of the cutoff, "
            "ignores covariates and extrapolates."
        )
    tables = [
        _tabulate(name, points, future, *moment, interim, confidence)
        for name, (future, moment) in moments.items()
    ]
    title = f"Projected events, with {100 * confidence:g}% prediction intervals"
    return Analysis(title, pd.concat(tables, ignore_index=True), tuple(notes))


def _describe(interim: Interim) -> str:
    planned = interim.at_risk & (interim.entry > interim.cutoff)
    return (
        f"At the cutoff (time {interim.cutoff:g}): {interim.count(interim.outcome.event):.10g} "
        f"events, {interim.count(interim.at_risk & ~planned):.10g} at risk, "
        f"{interim.count(interim.dropped_out):.10g} dropped out"
        + (f", {interim.count(planned):.10g} yet to enter." if planned.any() else ".")
    )


def _check(times: ArrayLike) -> Floats:
    points = check_times(times)
    if not len(points) or np.isinf(points).any():
        raise ValueError("`times` must hold one or more finite times.")
    return points


def _default_times(interim: Interim, end: float) -> Floats:
    if not interim.cutoff < end < np.inf:
        end = interim.cutoff + interim.outcome.time.max()
    return np.linspace(interim.cutoff, end, _DEFAULT_STEPS + 1)


def _last_supported(follow_up: float | Floats, interim: Interim, dropout: Dropout) -> float:
    """The time at which the first subject at risk passes the end of what is known."""
    known = np.minimum(np.ravel(follow_up), dropout.end)
    return float(np.min(interim.entry[interim.at_risk] + known, initial=np.inf))


def _supported(
    times: Floats, interim: Interim, name: str, end: float, notes: list[str]
) -> Booleans:
    end = max(end, interim.cutoff)
    if times.max() > end:
        report(
            notes,
            f"{name!r} projects only up to time {end:g}, and is NaN later: a subject at risk then "
            "passes the end of follow-up in the training or drop-out data. To look further, fit "
            "to a cohort that was followed for longer.",
        )
    return (times > interim.cutoff) & (times <= end)


def _weibull_events(
    weibull: Weibull, interim: Interim, dropout: Dropout, times: Floats
) -> tuple[Floats, Floats]:
    def moments(*errors: float) -> tuple[Floats, Floats]:
        distribution = weibull.distribution(int(interim.at_risk.sum()), *errors)
        return future_events(distribution, interim, dropout, times)

    mean, variance = moments(0, 0)
    for errors in np.eye(2):
        variance += ((moments(*errors)[0] - moments(*-errors)[0]) / 2) ** 2
    return mean, variance


def _tabulate(
    name: str,
    times: Floats,
    future: Booleans,
    mean: Floats,
    variance: Floats,
    interim: Interim,
    confidence: float,
) -> pd.DataFrame:
    observed = interim.observed(times)
    counts = np.tile(np.where(times <= interim.cutoff, observed, np.nan), (3, 1))
    limits = count_interval(mean, variance, interim.count(interim.at_risk), confidence)
    counts[:, future] = interim.count(interim.outcome.event) + np.array([mean, *limits])
    return pd.DataFrame(
        {
            "model": name,
            "time": times,
            **dict(zip(("expected", "lower", "upper"), counts, strict=True)),
            "observed": np.where(times <= interim.observed.times[-1], observed, np.nan),
        }
    )
