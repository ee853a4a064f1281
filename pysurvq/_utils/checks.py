"""Checks of the arguments that many functions share."""

from collections.abc import Collection
from datetime import timedelta
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pysurvq._utils.arrays import Floats

DEFAULT_TAUS = (0.1, 0.25, 0.5, 0.75, 0.9)
# Times this close, relative to their size, differ only by rounding, as in `survival::aeqSurv`.
TIME_TOLERANCE = float(np.sqrt(np.finfo(np.float64).eps))
_DAY = pd.Timedelta(days=1)


def as_vector(values: ArrayLike, name: str) -> Floats:
    """Copy a number or a sequence of numbers into a one-dimensional array."""
    try:
        vector = np.array(values, dtype=np.float64, ndmin=1)
    except (TypeError, ValueError) as error:
        raise ValueError(f"`{name}` must hold numbers with none missing: {error}.") from None
    if vector.ndim == 2 and vector.shape[1] == 1:
        return vector[:, 0]
    if vector.ndim != 1:
        raise ValueError(f"`{name}` must be a vector, but has shape {vector.shape}.")
    return vector


def check_same_index(**arguments: Any) -> None:
    """Refuse pandas objects whose index holds the same labels in different orders.

    Rows are matched by position, whereas a user of pandas may expect them to be aligned.
    """
    indexes = [
        (name, values.index)
        for name, values in arguments.items()
        if isinstance(values, pd.Series | pd.DataFrame)
    ]
    for position, (name, index) in enumerate(indexes):
        for earlier_name, earlier in indexes[:position]:
            if index.equals(earlier):
                break
            if (
                len(index) == len(earlier)
                and index.isin(earlier).all()
                and earlier.isin(index).all()
            ):
                raise ValueError(
                    f"The index of `{name}` has the same labels as that of `{earlier_name}`, in "
                    "another order, but rows are matched by position. Align them with "
                    "`.reindex()` or, if the positions are right, pass `.to_numpy()`."
                )


def check_taus(taus: ArrayLike, name: str = "taus") -> Floats:
    levels = as_vector(taus, name)
    outside = levels[~((levels > 0) & (levels < 1))]
    if len(outside):
        raise ValueError(
            f"`{name}` must lie strictly between 0 and 1, but holds {outside[0]:g}. "
            "The median is 0.5."
        )
    return levels


def in_days(values: Any, name: str) -> Any:
    """Turn timedeltas into days and refuse dates. Any other value is returned as it is."""
    if np.ndim(values) == 0:
        is_span = isinstance(values, timedelta | np.timedelta64)
        return pd.Timedelta(values) / _DAY if is_span else values
    array = np.asarray(values)
    kind = pd.api.types.infer_dtype(array.ravel()) if array.dtype.kind in "OmM" else ""
    if kind.startswith("date"):
        raise ValueError(f"`{name}` holds dates. Subtract each subject's date of entry.")
    if kind.startswith("timedelta"):
        return (pd.to_timedelta(array.ravel()) / _DAY).to_numpy().reshape(array.shape)
    return values


def check_times(times: ArrayLike, name: str = "times") -> Floats:
    points = as_vector(in_days(times, name), name)
    invalid = points[~(points >= 0)]
    if len(invalid):
        raise ValueError(f"`{name}` must be 0 or more and not missing, but holds {invalid[0]:g}.")
    return _as_typed(points) if np.asarray(times).dtype == np.float32 else points


def _as_typed(values: Floats) -> Floats:
    """If float32 values all stand for decimals of five digits, those: 0.7 for 0.69999999."""
    size = np.where((values > 0) & np.isfinite(values), values, 1)
    scale = 10 ** np.maximum(4 - np.floor(np.log10(size)), 0)
    rounded: Floats = np.round(values * scale) / scale
    return rounded if (rounded.astype(np.float32) == values).all() else values


def check_choice(value: object, name: str, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        listed = ", ".join(f'"{choice}"' for choice in choices)
        raise ValueError(f"`{name}` must be one of {listed}, not {value!r}.")


def check_count(value: Any, name: str, minimum: int = 1) -> int:
    """Return a whole number. R sends 100 as a float, so 100.0 is accepted."""
    whole = isinstance(value, Integral) or (isinstance(value, float) and value.is_integer())
    if isinstance(value, bool) or not whole or value < minimum:
        raise ValueError(f"`{name}` must be a whole number of at least {minimum}, not {value!r}.")
    return int(value)


def check_number(value: Any, name: str, *, positive: bool = False, below: float = np.inf) -> float:
    """Return a finite number that is 0 or more, or above 0 if `positive`."""
    number = float(value) if isinstance(value, Real) and not isinstance(value, bool) else np.nan
    if not 0 <= number < below or (positive and number == 0):
        bounds = "above 0" if positive else "0 or more"
        if below < np.inf:
            bounds += f" and below {below:g}"
        raise ValueError(f"`{name}` must be one finite number, {bounds}, not {value!r}.")
    return _as_typed(np.array(number)).item() if isinstance(value, np.float32) else number


def as_generator(random_state: Any) -> np.random.Generator:
    """A generator from a seed, from another generator or, for None, from fresh entropy."""
    if isinstance(random_state, np.random.RandomState):
        random_state = random_state.randint(2**31)
    if random_state is None or isinstance(random_state, np.random.Generator):
        return np.random.default_rng(random_state)
    return np.random.default_rng(check_count(random_state, "random_state", minimum=0))


def check_percentile(value: Any, name: str) -> float:
    number = check_number(value, name)
    if not 1 < number <= 100:
        raise ValueError(f"`{name}` must be a percentile such as 95, not {number:g}.")
    return number


def check_duration(value: Any, name: str, *, positive: bool = True) -> float:
    """Return one finite time, which is above 0 if `positive`. A timedelta becomes days."""
    return check_number(in_days(value, name), name, positive=positive)


def check_confidence(confidence: Any) -> float:
    try:
        return check_number(confidence, "confidence", positive=True, below=1)
    except ValueError:
        raise ValueError(
            f"`confidence` must be one level between 0 and 1, such as 0.95, not {confidence!r}."
        ) from None
