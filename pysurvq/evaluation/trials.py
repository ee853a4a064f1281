"""Running candidate settings through scikit-learn's search, on our splits and our loss."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.model_selection import GridSearchCV

from pysurvq._utils.arrays import Floats, Integers
from pysurvq._utils.workers import on_one_thread
from pysurvq.evaluation.attempts import Attempt, attempt
from pysurvq.evaluation.design import Design
from pysurvq.evaluation.resampling import Resampling, predict_held_out
from pysurvq.metrics.inputs import as_quantiles, weighted_mean
from pysurvq.metrics.quantiles import pinball_terms

Settings = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Task:
    """What every trial shares. `known` weights the sample's rows for censoring at the horizon."""

    estimator: Any
    X: Any
    plan: Resampling
    design: Design
    known: Floats

    def __sklearn_clone__(self) -> Self:
        return self

    def fit(self, settings: Settings, rows: Integers) -> Any:
        model = clone(self.estimator).set_params(**clone(settings, safe=False))
        return self.plan.fit(model, self.X, rows, self.plan.seeds[0])

    def loss(self, model: Any, train: Integers, test: Integers) -> float:
        distribution = predict_held_out(model, self.X, train, test)
        rows, taus = self.plan.in_sample(test), self.design.taus
        quantiles = as_quantiles(distribution.quantiles(taus), taus)
        time = self.plan.sample.outcome.time[rows]
        losses = pinball_terms(time, quantiles, taus, self.design.horizon)
        return float(weighted_mean(self.known[rows], losses).mean())


class Trial(BaseEstimator):
    """A candidate as an estimator whose `X` is row positions.

    That lets weights, groups, rare levels and peers' models be handled as in a comparison.
    """

    def __init__(self, task: Task, settings: Settings | None = None) -> None:
        self.task = task
        self.settings = settings

    def fit(self, rows: Integers, y: None = None) -> Self:
        self.train_ = rows
        self.model_ = _guarded(partial(self.task.fit, self.settings or {}, rows))
        return self

    def test(self, rows: Integers) -> Attempt:
        if self.model_.failure is not None:
            return self.model_
        return _guarded(partial(self.task.loss, self.model_.value, self.train_, rows))

    def score(self, rows: Integers, y: None = None) -> float:
        loss = self.test(rows)
        return -np.inf if loss.failure is not None else -loss.value


def run_trials(task: Task, candidates: list[Settings], n_jobs: int | None) -> tuple[Floats, Floats]:
    """Losses by candidate and split, infinite where a fit failed, and mean seconds per fit."""
    splits = task.plan.splits
    search = GridSearchCV(
        Trial(task), {"settings": candidates}, cv=splits, refit=False, n_jobs=n_jobs
    )
    with warnings.catch_warnings(), np.errstate(invalid="ignore"):
        warnings.filterwarnings("ignore", "One or more of the test scores are non-finite")
        results = search.fit(np.arange(len(task.plan.y))).cv_results_
    scores = [results[f"split{split}_test_score"] for split in range(len(splits))]
    return -np.column_stack(scores), results["mean_fit_time"]


def explain_failures(task: Task, candidates: list[Settings], losses: Floats) -> pd.DataFrame:
    """A search returns only numbers, so each candidate's first failure is run again to see why."""
    rows = []
    for position in np.flatnonzero(np.isinf(losses).any(axis=1)):
        split = np.isinf(losses[position]).argmax()
        train, test = task.plan.splits[split]
        failure = Trial(task, candidates[position]).fit(train).test(test).failure
        rows.append((position + 1, split + 1, failure or "It failed once, but not when run again."))
    return pd.DataFrame(rows, columns=["candidate", "split", "message"])


def _guarded(job: Callable[[], Any]) -> Attempt:
    return attempt(partial(on_one_thread, job))
