"""Differences in mean predicted quantile between groups, with bands from resampled subjects."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.stats import t

from pysurvq._utils.arrays import Floats
from pysurvq._utils.checks import DEFAULT_TAUS, as_generator, check_count, check_number
from pysurvq._utils.workers import run_jobs
from pysurvq.adapters import as_distribution, fit_model, seeded
from pysurvq.adapters.common import training_columns
from pysurvq.analysis.inputs import Analysis, Rows, report, sorted_taus
from pysurvq.distributions import Distribution
from pysurvq.explanation.grouping import Grouping
from pysurvq.explanation.horizon import capped, capping_horizon, describe_capping, unknown

_UNPRINTED = ("by", "quantile", "quantile_reference", "n", "n_reference")


def group_contrast(
    model: Any,
    X: Any,
    by: Any,
    *,
    reference: Any = None,
    taus: ArrayLike = DEFAULT_TAUS,
    horizon: float | None = None,
    refit: bool | Callable[..., Any] = False,
    y: Any = None,
    n_bootstrap: int = 200,
    confidence: float = 0.95,
    sample_weight: ArrayLike | None = None,
    groups: Any = None,
    random_state: Any = None,
    n_jobs: int | None = None,
) -> Analysis:
    """Each group's mean predicted quantile less that of the `reference`, by default the first.

    `by` is a column of `X`, or a label per row. The bands resample subjects: rows that share a
    label in `groups`, or else single rows. They hold the model fixed unless `refit` is true, when
    `X` and `y` must be its training data and each resample gets its own fit, on `n_jobs` workers.
    For a model that scikit-learn cannot clone, `refit` is the function `fit(X, y)` that made it.

    The table has `by`, `group`, `reference`, `tau`, `difference`, `lower`, `upper`, and for each
    side the mean `quantile` capped at the horizon, the share `not_reached` and the number of rows
    `n`.
    """
    rows, levels = Rows.of(model, X, sample_weight), sorted_taus(taus)
    grouping = Grouping.of(rows, by, reference, groups)
    confidence = check_number(confidence, "confidence", positive=True, below=1)
    n_bootstrap = check_count(n_bootstrap, "n_bootstrap", minimum=2)
    seeds = as_generator(random_state).integers(2**31, size=n_bootstrap).tolist()
    notes: list[str] = []
    distribution = rows.predict(model)
    end = capping_horizon(horizon, distribution, notes)
    quantiles, past = capped(distribution.quantiles(levels), end)
    mean, not_reached = grouping.means(quantiles), grouping.means(past)

    if refit:
        recipe = _recipe(model, refit, rows, y)
        job = partial(_refitted_means, recipe, rows, y[rows.kept], grouping, levels, end)
        resampled = _succeeded(run_jobs([partial(job, seed) for seed in seeds], n_jobs), notes)
    else:
        resampled = [grouping.means(quantiles, grouping.resample(seed)) for seed in seeds]
    difference = np.where(unknown(not_reached, not_reached[0]), np.nan, mean - mean[0])
    margin = _margin(np.array(resampled), grouping, confidence)

    sides = {"quantile": mean, "not_reached": not_reached, "n": grouping.n_rows[:, None]}
    columns: dict[str, Any] = {
        "by": grouping.name,
        "group": np.array(grouping.labels, dtype=object)[:, None],
        "reference": grouping.labels[0],
        "tau": levels,
        "difference": difference,
        "lower": difference - margin,
        "upper": difference + margin,
    }
    for name, values in sides.items():
        columns |= {name: values, f"{name}_reference": values[0]}
    table = pd.DataFrame(
        {name: np.broadcast_to(values, mean.shape)[1:].ravel() for name, values in columns.items()}
    )
    for label, n_subjects in zip(grouping.labels, grouping.n_subjects, strict=True):
        if n_subjects < 2:
            lack = "one subject, so it has no band" if n_subjects else "no rows, so no contrast"
            report(notes, f"The group {label!r} has {lack}.")
    refitting = (
        "The model was refitted to each, so they include the error of its fit."
        if refit
        else "The model was not refitted, so they leave out the error of its fit: see `refit`."
    )
    notes += [
        f"Pointwise {100 * confidence:g}% bands from {len(resampled)} resamples of subjects. "
        + refitting,
        describe_capping(end),
        "The groups differ in other covariates too: the contrast is descriptive, not causal.",
    ]
    title = f"Difference in mean predicted quantile by {grouping.name}"
    return Analysis(title, table, tuple(notes), unprinted=_UNPRINTED)


def _recipe(model: Any, refit: Any, rows: Rows, y: Any) -> Any:
    """What to fit to each resample."""
    if y is None or isinstance(model, Distribution):
        raise ValueError("`refit` needs the model itself, with its training data as `X` and `y`.")
    if not hasattr(model, "fit"):
        model = getattr(model, "best_estimator_", model)
    if (n_fitted := getattr(model, "n_rows_", len(rows))) != len(rows.outcome(y)):
        raise ValueError(
            f"`refit` needs the training data, but the model was fitted to {n_fitted} rows "
            f"and `X` has {len(rows)}."
        )
    if not callable(refit) and not hasattr(model, "get_params"):
        raise TypeError(
            f"A {type(model).__name__} does not keep all that made it. To refit it, pass as "
            "`refit` a function fit(X, y) that returns the fitted model."
        )
    return refit if callable(refit) else model


def _refitted_means(
    model: Any, rows: Rows, y: Any, grouping: Grouping, taus: Floats, horizon: float, seed: int
) -> Floats | str:
    """Each group's means under a fit to one resample, or why that fit failed."""
    copies = grouping.resample(seed)
    drawn = np.repeat(np.arange(len(rows)), copies)
    X = training_columns(model, rows.covariates(rows.frame.iloc[drawn]))
    weight = None if (rows.weight == 1).all() else rows.weight[drawn]
    quantiles = np.zeros((len(rows), len(taus)))
    try:
        # A subject's copies share a group, so none lands on both sides of the model's own splits.
        fitted = fit_model(seeded(model, seed), X, y[drawn], weight, grouping.subject[drawn])
        quantiles[drawn] = as_distribution(fitted, X).quantiles(taus)
    except Exception as error:
        return str(error)
    return grouping.means(np.minimum(quantiles, horizon), copies)


def _succeeded(results: list[Floats | str], notes: list[str]) -> list[Floats]:
    failures = [result for result in results if isinstance(result, str)]
    means = [result for result in results if not isinstance(result, str)]
    if failures:
        problem = f"{len(failures)} of {len(results)} refits failed, the first with: {failures[0]}"
        if len(means) < 2:
            raise RuntimeError(problem)
        report(notes, problem)
    return means


def _margin(resampled: Floats, grouping: Grouping, confidence: float) -> Floats:
    """Half of each band. Student's t widens it for a small group, and for few resamples."""
    differences = np.ma.masked_invalid(resampled - resampled[:, :1])
    error = differences.std(axis=0, ddof=1).filled(np.nan)
    n = np.minimum(grouping.n_subjects, grouping.n_subjects[0])[:, None]
    freedom = np.where(n > 1, n - 1, np.nan)
    critical = t.ppf((1 + confidence) / 2, np.minimum(freedom, len(resampled) - 1))
    return np.asarray(critical * np.sqrt(n / freedom) * error)
