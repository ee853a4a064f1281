"""Reading whatever holds the covariates as a pandas data frame."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import narwhals as nw
import numpy as np
import pandas as pd
from scipy.sparse import issparse

from pysurvq._utils.checks import check_same_index


@dataclass(frozen=True)
class FormulaTerms:
    """How the columns of a frame came from an R formula. It travels in the frame's `attrs`.

    Attributes
    ----------
    columns : dict
        The columns of each term that is computed: a function, a spline or an interaction.
    sources : dict
        The variable of each term that is computed from one variable alone, and the matrix of each
        column that came from one.
    """

    columns: dict[str, tuple[str, ...]] = field(default_factory=dict)
    sources: dict[str, str] = field(default_factory=dict)

    def __deepcopy__(self, memo: Any) -> Self:
        # pandas copies `attrs` deeply for every column that is read.
        return self


def as_frame(X: Any) -> pd.DataFrame:
    """View a data frame, a dict of columns, a matrix or a list of rows as a pandas data frame."""
    if isinstance(X, pd.DataFrame):
        return X
    if issparse(X):
        raise TypeError("`X` is sparse, which is not supported. Pass X.toarray().")
    if isinstance(X, Mapping):
        return _from_columns(X)
    if isinstance(X, list) and X and isinstance(X[0], Mapping):
        return pd.DataFrame(X)
    table = nw.from_native(X, pass_through=True)
    if isinstance(table, nw.DataFrame | nw.LazyFrame):
        table = table.collect() if isinstance(table, nw.LazyFrame) else table
        columns = {column.name: _as_column(column) for column in table.iter_columns()}
        return pd.DataFrame(columns, index=range(len(table)))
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


def _from_columns(columns: Mapping[Any, Any]) -> pd.DataFrame:
    """pandas would align Series by their labels, whereas all our rows go by position."""
    series = {name: values for name, values in columns.items() if isinstance(values, pd.Series)}
    check_same_index(**{str(name): values for name, values in series.items()})
    index = next((values.index for values in series.values()), None)
    by_position = {**columns, **{name: values.array for name, values in series.items()}}
    is_one_row = all(map(pd.api.types.is_scalar, columns.values()))
    return pd.DataFrame(by_position, index=[0] if is_one_row else index)


def _as_column(column: nw.Series[Any]) -> Any:
    """narwhals' own `to_pandas` would need pyarrow for a polars frame."""
    if isinstance(column.dtype, nw.Enum):
        return pd.Categorical(column.to_list(), list(column.dtype.categories), ordered=True)
    if column.dtype != nw.Categorical:
        return column.to_numpy()
    if column.implementation.is_pyarrow():
        return column.to_native().to_pandas()
    return pd.Categorical(column.to_list())


def as_category(column: pd.Series) -> pd.Series:
    """An Arrow dictionary inside a pandas frame as a pandas category; any other column as it is."""
    is_dictionary = hasattr(getattr(column.dtype, "pyarrow_dtype", None), "index_type")
    return column.array.__arrow_array__().to_pandas() if is_dictionary else column


def has_names(frame: pd.DataFrame) -> bool:
    """Whether the labels are anything but the positions that pandas gives by default."""
    return set(frame.columns) != set(range(frame.shape[1]))


def in_position(frame: pd.DataFrame) -> pd.DataFrame:
    """A frame without names, with its columns in the order of their labels."""
    return frame if frame.columns.is_monotonic_increasing else frame.sort_index(axis="columns")
