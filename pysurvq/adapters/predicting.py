"""From any supported fitted model to its predicted distribution."""

from typing import Any

import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing

from pysurvq._utils.wrappers import comes_from, fitted_inside, fitted_model, unwrap
from pysurvq.adapters import lifelines, scikit_survival
from pysurvq.adapters.common import same_outcomes
from pysurvq.data.outcomes import Outcome
from pysurvq.distributions import Distribution


def as_distribution(model: Any, X: Any) -> Distribution:
    """Predict each row's distribution from a fitted model of any supported library.

    Parameters
    ----------
    model : object
        One of ours or anything else with `predict_distribution`, a lifelines regression model, a
        scikit-survival model that predicts curves, or a pipeline, search or `as_*_scorer` around
        one of these. A distribution is returned as it is.
    X : data frame or (n, p) array
        The covariates, as the model takes them.

    Returns
    -------
    Distribution
        The predictions for the n rows, in their order.

    Examples
    --------
    >>> from sksurv.datasets import load_whas500
    >>> from sksurv.linear_model import CoxPHSurvivalAnalysis
    >>> X, y = load_whas500()
    >>> model = CoxPHSurvivalAnalysis().fit(X[["age", "hr"]], y)
    >>> as_distribution(model, X).survival([365, 730]).shape
    (500, 2)
    """
    if isinstance(model, Distribution):
        return model
    model, X = unwrap(model, X)
    if comes_from(model, "lifelines"):
        return lifelines.distribution(model, X)
    if hasattr(model, "predict_distribution"):
        return model.predict_distribution(X)
    if comes_from(model, "sksurv"):
        return scikit_survival.distribution(model, X)
    raise TypeError(
        f"Cannot predict survival from a {type(model).__name__}. Pass a fitted model of pysurvq, "
        "rbridge, lifelines or scikit-survival, or a fitted pipeline or search that ends in one."
    )


def used_columns(model: Any, X: Any) -> list[Any] | None:
    """Find the columns of a data frame that a fitted model reads.

    Parameters
    ----------
    model : object
        A fitted model.
    X : data frame
        Data that may have other columns too, such as the outcome.

    Returns
    -------
    list or None
        Their labels, in the order of `X`; None if the model does not name its columns.
    """
    names = _variables(model)
    if names is None or not hasattr(X, "columns"):
        return None
    return [label for label in X.columns if str(label) in names]


def is_training_data(model: Any, outcome: Outcome) -> bool:
    """Tell whether a model was fitted to these very outcomes.

    Parameters
    ----------
    model : object
        A fitted model.
    outcome : Outcome
        The rows on which it is to be scored.

    Returns
    -------
    bool
        False if it was not, or if the model keeps too little to tell.
    """
    model = fitted_model(model)
    if hasattr(model, "is_training_data"):
        return bool(model.is_training_data(outcome))
    if comes_from(model, "lifelines") and hasattr(model, "durations"):
        return same_outcomes(model.durations, model.event_observed, outcome)
    if comes_from(model, "sksurv") and hasattr(model, "unique_times_"):
        return scikit_survival.is_training_data(model, outcome)
    return False


def _variables(model: Any) -> set[str] | None:
    if comes_from(model, "lifelines"):
        return set(map(str, lifelines.variables(model))) if hasattr(model, "durations") else None
    if isinstance(model, ColumnTransformer) and hasattr(model, "feature_names_in_"):
        header = pd.DataFrame(columns=model.feature_names_in_)
        kept = [columns for _, step, columns in model.transformers_ if step != "drop"]
        picks = [_safe_indexing(header, columns, axis=1) for columns in kept]
        return {name for pick in picks for name in pd.DataFrame(pick)}
    if isinstance(model, Pipeline):
        return _variables(
            next(step for _, step in model.steps if step not in (None, "passthrough"))
        )
    if (inner := fitted_inside(model)) is not None:
        return _variables(inner)
    return set(map(str, getattr(model, "feature_names_in_", ()))) or None
