"""Entry points behind the R package's models: making, describing and recalibrating them."""

import json
from difflib import get_close_matches
from typing import Any

import numpy as np
import pandas as pd

from pysurvq import CNQ, NSOTree
from pysurvq._utils.checks import DEFAULT_TAUS
from pysurvq.distributions import Distribution, NoDrawsError
from pysurvq.estimator import Recalibrated, saving

MODELS = {"CNQ": CNQ, "NSOTree": NSOTree}


def default_taus() -> tuple[float, ...]:
    return DEFAULT_TAUS


def new_estimator(kind: str, settings: dict[str, Any]) -> Any:
    estimator = MODELS[kind]()
    known = list(estimator.get_params())
    if unknown := [name for name in settings if name not in known]:
        close = get_close_matches(unknown[0], known, n=1, cutoff=0.7)
        raise ValueError(
            f"{kind.lower()}() has no setting `{unknown[0]}`. "
            + (f"Did you mean `{close[0]}`? " if close else "")
            + f"Its settings are {', '.join(name for name in known if name != 'strata')}."
        )
    return estimator.set_params(**settings)


def describe(model: Any) -> dict[str, Any]:
    """What an R fit keeps of its model, so that it prints without Python."""
    inner = model
    while isinstance(inner, Recalibrated):
        inner = inner.model
    defaults, settings = type(inner)().get_params(), inner.get_params()
    parts = inner.cause_models_.values() or [inner]
    return _training(model) | {
        "settings": settings,
        "changed": [name for name in settings if repr(settings[name]) != repr(defaults[name])],
        "description": [part._description() if isinstance(part, CNQ) else "" for part in parts],
        "bytes": saving.to_bytes(model),
    }


def summary(model: CNQ, labels: Any, pairs: Any, **options: Any) -> dict[str, Any]:
    """A CNQ's summary, or the reason why it has none.

    Where a formula computes its columns, R gives the `pairs` of rows to contrast, with `labels`.
    """
    try:
        if pairs is None:
            result = model.summary(**options)
        else:
            matrix = model.encoding_.transform(pairs)
            result = model._summary(pd.DataFrame(labels), matrix, **options)
    except NoDrawsError as error:
        return {"reason": str(error)}
    return vars(result)


def describe_correction(model: Recalibrated) -> dict[str, Any]:
    """The same for the recalibration of a model that lives in R, which is kept as text."""
    text = json.dumps(model._export(), default=lambda array: {"__array__": array.tolist()})
    return _training(model) | {"correction": text}


def corrected(distribution: Distribution, correction: str) -> Recalibrated:
    """The recalibrated model of the rows that `distribution` predicts."""

    def bring_back(value: dict[str, Any]) -> Any:
        return np.array(value["__array__"]) if "__array__" in value else value

    return Recalibrated._restore(distribution, json.loads(correction, object_hook=bring_back))


def _training(model: Any) -> dict[str, Any]:
    return {
        "kind": type(model).__name__,
        "n": model.n_rows_,
        "nevent": model.n_events_,
        "start_time": model.start_time_,
        "max_time": model.max_time_,
        "times": model.unique_times_,
        "causes": model.causes_,
        "cause_events": list(model._training.causes.values()),
        "cause_taus": [np.array(taus) for taus in model.cause_taus_.values()],
    }
