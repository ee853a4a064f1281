"""Entry points behind the R package's models: making, describing, storing and asking them."""

from collections.abc import Sequence
from difflib import get_close_matches
from typing import Any

import numpy as np
import pandas as pd

from pysurvq import CNQ, NSOTree
from pysurvq._utils.arrays import Floats
from pysurvq._utils.checks import DEFAULT_TAUS
from pysurvq.data.outcomes import as_outcome
from pysurvq.estimator import saving

MODELS = {"CNQ": CNQ, "NSOTree": NSOTree}


def covariates(matrix: Floats, names: Sequence[str], categories: Any, strata: Any) -> pd.DataFrame:
    """View R's design matrix as a data frame. A model copies it once, when it checks it.

    `categories` gives the levels of the columns that hold codes from 1; `strata` is empty, or maps
    the name of one more column to its values.
    """
    frame = pd.DataFrame(matrix, columns=pd.Index(names, dtype=object), copy=False)
    for name, levels in dict(categories).items():
        frame[name] = pd.Categorical.from_codes(frame[name].to_numpy(dtype=np.intp) - 1, levels)
    for name, codes in dict(strata).items():
        frame[name] = codes
    return frame


def check_outcome(y: Any, sample_weight: Floats | None) -> None:
    as_outcome(y, sample_weight)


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
    defaults, settings = type(model)().get_params(), model.get_params()
    return {
        "kind": type(model).__name__,
        "n": model.n_rows_,
        "nevent": model.n_events_,
        "max_time": model.max_time_,
        "times": model.unique_times_,
        "settings": settings,
        "changed": [name for name in settings if repr(settings[name]) != repr(defaults[name])],
        "bytes": saving.to_bytes(model),
    }


def variables(model: Any) -> dict[str, Any]:
    return {"names": model.encoding_.variables, "levels": model.encoding_.levels}
