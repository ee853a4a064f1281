"""Comparing models by fitting each to the same splits of one cohort."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pysurvq.adapters import share_imputation
from pysurvq.analysis.attempts import Attempt, refuse_if_all_failed
from pysurvq.analysis.models import covariates_by_model, named_models
from pysurvq.analysis.results import report
from pysurvq.analysis.rows import Rows
from pysurvq.data.outcomes import Kind
from pysurvq.evaluation.assessment import assess, describe
from pysurvq.evaluation.held_out import Key
from pysurvq.evaluation.null_model import null_name
from pysurvq.evaluation.resampling import (
    Entry,
    Resampling,
    draw_plan,
    fit_all,
    request_for,
    uncertainty_of,
)
from pysurvq.evaluation.results import Comparison
from pysurvq.evaluation.subgroups import assess_subgroups, subgroup_labels
from pysurvq.evaluation.tables import PER_SPLIT, Record

_SMALL_TEST_SET = 5


def compare_models(
    models: Any,
    X: Any,
    y: Any,
    *,
    sample_weight: ArrayLike | None = None,
    groups: Any = None,
    weight_type: str | None = None,
    covariates: Mapping[str, Any] | None = None,
    cause: Any = None,
    by: Any = None,
    n_folds: int | None = None,
    n_repeats: int = 1,
    test_size: float | None = None,
    taus: ArrayLike | None = None,
    horizon: float | None = None,
    time: float | None = None,
    thresholds: ArrayLike | None = None,
    censoring: Any = "covariates",
    confidence: float = 0.95,
    random_state: Any = None,
    n_jobs: int | None = None,
) -> Comparison:
    """Fit every model to the same splits, and measure its performance on the rows held out.

    The Kaplan-Meier curve of each training set is added as the null model. A fit that fails is
    listed, and the others are kept.

    Parameters
    ----------
    models : model or dict of models
        By name: unfitted estimators, lifelines fitters, or functions `fit(X, y)` that return a
        fitted model.
    X : DataFrame or array
        The covariates. It must not hold the outcome.
    y : structured array
        The outcomes, from `pysurvq.surv`. With delayed entry, each row is scored from its own
        entry, and `horizon` and `time` count from there.
    sample_weight : array-like, optional
        A weight for each row. A row of weight 0 is dropped.
    groups : array-like, optional
        A label for each row's subject, whose rows count as one in splits and intervals.
    weight_type : {"frequency", "sampling"}, optional
        Whether weights count patients. By default whole numbers do, and others do not.
    covariates : dict, optional
        By model name, its own columns of `X`, or its own matrix or data frame.
    cause : optional
        With competing risks, the label of the cause to score.
    by : str or array-like, optional
        A column of `X`, or a label for each row. Every measure is repeated in each subgroup.
    n_folds : int, optional
        The number of folds. The default is 5, of which only one is tested if it alone holds
        15,000 subjects and 3,000 events.
    n_repeats : int, default 1
        The number of rounds of folds, or of random splits.
    test_size : float, optional
        The share of subjects to hold out in each of `n_repeats` random splits, in place of folds.
    taus : array-like, optional
        The quantile levels to score. The default is 0.1, 0.25, 0.5, 0.75 and 0.9 or, for one
        cause, low levels that its incidence reaches.
    horizon : float, optional
        The time at which scores over follow-up stop. By default it is when fewer than a fifth
        would remain uncensored, or else the end of follow-up.
    time : float, optional
        The time at which predicted risks are judged. The default is the median time to the event,
        or earlier if follow-up thins out before then.
    thresholds : array-like, optional
        The risks at which net benefit is computed. The default is every whole percent.
    censoring : {"covariates", "kaplan-meier"} or table, default "covariates"
        What the censoring weights may depend on: the models' covariates, nothing, or the columns
        of a table with a row for each row of `y`.
    confidence : float, default 0.95
        The level of the intervals.
    random_state : int or Generator, optional
        Fixes the splits, and seeds the estimators that have no seed.
    n_jobs : int, optional
        The number of worker processes, or -1 for one per core. The result is the same.

    Returns
    -------
    Comparison
        Tidy tables, which print as a report.

    Examples
    --------
    >>> import pysurvq as sq
    >>> cohort = sq.simulate.cohort("weibull", n=400, random_state=0)
    >>> result = compare_models({"tree": sq.NSOTree()}, cohort.X, cohort.y, n_folds=2)
    >>> result.summary()["model"].tolist()
    ['tree', 'Kaplan-Meier']
    """
    named, imputing = share_imputation(named_models(models))
    for name, model in named.items():
        if isinstance(model, type) or not (hasattr(model, "fit") or callable(model)):
            raise TypeError(
                f"Model {name!r} must be an estimator, such as pysurvq.CNQ(), or a function "
                f"fit(X, y), but is {model!r}."
            )
    rows = Rows.of(X, y, sample_weight, groups, weight_type, takes=tuple(Kind))
    tables = covariates_by_model(named, rows.X, covariates, rows.n_given)
    plan = draw_plan(rows, tables.values(), n_folds, n_repeats, test_size, random_state)
    splits = range(len(plan.splits))
    jobs = {
        name: [plan.job(named[name], split, tables[name]) for split in splits] for name in named
    }
    result = compare_jobs(
        jobs,
        plan,
        cause=cause,
        by=by,
        taus=taus,
        horizon=horizon,
        time=time,
        thresholds=thresholds,
        censoring=censoring,
        confidence=confidence,
        n_jobs=n_jobs,
    )
    if imputing:
        result.notes.append(
            f"Missing covariates were imputed in the same way for {', '.join(map(repr, imputing))} "
            "too, inside each training set."
        )
    return result


def compare_jobs(
    jobs: Mapping[str, Sequence[Entry]],
    plan: Resampling,
    *,
    by: Any = None,
    n_jobs: int | None = None,
    **settings: Any,
) -> Comparison:
    """Compare models that are fitted elsewhere, or in a way of their own.

    Parameters
    ----------
    jobs : dict of lists
        For each model, an entry per split of `plan`: a job that returns a `Prediction`, a ready
        `Prediction`, or the exception that prevented one.
    plan : Resampling
        The splits.
    by, n_jobs : optional
        As in `compare_models`.
    **settings
        `cause`, `taus`, `horizon`, `time`, `thresholds`, `censoring` and `confidence`, as in
        `compare_models`.

    Returns
    -------
    Comparison
        Tidy tables, which print as a report.
    """
    request, labels = request_for(plan, **settings), subgroup_labels(by, plan.rows)
    labels = None if labels is None else labels.iloc[plan.source]
    fits, held_out = fit_all(jobs, plan, n_jobs)
    failed = {key: fit.failure for key, fit in fits.items() if fit.failure is not None}
    _refuse_if_none_left(failed, len(jobs), len(plan.splits))
    notes: list[str] = []
    uncertainty = uncertainty_of(plan, request.confidence)
    found = assess(held_out, request, uncertainty, notes, n_jobs)
    failed |= found.failures
    _refuse_if_none_left(failed, len(jobs), len(plan.splits))

    if max(len(test) for _, test in plan.splits) < _SMALL_TEST_SET:
        report(notes, "Splits are scored one by one, so test sets this small bias the scores.")
    listed = [(name, split + 1, message) for (name, split), message in failed.items()]
    failures = pd.DataFrame(listed, columns=["model", "split", "message"])
    for name, messages in failures.groupby("model", sort=False)["message"]:
        report([], f"Model {name!r} failed in {len(messages)} split(s): {messages.iloc[0]}")
    warned = ((name, text) for (name, _), fit in fits.items() for text in fit.warnings)
    for text, names in pd.DataFrame(warned, columns=["model", "text"]).groupby("text")["model"]:
        report(notes, f"From {', '.join(map(repr, names.unique()))}: {text}")
    return Comparison(
        title=f"Comparison on {describe(plan.rows, request.cause)}, in {plan.description}",
        models=list(dict.fromkeys([*jobs, null_name(request.cause)])),
        by=assess_subgroups(labels, held_out, request, found.scope, uncertainty, notes, n_jobs),
        failures=failures,
        notes=notes,
        folds=_folds(found.records, fits, plan),
        splits=plan.splits,
        **found.fields,
    )


def _refuse_if_none_left(failed: Mapping[Key, str], n_models: int, n_splits: int) -> None:
    always = {
        name: message
        for (name, _), message in failed.items()
        if all((name, split) in failed for split in range(n_splits))
    }
    refuse_if_all_failed(always, n_models)


def _folds(
    records: Mapping[str, Record], fits: Mapping[Key, Attempt], plan: Resampling
) -> pd.DataFrame:
    def seconds(fit: Attempt | None) -> float:
        return 0.0 if fit is None else np.nan if fit.failure else float(fit.value.fit_seconds)

    def table(name: str) -> pd.DataFrame:
        splits = range(len(plan.splits))
        return pd.DataFrame(
            {
                "model": name,
                "split": np.array(splits) + 1,
                "n_train": [len(train) for train, _ in plan.splits],
                "n_test": [len(test) for _, test in plan.splits],
                "fit_seconds": [seconds(fits.get((name, split))) for split in splits],
                **{metric: records[name].score(metric).values for metric in PER_SPLIT},
            }
        )

    return pd.concat(map(table, records), ignore_index=True)
