"""Permutation importance at each quantile level."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.stats import norm

from pysurvq._utils.arrays import Floats, Integers
from pysurvq._utils.checks import DEFAULT_TAUS, as_generator, check_count, check_number
from pysurvq.analysis.inputs import Analysis, Rows, for_each, named_models, sorted_taus
from pysurvq.data.splits import group_codes
from pysurvq.explanation.horizon import scoring_horizon
from pysurvq.metrics.quantiles import pinball_terms
from pysurvq.nonparametric.censoring import censoring_curve, censoring_weights


def quantile_importance(
    models: Any,
    X: Any,
    y: Any,
    *,
    taus: ArrayLike = DEFAULT_TAUS,
    variables: Any = None,
    horizon: float | None = None,
    n_repeats: int = 5,
    confidence: float = 0.95,
    sample_weight: ArrayLike | None = None,
    groups: Any = None,
    random_state: Any = None,
) -> Analysis:
    """The rise in restricted pinball loss at each level when a variable is permuted.

    `models` is a fitted model, or a dict of them, and `X` and `y` should be held-out data.
    `variables` lists the columns to permute, or maps a name to columns that move together, such
    as a spline's basis; by default it is every column. Rows that share a label in `groups` count
    as one subject in the intervals.

    The table has `model`, `variable`, `tau`, `importance`, `lower` and `upper`, with the most
    important variables first.
    """
    models, levels = named_models(models), sorted_taus(taus)
    rows = Rows.of(None, X, sample_weight)
    outcome, blocks = rows.outcome(y), _blocks(variables, rows)
    subjects = group_codes(groups, len(rows.kept))[rows.kept]
    if len(np.unique(subjects)) < 2:
        raise ValueError("Permuting needs at least two subjects. Pass a held-out cohort.")
    z = norm.ppf((1 + check_number(confidence, "confidence", positive=True, below=1)) / 2)
    rng = as_generator(random_state)
    shuffles = [_donors(rows.weight, rng) for _ in range(check_count(n_repeats, "n_repeats"))]
    notes: list[str] = []
    predicted = for_each(models, rows.predict, notes)
    end = scoring_horizon(horizon, outcome, predicted, notes)
    known = censoring_weights(outcome, censoring_curve(outcome), end)

    def loss(model: Any, frame: pd.DataFrame) -> Floats:
        quantiles = rows.predict_changed(model, frame).quantiles(levels)
        return pinball_terms(outcome.time, quantiles, levels, end)

    def measure(model: Any) -> pd.DataFrame:
        intact, tables = loss(model, rows.frame), {}
        for name, columns in blocks.items():
            rises = [
                loss(model, _permuted(rows.frame, columns, each)) - intact for each in shuffles
            ]
            mean, error = _mean_and_error(rises, shuffles, known / known.sum(), subjects)
            limits = {"lower": mean - z * error, "upper": mean + z * error}
            tables[name] = pd.DataFrame({"tau": levels, "importance": mean, **limits})
        return pd.concat(tables, names=["variable"])

    measured = for_each({name: models[name] for name in predicted}, measure, notes)
    table = pd.concat(measured, names=["model"]).reset_index(["model", "variable"])
    table = table.reset_index(drop=True)
    overall = table.groupby("variable")["importance"].transform("mean").to_numpy()
    notes.append(
        f"Rise in restricted pinball loss (horizon {end:g}), averaged over {len(shuffles)} "
        f"permutation(s). The table's {100 * confidence:g}% intervals allow for the sampling of "
        "these subjects, not for refitting."
    )
    order = np.lexsort((pd.factorize(table["variable"])[0], -overall))
    return Analysis(
        "Permutation importance by quantile level",
        table.iloc[order].reset_index(drop=True),
        tuple(notes),
        by_level=("variable", "model", "importance"),
    )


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
    permuted = frame.copy()
    for column in columns:
        permuted.isetitem(column, frame.iloc[:, column].array.take(donors))
    return permuted


def _mean_and_error(
    rises: list[Floats], shuffles: list[Integers], share: Floats, subjects: Integers
) -> tuple[Floats, Floats]:
    """A subject sways the mean twice: through their own loss, and by lending their value."""
    mean = np.mean([share @ rise for rise in rises], axis=0)
    influence = np.zeros((subjects.max() + 1, len(mean)))
    for rise, donors in zip(rises, shuffles, strict=True):
        deviation = share[:, None] * (rise - mean) / len(rises)
        np.add.at(influence, subjects, deviation)
        np.add.at(influence, subjects[donors], deviation)
    return mean, np.linalg.norm(influence, axis=0)
