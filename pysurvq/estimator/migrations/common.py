"""Migrations of the part of a header that all models share."""

from typing import Any


def from_version_1(header: dict[str, Any]) -> dict[str, Any]:
    return header
