"""Choosing the censoring weights of an analysis, and the covariates that they may depend on."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pysurvq._utils.arrays import Floats
from pysurvq._utils.checks import check_choice
from pysurvq._utils.thinning import even_positions
from pysurvq.adapters import used_columns
from pysurvq.data.frames import as_frame
from pysurvq.data.outcomes import Outcome
from pysurvq.distributions import Distribution, PredictedRisks
from pysurvq.metrics.observed import Observed
from pysurvq.regression.censoring import censoring_strata

KAPLAN_MEIER = "kaplan-meier"
_CHOICES = ("covariates", KAPLAN_MEIER)
# A rarer level could not fill a stratum.
_FEWEST_IN_LEVEL = 10
_MOST_LEVELS = 100
# Any time at which risks differ will do, so a few rows' medians choose it.
_MEDIAN_ROWS = 500


def check_censoring(censoring: Any) -> None:
    if np.ndim(censoring) != 2:
        check_choice(censoring, "censoring", _CHOICES)


def observe(
    outcome: Outcome,
    cause: Any,
    predictions: Iterable[Distribution],
    tables: Iterable[Any],
    censoring: Any = "covariates",
) -> Observed:
    """What `predictions` are scored against, with the weights that `censoring` asks for.

    `tables` hold what the models see of these rows. `censoring` may be a table to use instead.
    """
    check_censoring(censoring)
    tables = list(tables)
    if outcome.entry is not None and outcome.n_subjects < len(outcome):
        outcome = _rejoined(outcome, _as_matrix(tables, outcome))
    observed = Observed.of(outcome, cause, predictions)
    if isinstance(censoring, str) and censoring == KAPLAN_MEIER:
        return observed
    matrix = _as_matrix(tables if isinstance(censoring, str) else [censoring], outcome)
    if observed.origin is not None:
        matrix = np.column_stack([matrix, observed.origin])
    strata = censoring_strata(matrix, observed.outcome)
    return observed.refitted(strata) if strata.any() else observed


def model_inputs(model: Any, X: Any, distribution: Distribution) -> Any:
    """The columns of `X` that a fitted model reads or, if those are unknown, its predicted risks.

    `X` is never taken whole, because a data frame may hold the outcome too.
    """
    if X is not None and not isinstance(model, Distribution):
        if isinstance(X, np.ndarray):
            return X
        if (columns := used_columns(model, X)) is not None:
            return X[columns]
    parts = [distribution.of_cause(cause) for cause in distribution.causes] or [distribution]
    return np.column_stack([_log_hazard(part) for part in parts])


def describe_weights(observed: Observed, censoring: Any) -> str:
    """A sentence that says which weights were used."""
    if observed.censoring.is_conditional:
        return (
            "Censoring depends on the covariates, so its weights come from "
            f"{len(observed.censoring.curves)} strata of rows that are censored alike."
        )
    if isinstance(censoring, str) and censoring == KAPLAN_MEIER:
        return "Censoring weights come from one Kaplan\N{EN DASH}Meier curve, as asked."
    return (
        "Censoring was not found to depend on the covariates, so its weights come from one "
        "Kaplan\N{EN DASH}Meier curve."
    )


def _log_hazard(distribution: Distribution) -> Floats:
    """The log cumulative hazard part of the way through follow-up: a Cox model's own score."""
    if isinstance(distribution, PredictedRisks):
        survival = distribution.survival(distribution.times[-1])[:, 0]
    else:
        medians = distribution[even_positions(len(distribution), _MEDIAN_ROWS)].quantiles(0.5)
        middle = np.fmin(np.median(medians), distribution.max_time)
        survival = distribution.survival(np.fmax(middle, np.max(distribution.start)))[:, 0]
    return np.log(-np.log(survival.clip(1e-300, 1 - 1e-15)))


def _rejoined(outcome: Outcome, matrix: Floats) -> Outcome:
    """Where a subject's rows meet and nothing changes, the first stands for all of them."""
    assert outcome.entry is not None
    order = np.lexsort([outcome.entry, outcome.subject])
    before, after = order[:-1], order[1:]
    continues = (
        (outcome.subject[after] == outcome.subject[before])
        & (outcome.entry[after] == outcome.time[before])
        & (outcome.weight[after] == outcome.weight[before])
        & ~outcome.event[before]
        & np.isclose(matrix[after], matrix[before], rtol=1e-9, atol=0).all(axis=1)
    )
    first, last = order[np.append(True, ~continues)], order[np.append(~continues, True)]
    ending, is_first = np.arange(len(outcome)), np.zeros(len(outcome), dtype=bool)
    ending[first], is_first[first] = last, True
    joined, entry = outcome[ending], outcome.entry * is_first
    return replace(
        joined,
        event=joined.event & is_first,
        weight=joined.weight * is_first,
        entry=entry if entry.any() else None,
    )


def _as_matrix(tables: list[Any], outcome: Outcome) -> Floats:
    """Each column once, although models share most of theirs."""
    distinct = {id(table): table for table in tables}.values()
    columns = {each.tobytes(): each for table in distinct for each in _numbers(table, outcome)}
    return np.array(list(columns.values())).reshape(-1, len(outcome)).T


def _numbers(table: Any, outcome: Outcome) -> Iterable[Floats]:
    """Finite columns: a number with its gaps filled and marked, or a category's indicators."""
    frame = as_frame(table)
    if len(frame) != len(outcome):
        raise ValueError(f"`censoring` has {len(frame)} rows but the data have {len(outcome)}.")
    for _, column in frame.items():
        if column.dtype.kind in "mM":
            column = (column - column.min()).dt.total_seconds()
        column = column.infer_objects()
        if column.dtype.kind in "biuf":
            values = column.to_numpy(dtype=np.float64, na_value=np.nan)
            known = np.isfinite(values)
            if known.any():
                yield np.where(known, values, np.median(values[known]))
            if not known.all():
                yield known * 1.0
        else:
            codes = pd.factorize(column, use_na_sentinel=False)[0]
            sizes = np.bincount(codes, outcome.count)
            common = np.argsort(-sizes)[: min(_MOST_LEVELS, np.sum(sizes >= _FEWEST_IN_LEVEL))]
            yield from ((codes == code) * 1.0 for code in common)
