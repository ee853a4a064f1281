"""Copies of values between Python and R, keeping outcomes, factors and missing values."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from pysurvq.data.outcomes import surv
from rbridge.session import r_session

# R stores a missing integer or logical as the smallest 32-bit integer.
_NA_INTEGER = np.iinfo(np.int32).min
_SECONDS = {"secs": 1, "mins": 60, "hours": 3600, "days": 86400, "weeks": 604800}


def to_r(value: Any) -> Any:
    """Copy a value into R. NaN, None, NaT and `pd.NA` inside a vector become `NA`.

    An outcome from `pysurvq.surv` becomes a `Surv`, a data frame a `data.frame`, a category a
    factor and a dict a named list. An object that is already R's is returned as it is.

    Parameters
    ----------
    value : object
        An outcome, a data frame, an array, a dict, a scalar or None.

    Returns
    -------
    rpy2 object
        The copy in R.

    Examples
    --------
    >>> tuple(to_r(surv([5, 8], [1, 0])).rclass)
    ('Surv',)
    """
    with r_session() as r:
        if value is None:
            return r.NULL
        if isinstance(value, r.rinterface.Sexp):
            return value
        if isinstance(value, pd.DataFrame):
            return _frame_to_r(r, value)
        if isinstance(value, Mapping):
            return r.ListVector([(str(name), to_r(item)) for name, item in value.items()])
        if isinstance(value, np.ndarray) and value.dtype.names:
            return _records_to_r(r, pd.DataFrame(value))
        if np.ndim(value) > 1:
            array = np.asarray(value)
            return r.baseenv["array"](to_r(array.ravel(order="F")), r.IntVector(array.shape))
        return _vector_to_r(r, pd.Series(value))


def from_r(value: Any) -> Any:
    """Copy a value out of R: the reverse of `to_r`.

    A vector becomes a NumPy array, or a pandas array where NumPy has no such type: a factor, or
    integers, logicals or text with an `NA`. R has no scalars, so one number is an array of one.

    Parameters
    ----------
    value : rpy2 object
        A `Surv`, a data frame, a vector, a matrix, a list or `NULL`.

    Returns
    -------
    object
        The copy in Python.

    Examples
    --------
    >>> from_r(to_r({"age": [60, 70]}))
    {'age': array([60, 70])}
    """
    with r_session() as r:
        if isinstance(value, type(r.NULL)):
            return None
        classes = tuple(value.rclass)
        if "Surv" in classes:
            return _outcome_from_r(value)
        if "data.frame" in classes:
            return _frame_from_r(r, value)
        if "POSIXlt" in classes:
            return from_r(r.baseenv["as.POSIXct"](value))
        if value.typeof.name == "VECSXP":
            items, names = [from_r(item) for item in value], _attribute(value, "names")
            return dict(zip(names, items, strict=True)) if names and all(names) else items
        vector = _vector_from_r(r, value, classes)
        shape = _attribute(value, "dim")
        return np.asarray(vector).reshape(shape, order="F") if shape else vector


def _records_to_r(r: Any, records: pd.DataFrame) -> Any:
    main = records.drop(columns=records.columns[2:].intersection(["entry", "cause"]))
    event, time = main.select_dtypes(bool), main.select_dtypes("number")
    if not (main.shape[1] == 2 and event.shape[1] == time.shape[1] == 1):
        return _frame_to_r(r, records)
    y = surv(time, event, entry=records["entry"] if "entry" in records.columns[2:] else None)
    status = pd.Series(y["event"])
    if "cause" in records.columns[2:]:
        # Surv takes the first level for censoring, and does not keep its label.
        causes = pd.Categorical(records["cause"][status]).categories
        codes = np.where(status, causes.get_indexer(records["cause"]) + 1, 0)
        status = pd.Categorical.from_codes(codes, [_censored_label(causes), *map(str, causes)])
    times = [y[name] for name in ("entry", "time") if name in (y.dtype.names or ())]
    return r.r("survival::Surv")(*map(to_r, times), to_r(status))


def _censored_label(causes: Any) -> str:
    label = "censored"
    while label in causes:
        label += "."
    return label


def _frame_to_r(r: Any, frame: pd.DataFrame) -> Any:
    columns = r.rinterface.ListSexpVector([to_r(column) for _, column in frame.items()])
    labels = frame.index.map(str)
    numbered = frame.index.equals(pd.RangeIndex(len(frame))) or not labels.is_unique
    rows = r.baseenv[".set_row_names"](len(frame)) if numbered else r.StrVector(labels)
    names = r.StrVector([str(name) for name in frame.columns])
    return _with(r, columns, {"names": names, "row.names": rows, "class": "data.frame"})


def _vector_to_r(r: Any, column: pd.Series) -> Any:
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes = column.cat.codes.to_numpy(dtype=np.int32)
        levels = r.StrVector([str(level) for level in column.cat.categories])
        kind = r.StrVector(["ordered", "factor"] if column.cat.ordered else ["factor"])
        integers = r.IntVector(np.where(codes < 0, _NA_INTEGER, codes + 1))
        return _with(r, integers, {"levels": levels, "class": kind})
    if column.dtype == object:
        column = column.convert_dtypes()
        if pd.api.types.infer_dtype(column) == "date":
            column = pd.to_datetime(column)
    if column.dtype.kind == "m":
        days = to_r(column / pd.Timedelta(days=1))
        return _with(r, days, {"units": "days", "class": "difftime"})
    if column.dtype.kind == "M":
        return _moments_to_r(r, column)
    if column.dtype.kind in "biuf":
        return _numbers_to_r(r, column)
    if not pd.api.types.is_string_dtype(column.dropna()) and column.notna().any():
        raise TypeError(
            f"Cannot convert {'the values' if column.name is None else repr(column.name)} to R: "
            f"they are {pd.api.types.infer_dtype(column)}. Make them all numbers or all text."
        )
    return r.StrVector([r.NA_Character if pd.isna(text) else text for text in column])


def _numbers_to_r(r: Any, column: pd.Series) -> Any:
    numbers = column.to_numpy(dtype=np.float64, na_value=np.nan)
    missing = np.isnan(numbers)
    vector = r.FloatVector(np.ascontiguousarray(numbers))
    if missing.any():
        vector = r.baseenv["replace"](vector, r.baseenv["is.na"](vector), r.NA_Logical)
    if column.dtype.kind == "b":
        return r.baseenv["as.logical"](vector)
    if column.dtype.kind in "iu" and (missing | (np.abs(numbers) < 2**31)).all():
        return r.baseenv["as.integer"](vector)
    return vector


def _moments_to_r(r: Any, column: pd.Series) -> Any:
    zone = column.dt.tz
    seconds = (column - pd.Timestamp(0, tz=zone).as_unit("s")) / pd.Timedelta(seconds=1)
    if zone is None and not (seconds % _SECONDS["days"]).any():
        return _with(r, to_r(seconds / _SECONDS["days"]), {"class": "Date"})
    return r.baseenv[".POSIXct"](to_r(seconds), tz=str(zone or "UTC"))


def _with(r: Any, vector: Any, attributes: dict[str, Any]) -> Any:
    return r.baseenv["attributes<-"](vector, r.ListVector(attributes))


def _outcome_from_r(value: Any) -> np.ndarray:
    (kind,) = _attribute(value, "type")
    if kind not in ("right", "counting", "mright", "mcounting"):
        raise ValueError(
            f"Only right-censored outcomes are supported, with or without entry times and causes; "
            f"this one is of type {kind!r}."
        )
    *entry, time, status = _cells(value).reshape(2 + kind.endswith("counting"), -1)
    settings = {"entry": entry[0]} if entry else {}
    if causes := _attribute(value, "states"):
        settings["censored"] = _censored_label(causes)
        codes = np.nan_to_num(status, nan=-1).astype(np.intp)
        status = pd.Categorical.from_codes(codes, [settings["censored"], *causes])
    return surv(time, status, **settings)


def _frame_from_r(r: Any, frame: Any) -> pd.DataFrame:
    names, columns = [], []
    for name, column in zip(_attribute(frame, "names"), frame, strict=True):
        if len(shape := _attribute(column, "dim")) == 2:
            # A matrix, such as a Surv or a spline basis, becomes the columns that R prints.
            parts = from_r(r.baseenv["colnames"](column))
            parts = range(1, shape[1] + 1) if parts is None else parts
            names += [f"{name}.{part}" for part in parts]
            columns += list(from_r(r.baseenv["unclass"](column)).T)
        else:
            names.append(name)
            columns.append(from_r(column))
    rows = pd.RangeIndex(r.baseenv["nrow"](frame)[0])
    table = pd.DataFrame(dict(enumerate(columns)), index=rows).set_axis(names, axis="columns")
    if r.baseenv[".row_names_info"](frame)[0] > 0:
        table.index = pd.Index(from_r(r.baseenv["rownames"](frame)))
    return table


def _vector_from_r(r: Any, value: Any, classes: tuple[str, ...]) -> Any:
    kind = value.typeof.name
    if kind == "STRSXP":
        text = [None if item is r.NA_Character else item for item in value]
        return pd.array(text, dtype="string") if None in text else np.array(text, dtype=object)
    if kind not in ("LGLSXP", "INTSXP", "REALSXP") or "integer64" in classes:
        raise TypeError(f"Cannot convert an R object of class {classes[0]!r} to Python.")
    cells = _cells(value)
    missing = np.isnan(cells) if kind == "REALSXP" else cells == _NA_INTEGER
    if "factor" in classes:
        # A level that is itself NA, as addNA() makes, stays a level under the name that R prints.
        levels = ["<NA>" if x is r.NA_Character else x for x in _attribute(value, "levels")]
        codes = np.where(missing, 0, cells) - 1
        return pd.Categorical.from_codes(codes, levels, ordered="ordered" in classes)
    # R's NA is a signalling NaN, on which NumPy's arithmetic would warn.
    numbers = np.where(missing, np.nan, cells)
    if {"difftime", "Date", "POSIXct"} & set(classes):
        return _times_from_r(value, numbers, classes)
    if kind == "REALSXP":
        return numbers
    if missing.any():
        return pd.array(numbers, dtype="boolean" if kind == "LGLSXP" else "Int64")
    return cells.astype(bool if kind == "LGLSXP" else np.int64)


def _times_from_r(value: Any, numbers: np.ndarray, classes: tuple[str, ...]) -> Any:
    if "difftime" in classes:
        seconds = numbers * _SECONDS[_attribute(value, "units")[0]]
        return pd.to_timedelta(seconds, unit="s").to_numpy()
    if "Date" in classes:
        return pd.to_datetime(numbers, unit="D").to_numpy()
    zone = next(iter(_attribute(value, "tzone")), "") or "UTC"
    return pd.to_datetime(numbers, unit="s", utc=True).tz_convert(zone).array


def _cells(vector: Any) -> np.ndarray:
    """A numeric vector's cells in R's order. The result is a view of R's memory."""
    return np.asarray(vector.memoryview()).ravel(order="F") if len(vector) else np.empty(0)


def _attribute(value: Any, name: str) -> list[Any]:
    return list(value.do_slot(name)) if name in value.list_attrs() else []
