"""R's errors and warnings, in Python."""

import warnings
from collections.abc import Iterable


class RError(RuntimeError):
    """R raised an error, crashed or ran out of time."""


def relay_conditions(errors: Iterable[str], warned: Iterable[str]) -> None:
    """Raise what `capture_conditions` of baselines.R recorded."""
    for message in warned:
        warnings.warn(message.strip(), stacklevel=2)
    if message := " ".join(errors):
        raise RError(message)
