"""How each predicted quantile moves with one covariate."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pandas.api.types import is_numeric_dtype

from pysurvq._utils.arrays import Floats
from pysurvq._utils.checks import check_confidence
from pysurvq.analysis.results import Analysis
from pysurvq.distributions import Distribution
from pysurvq.explanation.estimand import Estimand, levels_for
from pysurvq.explanation.horizon import capping_horizon, decided_by_capping, describe_capping
from pysurvq.explanation.means import Means, Scenario, estimate_means
from pysurvq.explanation.measures import MeanQuantile
from pysurvq.explanation.refits import Refits, rows_for

_GRID_POINTS = 12
_GRID_TAIL = 0.05


def quantile_effects(
    model: Any,
    X: Any,
    variable: Any,
    values: Any = None,
    *,
    taus: ArrayLike | None = None,
    horizon: float | None = None,
    cause: Any = None,
    given: float | None = None,
    refit: bool | Callable[..., Any] = False,
    y: Any = None,
    n_bootstrap: int = 200,
    confidence: float = 0.95,
    sample_weight: ArrayLike | None = None,
    groups: Any = None,
    weight_type: str | None = None,
    random_state: Any = None,
    n_jobs: int | None = None,
) -> Analysis:
    """Average the predicted quantiles as if everyone had each of several values of a variable.

    Parameters
    ----------
    model : fitted model
        Anything that `as_distribution` takes, but not a distribution itself.
    X : data frame or (n, p) array
        The patients to average over, who keep their own values of the other covariates.
    variable : column name or position
        The covariate to set.
    values : array-like, optional
        By default a category's levels, or up to 12 values that span the middle 90% of a number.
    taus : array-like, optional
        Quantile levels: by default 0.1, 0.25, 0.5, 0.75 and 0.9, or lower ones for a `cause`.
    horizon : float, optional
        A later quantile counts as this time; by default the end of the model's follow-up.
    cause : optional
        With competing risks, the cause whose cumulative incidence is read.
    given : float, optional
        A time to which every patient is taken to have survived.
    refit : bool or callable, default False
        Whether to take the bands from refits, as in `group_contrast`.
    y : structured array, optional
        The training outcomes, for `refit`.
    n_bootstrap : int, default 200
        The number of refits.
    confidence : float, default 0.95
        The level of the bands.
    sample_weight : (n,) array-like, optional
        Each row's weight; 0 drops the row.
    groups : (n,) array-like, optional
        A label that the rows of one subject share.
    weight_type : {"frequency", "sampling"}, optional
        By default whole-number weights are counts of patients, and others are sampling weights.
    random_state : int or Generator, optional
        The seed of the refits. Without `refit`, nothing is random.
    n_jobs : int, optional
        The number of workers for the refits, which does not change the result.

    Returns
    -------
    Analysis
        Its table has `variable`, `value`, `tau`, the mean `quantile` with its band from `lower` to
        `upper`, its `difference` from that at the first value with `difference_lower` and
        `difference_upper`, and the share `not_reached`. A band is missing where the horizon would
        decide it, and if the model cannot give one.

    Examples
    --------
    >>> import pysurvq as sq
    >>> cohort = sq.simulate.cohort("weibull", n=300, random_state=0)
    >>> model = sq.CNQ("regression").fit(cohort.X, cohort.y)
    >>> sq.quantile_effects(model, cohort.X, "x0", [-0.5, 0.5], taus=0.25).table["value"].tolist()
    [-0.5, 0.5]
    """
    rows = rows_for(model, X, y, refit, sample_weight, groups, weight_type)
    position, estimand = rows.position(variable, "variable"), Estimand.shared(cause, given)
    name, column = rows.names[position], rows.frame.iloc[:, position]
    confidence = check_confidence(confidence)
    refits = (
        Refits.checked(model, refit, rows, n_bootstrap, random_state, n_jobs) if refit else None
    )
    notes: list[str] = []
    distribution = estimand(rows.predict(model))
    end = capping_horizon(horizon, distribution, notes)
    measure = MeanQuantile(levels_for(taus, distribution), end)
    if values is None:
        known = column.notna().to_numpy()
        values = _typical_values(column[known], rows.outcome.weight[known])
    grid = _checked_values(pd.Series(values), column, name, notes)
    everyone = np.arange(len(rows))
    scenarios = [Scenario(everyone, position, grid.iloc[[index]]) for index in range(len(grid))]

    def predict(scenario: Scenario) -> Distribution:
        return estimand(rows.predict_changed(model, scenario.frame(rows)))

    means = estimate_means(rows, scenarios, predict, measure, confidence)
    if refits:
        means = refits.with_bands(means, rows, scenarios, estimand, measure, confidence, notes)
    table = pd.DataFrame(
        {
            "variable": name,
            "value": grid.repeat(len(measure.points)).reset_index(drop=True),
            "tau": np.tile(measure.points, len(grid)),
            **{key: cells.ravel() for key, cells in _columns(means, end).items()},
        }
    )
    notes += [means.bands, *estimand.notes(distribution)]
    if means.not_reached.any():
        notes.append(f"{describe_capping(end)} Where it is over a half, the mean is only a bound.")
    if means.capped.any():
        notes.append("No band is given where the horizon would cut it off.")
    notes.append("This describes the model; it is not a causal effect.")
    # A mean that is mostly the horizon must not print without the share that says so.
    by_level = () if decided_by_capping(means.not_reached).any() else ("value", "quantile")
    of_cause = "" if cause is None else f" of {cause}"
    unprinted = () if by_level else ("variable",)
    title = f"Mean predicted quantiles{of_cause} by {name}"
    return Analysis(title, table, tuple(notes), by_level, unprinted)


def _columns(means: Means, horizon: float) -> dict[str, Floats]:
    capped = means.capped
    # On the log scale, the band of a time stays above 0.
    factor = np.exp(np.where(capped, np.nan, means.margin) / means.estimate)
    margin = np.where(capped | capped[0], np.nan, means.difference_margin)
    # Where two means are both the horizon itself, their difference of 0 is not even a bound.
    unknown = np.minimum(means.not_reached, means.not_reached[0]) > 1 - 1e-12
    return {
        "quantile": means.estimate,
        "lower": means.estimate / factor,
        "upper": np.minimum(means.estimate * factor, horizon),
        "difference": np.where(unknown, np.nan, means.difference),
        "difference_lower": means.difference - margin,
        "difference_upper": means.difference + margin,
        "not_reached": means.not_reached,
    }


def _checked_values(grid: pd.Series, column: pd.Series, name: str, notes: list[str]) -> pd.Series:
    if not len(grid) or grid.isna().any():
        raise ValueError(f"`values` must hold one or more values of {name!r}, with none missing.")
    grid = grid.drop_duplicates()
    if isinstance(column.dtype, pd.CategoricalDtype):
        known = grid.isin(column.cat.categories).all()
        return grid.astype(column.dtype if known else "category")
    if is_numeric_dtype(grid) and is_numeric_dtype(column):
        outside = grid[(grid < column.min()) | (grid > column.max())]
        if len(outside):
            notes.append(f"The value {outside.iloc[0]:g} lies outside the range of these data.")
    return grid


def _typical_values(column: pd.Series, weight: Floats) -> pd.Series:
    distinct = column.drop_duplicates().sort_values()
    if len(distinct) <= _GRID_POINTS or column.dtype.kind not in "iufm":
        return distinct
    # Values that occur in the data stay valid: whole numbers stay whole.
    shares = np.linspace(_GRID_TAIL, 1 - _GRID_TAIL, _GRID_POINTS)
    order = column.to_numpy().argsort()
    picked = column.iloc[order[np.searchsorted(np.cumsum(weight[order]), shares * weight.sum())]]
    return picked if picked.nunique() > 1 else distinct.iloc[[0, -1]]
