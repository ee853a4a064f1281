"""Running a model so that its failure or warning is recorded and the other models go on."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar

from pysurvq.analysis.results import report

T = TypeVar("T")


class EveryModelFailedError(ValueError, TypeError, RuntimeError):
    """No model is left. It is caught as any of the errors that a model raises on its own."""


@dataclass(frozen=True)
class Attempt:
    """A job's `value`, or else why it failed. Messages are text, which always pickles."""

    value: Any = None
    failure: str | None = None
    warnings: tuple[str, ...] = ()


def attempt(job: Callable[[], Any] | Exception) -> Attempt:
    """Run a job, or record the exception that stands in for one."""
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


@dataclass(frozen=True)
class Survivors:
    """Takes `n_models` models through the steps of an analysis, leaving out those that fail.

    Their warnings go to `notes`. So do their `failures`, unless the result lists those apart.
    """

    n_models: int
    notes: list[str]
    note_failures: bool = True
    failures: dict[str, str] = field(default_factory=dict)

    def each(self, compute: Callable[[Any], T], inputs: Mapping[str, Any]) -> dict[str, T]:
        """Compute from each model's input."""
        return self.keep({name: attempt(partial(compute, each)) for name, each in inputs.items()})

    def keep(self, attempts: Mapping[str, Attempt]) -> dict[str, Any]:
        """The values of the attempts that succeeded, which may have run on other workers."""
        failed = {name: each.failure for name, each in attempts.items() if each.failure is not None}
        self.failures.update(failed)
        refuse_if_all_failed(self.failures, self.n_models)
        for name, each in attempts.items():
            for text in (f"Model {name!r} warned: {warning}" for warning in each.warnings):
                if text not in self.notes:
                    report(self.notes, text)
        for name, message in failed.items():
            report(self.notes if self.note_failures else [], f"Model {name!r} failed: {message}")
        return {name: each.value for name, each in attempts.items() if name not in failed}


def refuse_if_all_failed(failures: Mapping[str, str], n_models: int) -> None:
    """With nothing left to keep, a failure is an error."""
    if len(failures) >= n_models:
        causes = {message: name for name, message in reversed(list(failures.items()))}
        listed = " ".join(f"{name}: {message}" for message, name in reversed(causes.items()))
        raise EveryModelFailedError(f"No model could be scored. {listed}")


def _describe(error: Exception) -> str:
    worded = isinstance(error, ValueError | TypeError | RuntimeError) and str(error)
    return _one_line(error if worded else f"{type(error).__name__}: {error}")


def _one_line(message: object) -> str:
    return " ".join(str(message).split())
