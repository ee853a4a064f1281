"""Calls to baselines.R in the R that rpy2 embeds."""

from functools import cache
from pathlib import Path
from typing import Any

from rbridge.converters import from_r, to_r
from rbridge.errors import relay_conditions
from rbridge.session import r_session

BASELINES = Path(__file__).parent / "r" / "inst" / "baselines.R"


def call_baselines(function: str, *arguments: Any) -> Any:
    """Call a function of baselines.R, and copy its value into Python."""
    return from_r(call_in_r(function, *arguments))


def call_in_r(function: str, *arguments: Any) -> Any:
    """Call a function of baselines.R, and leave its value in R."""
    with r_session():
        functions = _functions()
        reply = functions["capture_conditions"](functions[function], *map(to_r, arguments))
        parts = dict(zip(reply.names, reply, strict=True))
        errors, warned = (list(parts.get(kind, ())) for kind in ("error", "warnings"))
    relay_conditions(errors, warned)
    return parts["value"]


@cache
def _functions() -> Any:
    # Under reticulate the global environment is the user's: neither write to it nor read from it.
    with r_session() as r:
        environment = r.baseenv["new.env"](parent=r.baseenv)
        r.baseenv["sys.source"](str(BASELINES), environment)
        return environment
