"""Searching a model's settings for the lowest restricted pinball loss."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pysurvq._utils.arrays import Floats
from pysurvq._utils.checks import DEFAULT_TAUS
from pysurvq._utils.workers import check_n_jobs
from pysurvq._utils.wrappers import innermost
from pysurvq.analysis.inputs import report
from pysurvq.evaluation.design import Request
from pysurvq.evaluation.resampling import Resampling
from pysurvq.evaluation.results import Search
from pysurvq.evaluation.sample import as_table, kaplan_meier_for_all
from pysurvq.evaluation.spaces import draw_candidates
from pysurvq.evaluation.trials import Settings, Task, explain_failures, run_trials
from pysurvq.nonparametric.censoring import censoring_curve, censoring_weights


def tune(
    estimator: Any,
    X: Any,
    y: Any,
    space: Mapping[str, Any] | None = None,
    *,
    sample_weight: ArrayLike | None = None,
    groups: Any = None,
    n_candidates: int = 20,
    n_folds: int = 5,
    taus: ArrayLike = DEFAULT_TAUS,
    horizon: float | None = None,
    confidence: float = 0.95,
    random_state: Any = None,
    n_jobs: int | None = None,
) -> Search:
    """Cross-validate up to `n_candidates` settings on the same folds, and refit the best.

    `space` maps settings to lists of values or to SciPy distributions. By default it is
    `paper_space(estimator)`, and the estimator's own settings are one of the candidates.
    """
    if isinstance(estimator, type) or not hasattr(estimator, "get_params"):
        raise TypeError(
            f"`estimator` must be an estimator such as pysurvq.CNQ(), not {estimator!r}."
        )
    request = Request.checked(taus, horizon, None, confidence)
    plan = Resampling.draw(
        y, sample_weight=sample_weight, groups=groups, n_folds=n_folds, random_state=random_state
    )
    X, outcome = as_table(X, "X", len(plan.y)), plan.sample.outcome
    candidates = draw_candidates(estimator, space, n_candidates, plan.seeds[0])
    notes: list[str] = []
    # Each fold's model is followed up as long as that fold's Kaplan-Meier curve.
    floors = [kaplan_meier_for_all(outcome[plan.in_sample(train)], 1) for train, _ in plan.splits]
    design = request.settle(outcome, {type(innermost(estimator)[0]).__name__: floors}, notes)
    known = censoring_weights(outcome, censoring_curve(outcome), design.horizon)
    task = Task(estimator, X, plan, design, known)

    losses, seconds = run_trials(task, candidates, check_n_jobs(n_jobs))
    failures = explain_failures(task, candidates, losses)
    table = _rank(candidates, losses, seconds, plan, request.confidence)
    if table["failed"][0]:
        raise ValueError(f"Every candidate failed in some fold. {failures['message'][0]}")
    if len(failures):
        report([], f"{len(failures)} candidate(s) failed: {failures['message'][0]}")
    best = candidates[table["candidate"][0] - 1]
    return Search(
        title=f"Search on {plan.sample.describe()}, in {plan.description}",
        horizon=design.horizon,
        failures=failures,
        notes=notes,
        candidates=table,
        best_params_=best,
        best_estimator_=task.fit(best, plan.sample.positions),
    )


def _rank(
    candidates: list[Settings], losses: Floats, seconds: Floats, plan: Resampling, confidence: float
) -> pd.DataFrame:
    failed = np.isinf(losses)
    table = pd.DataFrame({"candidate": np.arange(len(candidates)) + 1})
    for name in candidates[0]:
        table[name] = _column([candidate[name] for candidate in candidates])
    intervals = [plan.interval(row, confidence) for row in np.where(failed, np.nan, losses)]
    table[["pinball", "lower", "upper"]] = np.maximum(intervals, 0)
    table["fit_seconds"], table["failed"] = seconds, failed.sum(axis=1)
    table = table.iloc[np.lexsort([table["pinball"], failed.any(axis=1)])].reset_index(drop=True)
    table.insert(0, "rank", table.index + 1)
    return table


def _column(values: list[Any]) -> pd.Series:
    """Numbers, with None as missing, or else text: a column of one type that R can hold."""
    if all(value is None or isinstance(value, Real) for value in values):
        return pd.to_numeric(pd.Series(values))
    return pd.Series(map(str, values))
