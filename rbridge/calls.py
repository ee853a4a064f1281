"""The one door through which the R package calls Python.

Errors, warnings and messages come back as text, for R to signal as its own conditions.
"""

import atexit
import logging
import multiprocessing
import sys
import warnings
from logging.handlers import BufferingHandler
from pkgutil import resolve_name
from typing import Any

from joblib.externals.loky import get_reusable_executor

from rbridge.values import argument_from_r, result_for_r

Reply = tuple[dict[str, Any], Any]

# These mean something to whoever maintains the code, and nothing to a user of R.
_FOR_DEVELOPERS = (DeprecationWarning, ImportWarning, PendingDeprecationWarning, ResourceWarning)


def call(owner: Any, name: str, args: list[Any], kwargs: Any, convert: bool) -> Reply:
    """Call the method `name` of `owner` or, with no owner, the function of that dotted name."""
    value = error = None
    logger, log = logging.getLogger("pysurvq"), BufferingHandler(capacity=sys.maxsize)
    logger.addHandler(log)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            function = resolve_name(name) if owner is None else getattr(owner, name)
            result = function(*argument_from_r(args), **argument_from_r(dict(kwargs)))
            value = result_for_r(result) if convert else result
        except Exception as failure:
            error = _describe(failure)
        finally:
            logger.removeHandler(log)
    notes = [str(note.message) for note in caught if not issubclass(note.category, _FOR_DEVELOPERS)]
    messages = [record.getMessage() for record in log.buffer]
    return {"error": error, "warnings": _distinct(notes), "messages": _distinct(messages)}, value


def stop_workers() -> None:
    """R ends without ending Python, so joblib would report its workers' locks and files leaked."""
    if multiprocessing.active_children():
        get_reusable_executor(reuse=True).shutdown()
        atexit._run_exitfuncs()


def _distinct(texts: list[str]) -> list[str]:
    return list(dict.fromkeys(texts))


def _describe(failure: Exception) -> str:
    speaks_for_itself = isinstance(failure, ValueError | TypeError | OSError) and str(failure)
    return str(failure) if speaks_for_itself else f"{type(failure).__name__}: {failure}"
