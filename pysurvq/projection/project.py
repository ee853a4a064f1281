"""Expected events over time, from each subject's own follow-up at a cutoff."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pysurvq._utils.arrays import Booleans, Floats
from pysurvq._utils.checks import check_confidence, check_times
from pysurvq.analysis.attempts import Survivors
from pysurvq.analysis.models import check_units, named_models
from pysurvq.analysis.results import Analysis, report
from pysurvq.analysis.rows import Rows, events_of
from pysurvq.data.outcomes import Kind
from pysurvq.distributions import NoDrawsError
from pysurvq.projection.counts import count_interval, future_events, variance_of_fit
from pysurvq.projection.dropout import Dropout, as_dropout
from pysurvq.projection.evidence import EXACT, find_evidence
from pysurvq.projection.interim import Interim
from pysurvq.projection.reference import fit_reference, reference_events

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
    cause: Any = None,
    training: Any = None,
    confidence: float = 0.95,
    sample_weight: ArrayLike | None = None,
    groups: Any = None,
) -> Analysis:
    """Project the cumulative count of observed events, beside a marginal Weibull.

    Parameters
    ----------
    models : fitted model, Distribution or dict of these
        Anything that `as_distribution` takes, fitted to a cohort that was followed for longer.
    X : data frame or (n, p) array
        The covariates of the study's subjects. It may be None for distributions.
    y : structured array
        Their follow-up. Whatever it holds past `cutoff` only fills the column `observed`.
    times : array-like, optional
        The times to project to. By default they span what the models support.
    cutoff : float, optional
        The time of the analysis on the study's clock, which `times` and `entry` share. Without
        it, `y` is each subject's state now, and `times` count from now.
    entry : float or (n,) array-like, optional
        When each subject's time 0 falls on the study's clock; by default 0.
    dropped_out : (n,) array-like of bool, optional
        Which censored subjects have left. By default, those last seen before the cutoff; it is
        needed if the data end at the cutoff and many were last seen shortly before it.
    dropout : float or structured array, optional
        The future rate of drop-out per unit of time, or the `y` of a cohort whose censoring to
        follow. By default it is the rate so far.
    cause : optional
        With competing risks, the cause to count.
    training : structured array, fitted model or dict of these, optional
        For a model that cannot give the error of its fit, such as scikit-survival's: the `y` that
        it was fitted to or, for a distribution, the model that gave it.
    confidence : float, default 0.95
        The level of the prediction intervals.
    sample_weight : (n,) array-like, optional
        The number of subjects that each row stands for.
    groups : (n,) array-like, optional
        With follow-up in (start, stop] rows, a label that the rows of one subject share.

    Returns
    -------
    Analysis
        Its table has `model`, `time`, the count `expected`, its limits `lower` and `upper`, and
        the count `observed` where the data reach.

    Examples
    --------
    >>> import pysurvq as sq
    >>> cohort = sq.simulate.cohort("weibull", n=400, random_state=0)
    >>> earlier, study = cohort[:300], cohort[300:]
    >>> model = sq.CNQ("regression").fit(earlier.X, earlier.y)
    >>> sq.project_events(model, study.X, study.y, 1, cutoff=0.5).table["model"].tolist()
    ['model', 'Weibull']
    """
    models = named_models(models)
    if REFERENCE in models:
        raise ValueError(f"The name {REFERENCE!r} is taken by the reference. Rename that model.")
    confidence = check_confidence(confidence)
    rows = Rows.of(X, y, sample_weight, groups, "frequency", takes=tuple(Kind))
    notes: list[str] = []
    survivors = Survivors(len(models), notes)
    whole = survivors.each(rows.predict, models)
    predicted = survivors.each(lambda each: each.of_cause(cause), whole)
    counted = events_of(rows.outcome, cause, whole[next(iter(predicted))])
    interim = Interim.of(rows, cutoff, entry, dropped_out, counted)
    leaving = as_dropout(dropout, interim)
    notes[:0] = _describe(interim, cause), leaving.description
    check_units(whole, rows.outcome, notes)
    at_risk = {name: each[interim.at_risk] for name, each in predicted.items()}
    ends = {name: _last_supported(at_risk[name].follow_up, interim, leaving) for name in at_risk}
    points = _default_times(interim, min(ends.values())) if times is None else _check(times)
    if dropout is None and (lost := interim.censored_later(points.max())):
        notes.append(
            f"`observed` is lowered by {lost:.10g} subjects who are censored after the cutoff. If "
            "the end of the study censored them, give as `dropout` a cohort that ended likewise."
        )

    future = {name: _supported(points, interim, name, ends[name], notes) for name in at_risk}

    def project(name: str) -> pd.DataFrame:
        distribution, later = at_risk[name], points[future[name]]
        try:
            evidence, of_fit = EXACT, variance_of_fit(distribution, interim, leaving, later)
        except NoDrawsError:
            evidence = find_evidence(name, models[name], predicted[name], training, cause, notes)
            of_fit = np.zeros(len(later))
        mean, variance = future_events(distribution, interim, leaving, later, evidence)
        return _tabulate(name, points, future[name], mean, variance + of_fit, interim, confidence)

    projected = survivors.each(project, {name: name for name in at_risk})
    for name in projected:
        _check_start(name, predicted[name].start, interim, notes)
    tables = [*projected.values(), *_reference(interim, leaving, points, confidence, notes)]
    what = "events" if cause is None else f"events of {cause}"
    title = f"Projected {what}, with {100 * confidence:g}% prediction intervals"
    return Analysis(title, pd.concat(tables, ignore_index=True), tuple(notes))


def _reference(
    interim: Interim, dropout: Dropout, times: Floats, confidence: float, notes: list[str]
) -> list[pd.DataFrame]:
    try:
        weibull = fit_reference(interim)
    except ValueError as error:
        report(notes, f"The marginal Weibull is left out: {error}.")
        return []
    future = _supported(times, interim, REFERENCE, _last_supported(np.inf, interim, dropout), notes)
    moments = reference_events(weibull, interim, dropout, times[future])
    notes.append(
        f"The Weibull (shape {weibull.shape:.3g}) is fitted to this cohort as of the cutoff, "
        "ignores covariates and extrapolates."
    )
    return [_tabulate(REFERENCE, times, future, *moments, interim, confidence)]


def _describe(interim: Interim, cause: Any) -> str:
    planned, count = interim.planned, interim.count
    others = "" if cause is None else f"{count(interim.competing):.10g} of other causes, "
    return (
        f"At the cutoff (time {interim.cutoff:g}): {count(interim.counted):.10g} events, {others}"
        f"{count(interim.at_risk & ~planned):.10g} at risk, "
        f"{count(interim.dropped_out):.10g} dropped out"
        + (f", {count(planned):.10g} yet to enter." if planned.any() else ".")
    )


def _check_start(name: str, start: float | Floats, interim: Interim, notes: list[str]) -> None:
    """A model fitted with delayed entry predicts only from its first adequate risk set."""
    if early := interim.count(interim.at_risk & (interim.so_far < np.ravel(start))):
        report(
            notes,
            f"{name!r} says nothing before time {np.max(start):g} of follow-up, so its count "
            f"leaves out events before then in {early:.10g} subject(s).",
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
    counts[:, future] = interim.count(interim.counted) + np.array([mean, *limits])
    return pd.DataFrame(
        {
            "model": name,
            "time": times,
            **dict(zip(("expected", "lower", "upper"), counts, strict=True)),
            "observed": np.where(times <= interim.observed.times[-1], observed, np.nan),
        }
    )
