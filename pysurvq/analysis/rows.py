"""The rows of an analysis, with their covariates, weights, subjects and outcomes."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pysurvq._utils.arrays import Booleans, Integers
from pysurvq._utils.checks import check_same_index
from pysurvq.adapters import as_distribution
from pysurvq.data.frames import as_frame
from pysurvq.data.outcomes import Kind, Outcome, as_outcome, surv
from pysurvq.distributions import Distribution
from pysurvq.metrics.intervals import Patients


@dataclass(frozen=True, eq=False)
class Rows:
    """The rows whose weight is not 0, and their `positions` among the `n_given` rows.

    `X` is None, or has all the rows given. `outcome` has the rows that are kept, with subjects
    numbered from 0. In an analysis that takes no `y`, only its weights and subjects mean anything.
    """

    X: Any
    outcome: Outcome
    positions: Integers
    n_given: int

    @classmethod
    def of(
        cls,
        X: Any,
        y: Any,
        sample_weight: ArrayLike | None = None,
        groups: Any = None,
        weight_type: str | None = None,
        *,
        takes: Collection[Kind] = (),
        user: str = "This function",
    ) -> Self:
        """Check the data. `X` may be None, for predictions that are already made."""
        check_same_index(X=X, sample_weight=sample_weight, groups=groups)
        given = as_outcome(
            y, sample_weight, groups, weight_type, takes=takes, user=user, announce=True
        )
        table = None if X is None else as_table(X, "X", len(given))
        if not len(given):
            raise ValueError("The data have no rows, so there is nothing to analyse.")
        outcome, kept = given.without_zero_weights()
        return cls(table, outcome, np.flatnonzero(kept), len(given))

    @classmethod
    def without_outcome(
        cls,
        model: Any,
        X: Any,
        sample_weight: ArrayLike | None = None,
        groups: Any = None,
        weight_type: str | None = None,
    ) -> Self:
        """The rows of `X` or, if it is None, those of a `model` that is a distribution."""
        n_rows = len(model) if X is None and isinstance(model, Distribution) else len(as_frame(X))
        unobserved = surv(np.ones(n_rows), np.zeros(n_rows))
        return cls.of(X, unobserved, sample_weight, groups, weight_type)

    def __len__(self) -> int:
        return len(self.positions)

    @cached_property
    def n_subjects(self) -> int:
        return self.outcome.n_subjects

    @cached_property
    def patients(self) -> Patients:
        return Patients.of(self.outcome)

    def describe(self) -> str:
        subjects = f" of {self.n_subjects} subjects" if self.n_subjects < len(self) else ""
        return f"{len(self)} rows{subjects} with {self.outcome.event.sum()} events"

    def keep(self, values: Any, name: str) -> Any:
        """From an array, a series or a distribution with an entry per row given, those kept."""
        if len(values) != self.n_given:
            raise ValueError(f"The data have {self.n_given} rows but `{name}` has {len(values)}.")
        return values if len(self) == self.n_given else take(values, self.positions)

    def predict(self, model: Any, X: Any = None) -> Distribution:
        """A model's distribution for the rows kept. `X` is its own table of all the rows given."""
        if isinstance(model, Exception):
            raise model
        if isinstance(model, Distribution):
            return self.keep(model, "model")
        table = as_table(self.X if X is None else X, "X", self.n_given)
        return as_distribution(model, self.keep(table, "X"))

    def predict_changed(self, model: Any, frame: pd.DataFrame) -> Distribution:
        """A model's distribution for a changed copy of `frame`."""
        if isinstance(model, Distribution):
            raise TypeError("This analysis predicts anew, so it needs the fitted model itself.")
        return as_distribution(model, self.as_given(frame))

    def as_given(self, frame: pd.DataFrame) -> Any:
        """`frame` in the form that the caller used, which a pipeline may depend on."""
        return frame.to_numpy() if isinstance(self.X, np.ndarray) else frame

    @cached_property
    def frame(self) -> pd.DataFrame:
        """The covariates of the rows kept. It has no columns if `X` is None."""
        given = pd.DataFrame(index=range(self.n_given)) if self.X is None else as_frame(self.X)
        return self.keep(given, "X")

    @cached_property
    def names(self) -> pd.Index:
        """The name of each column; x0, x1, ... if `X` has none."""
        return pd.Index([_column_name(label) for label in self.frame], dtype=object)

    def position(self, column: Any, name: str) -> int:
        """Where a column is, given its name or, if `X` has no names, its position."""
        found = np.flatnonzero(self.names == _column_name(column))
        if len(found) != 1:
            raise ValueError(
                f"`{name}` names {column!r}, but `X` has {len(found) or 'no'} column(s) of that "
                f"name. Its columns begin {', '.join(map(repr, self.names[:10]))}."
            )
        return int(found[0])


def events_of(outcome: Outcome, cause: Any, predicted: Distribution) -> Booleans:
    """The events of one of a model's causes, which a few rows or a young study may well lack."""
    if cause is None and outcome.cause is None:
        return outcome.event
    if outcome.cause is not None and {cause, *outcome.causes} <= set(predicted.causes):
        return np.asarray(outcome.event & (outcome.cause == cause))
    return outcome.of_cause(cause).event


def as_table(X: Any, name: str, n_rows: int) -> Any:
    """A data frame or, since a pipeline may depend on it, the matrix that the caller gave."""
    if X is None:
        raise ValueError(f"`{name}` is None, but the model needs covariates.")
    table = X if isinstance(X, np.ndarray) and X.ndim == 2 else as_frame(X)
    if len(table) != n_rows:
        raise ValueError(f"`{name}` has {len(table)} rows but `y` has {n_rows}.")
    return table


def take(values: Any, rows: Integers) -> Any:
    """The rows at these positions."""
    return values.iloc[rows] if isinstance(values, pd.DataFrame | pd.Series) else values[rows]


def _column_name(label: Any) -> str:
    return f"x{label}" if isinstance(label, Integral) else str(label)
