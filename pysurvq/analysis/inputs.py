"""What explanations and projections share: their inputs, their failures and their result."""

import textwrap
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pysurvq._utils.arrays import Booleans, Floats
from pysurvq._utils.checks import check_taus
from pysurvq.adapters import as_distribution
from pysurvq.data.covariates import as_frame
from pysurvq.data.outcomes import Outcome, as_outcome, as_weights
from pysurvq.distributions import Distribution
from pysurvq.nonparametric.censoring import default_horizon
from pysurvq.nonparametric.curves import kaplan_meier

T = TypeVar("T")
_FAR = 5
_ENOUGH_EVENTS = 10


@dataclass(frozen=True, eq=False, repr=False)
class Analysis:
    """A tidy `table`, with the `notes` that a reader needs to interpret it.

    A long table prints with a column per level: `by_level` names the columns that identify a
    printed row, and then the one that fills the cells. A wide one prints without `unprinted`.
    """

    title: str
    table: pd.DataFrame
    notes: tuple[str, ...]
    by_level: tuple[str, ...] = ()
    unprinted: tuple[str, ...] = ()

    def summary(self) -> pd.DataFrame:
        return self.table.copy()

    def __repr__(self) -> str:
        table = self._shown().to_string(
            index=False, max_rows=60, line_width=100, float_format=_rounded
        )
        notes = (textwrap.fill(note, width=100) for note in self.notes)
        return "\n".join([self.title, "", table, "", *notes]).rstrip()

    def _shown(self) -> pd.DataFrame:
        if not self.by_level:
            return self.table.drop(columns=list(self.unprinted))
        *keys, cells = self.by_level
        rows = self.table[keys].drop_duplicates().reset_index(drop=True)
        levels = self.table.groupby("tau")[cells]
        return rows.assign(**{f"tau={tau:g}": values.to_numpy() for tau, values in levels})


@dataclass(frozen=True, eq=False)
class Rows:
    """The rows to analyse: those of `X` whose weight is not 0, which `kept` marks."""

    frame: pd.DataFrame
    weight: Floats
    kept: Booleans
    is_matrix: bool

    @classmethod
    def of(cls, model: Any, X: Any, sample_weight: ArrayLike | None = None) -> Self:
        """`X` may be None if `model` is a distribution, which needs no covariates."""
        no_covariates = X is None and isinstance(model, Distribution)
        frame = pd.DataFrame(index=range(len(model))) if no_covariates else as_frame(X)
        if not len(frame):
            raise ValueError("`X` has no rows, so there is nothing to analyse.")
        weight = as_weights(sample_weight, len(frame))
        kept = weight > 0
        is_matrix = isinstance(X, np.ndarray) and X.ndim == 2
        return cls(frame if kept.all() else frame[kept], weight[kept], kept, is_matrix)

    def __len__(self) -> int:
        return len(self.frame)

    def outcome(self, y: Any) -> Outcome:
        self.check_length(len(as_outcome(y)), "y")
        return as_outcome(np.atleast_1d(y)[self.kept], self.weight)

    def check_length(self, length: int, name: str) -> None:
        if length != len(self.kept):
            raise ValueError(f"`X` has {len(self.kept)} rows but `{name}` has {length}.")

    def covariates(self, frame: pd.DataFrame) -> Any:
        """`frame` in the form that the caller used, which a pipeline may depend on."""
        return frame.to_numpy() if self.is_matrix else frame

    def predict(self, model: Any) -> Distribution:
        if isinstance(model, Distribution):
            self.check_length(len(model), "model")
            return model if self.kept.all() else model[self.kept]
        return self.predict_changed(model, self.frame)

    def predict_changed(self, model: Any, frame: pd.DataFrame) -> Distribution:
        if isinstance(model, Distribution):
            raise TypeError("This analysis predicts anew, so it needs the fitted model itself.")
        return as_distribution(model, self.covariates(frame))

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


def sorted_taus(taus: ArrayLike) -> Floats:
    levels = np.unique(check_taus(taus))
    if not len(levels):
        raise ValueError("`taus` is empty. Give at least one level, such as 0.5.")
    return levels


def named_models(models: Any) -> dict[str, Any]:
    if isinstance(models, Mapping) and models:
        return {str(name): model for name, model in models.items()}
    if isinstance(models, Mapping | list | tuple):
        raise TypeError('`models` must be one model, or several by name: {"cnq": ..., "cox": ...}.')
    return {"model": models}


def for_each(
    models: Mapping[str, Any], compute: Callable[[Any], T], notes: list[str]
) -> dict[str, T]:
    """Compute for each model. One that fails is reported, and is an error only if all do."""
    results, errors = {}, {}
    for name, model in models.items():
        try:
            results[name] = compute(model)
        except Exception as error:
            errors[name] = error
    if not results:
        raise next(iter(errors.values()))
    for name, failure in errors.items():
        report(notes, f"Model {name!r} failed and is left out: {failure}")
    return results


def check_units(predicted: Mapping[str, Distribution], outcome: Outcome, notes: list[str]) -> None:
    """Warn of a model whose follow-up and risks are both far from those of the data."""
    end = outcome.time.max()
    for name, distribution in predicted.items():
        shorter, longer = sorted([end, distribution.max_time])
        if not _FAR * shorter < longer < np.inf:
            continue
        time = min(shorter, default_horizon(outcome))
        observed = 1 - float(kaplan_meier(outcome)(time))
        expected = 1 - np.average(distribution.survival(time)[:, 0], weights=outcome.weight)
        low, high = sorted([observed, expected])
        # The cumulative hazards differ by more than that factor.
        if 1 - high < (1 - low) ** _FAR and high * len(outcome) > _ENOUGH_EVENTS:
            report(
                notes,
                f"Are the times in the unit that {name!r} was fitted in? Its follow-up ends at "
                f"{distribution.max_time:g} and theirs at {end:g}. By time {time:g} it expects "
                f"{expected:.1%} to fail, but {observed:.1%} do.",
            )


def report(notes: list[str], problem: str) -> None:
    """Warn of a problem now, and keep it with the result."""
    warnings.warn(problem, stacklevel=3)
    notes.append(problem)


def _column_name(label: Any) -> str:
    return f"x{label}" if isinstance(label, Integral) else str(label)


def _rounded(value: float) -> str:
    return f"{value:.0f}" if abs(value) >= 1000 else f"{round(value, 4):z.4g}"
