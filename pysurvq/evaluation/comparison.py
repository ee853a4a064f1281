"""Comparing models by fitting each to the same splits of one cohort."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pysurvq._utils.checks import DEFAULT_TAUS
from pysurvq._utils.workers import run_jobs
from pysurvq.analysis.inputs import named_models, report
from pysurvq.distributions import Distribution
from pysurvq.evaluation.attempts import Attempt, attempt, refuse_if_all_failed
from pysurvq.evaluation.design import Design, Request
from pysurvq.evaluation.resampling import Prediction, Resampling
from pysurvq.evaluation.results import Comparison
from pysurvq.evaluation.sample import FLOOR, covariates_by_model, kaplan_meier_for_all
from pysurvq.evaluation.scorecard import Scorecard, concatenate
from pysurvq.evaluation.tables import Record, build_tables, table_notes
from pysurvq.nonparametric.censoring import censoring_curve

Entry = Callable[[], Prediction] | Prediction | Exception
Key = tuple[str, int]  # a model's name and a split's position
_SMALL_TEST_SET = 5


def compare_models(
    models: Any,
    X: Any,
    y: Any,
    *,
    sample_weight: ArrayLike | None = None,
    groups: Any = None,
    covariates: Mapping[str, Any] | None = None,
    n_folds: int = 5,
    n_repeats: int = 1,
    test_size: float | None = None,
    taus: ArrayLike = DEFAULT_TAUS,
    horizon: float | None = None,
    time: float | None = None,
    confidence: float = 0.95,
    random_state: Any = None,
    n_jobs: int | None = None,
) -> Comparison:
    """Fit every model to the same splits and score it on the rows held out.

    `models` maps names to unfitted estimators, lifelines fitters or functions `fit(X, y)` that
    return a fitted model. `covariates` gives a model its own columns of `X`, or its own matrix.
    The splits are `n_repeats` rounds of `n_folds` folds or, given `test_size`, `n_repeats` random
    splits; rows that share a label in `groups` stay together. `random_state` fixes the splits and
    seeds the estimators that have no seed. A fit that fails is listed, and the others are kept.
    """
    named = named_models(models)
    for name, model in named.items():
        if isinstance(model, type) or not (hasattr(model, "fit") or callable(model)):
            raise TypeError(
                f"Model {name!r} must be an estimator, such as pysurvq.CNQ(), or a function "
                f"fit(X, y), but is {model!r}."
            )
    plan = Resampling.draw(
        y,
        sample_weight=sample_weight,
        groups=groups,
        n_folds=n_folds,
        n_repeats=n_repeats,
        test_size=test_size,
        random_state=random_state,
    )
    tables = covariates_by_model(named, X, covariates, len(plan.y))
    splits = range(len(plan.splits))
    jobs = {
        name: [plan.job(named[name], split, tables[name]) for split in splits] for name in named
    }
    return compare_jobs(
        jobs, plan, taus=taus, horizon=horizon, time=time, confidence=confidence, n_jobs=n_jobs
    )


def compare_jobs(
    jobs: Mapping[str, Sequence[Entry]],
    plan: Resampling,
    *,
    taus: ArrayLike = DEFAULT_TAUS,
    horizon: float | None = None,
    time: float | None = None,
    confidence: float = 0.95,
    n_jobs: int | None = None,
) -> Comparison:
    """Compare models that are fitted elsewhere, or in a way of their own.

    Each model has an entry per split of `plan`: a job that returns a `Prediction`, a ready
    `Prediction`, or the exception that prevented one.
    """
    request, sample = Request.checked(taus, horizon, time, confidence), plan.sample
    if any(len(entries) != len(plan.splits) for entries in jobs.values()):
        raise ValueError(f"Each model needs an entry for each of the {len(plan.splits)} splits.")
    entries = dict(jobs)
    entries.setdefault(FLOOR, [_floor(plan, split) for split in range(len(plan.splits))])
    fits = _fit_all(entries, n_jobs)
    predicted: dict[str, list[Distribution]] = {}
    for (name, _), fit in fits.items():
        if fit.failure is None:
            predicted.setdefault(name, []).append(fit.value.distribution)
    notes: list[str] = []
    design = request.settle(sample.outcome, predicted, notes)
    if max(len(test) for _, test in plan.splits) < _SMALL_TEST_SET:
        report(notes, "Splits are scored one by one, so test sets this small bias the scores.")
    cards = _score_all(fits, plan, design, n_jobs)

    records = {name: record for name in entries if (record := _record(name, cards, plan))}
    failed = [(*key, card.failure) for key, card in cards.items() if card.failure is not None]
    causes = {name: message for name, _, message in failed if name not in records}
    refuse_if_all_failed(causes, len(jobs))
    failures = pd.DataFrame(failed, columns=["model", "split", "message"])
    failures["split"] += 1
    for name, messages in failures.groupby("model", sort=False)["message"]:
        report([], f"Model {name!r} failed in {len(messages)} split(s): {messages.iloc[0]}")
    warned = ((name, text) for (name, _), fit in fits.items() for text in fit.warnings)
    for text, names in pd.DataFrame(warned, columns=["model", "text"]).groupby("text")["model"]:
        report(notes, f"From {', '.join(map(repr, names.unique()))}: {text}")

    summarise = partial(plan.interval, confidence=request.confidence)
    results = build_tables(records, sample, design, summarise, request.confidence)
    return Comparison(
        title=f"Comparison on {sample.describe()}, in {plan.description}",
        method=f"{100 * request.confidence:g}% intervals that allow for overlapping training sets",
        models=list(entries),
        horizon=design.horizon,
        time=design.time,
        failures=failures,
        notes=notes + table_notes(results, sample),
        folds=_folds(records, fits, plan),
        splits=plan.splits,
        **results,
    )


def _floor(plan: Resampling, split: int) -> Prediction:
    train, test = plan.splits[split]
    return Prediction(
        kaplan_meier_for_all(plan.sample.outcome[plan.in_sample(train)], len(test)), 0
    )


def _fit_all(entries: Mapping[str, Sequence[Entry]], n_jobs: int | None) -> dict[Key, Attempt]:
    flat = {(name, split): job for name in entries for split, job in enumerate(entries[name])}
    pending = {key: partial(attempt, job) for key, job in flat.items() if callable(job)}
    done = dict(zip(pending, run_jobs(pending.values(), n_jobs), strict=True))
    return {
        key: Attempt(job) if isinstance(job, Prediction) else done.get(key) or attempt(job)
        for key, job in flat.items()
    }


def _score_all(
    fits: Mapping[Key, Attempt], plan: Resampling, design: Design, n_jobs: int | None
) -> dict[Key, Attempt]:
    # One censoring curve serves all splits: a test set alone may end before the horizon.
    outcome, jobs = plan.sample.outcome, {}
    censoring = censoring_curve(outcome)
    for (name, split), fit in fits.items():
        if fit.failure is None:
            tested = outcome[plan.in_sample(plan.splits[split][1])]
            score = partial(Scorecard, fit.value.distribution, tested, censoring, design)
            jobs[name, split] = partial(attempt, score)
    return {**fits, **dict(zip(jobs, run_jobs(jobs.values(), n_jobs), strict=True))}


def _record(name: str, cards: Mapping[Key, Attempt], plan: Resampling) -> Record | None:
    splits = range(len(plan.splits))
    scored = {s: cards[name, s].value for s in splits if cards[name, s].failure is None}
    if not scored:
        return None
    scores = {split: card.scores() for split, card in scored.items()}
    blank = {metric: values * np.nan for metric, values in scores[min(scores)].items()}
    rows = [plan.in_sample(plan.splits[split][1]) for split in scored]
    return Record([*scored.values()], rows, concatenate([scores.get(s, blank) for s in splits]))


def _folds(
    records: Mapping[str, Record], fits: Mapping[Key, Attempt], plan: Resampling
) -> pd.DataFrame:
    def table(name: str) -> pd.DataFrame:
        own = [fits[name, split] for split in range(len(plan.splits))]
        return pd.DataFrame(
            {
                "model": name,
                "split": np.arange(len(own)) + 1,
                "n_train": [len(train) for train, _ in plan.splits],
                "n_test": [len(test) for _, test in plan.splits],
                "fit_seconds": [
                    np.nan if fit.failure else float(fit.value.fit_seconds) for fit in own
                ],
                **records[name].metrics(),
            }
        )

    return pd.concat(map(table, records), ignore_index=True)
