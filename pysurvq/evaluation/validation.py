"""Scoring fitted models on new data, with bootstrap intervals."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pysurvq._utils.checks import DEFAULT_TAUS, as_generator, check_count
from pysurvq._utils.workers import run_jobs
from pysurvq.adapters import as_distribution
from pysurvq.analysis.inputs import check_units, named_models, report
from pysurvq.distributions import Distribution
from pysurvq.evaluation.attempts import Attempt, attempt, refuse_if_all_failed
from pysurvq.evaluation.bootstrap import bootstrap, percentile_interval
from pysurvq.evaluation.design import Request
from pysurvq.evaluation.results import Validation
from pysurvq.evaluation.sample import (
    FLOOR,
    Sample,
    as_table,
    covariates_by_model,
    kaplan_meier_for_all,
    take,
)
from pysurvq.evaluation.scorecard import Scorecard
from pysurvq.evaluation.tables import Record, build_tables, table_notes
from pysurvq.nonparametric.censoring import censoring_curve


def validate_models(
    models: Any,
    X: Any,
    y: Any,
    *,
    sample_weight: ArrayLike | None = None,
    groups: Any = None,
    covariates: Mapping[str, Any] | None = None,
    taus: ArrayLike = DEFAULT_TAUS,
    horizon: float | None = None,
    time: float | None = None,
    n_bootstrap: int = 1000,
    confidence: float = 0.95,
    random_state: Any = None,
    n_jobs: int | None = None,
) -> Validation:
    """Score fitted models on data that they were not fitted to, beside its Kaplan-Meier curve.

    `models` maps names to anything that `as_distribution` takes. `covariates` gives a model its
    own columns of `X`, or its own matrix. Scores look up to `horizon`; observed and expected
    risks are compared at `time`. Intervals come from `n_bootstrap` resamples of the subjects,
    whose rows share a label in `groups`. A model that fails is listed, and the others are kept.
    """
    named, sample = named_models(models), Sample.of(y, sample_weight, groups)
    tables = covariates_by_model(named, X, covariates, sample.n_given)
    request, rng = Request.checked(taus, horizon, time, confidence), as_generator(random_state)
    n_bootstrap = check_count(n_bootstrap, "n_bootstrap", minimum=0)
    notes: list[str] = []
    failures: dict[str, str] = {}

    def successes(attempts: Mapping[str, Attempt]) -> dict[str, Any]:
        for name, each in attempts.items():
            for warning in each.warnings:
                report(notes, f"Model {name!r} warned: {warning}")
            if each.failure is not None:
                failures[name] = each.failure
        refuse_if_all_failed(failures, len(named))
        return {name: each.value for name, each in attempts.items() if each.failure is None}

    predicted = successes(
        {name: attempt(partial(_predict, named[name], tables[name], sample)) for name in named}
    )
    check_units(predicted, sample.outcome, notes)
    design = request.settle(sample.outcome, {name: [d] for name, d in predicted.items()}, notes)
    if FLOOR not in named:
        predicted[FLOOR] = kaplan_meier_for_all(sample.outcome, len(sample.outcome))

    # Looking up the censoring curve in each resample is several times faster for sorted times.
    rows = np.argsort(sample.outcome.time, kind="stable")
    outcome = sample.outcome[rows]
    score = partial(Scorecard, outcome=outcome, censoring=censoring_curve(outcome), design=design)
    jobs = (partial(attempt, partial(score, each[rows])) for each in predicted.values())
    cards = successes(dict(zip(predicted, run_jobs(jobs, n_jobs), strict=True)))
    scores = bootstrap(cards, outcome, sample.subjects[rows], design, n_bootstrap, rng, n_jobs)

    records = {name: Record([card], [rows], scores[name]) for name, card in cards.items()}
    summarise = partial(percentile_interval, confidence=request.confidence)
    results = build_tables(records, sample, design, summarise, request.confidence)
    for name, message in failures.items():
        report([], f"Model {name!r} failed: {message}")
    method = f"{100 * request.confidence:g}% intervals from {n_bootstrap} bootstrap resamples"
    return Validation(
        title=f"Validation on {sample.describe()}",
        method=method if n_bootstrap else "no intervals",
        models=list(dict.fromkeys([*named, FLOOR])),
        horizon=design.horizon,
        time=design.time,
        failures=pd.DataFrame(failures.items(), columns=["model", "message"]),
        notes=notes + table_notes(results, sample),
        **results,
    )


def _predict(model: Any, X: Any, sample: Sample) -> Distribution:
    if isinstance(model, Exception):
        raise model
    if not isinstance(model, Distribution):
        return as_distribution(model, take(as_table(X, "X", sample.n_given), sample.positions))
    if len(model) != sample.n_given:
        raise ValueError(f"The distribution has {len(model)} rows but `y` has {sample.n_given}.")
    return model[sample.positions]
