"""Fitting a fresh copy of any supported model to a whole outcome."""

from collections.abc import Callable, Mapping
from inspect import signature
from typing import Any

from numpy.typing import ArrayLike
from sklearn import config_context, get_config
from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from pysurvq._utils.wrappers import comes_from, innermost, is_rescorer, is_search
from pysurvq.adapters import lifelines, scikit_survival
from pysurvq.adapters.encoder import Encoder
from pysurvq.data.outcomes import Kind, Outcome, as_outcome


class _Imputed(BaseEstimator):
    """Marks another library's model, so that `fit_model` imputes its covariates."""

    def __init__(self, model: Any) -> None:
        self.model = model

    def fit(self, X: Any, y: Any) -> Any:
        return fit_model(self, X, y)


def fit_model(
    model: Any, X: Any, y: Any, sample_weight: ArrayLike | None = None, groups: Any = None
) -> Any:
    """Fit a copy of a model, or refuse it by name if it would ignore a part of the outcome.

    Parameters
    ----------
    model : estimator, lifelines fitter or callable
        An unfitted model, or a function `fit(X, y)` that returns a fitted one. A function gets
        entry times and causes as fields of `y`, and `sample_weight` and `groups` if it takes them.
    X : data frame or (n, p) array
        The covariates.
    y : structured array or Outcome
        The outcome. An `Outcome` brings its own weights and subjects.
    sample_weight : (n,) array-like, optional
        A weight for each row.
    groups : (n,) array-like, optional
        Each row's subject. A model that takes none makes no splits that could use them.

    Returns
    -------
    object
        A fitted model that `as_distribution` reads.
    """
    outcome = as_outcome(y, sample_weight, groups, takes=tuple(Kind))
    impute = isinstance(model, _Imputed)
    model = model.model if impute else model
    if comes_from(model, "lifelines"):
        encoder = Encoder(lifelines.strata(model), impute).fit(X)
        fitted = lifelines.fit(model, encoder.transform(X), outcome)
        return Pipeline([("encoder", encoder), ("model", fitted)])
    if not hasattr(model, "fit"):
        return _call(model, X, outcome)
    if hasattr(model, "_takes") and getattr(model, "weight_type", None) is None:
        return clone(model).fit(X, outcome)
    if _takes_only_numbers(model):
        model = Pipeline([("encoder", Encoder(impute=impute)), ("model", model)])
    return _fit_estimator(clone(model), X, outcome)


def seeded(model: Any, seed: int) -> Any:
    """Fill in the seeds that a model leaves unset.

    Parameters
    ----------
    model : object
        Anything that `fit_model` takes.
    seed : int
        The value for every `random_state` that is None.

    Returns
    -------
    object
        A copy with those seeds, or the model itself if it has none to fill.
    """
    if not isinstance(model, BaseEstimator):
        return model
    unset = [name for name, value in _settings(model, "random_state").items() if value is None]
    return clone(model).set_params(**dict.fromkeys(unset, seed)) if unset else model


