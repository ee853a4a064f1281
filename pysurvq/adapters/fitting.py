"""Fitting a fresh copy of any supported model."""

from collections.abc import Sequence
from inspect import signature
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from pysurvq._utils.arrays import Floats
from pysurvq._utils.wrappers import innermost
from pysurvq.adapters import lifelines
from pysurvq.adapters.common import comes_from
from pysurvq.data.covariates import Encoding, as_frame


class Encoder(TransformerMixin, BaseEstimator):
    """Our checks and coding of covariates, for peers that take only numbers.

    The columns named in `strata` are passed on as they are.
    """

    def __init__(self, strata: Sequence[Any] = ()) -> None:
        self.strata = strata

    def fit(self, X: Any, y: Any = None) -> Self:
        self.feature_names_in_ = np.array(getattr(X, "columns", ()), dtype=object)
        X = self._coded(X)
        self.encoding_ = Encoding.learn(X)
        # A rare indicator can be constant in a fold, and a peer's Cox model is then singular.
        self.varying_ = np.ptp(self.encoding_.transform(X), axis=0) > 0
        return self

    def transform(self, X: Any) -> pd.DataFrame:
        matrix = self.encoding_.transform(self._coded(X))
        frame = pd.DataFrame(matrix, columns=self.encoding_.columns).loc[:, self.varying_]
        return frame.assign(**{name: X[name].to_numpy() for name in self.strata})

    def _coded(self, X: Any) -> Any:
        return as_frame(X).drop(columns=list(self.strata)) if self.strata else X


def fit_model(
    model: Any, X: Any, y: Any, sample_weight: Floats | None = None, groups: Any = None
) -> Any:
    """Fit a copy of an estimator or a lifelines fitter, or call a function `fit(X, y)`.

    A model that cannot take the weights is refused. One that takes no groups makes no splits of
    its own that could use them, and is fitted without.
    """
    if comes_from(model, "lifelines"):
        encoder = Encoder(lifelines.strata(model)).fit(X)
        fitted = lifelines.fit(model, encoder.transform(X), y, sample_weight)
        return Pipeline([("encoder", encoder), ("model", fitted)])
    given = {"sample_weight": sample_weight, "groups": groups}
    given = {name: value for name, value in given.items() if value is not None}
    if not hasattr(model, "fit"):
        if not callable(model):
            raise TypeError(
                f"A {type(model).__name__} cannot be fitted. Pass a function fit(X, y)."
            )
        taken = {name: given[name] for name in given if name in signature(model).parameters}
        _require_weights(given, taken, "The function")
        return model(X, y, **taken)
    if comes_from(model, "sksurv"):
        model = Pipeline([("encoder", Encoder()), ("model", model)])
    taken = {name: given[name] for name in given if _route(model, name)}
    _require_weights(given, taken, type(innermost(model)[0]).__name__)
    return clone(model).fit(X, y, **{_route(model, name): taken[name] for name in taken})


def seeded(model: Any, seed: int) -> Any:
    """A copy of an estimator in which every `random_state` that was left unset is `seed`."""
    if not isinstance(model, BaseEstimator):
        return model
    unset = [
        name
        for name, value in model.get_params().items()
        if name.rpartition("__")[2] == "random_state" and value is None
    ]
    return clone(model).set_params(**dict.fromkeys(unset, seed))


def _route(model: Any, argument: str) -> str:
    """The keyword that carries `argument` to the model inside; empty if it takes none."""
    final, prefix = innermost(model)
    if has_fit_parameter(final, argument):
        return prefix + argument
    if hasattr(final, "cv") and hasattr(final, "estimator"):
        # A search hands groups to its splitter, and anything else to its estimator.
        inner = argument if argument == "groups" else _route(final.estimator, argument)
        return inner and prefix + inner
    return ""


def _require_weights(given: dict[str, Any], taken: dict[str, Any], subject: str) -> None:
    if "sample_weight" in given and "sample_weight" not in taken:
        raise TypeError(f"{subject} takes no `sample_weight`, so it cannot be fitted with weights.")
