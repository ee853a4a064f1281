"""Calls to baselines.R in the R that rpy2 embeds."""

from functools import cache
from pathlib import Path
from typing import Any

from rbridge.converters import from_r, to_r
from rbridge.errors import relay_conditions
from rbridge.session import r_session

BASELINES = Path(__file__).parent / "r" / "inst" / "baselines.R"


def call_baselines(function: str, *arguments: Any) -> Any:
    with r_session():
        functions = _functions()
        result = from_r(functions["capture_conditions"](functions[function], *map(to_r, arguments)))
    relay_conditions(result.get("error", ()), result["warnings"])
    return result["value"]


@cache
def _functions() -> Any:
    # Under reticulate the global environment is the user's: neither write to it nor read from it.
    with r_session() as r:
        environment = r.baseenv["new.env"](parent=r.baseenv)
        r.baseenv["sys.source"](str(BASELINES), environment)
        return environment
