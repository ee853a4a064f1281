"""The settings that a search tries."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.stats import loguniform, uniform
from sklearn.model_selection import ParameterGrid, ParameterSampler

from pysurvq._utils.checks import check_count
from pysurvq._utils.wrappers import innermost
from pysurvq.cnq import CNQ
from pysurvq.nsotree import NSOTree
from pysurvq.nsotree.settings import Settings


def paper_space(estimator: Any) -> dict[str, Any]:
    """Give the ranges that a model's paper searched.

    Parameters
    ----------
    estimator : estimator
        A CNQ, an NSOTree, or a pipeline that ends in one.

    Returns
    -------
    dict
        A `space` for `tune`.
    """
    model, prefix = innermost(estimator)
    if isinstance(model, CNQ):
        space = {
            "width": [32, 64, 128, 256],
            "depth": [1, 2, 3],
            "dropout": uniform(0, 0.5),
            "learning_rate": loguniform(1e-5, 1e-3),
            "weight_decay": uniform(0, 1e-3),
        }
    elif isinstance(model, NSOTree):
        space = {"depth": [1, *range(2, 41, 2)], "threshold": loguniform(1e-6, 1e-1)}
    else:
        raise ValueError(
            f"There is no ready `space` for a {type(model).__name__}. Give one that maps each "
            "setting to a list of values or a distribution."
        )
    return {prefix + name: values for name, values in space.items()}


def default_space(estimator: Any) -> dict[str, Any]:
    """Give the ranges that `tune` searches by default: those of settings that act on this model.

    Parameters
    ----------
    estimator : estimator
        A CNQ, an NSOTree, or a pipeline that ends in one.

    Returns
    -------
    dict
        A `space` for `tune`. For a model that is set up as in its paper, it is `paper_space`.
    """
    model, prefix = innermost(estimator)
    space: dict[str, Any]
    if isinstance(model, NSOTree) and not Settings.checked(model.get_params()).descent:
        space = {"depth": [0, 1, 2, 4, 12], "max_terms": [1, 2, 3, None]}
        if model.leaves == "constant":
            space = {"max_leaves": list(range(2, 13)), "max_terms": [1, 2, 3, 4]}
    elif (
        isinstance(model, CNQ) and model.backbone in ("auto", "regression") and model.loss != "ipcw"
    ):
        space = {"shrinkage": loguniform(0.25, 4)}
    else:
        return paper_space(estimator)
    if isinstance(model, CNQ) and model.backbone == "auto":
        space |= {
            "width": [16, 32, 64, 128],
            "depth": [1, 2, 3],
            "learning_rate": loguniform(0.003, 0.03),
        }
    return {prefix + name: values for name, values in space.items()}


def draw_candidates(
    estimator: Any, space: Mapping[str, Any] | None, n_candidates: int, seed: int
) -> list[dict[str, Any]]:
    """Every combination of the values if there are no more than `n_candidates`, else a sample."""
    n_candidates, current = check_count(n_candidates, "n_candidates"), estimator.get_params()
    if space is None:
        space = default_space(estimator)
        drawn = ParameterSampler(space, n_candidates - 1, random_state=seed)
        return [{name: each[name] for name in space} for each in (current, *drawn)]
    if not isinstance(space, Mapping) or not space:
        raise TypeError('`space` must give the values to try by setting: {"depth": [1, 2]}.')
    if unknown := [name for name in space if name not in current]:
        raise ValueError(
            f"`space` names {unknown[0]!r}, which is not a setting of {type(estimator).__name__}. "
            f"Its settings are {', '.join(current)}."
        )
    choices = {name: _as_choices(values, name) for name, values in space.items()}
    if all(isinstance(values, list) for values in choices.values()):
        n_candidates = min(n_candidates, len(ParameterGrid(choices)))
    drawn = ParameterSampler(choices, n_candidates, random_state=seed)
    return [{name: each[name] for name in space} for each in drawn]


def _as_choices(values: Any, name: str) -> Any:
    if hasattr(values, "rvs"):
        return values
    if isinstance(values, np.ndarray):
        values = values.tolist()
    choices = list(values) if isinstance(values, list | tuple | range) else [values]
    if not choices:
        raise ValueError(f"`space` gives no values for {name!r}.")
    return choices
