"""The rows to be scored, each model's covariates for them, and the Kaplan-Meier floor."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from pysurvq._utils.arrays import Integers
from pysurvq.data.covariates import as_frame
from pysurvq.data.outcomes import Outcome, as_outcome
from pysurvq.data.splits import group_codes
from pysurvq.distributions import Distribution, ProportionalHazards
from pysurvq.nonparametric.curves import StepCurve, kaplan_meier

FLOOR = "Kaplan-Meier"


@dataclass(frozen=True, eq=False)
class Sample:
    """The rows whose weight is not 0, and where they stand among the `n_given` rows."""

    outcome: Outcome
    subjects: Integers
    positions: Integers
    n_given: int

    @classmethod
    def of(cls, y: Any, sample_weight: ArrayLike | None, groups: Any) -> Self:
        given = as_outcome(y, sample_weight)
        if not len(given):
            raise ValueError("`y` has no rows, so there is nothing to score.")
        positions = np.flatnonzero(given.weight)
        subjects = group_codes(group_codes(groups, len(given))[positions], len(positions))
        return cls(
            as_outcome(y[positions], given.weight[positions]), subjects, positions, len(given)
        )

    @property
    def n_subjects(self) -> int:
        return int(self.subjects.max()) + 1

    def describe(self) -> str:
        n_rows = len(self.outcome)
        subjects = f" of {self.n_subjects} subjects" if self.n_subjects < n_rows else ""
        return f"{n_rows} rows{subjects} with {self.outcome.event.sum()} events"


def covariates_by_model(
    names: Collection[str], X: Any, covariates: Mapping[str, Any] | None, n_rows: int
) -> dict[str, Any]:
    """Each model's matrix or data frame: its entry in `covariates`, or else `X`."""
    if covariates is not None and not isinstance(covariates, Mapping):
        raise TypeError('`covariates` must give columns by model: {"cox": ["age", "sex"]}.')
    own = {str(name): entry for name, entry in (covariates or {}).items()}
    if unknown := [name for name in own if name not in names]:
        raise ValueError(f"`covariates` names {unknown[0]!r}, which is not one of `models`.")
    X = None if X is None else as_table(X, "X", n_rows)
    return {name: _own_table(own[name], X, name, n_rows) if name in own else X for name in names}


def as_table(X: Any, name: str, n_rows: int) -> Any:
    """A data frame or, since a pipeline may depend on it, the matrix that the caller gave."""
    if X is None:
        raise ValueError(f"`{name}` is None, but the model needs covariates.")
    table = X if isinstance(X, np.ndarray) and X.ndim == 2 else as_frame(X)
    if len(table) != n_rows:
        raise ValueError(f"`{name}` has {len(table)} rows but `y` has {n_rows}.")
    return table


def take(X: Any, rows: Integers) -> Any:
    return X[rows] if isinstance(X, np.ndarray) else X.iloc[rows]


def kaplan_meier_for_all(outcome: Outcome, n_rows: int) -> Distribution:
    """The same curve for every row: the best that can be done without covariates."""
    curve = kaplan_meier(outcome)
    hazard = -np.log(np.maximum(curve.values, np.finfo(np.float64).tiny))
    return ProportionalHazards([StepCurve(curve.times, hazard, 0.0)], np.zeros(n_rows))


def _own_table(entry: Any, X: Any, model: str, n_rows: int) -> Any:
    name = f"covariates[{model!r}]"
    if np.ndim(entry) > 1:
        return as_table(entry, name, n_rows)
    frame = as_frame(as_table(X, "X", n_rows))
    columns = [entry] if np.ndim(entry) == 0 else list(entry)
    if absent := [column for column in columns if column not in frame.columns]:
        raise ValueError(
            f"`{name}` names {absent[0]!r}, which is not a column of `X`. Give a list of columns, "
            "or that model's own matrix or data frame."
        )
    return X[:, columns] if isinstance(X, np.ndarray) else frame[columns]
