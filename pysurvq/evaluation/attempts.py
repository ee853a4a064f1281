"""Running a model so that its failure or warning is recorded and the other models go on."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Attempt:
    """A job's `value`, or else why it failed. Messages are text, which always pickles."""

    value: Any = None
    failure: str | None = None
    warnings: tuple[str, ...] = ()


def attempt(job: Callable[[], Any] | Exception) -> Attempt:
    if isinstance(job, Exception):
        return Attempt(failure=_describe(job))
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for for_developers in (DeprecationWarning, PendingDeprecationWarning, ResourceWarning):
            warnings.simplefilter("ignore", for_developers)
        try:
            value = job()
        except Exception as error:
            return Attempt(failure=_describe(error))
    return Attempt(value, warnings=tuple(dict.fromkeys(_one_line(w.message) for w in caught)))


def refuse_if_all_failed(failures: dict[str, str], n_models: int) -> None:
    """With nothing left to keep, a failure is an error."""
    if len(failures) == n_models:
        causes = {message: name for name, message in reversed(failures.items())}
        listed = " ".join(f"{name}: {message}" for message, name in reversed(causes.items()))
        raise ValueError(f"No model could be scored. {listed}")


def _describe(error: Exception) -> str:
    worded = isinstance(error, ValueError | TypeError | RuntimeError) and str(error)
    return _one_line(error if worded else f"{type(error).__name__}: {error}")


def _one_line(message: object) -> str:
    return " ".join(str(message).split())