def share_imputation(models: Mapping[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """If any model has `missing="impute"`, let the others impute in the same way.

    A comparison then keeps every row, and its differences are those of the models alone. Functions,
    and pipelines that end in another library's model, do their own preparation.

    Parameters
    ----------
    models : mapping
        Unfitted models by name.

    Returns
    -------
    models : dict
        The models to fit.
    changed : list of str
        The names of those that now impute and did not before.
    """
    shared = dict(models)
    if not any("impute" in _settings(model, "missing").values() for model in models.values()):
        return shared, []
    for name, model in models.items():
        if unset := [key for key, value in _settings(model, "missing").items() if value == "error"]:
            shared[name] = clone(model).set_params(**dict.fromkeys(unset, "impute"))
        elif comes_from(model, "lifelines") or _takes_only_numbers(model):
            shared[name] = _Imputed(model)
    return shared, [name for name in models if shared[name] is not models[name]]


def _call(function: Callable[..., Any], X: Any, outcome: Outcome) -> Any:
    if not callable(function):
        raise TypeError(f"A {type(function).__name__} cannot be fitted. Pass a function fit(X, y).")
    parameters = signature(function).parameters
    taken = {name: value for name, value in _extras(outcome).items() if name in parameters}
    if "groups" in parameters:
        taken["groups"] = outcome.subject
    _require_weights(outcome, "sample_weight" in taken, "The function")
    return function(X, outcome.to_surv(), **taken)


def _fit_estimator(model: Any, X: Any, outcome: Outcome) -> Any:
    """Fit a scikit-learn estimator, which takes the parts of an outcome as separate arguments."""
    *wrappers, final = _layers(model)
    name = type(final).__name__
    outcome.require(getattr(final, "_takes", ()), name)
    _require_weights(outcome, has_fit_parameter(final, "sample_weight"), name)
    extras = _extras(outcome)
    if "sample_weight" in extras and comes_from(final, "sksurv"):
        scikit_survival.refuse_ignored_weights(final)
    if any(is_search(each) and _splits_by_group(each) for each in wrappers):
        extras["groups"] = outcome.subject
    if "sample_weight" in extras and getattr(final, "weight_type", "") is None:
        final.weight_type = "frequency" if (outcome.count != 1).any() else "sampling"
    if wrappers and extras and get_config()["enable_metadata_routing"]:
        requested = get_routing_for_object(model).consumes("fit", extras)
        needed = [key for key in extras if has_fit_parameter(final, key)]
        if get_routing_for_object(final).consumes("fit", needed) >= {*needed}:
            return model.fit(X, outcome.to_surv(), **{key: extras[key] for key in requested})
    # The user has asked for no routing to the model, so we address it by name.
    with config_context(enable_metadata_routing=False):
        routed = {route: extras[key] for key in extras if (route := _route(model, key))}
        return model.fit(X, outcome.to_surv(), **routed)


def _extras(outcome: Outcome) -> dict[str, Any]:
    extras: dict[str, Any] = {}
    if (outcome.weight != 1).any():
        extras["sample_weight"] = outcome.weight
    if outcome.n_subjects < len(outcome):
        extras["groups"] = outcome.subject
    return extras


def _layers(model: Any) -> list[Any]:
    """An unfitted model's wrappers, from the outside in, and last the model that they wrap."""
    if isinstance(model, Pipeline):
        return [model, *_layers(model[-1])]
    if is_search(model) or is_rescorer(model):
        return [model, *_layers(model.estimator)]
    return [model]


def _takes_only_numbers(model: Any) -> bool:
    """Whether it is scikit-survival's, with no pipeline of the user's to code its covariates."""
    layers = _layers(model)
    return comes_from(layers[-1], "sksurv") and not any(isinstance(x, Pipeline) for x in layers)


def _splits_by_group(search: Any) -> bool:
    return bool(get_routing_for_object(search.cv).consumes("split", ["groups"]))


def _route(model: Any, argument: str) -> str:
    """The keyword that carries `argument` to the model inside; empty if it takes none."""
    final, prefix = innermost(model)
    # A search hands groups to its splitter, and anything else to its estimator.
    if has_fit_parameter(final, argument) or (is_search(final) and argument == "groups"):
        return prefix + argument
    if is_search(final) or is_rescorer(final):
        inner = _route(final.estimator, argument)
        return inner and prefix + inner
    return ""


def _settings(model: Any, name: str) -> dict[str, Any]:
    """The settings of that name, of a model and of everything inside it."""
    settings = model.get_params() if isinstance(model, BaseEstimator) else {}
    return {key: value for key, value in settings.items() if key.rpartition("__")[2] == name}


def _require_weights(outcome: Outcome, taken: bool, subject: str) -> None:
    if not taken and (outcome.weight != 1).any():
        raise TypeError(f"{subject} takes no `sample_weight`, so it cannot be fitted with weights.")
