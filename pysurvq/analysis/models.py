"""Models by name, the covariates of each, and the checks of what they predict."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from pysurvq.analysis.results import report
from pysurvq.analysis.rows import as_table
from pysurvq.data.frames import as_frame
from pysurvq.data.outcomes import Outcome
from pysurvq.distributions import Distribution, NotPredicted
from pysurvq.nonparametric.censoring import default_horizon
from pysurvq.nonparametric.curves import kaplan_meier

# A change of unit is a factor of 7 (weeks to days) or more; a cohort's own risk differs by less.
_UNIT_FACTOR = 5
_ENOUGH_EVENTS = 10


def named_models(models: Any) -> dict[str, Any]:
    """One model, or a dict of them, as a dict."""
    if isinstance(models, Mapping) and models:
        return {str(name): model for name, model in models.items()}
    if isinstance(models, Mapping | list | tuple):
        raise TypeError('`models` must be one model, or several by name: {"cnq": ..., "cox": ...}.')
    return {"model": models}


def covariates_by_model(
    names: Collection[str], X: Any, covariates: Mapping[str, Any] | None, n_rows: int
) -> dict[str, Any]:
    """Each model's matrix or data frame: its entry in `covariates`, or else `X`."""
    if covariates is not None and not isinstance(covariates, Mapping):
        raise TypeError('`covariates` must give columns by model: {"cox": ["age", "sex"]}.')
    own = {str(name): entry for name, entry in (covariates or {}).items()}
    if unknown := [name for name in own if name not in names]:
        raise ValueError(f"`covariates` names {unknown[0]!r}, which is not one of `models`.")
    X = None if X is None else as_table(X, "X", n_rows)
    return {name: _own_table(own[name], X, name, n_rows) if name in own else X for name in names}


def check_units(predicted: Mapping[str, Distribution], outcome: Outcome, notes: list[str]) -> None:
    """Warn of a model whose follow-up and risks are both far from those of the data."""
    end = outcome.time.max()
    for name, distribution in predicted.items():
        shorter, longer = sorted([end, distribution.max_time])
        if not _UNIT_FACTOR * shorter < longer < np.inf:
            continue
        curve = kaplan_meier(outcome)
        median = curve.times.min(where=curve.values <= 0.5, initial=np.inf)
        time = min(shorter, default_horizon(outcome), median)
        observed = 1 - float(curve(time))
        try:
            expected = 1 - np.average(distribution.survival(time)[:, 0], weights=outcome.weight)
        except NotPredicted:
            continue
        low, high = sorted([observed, expected])
        # The cumulative hazards differ by more than that factor.
        if 1 - high < (1 - low) ** _UNIT_FACTOR and high * outcome.count.sum() > _ENOUGH_EVENTS:
            report(
                notes,
                f"Are the times in the unit that {name!r} was fitted in? Its follow-up ends at "
                f"{distribution.max_time:g} and theirs at {end:g}. By time {time:g} it expects "
                f"{expected:.1%} to fail, but {observed:.1%} do.",
            )


def _own_table(entry: Any, X: Any, model: str, n_rows: int) -> Any:
    name = f"covariates[{model!r}]"
    if np.ndim(entry) > 1:
        return as_table(entry, name, n_rows)
    frame = as_frame(as_table(X, "X", n_rows))
    columns = [entry] if np.ndim(entry) == 0 else list(entry)
    if absent := [column for column in columns if column not in frame.columns]:
        raise ValueError(
            f"`{name}` names {absent[0]!r}, which is not a column of `X`. Give a list of columns, "
            "or that model's own matrix or data frame."
        )
    return X[:, columns] if isinstance(X, np.ndarray) else frame[columns]
