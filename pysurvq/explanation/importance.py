"""Permutation importance at each quantile level."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pysurvq._utils.arrays import Floats, Integers
from pysurvq._utils.checks import as_generator, check_confidence, check_count
from pysurvq.analysis.attempts import Survivors
from pysurvq.analysis.models import named_models
from pysurvq.analysis.results import Analysis
from pysurvq.analysis.rows import Rows, take
from pysurvq.data.outcomes import Kind
from pysurvq.explanation.scoring import Scoring, kept_censoring
from pysurvq.metrics.intervals import Patients, interval

# Repeats beyond this many permuted rows in all cost more than the noise that they remove.
_PERMUTED_ROWS, _MOST_REPEATS = 50_000, 5
# Up to this many patients, each of a row's count draws a value of their own.
_MOST_PATIENTS = 100_000
# Where fewer patients reach a level, whether any is in the sample is itself mostly chance.
_FEWEST_REACHING = 20


def quantile_importance(
    models: Any,
    X: Any,
    y: Any,
    *,
    taus: ArrayLike | None = None,
    variables: Any = None,
    horizon: float | None = None,
    cause: Any = None,
    censoring: Any = "covariates",
    n_repeats: int | None = None,
    confidence: float = 0.95,
    sample_weight: ArrayLike | None = None,
    groups: Any = None,
    weight_type: str | None = None,
    random_state: Any = None,
) -> Analysis:
    """Measure the rise in restricted pinball loss at each level when a variable is permuted.

    Parameters
    ----------
    models : fitted model or dict of fitted models
        Anything that `as_distribution` takes, but not a distribution itself.
    X : data frame or (n, p) array
        Covariates that the models were not fitted to.
    y : structured array
        Their outcomes, from `surv`. With delayed entry, each row is scored from its entry.
    taus : array-like, optional
        Quantile levels: by default 0.1, 0.25, 0.5, 0.75 and 0.9, or lower ones for a `cause`.
    variables : list or dict, optional
        The columns to permute, or a dict from a name to columns that move together, such as a
        spline's basis. By default it is every column.
    horizon : float, optional
        The time at which the loss stops; by default that of `validate_models`.
    cause : optional
        With competing risks, the cause to score.
    censoring : "covariates", "kaplan-meier" or table, default "covariates"
        What the censoring weights may depend on, as in `validate_models`.
    n_repeats : int, optional
        The number of permutations: by default 5, falling to 1 between 10,000 and 50,000 rows.
    confidence : float, default 0.95
        The level of the intervals.
    sample_weight : (n,) array-like, optional
        Each row's weight; 0 drops the row.
    groups : (n,) array-like, optional
        A label that the rows of one subject share.
    weight_type : {"frequency", "sampling"}, optional
        By default whole-number weights are counts of patients, and others are sampling weights.
    random_state : int or Generator, optional
        The seed of the permutations.

    Returns
    -------
    Analysis
        Its table has `model`, `variable`, `tau`, `importance`, `lower` and `upper`, with the most
        important variables first. An interval that would rest on a few patients is missing.

    Examples
    --------
    >>> import pysurvq as sq
    >>> cohort = sq.simulate.cohort("weibull", n=600, random_state=0)
    >>> train, test = cohort[:300], cohort[300:]
    >>> model = sq.CNQ("regression").fit(train.X, train.y)
    >>> result = sq.quantile_importance(model, test.X, test.y, variables=["x0"], random_state=0)
    >>> result.table["tau"].tolist()
    [0.1, 0.25, 0.5, 0.75, 0.9]
    """
    models = named_models(models)
    given = Rows.of(X, y, sample_weight, groups, weight_type, takes=tuple(Kind))
    rows, censoring = _row_per_patient(given, kept_censoring(censoring, given))
    blocks = _blocks(variables, rows)
    if rows.n_subjects < 2:
        raise ValueError("Permuting needs at least two subjects. Pass a held-out cohort.")
    confidence = check_confidence(confidence)
    if n_repeats is None:
        n_repeats = min(-(-_PERMUTED_ROWS // len(rows)), _MOST_REPEATS)
    rng, weight = as_generator(random_state), rows.outcome.weight
    shuffles = [_donors(weight, rng) for _ in range(check_count(n_repeats, "n_repeats"))]
    notes: list[str] = []
    survivors = Survivors(len(models), notes)
    predicted = survivors.each(rows.predict, models)
    scoring = Scoring.of(rows, models, predicted, taus, horizon, cause, censoring, notes)
    summarise = partial(_summarise, scoring, rows.patients, shuffles, confidence)

    def measure(name: str) -> pd.DataFrame:
        def quantiles(columns: list[int], donors: Integers) -> Floats:
            frame = _permuted(rows.frame, columns, donors)
            return scoring.quantiles(rows.predict_changed(models[name], frame))

        intact = scoring.quantiles(predicted[name])
        tables = {
            variable: summarise(intact, [quantiles(columns, donors) for donors in shuffles])
            for variable, columns in blocks.items()
        }
        return pd.concat(tables, names=["variable"])

    measured = survivors.each(measure, {name: name for name in predicted})
    table = pd.concat(measured, names=["model"]).reset_index(["model", "variable"])
    table = table.reset_index(drop=True)
    overall = table.groupby("variable")["importance"].transform("mean").to_numpy()
    notes.append(
        f"Rise in restricted pinball loss (horizon {scoring.horizon:g}), averaged over "
        f"{len(shuffles)} permutation(s). The table's {100 * confidence:g}% intervals are for "
        "these fitted models: they allow for the sampling of the subjects scored."
    )
    if len(thin := table.loc[table["lower"].isna(), "tau"].unique()):
        notes.append(
            f"Some intervals are missing at tau = {', '.join(f'{tau:g}' for tau in sorted(thin))}: "
            "too few patients reach that level by the horizon, or carry the rise in loss."
        )
    order = np.lexsort((pd.factorize(table["variable"])[0], -overall))
    return Analysis(
        "Permutation importance by quantile level",
        table.iloc[order].reset_index(drop=True),
        tuple(notes),
        by_level=("variable", "model", "importance"),
    )


def _row_per_patient(rows: Rows, censoring: Any) -> tuple[Rows, Any]:
    outcome = rows.outcome
    if (outcome.count == 1).all():
        return rows, censoring
    copies = np.ceil(outcome.count / max(outcome.count.sum() / _MOST_PATIENTS, 1)).astype(np.intp)
    source = np.repeat(np.arange(len(rows)), copies)
    copy = np.arange(len(source)) - (np.cumsum(copies) - copies)[source]
    # A subject of several rows stands for as many patients as the least of their counts.
    copy %= np.ceil(rows.patients.count).astype(np.intp)[outcome.subject[source]]
    expanded = replace(
        outcome[source],
        weight=(outcome.weight / copies)[source],
        count=np.ones(len(source)),
        subject=outcome.subject[source] * copies.max() + copy,
    )
    X = take(rows.keep(rows.X, "X"), source)
    table = take(censoring, source) if np.ndim(censoring) == 2 else censoring
    return Rows.of(X, expanded, takes=tuple(Kind)), table


def _blocks(variables: Any, rows: Rows) -> dict[str, list[int]]:
    if variables is None:
        variables = rows.names
    if isinstance(variables, Mapping):
        blocks = {str(name): _positions(columns, rows) for name, columns in variables.items()}
    else:
        blocks = {rows.names[position]: [position] for position in _positions(variables, rows)}
    if not blocks or not all(blocks.values()):
        raise ValueError("There is no column to permute. Check `variables` and the covariates.")
    return blocks


def _positions(columns: Any, rows: Rows) -> list[int]:
    listed = columns if pd.api.types.is_list_like(columns) else [columns]
    return [rows.position(column, "variables") for column in listed]


def _donors(weight: Floats, rng: np.random.Generator) -> Integers:
    """The row that lends each row its value: a permutation, if the weights are equal."""
    ends = np.cumsum(weight)
    spaced = (np.arange(len(weight)) + rng.uniform(0.001, 0.999)) * ends[-1] / len(weight)
    return rng.permutation(np.searchsorted(ends, spaced))


def _permuted(frame: pd.DataFrame, columns: list[int], donors: Integers) -> pd.DataFrame:
    permuted = frame.copy(deep=False)
    for column in columns:
        permuted.isetitem(column, frame.iloc[:, column].array.take(donors))
    return permuted


def _summarise(
    scoring: Scoring,
    patients: Patients,
    shuffles: list[Integers],
    confidence: float,
    intact: Floats,
    permuted: list[Floats],
) -> pd.DataFrame:
    """A subject sways the mean twice: through their own loss, and by lending their value."""
    observed, horizons = scoring.observed, scoring.horizons
    rises = np.array([scoring.losses(each) for each in permuted]) - scoring.losses(intact)
    share = observed.weights(horizons)
    share = share / (share.sum() or np.nan)
    reaching = (intact < horizons[:, None]) * share[:, None]
    summary = []
    for level, tau in enumerate(scoring.taus):
        estimate = observed.mean(rises[..., level].mean(axis=0), horizons)
        influence = estimate.influence()
        for rise, donors in zip(rises[..., level], shuffles, strict=True):
            lent = share * (rise - estimate.value) / len(shuffles)
            influence = influence + np.bincount(donors, lent, len(donors))
        limits = interval(estimate.value, influence, patients, confidence)
        if np.count_nonzero(patients.each(reaching[:, level])) < _FEWEST_REACHING:
            limits = np.nan, np.nan
        summary.append((tau, estimate.value, *limits))
    return pd.DataFrame(summary, columns=["tau", "importance", "lower", "upper"])
