"""The R that rpy2 embeds in this process, started on first use."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType

# R has one thread: two Python threads inside it at once can abort the process.
_LOCK = threading.RLock()


@contextmanager
def r_session() -> Iterator[ModuleType]:
    """Give `rpy2.robjects` to one thread at a time, under rpy2's default conversion rules.

    Yields
    ------
    module
        `rpy2.robjects`.

    Examples
    --------
    >>> with r_session() as r:
    ...     r.r("nrow(survival::lung)")[0]
    228
    """
    with _LOCK:
        try:
            from rpy2 import robjects
        except ModuleNotFoundError as error:
            raise ModuleNotFoundError(
                "Calling R from Python needs rpy2. In a checkout of pysurvq, add it with "
                '`pip install ".[r]"`.'
            ) from error
        except OSError as error:
            error.add_note(
                "If torch was this program's first import, it has loaded a C++ library that is too "
                "old for R. Restart Python, and import numpy before torch."
            )
            raise
        with robjects.default_converter.context():
            yield robjects
