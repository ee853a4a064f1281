"""What the adapters share. None imports its library until it is handed one of its models."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pysurvq._utils.arrays import Floats, row_chunks
from pysurvq.data.outcomes import Outcome, as_outcome, surv

# More steps follow a curve more closely, at 8 bytes a step for each row.
MAX_STEPS = 1000


def training_columns(model: Any, X: Any) -> Any:
    """The columns that a fitted model names, in their order, if `X` has them all."""
    names = list(getattr(model, "feature_names_in_", ()))
    return X[names] if names and set(names) <= set(getattr(X, "columns", ())) else X


def step_times(times: ArrayLike) -> Floats:
    """A peer's step times under our rule for time zero, so that no quantile is 0."""
    return as_outcome(surv(times, np.ones(np.shape(times)))).time


def same_outcomes(time: ArrayLike, event: ArrayLike, outcome: Outcome) -> bool:
    """Whether a peer's training times and events are those of `outcome`, in any order."""
    theirs = step_times(time)
    if len(theirs) != len(outcome):
        return False
    signed = np.where(np.asarray(event, dtype=bool), theirs, -theirs)
    ours = np.where(outcome.event, outcome.time, -outcome.time)
    return bool(np.allclose(np.sort(signed), np.sort(ours), rtol=1e-6, atol=0))


def read_curves(predict: Callable[[slice], Floats], n_rows: int, n_steps: int) -> Floats:
    """Collect `predict(rows)` by chunks, for a peer whose curves have `n_steps` steps."""
    values = np.concatenate([predict(rows) for rows in row_chunks(n_rows, n_steps // 8)])
    # An additive hazard can go negative; a survival curve cannot rise.
    return np.minimum.accumulate(np.clip(values, 0, 1, out=values), axis=1, out=values)
