"""Seeing through pipelines, searches and scikit-survival's scorers to the model inside."""

from typing import Any

from sklearn.pipeline import Pipeline


def comes_from(model: Any, library: str) -> bool:
    """Whether a model's class, or one that it extends, is that library's. It imports nothing."""
    return any(kind.__module__.split(".")[0] == library for kind in type(model).__mro__)


def is_search(model: Any) -> bool:
    """Whether a model tunes its `estimator` by cross-validation."""
    return hasattr(model, "cv") and hasattr(model, "estimator")


def is_rescorer(model: Any) -> bool:
    """Whether it is one of scikit-survival's `as_*_scorer`, which change only `score`."""
    return any(kind.__module__ == "sksurv.metrics" for kind in type(model).__mro__)


def unwrap(model: Any, X: Any) -> tuple[Any, Any]:
    """The fitted model that predicts, and the covariates as it receives them."""
    while (inner := fitted_inside(model)) is not None:
        if isinstance(model, Pipeline) and len(model) > 1:
            X = model[:-1].transform(X)
        model = inner
    return model, X


def fitted_model(model: Any) -> Any:
    """The fitted model that predicts."""
    inner = fitted_inside(model)
    return model if inner is None else fitted_model(inner)


def innermost(model: Any) -> tuple[Any, str]:
    """The last step of an unfitted pipeline, and the prefix of that step's settings."""
    if not isinstance(model, Pipeline):
        return model, ""
    name, step = model.steps[-1]
    final, prefix = innermost(step)
    return final, f"{name}__{prefix}"


def fitted_inside(model: Any) -> Any:
    """The model that a fitted wrapper hands its predictions to; None if it is no wrapper."""
    if isinstance(model, Pipeline):
        return model[-1]
    if is_rescorer(model):
        return getattr(model, "estimator_", model.estimator)
    return getattr(model, "best_estimator_", None)
