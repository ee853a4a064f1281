"""From users' arrays and data frames to a numeric matrix, with the coding of training."""

from collections.abc import Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import compress
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.sparse import issparse

from pysurvq._utils.arrays import Floats
from pysurvq._utils.checks import in_days
from pysurvq.data.categories import check_levels

MAX_COLUMNS = 100_000
_NUMERIC_OBJECTS = {
    "boolean",
    "decimal",
    "empty",
    "floating",
    "integer",
    "mixed-integer-float",
    "timedelta",
}


@dataclass(frozen=True)
class Encoding:
    """The variables of training. A category gets an indicator for each level but its first."""

    variables: tuple[str, ...]
    levels: dict[str, tuple[str, ...]]
    named: bool

    @classmethod
    def learn(cls, X: Any) -> Self:
        frame = as_frame(X)
        if frame.shape[1] > MAX_COLUMNS:
            raise ValueError(
                f"`X` has {frame.shape[1]} columns; the limit is {MAX_COLUMNS}. Screen them first."
            )
        named = _has_names(frame)
        frame = frame if named else _in_position(frame)
        variables = tuple(map(str, frame.columns)) if named else _positional(frame.shape[1])
        _refuse_repeated(variables, variables)
        levels = {
            variables[position]: _learn_levels(variables[position], frame.iloc[:, position])
            for position in _not_plain_numbers(frame)
            if not _is_numeric(frame.iloc[:, position])
        }
        return cls(variables, levels, named)

    @property
    def columns(self) -> list[str]:
        """The name of each column of the matrix: `age`, `sex=male`."""
        return [column for name in self.variables for column in self._columns_of(name)]

    @property
    def terms(self) -> dict[str, list[int]]:
        """The columns of the matrix that make up each variable."""
        terms, start = {}, 0
        for name in self.variables:
            stop = start + len(self._columns_of(name))
            terms[name], start = list(range(start, stop)), stop
        return terms

    def transform(self, X: Any, owner: str = "the model") -> Floats:
        """Return a new row-major matrix that shares no memory with `X`."""
        frame = self.select(X, owner)
        if self.levels or _not_plain_numbers(frame):
            matrix = self._encode_mixed(frame)
        else:
            matrix = np.array(frame.to_numpy(np.float64, na_value=np.nan), order="C")
        if not np.isfinite(matrix).all():
            _refuse_cells(np.isnan(matrix).sum(axis=0), self.columns, "missing (NaN)")
            _refuse_cells(np.isinf(matrix).sum(axis=0), self.columns, "infinite")
        return matrix

    def _columns_of(self, name: str) -> list[str]:
        if name not in self.levels:
            return [name]
        return [f"{name}={level}" for level in self.levels[name][1:]]

    def select(self, X: Any, owner: str = "the model") -> pd.DataFrame:
        """The variables of training, uncoded and in their order."""
        frame = as_frame(X)
        if not (self.named and _has_names(frame)):
            if frame.shape[1] != len(self.variables):
                raise ValueError(
                    f"X has {frame.shape[1]} features, but {owner} is expecting "
                    f"{len(self.variables)} features as input: pass the columns of training."
                )
            return frame if _has_names(frame) else _in_position(frame)
        names = tuple(map(str, frame.columns))
        if names == self.variables:
            return frame
        positions = {name: position for position, name in enumerate(names)}
        if absent := [name for name in self.variables if name not in positions]:
            unused = sorted(set(names) - set(self.variables))
            similar = get_close_matches(absent[0], unused, n=1, cutoff=0.55)
            raise ValueError(
                f"`X` lacks the column(s) {_listed(absent)}, which the model uses."
                + (f" If {similar[0]!r} is {absent[0]!r}, rename it." if similar else "")
            )
        _refuse_repeated(names, self.variables)
        return frame.iloc[:, [positions[name] for name in self.variables]]

    def _encode_mixed(self, frame: pd.DataFrame) -> Floats:
        """Plain numbers go in one step, so that a category beside 5,000 genes costs little."""
        terms, is_plain = self.terms, np.array([name not in self.levels for name in self.variables])
        is_plain[_not_plain_numbers(frame)] = False
        matrix = np.empty((len(frame), sum(map(len, terms.values()))))
        places = [terms[name][0] for name in compress(self.variables, is_plain)]
        matrix[:, places] = frame.iloc[:, is_plain].to_numpy(np.float64, na_value=np.nan)
        for position in np.flatnonzero(~is_plain).tolist():
            name = self.variables[position]
            matrix[:, terms[name]] = self._encode(name, frame.iloc[:, position])
        return matrix

    def _encode(self, name: str, column: pd.Series) -> Floats:
        _refuse_cells([column.isna().sum()], [name], "missing (NaN)")
        if name in self.levels:
            return self._indicators(name, column)
        if len(column) and not _is_numeric(column):
            is_text = pd.to_numeric(column.astype(str), errors="coerce").isna()
            raise ValueError(
                f"Column {name!r} was numeric in training, but now holds text or categories, "
                f"such as {_label(column.iloc[is_text.argmax()])!r}. Convert it to numbers."
            )
        return np.asarray(in_days(column, name), dtype=np.float64)[:, None]

    def _indicators(self, name: str, column: pd.Series) -> Floats:
        levels = self.levels[name]
        if len(column) and _is_numeric(column):
            raise ValueError(
                f"Column {name!r} was a category in training, but now holds numbers. Convert it "
                f"to a category with the levels {_listed(levels)}."
            )
        codes, values = pd.factorize(column)
        labels = [_label(value) for value in values]
        if unseen := [label for label in labels if label not in levels]:
            raise ValueError(
                f"Column {name!r} has the level {unseen[0]!r}, which was not seen in training. "
                f"Recode it as one of {_listed(levels)}."
            )
        positions = np.array([levels.index(label) for label in labels], dtype=np.intp)
        return np.eye(len(levels))[positions, 1:][codes]


