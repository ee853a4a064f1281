"""Seeing through scikit-learn's pipelines and searches to the model inside."""

from typing import Any

from sklearn.pipeline import Pipeline


def unwrap(model: Any, X: Any) -> tuple[Any, Any]:
    """The fitted model that predicts, and the covariates as it receives them."""
    if hasattr(model, "best_estimator_"):
        return unwrap(model.best_estimator_, X)
    if isinstance(model, Pipeline):
        return unwrap(model[-1], model[:-1].transform(X) if len(model) > 1 else X)
    return model, X


def innermost(model: Any) -> tuple[Any, str]:
    """The last step of an unfitted pipeline, and the prefix of that step's settings."""
    if not isinstance(model, Pipeline):
        return model, ""
    name, step = model.steps[-1]
    final, prefix = innermost(step)
    return final, f"{name}__{prefix}"
