"""How each predicted quantile moves with one covariate."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pandas.api.types import is_numeric_dtype

from pysurvq._utils.arrays import Floats
from pysurvq._utils.checks import DEFAULT_TAUS
from pysurvq.analysis.inputs import Analysis, Rows, sorted_taus
from pysurvq.explanation.horizon import capped, capping_horizon, describe_capping, unknown

_GRID_POINTS = 12
_GRID_TAIL = 0.05


def quantile_effects(
    model: Any,
    X: Any,
    variable: Any,
    values: Any = None,
    *,
    taus: ArrayLike = DEFAULT_TAUS,
    horizon: float | None = None,
    sample_weight: ArrayLike | None = None,
) -> Analysis:
    """The mean predicted quantiles if everyone in `X` had each of `values` for `variable`.

    By default the values are a category's levels, or span the middle 90% of a number. The table
    has `variable`, `value`, `tau`, the mean `quantile` capped at the horizon, its `difference`
    from that at the first value, and the share of subjects for whom it is `not_reached`.
    """
    rows, levels = Rows.of(None, X, sample_weight), sorted_taus(taus)
    position = rows.position(variable, "variable")
    name, column = rows.names[position], rows.frame.iloc[:, position]
    notes: list[str] = []
    end = capping_horizon(horizon, rows.predict(model), notes)
    grid = _typical_values(column, rows.weight) if values is None else pd.Series(values)
    if not len(grid) or grid.isna().any():
        raise ValueError(f"`values` must hold one or more values of {name!r}, with none missing.")
    grid = grid.drop_duplicates()
    if isinstance(column.dtype, pd.CategoricalDtype):
        known = grid.isin(column.cat.categories).all()
        grid = grid.astype(column.dtype if known else "category")
    elif is_numeric_dtype(grid) and is_numeric_dtype(column):
        outside = grid[(grid < column.min()) | (grid > column.max())]
        if len(outside):
            notes.append(f"The value {outside.iloc[0]:g} lies outside the range of these data.")

    means = np.empty((2, len(grid), len(levels)))
    for index in range(len(grid)):
        frame = rows.frame.copy()
        frame.isetitem(position, grid.array.take(np.full(len(rows), index)))
        quantiles = rows.predict_changed(model, frame).quantiles(levels)
        means[:, index] = np.average(capped(quantiles, end), axis=1, weights=rows.weight)
    quantile, not_reached = means
    table = pd.DataFrame(
        {
            "variable": name,
            "value": grid.repeat(len(levels)).reset_index(drop=True),
            "tau": np.tile(levels, len(grid)),
            "quantile": quantile.ravel(),
            "difference": np.where(
                unknown(not_reached, not_reached[0]), np.nan, quantile - quantile[0]
            ).ravel(),
            "not_reached": not_reached.ravel(),
        }
    )
    notes += [describe_capping(end), "This describes the model; it is not a causal effect."]
    # A mean that is mostly the horizon must not print without the share that says so.
    by_level = ("value", "quantile") if not_reached.max() <= 0.5 else ()
    return Analysis(f"Mean predicted quantiles by {name}", table, tuple(notes), by_level)


def _typical_values(column: pd.Series, weight: Floats) -> pd.Series:
    distinct = column.drop_duplicates().sort_values()
    if len(distinct) <= _GRID_POINTS or column.dtype.kind not in "iufm":
        return distinct
    # Values that occur in the data stay valid: whole numbers stay whole.
    shares = np.linspace(_GRID_TAIL, 1 - _GRID_TAIL, _GRID_POINTS)
    order = column.to_numpy().argsort()
    picked = column.iloc[order[np.searchsorted(np.cumsum(weight[order]), shares * weight.sum())]]
    return picked if picked.nunique() > 1 else distinct.iloc[[0, -1]]
