"""The one chain that brings the header of an older file up to the current format."""

from collections.abc import Callable
from typing import Any

from pysurvq.estimator.migrations import cnq, common, nsotree

Header = dict[str, Any]

# By version and kind of model, what turns a header into one of the next version. The step under
# "any" runs first, for every kind.
_STEPS: dict[int, dict[str, Callable[[Header], Header]]] = {
    1: {"any": common.from_version_1, "CNQ": cnq.from_version_1, "NSOTree": nsotree.from_version_1},
}
FORMAT_VERSION = max(_STEPS) + 1


def migrate(header: Header) -> Header:
    for version in range(header["version"], FORMAT_VERSION):
        for kind in ("any", header["kind"]):
            if kind in _STEPS[version]:
                header = _STEPS[version][kind](header)
    return header
