"""Finding the variables of training in a table, and reading each one as numbers."""

from collections.abc import Mapping, Sequence
from difflib import get_close_matches

import numpy as np
import pandas as pd

from pysurvq._utils.arrays import Floats, Integers
from pysurvq._utils.checks import in_days
from pysurvq.data.categories import indicator_name, label
from pysurvq.data.frames import as_category, has_names, in_position

Levels = Mapping[str, tuple[str, ...]]

_NUMERIC_OBJECTS = {
    "boolean",
    "decimal",
    "empty",
    "floating",
    "integer",
    "mixed-integer-float",
    "timedelta",
}


def by_position(frame: pd.DataFrame, n_variables: int, owner: str) -> pd.DataFrame:
    """The frame itself, if it has a column for each variable."""
    if frame.shape[1] != n_variables:
        raise ValueError(
            f"X has {frame.shape[1]} features, but {owner} is expecting "
            f"{n_variables} features as input: pass the columns of training."
        )
    return frame if has_names(frame) else in_position(frame)


def by_name(frame: pd.DataFrame, variables: tuple[str, ...]) -> pd.DataFrame:
    """The columns named `variables`, in that order."""
    names = tuple(map(str, frame.columns))
    if names == variables:
        return frame
    positions = {name: position for position, name in enumerate(names)}
    if absent := [name for name in variables if name not in positions]:
        unused = sorted(set(names) - set(variables))
        similar = get_close_matches(absent[0], unused, n=1, cutoff=0.55)
        raise ValueError(
            f"`X` lacks the column(s) {listed(absent)}, which the model uses."
            + (f" If {similar[0]!r} is {absent[0]!r}, rename it." if similar else "")
        )
    refuse_repeated(names, variables)
    return frame.iloc[:, [positions[name] for name in variables]]


def model_matrix_names(variables: Sequence[str], levels: Levels) -> tuple[str, ...]:
    """The columns of R's `model.matrix`, which has no indicator for a first level."""
    return tuple(
        column
        for name in variables
        for column in (
            [indicator_name(name, level) for level in levels[name][1:]]
            if name in levels
            else [name]
        )
    )


def from_model_matrix(frame: pd.DataFrame, levels: Levels) -> pd.DataFrame:
    """Turn the indicators among the columns of `model_matrix_names` back into categories.

    `levels` is in the order of the columns.
    """
    pieces, start = [], 0
    for name in levels:
        first = frame.columns.get_loc(indicator_name(name, levels[name][1]))
        stop = first + len(levels[name]) - 1
        category = pd.Categorical.from_codes(
            _codes_of_indicators(frame.iloc[:, first:stop]), pd.Index(levels[name])
        )
        pieces += [frame.iloc[:, start:first], pd.DataFrame({name: category}, index=frame.index)]
        start = stop
    return pd.concat([*pieces, frame.iloc[:, start:]], axis=1) if pieces else frame


def _codes_of_indicators(indicators: pd.DataFrame) -> Integers:
    values = indicators.to_numpy(np.float64, na_value=np.nan)
    is_gap, is_one = np.isnan(values), values == 1
    if not (is_gap | is_one | (values == 0)).all() or (is_one.sum(axis=1) > 1).any():
        raise ValueError(
            f"The indicator(s) {listed(list(indicators))} must be 0 or 1, with at most one 1 a row."
        )
    return np.where(is_gap.any(axis=1), -1, is_one.argmax(axis=1) + is_one.any(axis=1))


def not_plain_numbers(frame: pd.DataFrame) -> list[int]:
    """The positions of the columns that need a closer look than their type."""
    return [position for position, dtype in enumerate(frame.dtypes) if dtype.kind not in "biuf"]


def is_numeric(column: pd.Series) -> bool:
    """Whether a column holds numbers, however they are stored."""
    if column.dtype.kind == "O" and not isinstance(column.dtype, pd.CategoricalDtype):
        return pd.api.types.infer_dtype(column.to_numpy(object)) in _NUMERIC_OBJECTS
    return column.dtype.kind in "biufm"


def read_numbers(name: str, column: pd.Series) -> Floats:
    """(n,) values of a variable that was numeric in training, with NaN for a gap."""
    is_known, numbers = column.notna().to_numpy(), np.full(len(column), np.nan)
    known = column[is_known]
    if len(known) and not is_numeric(known):
        is_text = pd.to_numeric(known.astype(str), errors="coerce").isna()
        raise ValueError(
            f"Column {name!r} was numeric in training, but now holds text or categories, "
            f"such as {label(known.iloc[is_text.argmax()])!r}. Convert it to numbers."
        )
    numbers[is_known] = np.asarray(in_days(known, name), dtype=np.float64)
    return numbers


def read_levels(name: str, column: pd.Series, levels: tuple[str, ...]) -> Integers:
    """(n,) positions in `levels` of a variable that was a category in training; -1 for a gap."""
    codes, values = pd.factorize(as_category(column))
    if len(values) and is_numeric(column):
        raise ValueError(
            f"Column {name!r} was a category in training, but now holds numbers. Convert it "
            f"to a category with the levels {listed(levels)}."
        )
    labels = [label(value) for value in values]
    if unseen := [level for level in labels if level not in levels]:
        raise ValueError(
            f"Column {name!r} has the level {unseen[0]!r}, which was not seen in training. "
            f"Recode it as one of {listed(levels)}."
        )
    return np.array([*map(levels.index, labels), -1], dtype=np.intp)[codes]


def refuse_repeated(names: tuple[str, ...], used: tuple[str, ...]) -> None:
    """Refuse two columns with one name, if that name is `used`."""
    index = pd.Index(names)
    if repeated := sorted(set(index[index.duplicated()]) & set(used)):
        raise ValueError(f"`X` has more than one column named {listed(repeated)}. Rename them.")


def listed(names: Sequence[str], *, quote: bool = True, most: int = 10) -> str:
    """The first few names, for a message."""
    shown = ", ".join(repr(name) if quote else name for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most} more"