def as_frame(X: Any) -> pd.DataFrame:
    """View a data frame, a dict of columns, a matrix or a list of rows as a pandas data frame."""
    if isinstance(X, pd.DataFrame):
        return X
    if issparse(X):
        raise TypeError("`X` is sparse, which is not supported. Pass X.toarray().")
    if isinstance(X, Mapping):
        return pd.DataFrame(X, index=[0] if all(map(np.isscalar, X.values())) else None)
    if isinstance(X, list) and X and isinstance(X[0], Mapping):
        return pd.DataFrame(X)
    if hasattr(X, "columns"):
        return pd.DataFrame({name: np.asarray(X[name]) for name in X.columns})
    array = np.asarray(X)
    if array.dtype.names:
        return pd.DataFrame(array)
    if array.ndim != 2:
        raise ValueError(
            f"`X` must have a row per subject and a column per covariate, but has shape "
            f"{array.shape}. Reshape your data to (-1, 1) for one covariate or (1, -1) for one "
            "subject; from a data frame, select with double brackets."
        )
    if array.dtype.kind in "US":
        array = np.array(X, dtype=object)  # keeps the numbers in rows that also hold text
    return pd.DataFrame(X if np.ma.is_masked(X) else array, copy=False)


def _has_names(frame: pd.DataFrame) -> bool:
    """Whether the labels are anything but the positions that pandas gives by default."""
    return set(frame.columns) != set(range(frame.shape[1]))


def _in_position(frame: pd.DataFrame) -> pd.DataFrame:
    return frame if frame.columns.is_monotonic_increasing else frame.sort_index(axis="columns")


def _positional(n_columns: int) -> tuple[str, ...]:
    return tuple(f"x{position}" for position in range(n_columns))


def _not_plain_numbers(frame: pd.DataFrame) -> list[int]:
    return [position for position, dtype in enumerate(frame.dtypes) if dtype.kind not in "biuf"]


def _is_numeric(column: pd.Series) -> bool:
    if column.dtype == object:
        return pd.api.types.infer_dtype(column) in _NUMERIC_OBJECTS
    return column.dtype.kind in "biufm"


def _label(value: Any) -> str:
    if isinstance(value, bytes):  # as pandas reads text from SAS files
        return value.decode(errors="backslashreplace")
    # A category of whole numbers turns to floats when a file has a gap; both name one level.
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def _learn_levels(name: str, column: pd.Series) -> tuple[str, ...]:
    kind = pd.api.types.infer_dtype(column)
    if kind == "complex":
        raise ValueError(f"Complex data not supported: column {name!r} must be real.")
    if kind in ("date", "datetime", "datetime64", "period", "time"):
        raise ValueError(
            f"Column {name!r} holds dates. Convert it to a number, such as years since a fixed day."
        )
    if kind == "mixed" and not all(map(pd.api.types.is_hashable, column)):
        raise TypeError(
            f"Column {name!r} holds lists or other collections, but each value of the argument "
            "must be a string or a number. Spread them over several columns."
        )
    declared = isinstance(column.dtype, pd.CategoricalDtype)
    if declared:
        used = column.cat.remove_unused_categories().cat.categories
        levels = list(dict.fromkeys(map(_label, used)))
    else:
        levels = sorted({_label(value) for value in column.dropna().unique()})
    check_levels(name, levels, n_rows=len(column), declared=declared)
    return tuple(levels)


def _refuse_repeated(names: tuple[str, ...], used: tuple[str, ...]) -> None:
    index = pd.Index(names)
    if repeated := sorted(set(index[index.duplicated()]) & set(used)):
        raise ValueError(f"`X` has more than one column named {_listed(repeated)}. Rename them.")


def _refuse_cells(counts: Any, names: list[str], kind: str) -> None:
    found = [f"{name!r} ({count})" for name, count in zip(names, counts, strict=True) if count]
    if found:
        raise ValueError(
            f"`X` has {kind} values in column(s) {_listed(found, quote=False)}. "
            "Impute them, or drop those rows or columns."
        )


def _listed(names: Any, *, quote: bool = True, most: int = 10) -> str:
    shown = ", ".join(repr(name) if quote else name for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most} more"
