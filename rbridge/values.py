"""Arguments from reticulate, and results in the few shapes that it converts without loss."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

_LARGEST_R_INTEGER = 2**31 - 1


def argument_from_r(value: Any) -> Any:
    """R writes 100 as a float, and its arrays are views of memory that must not be changed."""
    if isinstance(value, float) and value.is_integer() and abs(value) <= _LARGEST_R_INTEGER:
        return int(value)
    if isinstance(value, np.ndarray):
        view = value.view()
        view.flags.writeable = False
        return view
    if type(value) is list:
        return [argument_from_r(item) for item in value]
    if type(value) is dict:
        return {key: argument_from_r(item) for key, item in value.items()}
    return value


def result_for_r(value: Any) -> Any:
    if isinstance(value, pd.DataFrame):
        columns = [_column(column) for _, column in value.items()]
        return {"__table__": columns, "names": list(map(str, value.columns)), "rows": len(value)}
    if isinstance(value, pd.Series):
        return _column(value)
    if isinstance(value, np.ndarray):
        return _array(value)
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, bytes):
        return bytearray(value)
    if isinstance(value, list | tuple):
        return [result_for_r(item) for item in value]
    if isinstance(value, dict):
        return {str(key): result_for_r(item) for key, item in value.items()}
    return value


def _array(values: NDArray[Any]) -> NDArray[Any]:
    if values.dtype.kind in "iu" and np.abs(values).max(initial=0) <= _LARGEST_R_INTEGER:
        return values.astype(np.int32)
    return values


def _column(column: pd.Series) -> Any:
    column = column.infer_objects()
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return _array(column.to_numpy())
    if column.dtype.kind in "iuf":
        return column.to_numpy(dtype=np.float64, na_value=np.nan)
    categories = column.astype("category").cat
    is_flag = pd.api.types.infer_dtype(column) == "boolean"
    return {
        "__codes__": categories.codes.to_numpy(dtype=np.int32),
        "levels": [bool(level) if is_flag else str(level) for level in categories.categories],
        "factor": isinstance(column.dtype, pd.CategoricalDtype),
    }
