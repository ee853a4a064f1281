"""Entry points behind the R package's compare_models(), validate_models() and tune()."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from pysurvq import adapters
from pysurvq._utils.workers import check_n_jobs
from pysurvq.data.outcomes import Kind, as_outcome
from pysurvq.distributions import Distribution
from pysurvq.evaluation import (
    Prediction,
    Resampling,
    Search,
    Validation,
    compare_jobs,
    validate_models,
)
from pysurvq.evaluation.net_benefit import useful_range
from pysurvq.evaluation.null_model import null_name
from pysurvq.evaluation.resampling import request_for
from pysurvq.evaluation.subgroups import subgroup_labels
from pysurvq.evaluation.tables import RANKED
from pysurvq.evaluation.validation import as_apparent
from rbridge.errors import RError, relay_conditions


def describe_plan(plan: Resampling) -> dict[str, Any]:
    """Each split's rows as R counts them."""
    return {"splits": [{"train": train + 1, "test": test + 1} for train, test in plan.splits]}


def check_scoring(plan: Resampling, by: Any = None, n_jobs: Any = None, **settings: Any) -> None:
    subgroup_labels(by, plan.rows)
    check_n_jobs(n_jobs)
    request_for(plan, **settings)


def fitted_job(
    distribution: Distribution, seconds: float, warned: Sequence[str]
) -> Callable[[], Prediction]:
    """A fit that R has already made. As a job, its warnings are noted like any other model's."""
    return partial(_replay, Prediction(distribution, seconds), warned)


def compare(jobs: Mapping[str, Sequence[Any]], plan: Resampling, **settings: Any) -> Validation:
    entries = {name: [_or_failure(job) for job in each] for name, each in jobs.items()}
    return compare_jobs(entries, plan, **settings)


def validate(
    distributions: Mapping[str, Any], y: Any, apparent: Sequence[str], **settings: Any
) -> Validation:
    models = {name: _or_failure(each) for name, each in distributions.items()}
    return as_apparent(validate_models(models, None, y, **settings), apparent)


def is_training_data(model: Any, y: Any) -> bool:
    return adapters.is_training_data(model, as_outcome(y, takes=tuple(Kind)))


def describe_scores(result: Validation, notes: list[str]) -> dict[str, Any]:
    """A validation or a comparison as plain values, with R's own `notes` added."""
    result = replace(result, notes=notes + result.notes)
    return {
        **_describe(result),
        "gaps": pd.concat([result.gaps(metric) for metric in RANKED], ignore_index=True),
        "drawn_thresholds": useful_range(result.net_benefit)["threshold"].unique(),
        "time": result.time,
        "null_model": null_name(result.cause),
        "apparent": result.apparent,
        "by": {label: describe_scores(each, []) for label, each in result.by.items()},
    }


def describe_search(search: Search) -> dict[str, Any]:
    return {**_describe(search), "best": search.best_params_}


def _describe(result: Validation | Search) -> Mapping[str, Any]:
    return {
        **result.tables(),
        "title": result.title,
        "weights": result.weights,
        "horizon": result.horizon,
        "notes": result.notes,
        "report": str(result),
    }


def _or_failure(value: Any) -> Any:
    """R sends a failure as its message, since reticulate cannot pass an exception on."""
    return RError(value) if isinstance(value, str) else value


def _replay(prediction: Prediction, warned: Sequence[str]) -> Prediction:
    relay_conditions((), warned)
    return prediction
